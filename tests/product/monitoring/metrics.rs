use serde_json::json;

use super::{scrape, until_scraped, worker};
use crate::harness::{Gate, Role, Say, World, assert_ended, brief, brief_called};

#[tokio::test]
async fn every_metric_has_help_and_starts_at_zero() {
    let world = World::new().await;
    let text = world.admin.read("/metrics").await;
    for typed in text.lines().filter_map(|line| line.strip_prefix("# TYPE ")) {
        let (name, kind) = typed.split_once(' ').unwrap();
        assert!(text.contains(&format!("# HELP {name} ")), "{name} has no help");
        assert!(
            include_str!("../../../docs/operations.md").contains(&format!("`{name}`")),
            "{name}"
        );
        assert_ne!(kind, "summary", "{name} cannot be added up across processes");
    }
    let scraped = scrape(worker(&world)).await;
    for series in [
        r#"toolsmith_builds_total{status="failed"}"#,
        r#"toolsmith_build_failures_total{code="workers_lost"}"#,
        r#"toolsmith_model_calls_total{outcome="rejected"}"#,
        r#"toolsmith_step_duration_seconds_count{kind="judge"}"#,
        r#"toolsmith_runs_total{status="failed"}"#,
        "toolsmith_model_excess_nanodollars_total",
        "toolsmith_internal_errors_total",
    ] {
        assert_eq!(scraped.get(series), Some(&0.), "{series}");
    }
}

#[tokio::test]
async fn builds_steps_tokens_and_runs_are_counted_and_nothing_is_named() {
    let world = World::new().await;
    let refusals = [Say::Raw(429, String::new()), Say::Raw(503, String::new())];
    world.model.says(Role::Draft, refusals.into_iter().chain([Say::good_draft()]));
    world.model.says(Role::Judge, [Say::verdict(false), Say::verdict(true)]);
    let build = world.build(brief()).await;
    assert_ended(&build, "succeeded", "0.018");
    world.admin.run("item_name", json!({"id": 1})).await;
    world.model.says(Role::Draft, [Say::Raw(401, String::new())]);
    assert_ended(&world.build(brief_called("refused")).await, "model_rejected", "0.00");

    let counted = [
        (r#"toolsmith_builds_total{status="succeeded"}"#, 1.),
        (r#"toolsmith_builds_total{status="failed"}"#, 1.),
        (r#"toolsmith_build_failures_total{code="model_rejected"}"#, 1.),
        (r#"toolsmith_build_attempts_sum{status="succeeded"}"#, 2.),
        (r#"toolsmith_build_duration_seconds_count{status="succeeded"}"#, 1.),
        (r#"toolsmith_step_duration_seconds_count{kind="judge"}"#, 2.),
        (r#"toolsmith_model_calls_total{outcome="answered"}"#, 4.),
        (r#"toolsmith_model_calls_total{outcome="rate_limited"}"#, 1.),
        (r#"toolsmith_model_calls_total{outcome="failed"}"#, 1.),
        (r#"toolsmith_model_calls_total{outcome="rejected"}"#, 1.),
        (r#"toolsmith_model_tokens_total{kind="input"}"#, 4000.),
        (r#"toolsmith_model_tokens_total{kind="output"}"#, 400.),
        ("toolsmith_model_cost_nanodollars_total", 18_000_000.),
    ];
    until_scraped(worker(&world), &counted).await;
    until_scraped(&world.processes[0], &[(r#"toolsmith_runs_total{status="succeeded"}"#, 1.)])
        .await;
    for process in &world.processes {
        let series: String = scrape(process).await.into_keys().collect();
        for name in ["item_name", "shop", "default", "bld_", "prc_"] {
            assert!(!series.contains(name), "{name} is in {series}");
        }
    }
}

#[tokio::test]
async fn cost_beyond_the_hold_and_cached_tokens_are_counted_apart() {
    let world = World::new().await;
    let usage = json!({
        "prompt_tokens": 1500,
        "prompt_tokens_details": {"cached_tokens": 1000},
        "completion_tokens": 100_000,
    });
    let reply =
        json!({"choices": [{"delta": {"content": "{}"}, "finish_reason": "stop"}], "usage": usage});
    world.model.says(Role::Draft, [Say::Chunks(vec![reply])]);
    assert_eq!(world.build(brief()).await["cost"], "0.50");

    let counted = [
        (r#"toolsmith_model_tokens_total{kind="input"}"#, 500.),
        (r#"toolsmith_model_tokens_total{kind="cached"}"#, 1000.),
        ("toolsmith_model_cost_nanodollars_total", 500_000_000.),
        ("toolsmith_model_excess_nanodollars_total", 1_001_800_000.),
    ];
    until_scraped(worker(&world), &counted).await;
}

#[tokio::test]
async fn the_gauges_follow_the_queue() {
    let world = World::with(&[("TOOLSMITH_CONCURRENCY", "1")]).await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::give_up().after(&gate)]);
    for name in 0..3 {
        world.admin.start_build(brief_called(name)).await;
    }
    world.model.until_asked(Role::Draft, 1).await;
    world.store.sql("UPDATE builds SET created_at = created_at - 60000").await;
    let api = &world.processes[0];

    let busy = [
        ("toolsmith_builds_waiting", 2.),
        ("toolsmith_builds_running", 1.),
        ("toolsmith_builds_stuck", 0.),
        ("toolsmith_held_dollars", 1.5),
        ("toolsmith_workers", 1.),
        ("toolsmith_worker_slots", 1.),
        ("toolsmith_apis", 1.),
    ];
    until_scraped(api, &busy).await;
    assert!((60. ..600.).contains(&scrape(api).await["toolsmith_queue_age_seconds"]));

    gate.open();
    let idle =
        ["toolsmith_builds_waiting", "toolsmith_queue_age_seconds", "toolsmith_held_dollars"];
    until_scraped(api, &idle.map(|gauge| (gauge, 0.))).await;
}

#[tokio::test]
async fn a_failure_of_our_own_is_counted() {
    let world = World::new().await;
    world.store.sql("ALTER TABLE servers RENAME COLUMN slots TO gone").await;
    world.admin.get("/v1/fleet").await.refused(500, "internal");
    world.admin.get("/v1/actions/nothing").await.refused(404, "not_found");

    until_scraped(&world.processes[0], &[("toolsmith_internal_errors_total", 1.)]).await;
}

#[tokio::test]
async fn from_outside_only_an_operator_reads_metrics() {
    let world = World::unconnected(&[("TOOLSMITH_PUBLIC_URL", "https://tools.example.com")]).await;
    let status = async |client: &crate::harness::Client, (name, value): (&str, &str)| {
        let request = client.request(reqwest::Method::GET, "/metrics").header(name, value);
        request.send().await.unwrap().status().as_u16()
    };
    for outside in [("host", "tools.example.com:443"), ("x-forwarded-for", "203.0.113.7")] {
        assert_eq!(status(&world.agent.with_key(&json!("")), outside).await, 401);
        assert_eq!(status(&world.agent, outside).await, 403);
        assert_eq!(status(&world.admin, outside).await, 200);
    }
    assert!(!scrape(&world.processes[0]).await.is_empty());
}
