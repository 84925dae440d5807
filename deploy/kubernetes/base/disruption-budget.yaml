apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coreset
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: coreset}
