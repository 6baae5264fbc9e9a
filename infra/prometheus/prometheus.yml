# An example: put in your own addresses, and a viewer key in the file.
global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tickwright-api
    authorization: { credentials_file: /etc/prometheus/tickwright-viewer-key }
    static_configs:
      - targets: ['api:7420']

  - job_name: tickwright-worker
    dns_sd_configs:
      - { names: [worker], type: A, port: 7421 }
