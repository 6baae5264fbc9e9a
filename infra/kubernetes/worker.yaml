apiVersion: apps/v1
kind: Deployment
metadata:
  name: tickwright-worker
spec:
  # No replica count: scaling.yaml sets it.
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: &labels { app.kubernetes.io/name: tickwright, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: *labels
    spec:
      # A worker exits once its calls have ended. At most that takes TICKWRIGHT_SHUTDOWN_GRACE (an hour),
      # and 9 s for last writes and child processes. Raise them together.
      terminationGracePeriodSeconds: 3660
      automountServiceAccountToken: false
      # Service links would add TICKWRIGHT_* variables of Kubernetes's own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: tickwright
          args: [worker, --config, /app/config/tickwright.config.ts]
          envFrom:
            - configMapRef: { name: tickwright }
          env:
            - { name: REDIS_URL_FILE, value: /run/secrets/tickwright/redis-url }
            - { name: TICKWRIGHT_WORKER_PORT, value: '7421' }
          ports:
            - { name: http, containerPort: 7421 }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
            # Ten seconds apart, so a worker outlasts TICKWRIGHT_MAX_STALL (2 min) and a lease.
            failureThreshold: 15
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: { cpu: '1', memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /run/secrets/tickwright, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: secrets
          secret:
            secretName: tickwright
            # Tools run here, so the admin key does not.
            items: [{ key: redis-url, path: redis-url }]
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tickwright-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: tickwright, app.kubernetes.io/component: worker }
