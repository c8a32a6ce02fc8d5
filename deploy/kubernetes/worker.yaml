apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolsmith-worker
# It names no replicas, so that applying it again does not undo the autoscaler's choice.
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: toolsmith, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolsmith, app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: toolsmith
          image: toolsmith
          args: [worker]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
