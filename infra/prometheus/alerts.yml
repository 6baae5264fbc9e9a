# Every API node reports the whole store, so rules on the store take the maximum and never the sum.
# The rules expect one store. With several, add the label that tells them apart to each `by`.
groups:
  - name: tickwright
    rules:
      - alert: TickwrightRedisUnreachable
        expr: tickwright_redis_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot reach Redis'

      - alert: TickwrightStoreNotScraped
        expr: absent(tickwright_workers)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No API reports on the store, so the other alerts cannot fire

      - alert: TickwrightTicksOverdue
        expr: max by (pool) (tickwright_overdue_seconds) > 60
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'No worker of pool {{ $labels.pool }} is answering ticks'

      - alert: TickwrightQueueNotDraining
        expr: max by (pool) (tickwright_queue_depth) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Pool {{ $labels.pool }} has too few workers, or its queue is paused'

      - alert: TickwrightTicksLate
        expr: histogram_quantile(0.99, max by (le) (rate(tickwright_tick_lateness_seconds_bucket[10m]))) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than one run in a hundred starts over a minute late

      - alert: TickwrightTicksMissed
        expr: max(increase(tickwright_runs_total{status="MISSED"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Ticks were missed; the history of their tasks says why

      - alert: TickwrightRunsFailing
        expr: |
          max(sum by (instance) (increase(tickwright_runs_total{status=~"FAILURE|PARTIAL"}[15m])))
            > max(increase(tickwright_runs_total{status="SUCCESS"}[15m])) / 4 > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than a fifth of all runs fail

      - alert: TickwrightTakeovers
        expr: max(increase(tickwright_takeovers_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A worker died or stalled while it held runs
