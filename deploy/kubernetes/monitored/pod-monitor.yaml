apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: coreset
spec:
  jobLabel: app.kubernetes.io/name  # the alerts expect job="coreset"
  selector:
    matchLabels: {app.kubernetes.io/name: coreset}
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials: {name: coreset, key: api-token}
