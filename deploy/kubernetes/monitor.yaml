apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: toolsmith
spec:
  # The alerts expect job="toolsmith".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: toolsmith}
  podMetricsEndpoints:
    - {port: http, interval: 15s}
