apiVersion: 1
providers:
  - name: coreset
    type: file
    options:
      path: /etc/grafana/dashboards
