rule_files: [alerts.yml]

tests:
  - name: a short loss of Redis passes, and a longer one fires
    interval: 1m
    input_series:
      - series: tickwright_redis_up{instance="a"}
        values: 1 0 1 0 0
    alert_rule_test:
      - { alertname: TickwrightRedisUnreachable, eval_time: 1m }
      - alertname: TickwrightRedisUnreachable
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: a cannot reach Redis

  - name: silence from every API fires
    interval: 1m
    input_series:
      - series: tickwright_workers{pool="default"}
        values: 1x9 stale
    alert_rule_test:
      - { alertname: TickwrightStoreNotScraped, eval_time: 9m }
      - alertname: TickwrightStoreNotScraped
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No API reports on the store, so the other alerts cannot fire

  - name: two APIs raise one alert for overdue ticks
    interval: 1m
    input_series:
      - series: tickwright_overdue_seconds{instance="a",pool="default"}
        values: 40 40 40 100 160
      - series: tickwright_overdue_seconds{instance="b",pool="default"}
        values: 40 40 40 100 160
    alert_rule_test:
      - { alertname: TickwrightTicksOverdue, eval_time: 2m }
      - alertname: TickwrightTicksOverdue
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, pool: default }
            exp_annotations:
              summary: No worker of pool default is answering ticks

  - name: a storm that drains passes, and a standing queue fires
    interval: 1m
    input_series:
      - series: tickwright_queue_depth{pool="default"}
        values: 900x8 0 3x11
    alert_rule_test:
      - { alertname: TickwrightQueueNotDraining, eval_time: 8m }
      - alertname: TickwrightQueueNotDraining
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, pool: default }
            exp_annotations:
              summary: Pool default has too few workers, or its queue is paused

  - name: lateness fires once a tenth of runs are late
    interval: 1m
    input_series:
      - series: tickwright_tick_lateness_seconds_bucket{le="1.024"}
        values: 0+100x20 2090+90x20
      - series: tickwright_tick_lateness_seconds_bucket{le="65.536"}
        values: 0+100x20 2090+90x20
      - series: tickwright_tick_lateness_seconds_bucket{le="131.072"}
        values: 0+100x41
      - series: tickwright_tick_lateness_seconds_bucket{le="+Inf"}
        values: 0+100x41
    alert_rule_test:
      - { alertname: TickwrightTicksLate, eval_time: 20m }
      - alertname: TickwrightTicksLate
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: More than one run in a hundred starts over a minute late

  - name: a missed tick fires for a while, and a skipped one never
    interval: 1m
    input_series:
      - series: tickwright_runs_total{instance="a",status="MISSED"}
        values: 7x10 8x30
      - series: tickwright_runs_total{instance="a",status="SKIPPED"}
        values: 0+1x40
    alert_rule_test:
      - { alertname: TickwrightTicksMissed, eval_time: 10m }
      - alertname: TickwrightTicksMissed
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Ticks were missed; the history of their tasks says why
      - { alertname: TickwrightTicksMissed, eval_time: 30m }

  - name: failures fire above a fifth, however many APIs report them
    interval: 1m
    input_series:
      - series: tickwright_runs_total{instance="a",status="SUCCESS"}
        values: 0+10x60
      - series: tickwright_runs_total{instance="a",status="FAILURE"}
        values: 0+2x60
      - series: tickwright_runs_total{instance="a",status="PARTIAL"}
        values: 0x30 1+1x30
      - series: tickwright_runs_total{instance="b",status="SUCCESS"}
        values: 0+10x60
      - series: tickwright_runs_total{instance="b",status="FAILURE"}
        values: 0+2x60
      - series: tickwright_runs_total{instance="b",status="PARTIAL"}
        values: 0x30 1+1x30
    alert_rule_test:
      - { alertname: TickwrightRunsFailing, eval_time: 30m }
      - alertname: TickwrightRunsFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: More than a fifth of all runs fail

  - name: a few failures in a quiet store pass
    interval: 1m
    input_series:
      - series: tickwright_runs_total{instance="a",status="SUCCESS"}
        values: 0x20
      - series: tickwright_runs_total{instance="a",status="FAILURE"}
        values: 0x4 2x16
    alert_rule_test:
      - { alertname: TickwrightRunsFailing, eval_time: 15m }

  - name: a takeover fires
    interval: 1m
    input_series:
      - series: tickwright_takeovers_total
        values: 3x10 4x5
    alert_rule_test:
      - { alertname: TickwrightTakeovers, eval_time: 10m }
      - alertname: TickwrightTakeovers
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A worker died or stalled while it held runs
