apiVersion: v1
kind: Service
metadata:
  name: coreset
spec:
  # Cluster ids of queries other than the default one are kept by each node on its own.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 8000, targetPort: http}
