# For Compose, whose DNS gives the address of every replica.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: toolsmith
    dns_sd_configs:
      - {names: [api, worker], type: A, port: 8787}
