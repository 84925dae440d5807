global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: coreset
    authorization:
      credentials_file: /run/secrets/coreset_api_token
    # Compose's DNS gives one address per replica, so this follows --scale.
    dns_sd_configs:
      - names: [coreset, api]
        type: A
        port: 8000
        refresh_interval: 10s
