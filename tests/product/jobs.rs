//! Builds that are cancelled, that wait their turn, or that lose their worker or their queue.

use redis::AsyncTypedCommands;
use serde_json::{Value, json};

use crate::harness::{Gate, Role, Say, World, assert_ended, brief, brief_called, name_in, until};

const ONE_AT_A_TIME: [(&str, &str); 1] = [("TOOLSMITH_CONCURRENCY", "1")];

/// The name of each [`brief_called`], in the order in which they were drafted.
fn drafted(world: &World) -> Vec<String> {
    world.model.prompts(Role::Draft).iter().map(|prompt| name_in(prompt).to_owned()).collect()
}

#[tokio::test]
async fn a_cancelled_build_pays_for_what_it_has_used() {
    let world = World::with(&ONE_AT_A_TIME).await;
    let stalling = Say::Stall(vec![json!({"choices": [{"delta": {"content": "Let me see"}}]})]);
    let hanging = Say::writing(&["POST /hang"], "await fetch('/hang', {method: 'POST'});");
    world.model.says(Role::Draft, [stalling, hanging]);
    let calling = world.admin.start_build(brief_called("calling")).await;
    world.model.until_asked(Role::Draft, 1).await;

    let queued = world.admin.cancel(&world.admin.start_build(brief_called("queued")).await).await;
    assert_ended(&queued, "cancelled", "0.00");
    assert_eq!((&queued["refund"], &queued["steps"]), (&json!("0.50"), &json!([])));

    let calling = world.admin.cancel(&calling).await;
    let call = &calling["steps"][1];
    assert_ended(&calling, "cancelled", call["cost"].as_str().unwrap());
    assert!(call["estimated"] == true && call["cost"] != "0.00", "{call}");

    let testing = world.admin.start_build(brief_called("testing")).await;
    world.shop.until_sent("POST /hang").await;
    let testing = world.admin.cancel(&testing).await;
    assert_ended(&testing, "cancelled", "0.0045");
    assert_eq!(testing["writes"][0]["method"], "POST");

    assert_eq!(world.admin.cancel(&testing).await, testing);
    assert_eq!(drafted(&world), ["calling", "testing"]);
    assert_eq!(world.admin.balance().await[1], "0.00");
}

