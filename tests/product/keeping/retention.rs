use serde_json::json;

use super::{used_world, works};
use crate::harness::{Store, World, brief_called, column, mentions, until};

const DAY_MS: i64 = 86_400_000;

async fn age(world: &World, table: &str, column: &str, days: i64) {
    world.store.sql(&format!("UPDATE {table} SET {column} = {column} - {}", days * DAY_MS)).await;
}

async fn event_names(world: &World, build_id: &str) -> Vec<String> {
    let stream = world.admin.read(&format!("/v1/builds/{build_id}/events")).await;
    stream.lines().filter_map(|line| line.strip_prefix("event: ")).map(str::to_owned).collect()
}

#[tokio::test]
async fn old_runs_go_but_their_charges_and_calls_that_wait_stay() {
    let mut world = used_world(&[]).await;
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    let waiting = world.agent.run("order", json!({})).await;
    // Several batches' worth.
    world
        .store
        .sql(
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 700)
             INSERT INTO runs (id, workspace_id, agent_id, action_id, version, connection_ids,
                               status, input, created_at)
             SELECT 'run_00' || i, workspace_id, agent_id, action_id, version, connection_ids,
                    status, input, created_at FROM n, runs WHERE status = 'succeeded'",
        )
        .await;
    age(&world, "runs", "created_at", 2).await;
    works(&world).await;
    age(&world, "runs", "created_at", 89).await;
    let ledger = world.admin.get("/v1/ledger").await.expect(200);

    world.kill();
    world.start().await;
    until("old runs are gone", async || world.store.count("runs").await <= 2).await;
    let runs = world.admin.get("/v1/runs").await.expect(200);
    assert_eq!(column(&runs["data"], "status"), json!(["succeeded", "pending_approval"]));
    assert_eq!(runs["data"][1]["id"], waiting["id"]);
    assert_eq!(world.admin.get("/v1/ledger").await.expect(200), ledger);
}

#[tokio::test]
async fn an_old_build_keeps_its_steps_and_a_stream_that_ends() {
    let mut world = used_world(&[("TOOLSMITH_KEEP_RUNS_DAYS", "forever")]).await;
    let old = world.store.sql("SELECT id FROM builds").await.remove(0);
    let steps = world.admin.get(&format!("/v1/builds/{old}")).await.expect(200)["steps"].take();
    age(&world, "builds", "ended_at", 2).await;
    let recent = world.build(brief_called("again")).await["id"].as_str().unwrap().to_owned();
    let whole = event_names(&world, &recent).await;
    age(&world, "builds", "ended_at", 29).await;
    age(&world, "runs", "created_at", 5000).await;

    world.kill();
    world.start().await;
    until("old events are gone", async || event_names(&world, &old).await.len() <= 2).await;
    assert_eq!(event_names(&world, &old).await, ["hold_placed", "settled"]);
    assert_eq!(world.admin.get(&format!("/v1/builds/{old}")).await.expect(200)["steps"], steps);
    assert!(whole.len() > 2);
    assert_eq!(event_names(&world, &recent).await, whole);
    assert_eq!(world.store.count("runs").await, 1);
}

#[tokio::test]
async fn zero_days_is_refused_because_it_could_mean_either() {
    let store = Store::new(&[("TOOLSMITH_DATABASE_URL", "")]).await;
    mentions(&store.says(2, &["serve", "--keep-runs-days", "0"]).await, &["`forever`"]);
    store.cli_json(&["init"]).await;
}
