apiVersion: apps/v1
kind: Deployment
metadata:
  name: tickwright-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: &labels { app.kubernetes.io/name: tickwright, app.kubernetes.io/component: api }
  template:
    metadata:
      labels: *labels
    spec:
      # The pause before the stop, and 5 s for requests in progress.
      terminationGracePeriodSeconds: 20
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
        - name: api
          image: tickwright
          args: [api]
          envFrom:
            - configMapRef: { name: tickwright }
          env:
            - { name: REDIS_URL_FILE, value: /run/secrets/tickwright/redis-url }
            - { name: TICKWRIGHT_ADMIN_KEY_FILE, value: /run/secrets/tickwright/admin-key }
          ports:
            - { name: http, containerPort: 7420 }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Requests keep arriving until every proxy has heard that the pod is going.
          lifecycle:
            preStop:
              exec: { command: [sleep, '5'] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 512Mi }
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
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tickwright-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: tickwright, app.kubernetes.io/component: api }
---
apiVersion: v1
kind: Service
metadata:
  name: tickwright-api
spec:
  selector: { app.kubernetes.io/name: tickwright, app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 7420, targetPort: http }
