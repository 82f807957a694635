# The console speaks plain HTTP. Put an Ingress with TLS before the Service, at the config's `public_url`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dispono-console
spec:
  # Sign-ins are kept in memory, so there must never be two pods.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: { app: dispono-console }
  template:
    metadata:
      labels: { app: dispono-console }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: dispono
          image: dispono
          args: [serve]
          ports:
            # Set `listen = "0.0.0.0:8420"` under `[serve]`.
            - { name: http, containerPort: 8420 }
          env:
            # For compiled components. The home folder is read-only.
            - { name: XDG_CACHE_HOME, value: /tmp/cache }
          envFrom:
            # DISPONO_STORE_URL and DISPONO_OIDC_SECRET.
            - secretRef:
                name: dispono-console-credentials
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            # A restart signs everyone out.
            failureThreshold: 12
          resources:
            requests:
              cpu: 500m
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/dispono, readOnly: true }
            - { name: policies, mountPath: /policies, readOnly: true }
            - { name: key, mountPath: /run/secrets/dispono-console, readOnly: true }
            - { name: drafts, mountPath: /var/lib/dispono-console/drafts }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: dispono-config }
        - name: policies
          configMap: { name: dispono-policies }
        - name: key
          secret: { secretName: dispono-console-key, defaultMode: 0440 }
        - name: drafts
          persistentVolumeClaim: { claimName: dispono-console-drafts }
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dispono-console-drafts
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: v1
kind: Service
metadata:
  name: dispono-console
spec:
  selector: { app: dispono-console }
  ports:
    - { name: http, port: 8420, targetPort: http }
