# docs/operations.md says what to do about each. Every API process reports the same fleet, hence max().
groups:
  - name: toolsmith
    rules:
      - alert: ToolsmithNoApi
        expr: absent(toolsmith_builds_waiting)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No API process is both reachable and able to read the database.

      - alert: ToolsmithProcessDown
        expr: up{job="toolsmith"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."

      - alert: ToolsmithDependencyDown
        expr: count by (dependency) (toolsmith_dependency_up == 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} processes get no answer from {{ $labels.dependency }}."

      - alert: ToolsmithNoWorkers
        expr: max(toolsmith_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is alive, so no build can start.

      - alert: ToolsmithQueueSlow
        expr: max(toolsmith_queue_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A build has waited {{ $value | humanizeDuration }} for a worker.

      - alert: ToolsmithBuildsStuck
        expr: max(toolsmith_builds_stuck) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} builds are stuck. /console/fleet lists them."

      - alert: ToolsmithBuildsLosingWorkers
        expr: sum(increase(toolsmith_build_failures_total{code=~"workers_lost|test_interrupted"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Builds have failed because their workers died.

      - alert: ToolsmithBuildsFailing
        expr: |
          sum(increase(toolsmith_builds_total{status="failed"}[30m]))
            > clamp_min(sum(increase(toolsmith_builds_total{status="succeeded"}[30m])), 10)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More builds fail than succeed.

      - alert: ToolsmithModelRejects
        expr: |
          sum(increase(toolsmith_model_calls_total{outcome="rejected"}[15m]))
            > sum(increase(toolsmith_model_calls_total{outcome="answered"}[15m]))
        labels: {severity: critical}
        annotations:
          summary: The model provider rejects more calls than it answers.

      - alert: ToolsmithModelUnreliable
        expr: |
          sum(rate(toolsmith_model_calls_total{outcome=~"failed|rate_limited"}[10m]))
            / sum(rate(toolsmith_model_calls_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of model calls fail or are rate-limited."

      - alert: ToolsmithCostBeyondHolds
        expr: |
          sum(increase(toolsmith_model_excess_nanodollars_total[1h]))
            / sum(increase(toolsmith_model_cost_nanodollars_total[1h])) > 0.01
        labels: {severity: warning}
        annotations:
          summary: The provider bills {{ $value | humanizePercentage }} more than builds are charged.

      - alert: ToolsmithMoneyHeldWithoutBuilds
        expr: max(toolsmith_held_dollars) > 0 and max(toolsmith_builds_waiting + toolsmith_builds_running) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: ${{ $value }} is on hold, and no build is under way.

      - alert: ToolsmithInternalErrors
        expr: sum(increase(toolsmith_internal_errors_total[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Requests are failing inside Toolsmith.
