use serde_json::{Value, json};

use super::{split_world, until_scraped, worker};
use crate::harness::{Client, Gate, Role, Say, World, brief, brief_called, column};

async fn fleet(world: &World) -> Value {
    world.admin.get("/v1/fleet").await.expect(200)
}

#[tokio::test]
async fn only_an_operator_sees_the_fleet() {
    let world = World::new().await;
    let admin = world.admin.new_agent(json!({"key": "boss", "scopes": ["admin"]})).await;
    for client in [&admin, &world.agent] {
        client.get("/v1/fleet").await.expect(403);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_worker_is_listed_with_its_builds_until_it_stops() {
    let mut world = split_world(&[("TOOLSMITH_CONCURRENCY", "2")]).await;
    world.store.sql("UPDATE servers SET seen_at = 0 WHERE role = 'both'").await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::give_up().after(&gate)]);
    let mut builds = Vec::new();
    for name in 0..3 {
        builds.push(world.admin.start_build(brief_called(name)).await);
    }
    world.model.until_asked(Role::Draft, 2).await;

    let busy = fleet(&world).await;
    let servers = busy["servers"].as_array().unwrap();
    let listed = servers.iter().find(|server| server["role"] == "worker").unwrap();
    let health = Client::at(&worker(&world).url, "").get("/healthz").await.expect(200);
    assert_eq!((servers.len(), &listed["id"]), (2, &health["process"]));
    assert_eq!([&listed["slots"], &listed["builds"]], [2, 2]);
    assert_eq!([&busy["queue"]["waiting"], &busy["queue"]["running"]], [1, 2]);
    assert_eq!(busy["queue"]["oldest_waiting_since"], builds[2]["created_at"]);
    assert_eq!((&busy["held"], &busy["stuck"]), (&json!("1.50"), &json!([])));

    gate.open();
    let worker = world.processes.pop().unwrap();
    worker.signal("TERM");
    worker.until_ended_well().await;
    assert_eq!(column(&fleet(&world).await["servers"], "role"), json!(["api"]));
}

#[tokio::test]
async fn a_stuck_build_is_listed_with_its_reason() {
    let mut world = split_world(&[("TOOLSMITH_LEASE_SECONDS", "3600")]).await;
    world.model.says(Role::Draft, [Say::Stall(Vec::new())]);
    let build = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 1).await;
    world.processes.pop();

    for (change, reasons, waiting) in [
        ("claims_without_progress = 2", json!([]), 0),
        ("claimed_at = claimed_at - 3600000", json!(["slow"]), 0),
        ("lease_until = created_at", json!([]), 1),
        ("lease_until = created_at - 3600001", json!(["abandoned"]), 1),
        ("claims_without_progress = 3", json!(["crashing"]), 1),
    ] {
        world.store.sql(&format!("UPDATE builds SET {change}")).await;
        let fleet = fleet(&world).await;
        assert_eq!(column(&fleet["stuck"], "reason"), reasons, "{change}");
        assert_eq!(fleet["queue"]["waiting"], waiting, "{change}");
    }
    let stuck = &fleet(&world).await["stuck"][0];
    assert_eq!((&stuck["id"], &stuck["workspace"]), (&build["id"], &json!("default")));
    until_scraped(&world.processes[0], &[("toolsmith_builds_stuck", 1.)]).await;
}
