apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolsmith-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: toolsmith, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolsmith, app.kubernetes.io/component: api}
    spec:
      containers:
        - name: toolsmith
          image: toolsmith
          args: [api]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          # It refuses connections from SIGTERM on, so it must have left the Service by then.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  name: toolsmith
spec:
  selector: {app.kubernetes.io/name: toolsmith, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolsmith-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: toolsmith, app.kubernetes.io/component: api}
