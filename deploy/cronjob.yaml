# Needs Kubernetes 1.29 or later, for backoffLimitPerIndex.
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
      # Each worker has retries of its own, so one that fails does not end the others.
      completionMode: Indexed
      backoffLimitPerIndex: 3
      podFailurePolicy:
        rules:
          # An evicted worker is tried again, whatever its exit code.
          - action: Count
            onPodConditions:
              - { type: DisruptionTarget, status: "True" }
          - action: FailIndex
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
              env:
                # For compiled components. The home folder is read-only.
                - { name: XDG_CACHE_HOME, value: /tmp/cache }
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
