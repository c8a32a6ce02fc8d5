# Needs PostgreSQL, Redis and the Secret `toolsmith`. docs/operations.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: toolsmith

resources:
  - api.yaml
  - worker.yaml
  # Needs the Prometheus Operator.
  - monitor.yaml
  # Needs KEDA. Without it, remove this line and use `kubectl scale`.
  - autoscaler.yaml

images:
  - name: toolsmith
    newName: registry.example.com/toolsmith
    newTag: 0.1.0

configMapGenerator:
  - name: toolsmith
    literals:
      - TOOLSMITH_PUBLIC_URL=https://toolsmith.example.com
      - TOOLSMITH_CONCURRENCY=64

patches:
  - path: pod.yaml
    target: {kind: Deployment}
