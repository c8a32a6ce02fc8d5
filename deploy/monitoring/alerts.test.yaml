# For `promtool test rules`. Series have a sample a minute, and each check names all that fires.
rule_files: [alerts.yaml]

tests:
  - name: a busy fleet with ordinary failures
    interval: 1m
    input_series:
      - &api {series: toolsmith_builds_waiting, values: 0x120}
      - {series: 'up{job="toolsmith"}', values: 1x120}
      - {series: toolsmith_workers, values: 2x120}
      - {series: toolsmith_builds_running, values: 40x120}
      - {series: toolsmith_held_dollars, values: 20x120}
      - {series: 'toolsmith_builds_total{status="succeeded"}', values: 0+8x120}
      - {series: 'toolsmith_builds_total{status="failed"}', values: 0+2x120}
      - {series: 'toolsmith_model_calls_total{outcome="answered"}', values: 0+40x120}
      - {series: 'toolsmith_model_calls_total{outcome="rate_limited"}', values: 0+4x120}
      - {series: 'toolsmith_model_calls_total{outcome="rejected"}', values: 0+1x120}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: every API process goes away
    interval: 1m
    input_series:
      - {series: toolsmith_builds_waiting, values: 0x10 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - expr: *firing
        eval_time: 14m
        exp_samples: [{labels: '{alertname="ToolsmithNoApi"}', value: 1}]

  - name: a process restarts, and later stays down
    interval: 1m
    input_series:
      - *api
      - {series: 'up{job="toolsmith"}', values: 1 0 0 1x10 0x10}
      - {series: 'up{job="other"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ToolsmithProcessDown"}', value: 1}]

  - name: Redis blinks, and later stays away
    interval: 1m
    input_series:
      - *api
      - {series: 'toolsmith_dependency_up{dependency="redis"}', values: 1 0 1x5 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="ToolsmithDependencyDown"}', value: 1}]

  - name: the last worker goes
    interval: 1m
    input_series:
      - *api
      - {series: toolsmith_workers, values: 1x5 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: []}
      - expr: *firing
        eval_time: 9m
        exp_samples: [{labels: '{alertname="ToolsmithNoWorkers"}', value: 1}]

  - name: the queue stops moving
    interval: 1m
    input_series:
      - *api
      - {series: toolsmith_queue_age_seconds, values: 0+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="ToolsmithQueueSlow"}', value: 1}]

  - name: a build stays stuck
    interval: 1m
    input_series:
      - *api
      - {series: toolsmith_builds_stuck, values: 0 1 1 0x5 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="ToolsmithBuildsStuck"}', value: 1}]

  - name: one build loses its workers
    interval: 1m
    input_series:
      - *api
      - {series: 'toolsmith_build_failures_total{code="workers_lost"}', values: 0x5 1x40}
      - {series: 'toolsmith_build_failures_total{code="not_possible"}', values: 0+1x45}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 7m
        exp_samples: [{labels: '{alertname="ToolsmithBuildsLosingWorkers"}', value: 1}]
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: a few builds fail, and then most
    interval: 1m
    input_series:
      - *api
      - {series: 'toolsmith_builds_total{status="failed"}', values: 0x5 3x30 3+3x40}
      - {series: 'toolsmith_builds_total{status="succeeded"}', values: 0x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="ToolsmithBuildsFailing"}', value: 1}]

  - name: the model's key expires
    interval: 1m
    input_series:
      - *api
      - {series: 'toolsmith_model_calls_total{outcome="answered"}', values: 0+1x10 10x30}
      - {series: 'toolsmith_model_calls_total{outcome="rejected"}', values: 0x10 1+1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="ToolsmithModelRejects"}', value: 1}]

  - name: the model limits our rate
    interval: 1m
    input_series:
      - *api
      - {series: 'toolsmith_model_calls_total{outcome="answered"}', values: 0+10x40}
      - {series: 'toolsmith_model_calls_total{outcome="rate_limited"}', values: 0x10 0+10x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="ToolsmithModelUnreliable"}', value: 1}]

  - name: the provider ignores the token limit
    interval: 1m
    input_series:
      - *api
      - {series: toolsmith_model_cost_nanodollars_total, values: 0+1000000x60}
      - {series: toolsmith_model_excess_nanodollars_total, values: 0x10 1000x10 5000000x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="ToolsmithCostBeyondHolds"}', value: 1}]

  - name: a hold outlives its build
    interval: 1m
    input_series:
      - *api
      - {series: toolsmith_held_dollars, values: 0.5x40}
      - {series: toolsmith_builds_running, values: 1x20 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="ToolsmithMoneyHeldWithoutBuilds"}', value: 1}]

  - name: one request fails, and then many
    interval: 1m
    input_series:
      - *api
      - {series: toolsmith_internal_errors_total, values: 0x5 1x10 1+5x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 22m
        exp_samples: [{labels: '{alertname="ToolsmithInternalErrors"}', value: 1}]
