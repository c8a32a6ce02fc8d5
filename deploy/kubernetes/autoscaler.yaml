apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: toolsmith-worker
spec:
  scaleTargetRef: {name: toolsmith-worker}
  minReplicaCount: 2
  # Each process opens up to 16 connections, which PostgreSQL's max_connections must allow.
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        # Running builds count too, or workers would be removed as soon as they had caught up.
        query: max(toolsmith_builds_waiting + toolsmith_builds_running)
        # Builds for each worker: three quarters of TOOLSMITH_CONCURRENCY.
        threshold: "48"
        # No reading is not an empty queue.
        ignoreNullValues: "false"
