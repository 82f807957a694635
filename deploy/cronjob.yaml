# Needs Kubernetes 1.26 or later, for podFailurePolicy.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dispono
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # Workers share the job. Raise both numbers for more.
      parallelism: 1
      completions: 1
      backoffLimit: 3
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes:
              containerName: dispono
              operator: NotIn
              values: [3]
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 180
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
          containers:
            - name: dispono
              image: dispono
              envFrom:
                # DISPONO_STORE_URL, and the credentials for the buckets.
                - secretRef:
                    name: dispono-credentials
              resources:
                requests:
                  cpu: "1"
                  memory: 512Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
              volumeMounts:
                - { name: config, mountPath: /etc/dispono, readOnly: true }
                - { name: policies, mountPath: /policies, readOnly: true }
                - { name: key, mountPath: /run/secrets/dispono, readOnly: true }
                - { name: scratch, mountPath: /tmp }
          volumes:
            - name: config
              configMap: { name: dispono-config }
            - name: policies
              configMap: { name: dispono-policies }
            - name: key
              secret: { secretName: dispono-key, defaultMode: 0440 }
            - name: scratch
              emptyDir: {}
