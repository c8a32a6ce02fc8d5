//! What happens when builds arrive faster than workers take them.

use std::collections::BTreeMap;

use futures::future::join_all;
use reqwest::Method;
use serde_json::json;

use crate::harness::{
    Client, Gate, Role, Say, World, assert_ended, brief_called, mentions, name_in, until,
};

async fn workspace(world: &World, key: &str) -> Client {
    let founded = world.admin.post("/v1/workspaces", json!({"key": key, "credit": "500"})).await;
    let other = world.admin.with_key(&founded.expect(201)["api_key"]);
    world.shop.connect(&other, "shop", "reads").await;
    other
}

#[tokio::test]
async fn a_full_queue_refuses_its_own_workspace_and_holds_nothing() {
    let world =
        World::with(&[("TOOLSMITH_QUEUE_LIMIT", "3"), ("TOOLSMITH_CONCURRENCY", "1")]).await;
    let (admin, gate) = (&world.admin, Gate::default());
    world.model.says(Role::Draft, [Say::good_draft().after(&gate)]);
    let first = admin.start_build(brief_called("first")).await;
    let rush = join_all((0..10).map(|number| admin.post("/v1/builds", brief_called(number)))).await;
    let (mut accepted, refused): (Vec<_>, Vec<_>) =
        rush.into_iter().partition(|it| it.status == 202);

    assert_eq!((accepted.len(), refused.len()), (2, 8));
    for answer in refused {
        mentions(&answer.refused(429, "queue_full"), &["3 builds", "TOOLSMITH_QUEUE_LIMIT"]);
    }
    let one_more = admin.request(Method::POST, "/v1/builds").json(&brief_called("more"));
    assert!(one_more.send().await.unwrap().headers().contains_key("retry-after"));
    assert_eq!(admin.balance().await, ["8.50", "1.50", "0.00"]);
    assert_eq!(admin.start_build(brief_called("first")).await["id"], first["id"]);
    workspace(&world, "other").await.start_build(brief_called("other")).await;

    admin.cancel(&accepted.pop().unwrap().body).await;
    let last = admin.start_build(brief_called("more")).await;
    gate.open();
    assert_ended(&admin.settled(&last).await, "succeeded", "0.009");
}

#[tokio::test]
async fn a_build_that_has_no_worker_for_too_long_ends_and_is_refunded() {
    let mut world = World::new().await;
    world.model.says(Role::Judge, [Say::Stall(Vec::new())]);
    let lost = world.admin.start_build(brief_called("lost")).await;
    let slow = world.admin.start_build(brief_called("slow")).await;
    world.model.until_asked(Role::Judge, 2).await;
    world.kill();
    world.start_only(&["api"]).await;
    let waiting = world.admin.start_build(brief_called("waiting")).await;
    let recent = world.admin.start_build(brief_called("recent")).await;

    let [lost_id, recent_id] = [&lost, &recent].map(|build| build["id"].as_str().unwrap());
    world.store.sql(&format!("UPDATE builds SET lease_until = 1 WHERE id = '{lost_id}'")).await;
    world.store.sql(&format!("UPDATE builds SET created_at = 1 WHERE id <> '{recent_id}'")).await;

    assert_ended(&world.admin.settled(&waiting).await, "queue_timeout", "0.00");
    assert_ended(&world.admin.settled(&lost).await, "queue_timeout", "0.0045");
    for (build, status) in [(slow, "running"), (recent, "queued")] {
        let path = format!("/v1/builds/{}", build["id"].as_str().unwrap());
        assert_eq!(world.admin.get(&path).await.expect(200)["status"], status);
    }
    assert_eq!(world.admin.balance().await, ["8.9955", "1.00", "0.0045"]);
}

#[tokio::test]
async fn a_newcomer_goes_before_another_workspaces_long_backlog() {
    let world = World::with(&[("TOOLSMITH_CONCURRENCY", "4")]).await;
    let (busy, gate) = (workspace(&world, "other").await, Gate::default());
    world.model.says(Role::Draft, [Say::give_up().after(&gate), Say::Stall(Vec::new())]);
    let mut running = Vec::new();
    for number in 0..200 {
        running.push(busy.start_build(brief_called(number)).await);
        world.model.until_asked(Role::Draft, running.len().min(4)).await;
    }
    world.admin.start_build(brief_called("newcomer")).await;

    // Two slots come free, one after the other.
    gate.open();
    world.model.until_asked(Role::Draft, 5).await;
    busy.cancel(&running[1]).await;
    world.model.until_asked(Role::Draft, 6).await;
    let prompts = world.model.prompts(Role::Draft);
    assert_eq!(prompts[4..].iter().map(|it| name_in(it)).collect::<Vec<_>>(), ["4", "newcomer"]);
}

#[tokio::test]
async fn workspaces_that_keep_coming_back_do_not_starve_a_batch() {
    let world = World::with(&[("TOOLSMITH_CONCURRENCY", "1")]).await;
    world.model.says(Role::Draft, [Say::Stall(Vec::new())]);
    let mut open = BTreeMap::new();
    for name in ["0", "1", "2", "3"] {
        open.insert(name, (world.admin.clone(), world.admin.start_build(brief_called(name)).await));
        world.model.until_asked(Role::Draft, 1).await;
    }
    for name in ["a", "b", "c"] {
        let owner = workspace(&world, name).await;
        open.insert(name, (owner.clone(), owner.start_build(brief_called(name)).await));
    }

    for (served, name) in ["0", "1", "a", "b", "c", "2", "a", "b", "c", "3"].iter().enumerate() {
        assert_eq!(name_in(&world.model.prompts(Role::Draft)[served]), *name);
        let (owner, build) = open.get_mut(name).unwrap();
        owner.cancel(build).await;
        world.model.until_asked(Role::Draft, served + 2).await;
        if name.parse::<u8>().is_err() {
            *build = owner.start_build(brief_called(name)).await;
        }
    }
}

#[tokio::test]
async fn a_cancelled_backlog_costs_its_workspace_one_turn_at_most() {
    let mut world = World::new().await;
    world.kill();
    world.start_only(&["api"]).await;
    workspace(&world, "other").await.start_build(brief_called("other")).await;
    let backlog = (0..5).map(|number| world.admin.start_build(brief_called(number)));
    for build in join_all(backlog).await {
        world.admin.cancel(&build).await;
    }
    world.admin.start_build(brief_called("again")).await;

    let turns = "SELECT CAST(turn AS TEXT) FROM builds WHERE status = 'queued' ORDER BY id";
    assert_eq!(world.store.sql(turns).await, ["1", "2"]);
}

#[tokio::test]
async fn a_worker_keeps_to_its_limit_on_model_calls() {
    let world = World::with(&[("TOOLSMITH_MODEL_CONCURRENCY", "2")]).await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::give_up().after(&gate)]);
    let builds = join_all((0..5).map(|number| world.admin.start_build(brief_called(number)))).await;
    let drafting = "SELECT build_id FROM build_events WHERE name = 'step_started' AND id > 2";
    until("all five are drafting", async || world.store.sql(drafting).await.len() == 5).await;
    world.model.until_asked(Role::Draft, 2).await;

    assert_eq!(world.model.requests(Role::Draft).len(), 2);
    gate.open();
    for build in &builds {
        assert_ended(&world.admin.settled(build).await, "not_possible", "0.0045");
    }
}
