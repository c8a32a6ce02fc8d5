use serde_json::json;

use super::{Scenario, Visitor};
use crate::harness::{Role, Say, World, brief_called, mentions};

/// Two builds running and one waiting. Gives the id of the first, which is slow.
async fn busy_world() -> (World, String) {
    let settings = [("TOOLSMITH_CONCURRENCY", "2"), ("TOOLSMITH_LEASE_SECONDS", "3600")];
    let world = World::with(&settings).await;
    world.model.says(Role::Draft, [Say::Stall(Vec::new())]);
    let slow = world.admin.start_build(brief_called(0)).await;
    world.model.until_asked(Role::Draft, 1).await;
    world.store.sql("UPDATE builds SET claimed_at = claimed_at - 3600000").await;
    for name in 1..3 {
        world.admin.start_build(brief_called(name)).await;
    }
    world.model.until_asked(Role::Draft, 2).await;
    (world, slow["id"].as_str().unwrap().to_owned())
}

#[tokio::test]
async fn the_fleet_page_shows_an_operator_the_queue_and_what_is_stuck() {
    let (world, slow) = busy_world().await;
    let page = Visitor::of(&world.admin).await.get("/console/fleet").await.expect(200);
    mentions(&page, &[&slow, "Slow", "2 of 2", "1.50", &world.processes[0].url]);
    assert!(!page.contains("No worker is running"));

    let admin = world.admin.new_agent(json!({"key": "boss", "scopes": ["admin"]})).await;
    Visitor::of(&admin).await.get("/console/fleet").await.expect(403);
}

#[tokio::test]
async fn the_fleet_page_says_when_no_worker_runs() {
    let mut world = World::new().await;
    world.kill();
    world.store.sql("UPDATE servers SET seen_at = 0").await;
    world.start_only(&["api"]).await;
    let page = Visitor::of(&world.admin).await.get("/console/fleet").await.expect(200);
    mentions(&page, &["No worker is running", "toolsmith worker"]);
}

#[tokio::test]
#[ignore = "needs Chromium; tests/console/run includes it"]
async fn the_fleet_page_works_in_a_browser() {
    let (world, slow) = busy_world().await;
    Scenario::start(&world, "fleet", "busy", json!({"stuck": slow})).passes().await;
}
