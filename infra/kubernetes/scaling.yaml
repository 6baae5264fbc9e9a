# Needs an adapter for external metrics, with the rule in docs/production.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tickwright-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: tickwright-worker }
  # Never zero: workers are what turns a tick into a queued job.
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: tickwright_queue_depth
          selector:
            matchLabels: { pool: default }
        # In a storm a job holds 100 runs, so 10 jobs fill one worker's 1,000 slots.
        target: { type: AverageValue, averageValue: '10' }
  behavior:
    # The queue is also empty when the fleet is just large enough, so it shrinks slowly.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