#[tokio::test]
async fn a_brief_that_is_sent_again_after_cancelling_is_a_new_build() {
    let mut world = World::with(&[("TOOLSMITH_LEASE_SECONDS", "3600")]).await;
    world.model.says(Role::Draft, [Say::Stall(Vec::new())]);
    let first = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 1).await;
    // With its worker gone, it stays open until the lease runs out.
    world.kill();
    world.start_only(&["api"]).await;
    let path = format!("/v1/builds/{}/cancel", first["id"].as_str().unwrap());
    tokio::spawn(world.admin.request(reqwest::Method::POST, &path).send());
    let cancelling = "SELECT id FROM builds WHERE cancel_requested";
    until("it is being cancelled", async || !world.store.sql(cancelling).await.is_empty()).await;

    assert_ne!(world.admin.start_build(brief()).await["id"], first["id"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_stopping_worker_finishes_its_step_and_hands_the_build_back() {
    let mut world = World::with(&[("TOOLSMITH_LEASE_SECONDS", "3600")]).await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::good_draft().after(&gate)]);
    let accepted = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 1).await;

    let worker = world.processes.pop().unwrap();
    worker.signal("TERM");
    worker.until_logged("stopping").await;
    gate.open();
    worker.until_ended_well().await;
    assert!(world.model.requests(Role::Judge).is_empty());
    world.start().await;

    assert_ended(&world.admin.settled(&accepted).await, "succeeded", "0.009");
    assert_eq!(world.model.requests(Role::Draft).len(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn a_deploy_that_cuts_a_slow_step_short_counts_nothing_against_the_build() {
    let settings = [("TOOLSMITH_LEASE_SECONDS", "3600"), ("TOOLSMITH_STOP_SECONDS", "6")];
    let mut world = World::with(&settings).await;
    world.model.says(Role::Judge, [Say::Stall(Vec::new()), Say::verdict(true)]);
    let accepted = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Judge, 1).await;
    // One more lost worker would end it.
    world.store.sql("UPDATE builds SET claims_without_progress = 4").await;

    let worker = world.processes.pop().unwrap();
    worker.signal("TERM");
    worker.until_ended_well().await;
    world.start().await;

    assert_ended(&world.admin.settled(&accepted).await, "succeeded", "0.009");
}

#[cfg(unix)]
#[tokio::test]
async fn a_worker_that_wakes_after_its_lease_changes_nothing() {
    let mut world = World::new().await;
    let (drafting, judging) = (Gate::default(), Gate::default());
    world.model.says(Role::Draft, [Say::give_up().after(&drafting), Say::good_draft()]);
    world.model.says(Role::Judge, [Say::verdict(true).after(&judging)]);
    let accepted = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 1).await;

    let frozen = world.processes.pop().unwrap();
    world.store.freeze(&frozen).await;
    world.crash_and_recover().await;
    world.model.until_asked(Role::Judge, 1).await;
    drafting.open();
    frozen.signal("CONT");
    frozen.until_logged("another worker has taken over").await;
    judging.open();

    let build = world.admin.settled(&accepted).await;
    assert_ended(&build, "succeeded", "0.009");
    assert_eq!(build["steps"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn a_build_that_loses_every_worker_fails_and_is_refunded() {
    let mut world = World::new().await;
    world.model.says(Role::Judge, [Say::Stall(Vec::new())]);
    let accepted = world.admin.start_build(brief()).await;
    for calls in 1..=5 {
        world.model.until_asked(Role::Judge, calls).await;
        world.crash_and_recover().await;
    }

    assert_ended(&world.admin.settled(&accepted).await, "workers_lost", "0.0045");
    assert_eq!(world.admin.balance().await, ["9.9955", "0.00", "0.0045"]);
}

#[tokio::test]
async fn a_build_that_never_reached_the_queue_still_runs() {
    let mut world = World::new().await;
    world.kill();
    world.start_only(&["api"]).await;
    let accepted = world.admin.start_build(brief()).await;
    world.kill();
    // As a dispatcher leaves it that dies before it pushes.
    world.store.sql("UPDATE builds SET offered_until = created_at + 1000").await;
    world.start().await;

    assert_ended(&world.admin.settled(&accepted).await, "succeeded", "0.009");
}

#[tokio::test]
#[ignore = "needs Redis; .ci/run includes it"]
async fn builds_survive_the_loss_of_everything_in_redis() {
    let url = std::env::var("TOOLSMITH_TEST_REDIS_URL").unwrap();
    let world = World::with(&ONE_AT_A_TIME).await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::good_draft().after(&gate)]);
    let running = world.admin.start_build(brief_called("running")).await;
    world.model.until_asked(Role::Draft, 1).await;
    let waiting = world.admin.start_build(brief_called("waiting")).await;

    // Other tests share this Redis, so only this installation's keys go.
    let installation = world.store.sql("SELECT id FROM installation").await.remove(0);
    let client = redis::Client::open(url).unwrap();
    let patient =
        redis::AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    let mut redis = client.get_multiplexed_async_connection_with_config(&patient).await.unwrap();
    let keys = redis.keys(format!("*{installation}*")).await.unwrap();
    assert!(redis.del(keys).await.unwrap() > 0);
    gate.open();

    for build in [running, waiting] {
        assert_ended(&world.admin.settled(&build).await, "succeeded", "0.009");
    }
    assert_eq!(drafted(&world), ["running", "waiting"]);
}

#[tokio::test]
async fn no_change_to_a_tool_is_lost_during_its_rebuild() {
    let world = World::new().await;
    let admin = &world.admin;
    let saved = admin.save_template("item", "GET", "/items/1").await.expect(201);
    let gate = Gate::default();
    world.model.says(Role::Judge, [Say::verdict(true).after(&gate)]);
    let rebuild = |feedback: &str| {
        let body = json!({"feedback": feedback, "example_input": {"id": 1}});
        admin.post("/v1/actions/item/builds", body)
    };
    let first = rebuild("Give only the name.").await.expect(202);
    world.model.until_asked(Role::Judge, 1).await;

    rebuild("Give only the id.").await.refused(409, "build_under_way");
    admin.put("/v1/actions/item", saved).await.refused(409, "build_under_way");
    admin.delete("/v1/actions/item").await.expect(200);
    gate.open();

    assert_eq!(admin.settled(&first).await["status"], "cancelled");
    assert_eq!(admin.post("/v1/actions/item/restore", json!({})).await.expect(200)["version"], 1);
    let second = rebuild("Give only the name.").await.expect(202);
    assert_eq!(admin.settled(&second).await["version"], 2);
}

#[tokio::test]
async fn no_tool_is_published_on_a_connector_that_was_deleted_during_its_build() {
    let world = World::new().await;
    let gate = Gate::default();
    world.model.says(Role::Judge, [Say::verdict(true).after(&gate)]);
    let accepted = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Judge, 1).await;
    world.admin.delete("/v1/connectors/shop").await.expect(200);
    gate.open();

    let build = world.admin.settled(&accepted).await;
    assert_ended(&build, "connector_deleted", "0.009");
    assert_eq!(world.admin.get("/v1/actions").await.expect(200)["data"], json!([]));
    world.shop.connect(&world.admin, "shop", "reads").await;
    world.admin.post("/v1/actions", build["draft"].clone()).await.expect(201);
}

#[tokio::test]
async fn one_workspaces_backlog_does_not_starve_another() {
    let world = World::with(&ONE_AT_A_TIME).await;
    let founded = world.admin.post("/v1/workspaces", json!({"key": "other", "credit": "5"})).await;
    let other = world.admin.with_key(&founded.expect(201)["api_key"]);
    world.shop.connect(&other, "shop", "reads").await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::give_up().after(&gate)]);
    let mut last = Value::Null;
    for number in 1..=5 {
        last = world.admin.start_build(brief_called(format!("a{number}"))).await;
        world.model.until_asked(Role::Draft, 1).await;
    }
    for name in ["b1", "b2"] {
        other.start_build(brief_called(name)).await;
    }
    gate.open();
    world.admin.settled(&last).await;

    assert_eq!(drafted(&world), ["a1", "a2", "b1", "a3", "b2", "a4", "a5"]);
}

#[tokio::test]
async fn a_lost_build_goes_before_the_backlog() {
    let mut world = World::with(&ONE_AT_A_TIME).await;
    let (gate, done) = (Gate::default(), Say::give_up);
    world.model.says(Role::Draft, [done().after(&gate), done(), Say::Stall(Vec::new()), done()]);
    for name in ["first", "second", "lost"] {
        world.admin.start_build(brief_called(name)).await;
        world.model.until_asked(Role::Draft, 1).await;
    }
    gate.open();
    world.model.until_asked(Role::Draft, 3).await;
    let newer = world.admin.start_build(brief_called("newer")).await;
    world.crash_and_recover().await;
    world.admin.settled(&newer).await;

    assert_eq!(drafted(&world), ["first", "second", "lost", "lost", "newer"]);
}
