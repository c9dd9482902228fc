global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: adtide
    authorization:
      credentials_file: /tmp/adtide-token
    static_configs:
      - targets: ["adtide:8080"]
