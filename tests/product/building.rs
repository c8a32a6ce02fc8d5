//! The build loop, from brief to tool.

use serde_json::{Value, json};

use crate::harness::{Role, Say, TOKEN, World, brief, until};

fn kinds(build: &Value) -> Vec<&str> {
    build["steps"].as_array().unwrap().iter().map(|step| step["kind"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_description_becomes_a_tool_and_the_hold_settles_at_what_was_used() {
    let world = World::new().await;
    let build = world.build(brief()).await;

    assert_eq!(
        (&build["status"], &build["verified"]),
        (&json!("succeeded"), &json!("judged")),
        "{build}"
    );
    assert_eq!(kinds(&build), ["research", "draft", "test", "judge"]);
    assert_eq!([&build["hold"], &build["cost"], &build["refund"]], ["0.50", "0.009", "0.491"]);
    let balance = world.admin.get("/v1/balance").await.expect(200);
    assert_eq!(balance, json!({"available": "9.991", "held": "0.00", "spent": "0.009"}));
    assert_eq!(
        world.agent.run("item_name", json!({"id": 3})).await["output"],
        json!({"name": "chisel"})
    );
    assert!(world.model.prompts(Role::Draft).iter().all(|prompt| !prompt.contains(TOKEN)));
}

#[tokio::test]
async fn a_failed_test_is_repaired_from_its_request_message_and_line() {
    let world = World::new().await;
    let broken = "const response = await fetch(`/items/${input.id + 10}`);
                  return (await response.json()).name.trim();";
    world.model.says(Role::Draft, [Say::draft(json!({}), broken), Say::good_draft()]);
    let build = world.build(brief()).await;

    assert_eq!((&build["status"], &build["attempts"]), (&json!("succeeded"), &json!(2)), "{build}");
    let repair = &world.model.prompts(Role::Draft)[1];
    for clue in [
        "GET /items/11 → 404",
        "no such item",
        "Line 3: return (await response.json()).name.trim();",
    ] {
        assert!(repair.contains(clue), "{clue} is not in {repair}");
    }
}

#[tokio::test]
async fn a_restart_during_a_test_that_only_reads_repays_no_step() {
    let mut world = World::new().await;
    let slow = "const item = await (await fetch(`/items/${input.id}`)).json();
                await new Promise((resolve) => setTimeout(resolve, 1500));
                return item;";
    world.model.says(Role::Draft, [Say::draft(json!({}), slow)]);
    let accepted = world.admin.post("/v1/builds", brief()).await.expect(202);
    until("the test has begun", async || !world.shop.requests().is_empty()).await;
    world.kill();
    // A lease that was this short from the start could also run out on a worker that is only slow.
    world.store.sql("UPDATE builds SET lease_until = claimed_at + 2000").await;
    world.start().await;
    let build = world.admin.settled(&accepted).await;

    assert_eq!(
        (&build["status"], &build["cost"]),
        (&json!("succeeded"), &json!("0.009")),
        "{build}"
    );
    assert_eq!(world.model.requests(Role::Draft).len(), 1);
}
