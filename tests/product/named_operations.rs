//! Briefs that name their operation, which need no drafting.

use serde_json::{Value, json};

use crate::harness::{NO_MODEL, Role, World, brief, column, mentions, with};

fn naming(operation: &str) -> Value {
    with(brief(), json!({"operation": operation}))
}

#[tokio::test]
async fn with_no_model_the_tool_is_compiled_tested_and_free() {
    let world = World::with(&NO_MODEL).await;
    let build = world.build(naming("GET /items/{id}")).await;

    assert_eq!([&build["status"], &build["verified"]], ["succeeded", "ran"], "{build}");
    assert_eq!([&build["cost"], &build["refund"]], ["0.00", "0.50"]);
    assert_eq!(column(&build["steps"], "kind"), json!(["compile", "test"]));
    assert_eq!(world.shop.requests(), ["GET /items/1"]);
    let run = world.agent.run("get_item", json!({"id": 2})).await;
    assert_eq!(run["output"], json!({"id": 2, "name": "bellows"}));
}

#[tokio::test]
async fn with_no_model_any_other_brief_fails_free() {
    let world = World::with(&NO_MODEL).await;
    let unfitting = with(naming("getItem"), json!({"example_input": {"id": "first"}}));
    for (brief, clue) in [(brief(), "GET /items/{id}"), (unfitting, "\"first\"")] {
        let build = world.build(brief).await;
        assert_eq!([&build["error"]["code"], &build["cost"]], ["model_required", "0.00"]);
        mentions(build["error"]["message"].as_str().unwrap(), &[clue, "OPENAI_API_KEY"]);
    }
    let absent = world.build(with(naming("getItem"), json!({"example_input": {"id": 9}}))).await;
    assert_eq!([&absent["status"], &absent["cost"]], ["failed", "0.00"]);
    mentions(absent["error"]["message"].as_str().unwrap(), &["404"]);
    assert_eq!(world.admin.get("/v1/balance").await.expect(200)["available"], "10.00");
}

#[tokio::test]
async fn with_a_model_it_is_judged_and_drafted_only_where_the_example_does_not_fit() {
    let world = World::new().await;
    let build = world.build(naming("getItem")).await;
    assert_eq!(column(&build["steps"], "kind"), json!(["compile", "test", "judge"]));
    assert_eq!([&build["verified"], &build["cost"]], ["judged", "0.0045"]);
    assert!(world.model.requests(Role::Draft).is_empty());

    let build = world.build(with(naming("getItem"), json!({"example_input": {"number": 1}}))).await;
    assert_eq!(build["steps"][0]["ok"], false, "{build}");
    assert!(!world.model.requests(Role::Draft).is_empty());
}

#[tokio::test]
async fn an_operation_that_several_connectors_have_needs_one_named() {
    let world = World::with(&NO_MODEL).await;
    world.shop.connect(&world.admin, "outlet", "reads").await;
    let brief = json!({"description": "Get an item.", "operation": "getItem"});
    let refusal = world.admin.post("/v1/builds", brief).await.refused(422, "connector_required");
    mentions(&refusal, &["shop", "outlet"]);
}
