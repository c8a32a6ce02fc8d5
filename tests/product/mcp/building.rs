//! Builds over MCP: the hold, progress, retries and tasks.

use futures::StreamExt;
use serde_json::{Value, json};

use super::client::{Mcp, content, open_window};
use crate::harness::{Role, Say, World, brief, serve, until};

async fn open_world(settings: &[(&str, &str)]) -> World {
    let world = World::with(settings).await;
    open_window(&world.admin).await;
    world
}

/// Its model never answers, so its builds run until they are cancelled.
async fn stalled_world() -> World {
    let model = serve(axum::Router::new().fallback(std::future::pending::<()>)).await;
    open_world(&[("OPENAI_BASE_URL", &model)]).await
}

fn with_tasks(world: &World) -> Mcp {
    Mcp::declaring(&world.agent, json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}))
}

async fn ended_task(mcp: &Mcp, task: &Value) -> Value {
    let get = || mcp.result("tasks/get", json!({"taskId": task["taskId"]}));
    until("the task has ended", async || get().await["status"] != "working").await;
    get().await
}

#[tokio::test]
async fn the_hold_is_stated_before_and_after_and_progress_has_each_steps_cost() {
    let world = open_world(&[("TOOLSMITH_BUILD_HOLD", "0.75")]).await;
    let mcp = Mcp { revision: "2025-06-18", ..Mcp::of(&world.agent) };
    for name in ["create_action", "update_action"] {
        assert!(mcp.tool(name).await["description"].as_str().unwrap().contains("$0.75"));
    }

    let build = mcp.call("create_action", brief()).await;
    assert_eq!(build["hold"], "0.75");
    assert!(build["url"].as_str().unwrap().contains(build["id"].as_str().unwrap()));

    let arguments = json!({"id": build["id"], "wait": 50});
    let wait = json!({"name": "get_build", "arguments": arguments, "_meta": {"progressToken": 7}});
    let mut messages: Vec<_> = mcp.messages("tools/call", wait).await.collect().await;
    let build = content(messages.pop().unwrap()["result"].take(), false);
    let said: Vec<_> = messages.iter().map(|message| &message["params"]["message"]).collect();
    assert_eq!(said[0], "$0.75 is on hold");
    assert!(
        said.contains(&&json!(
            "judge, attempt 1: 1000 tokens in, 100 out, $0.0045 ($0.009 so far)"
        ))
    );
    assert_eq!(said[said.len() - 1], "succeeded: $0.009 charged, $0.741 refunded");
    assert!(
        messages.is_sorted_by(
            |a, b| a["params"]["progress"].as_f64() < b["params"]["progress"].as_f64()
        )
    );
    assert_eq!([&build["action"], &build["cost"]], ["item_name", "0.009"]);
    assert_eq!(mcp.call("get_balance", json!({})).await["available"], "9.991");
}

#[tokio::test]
async fn a_client_that_never_lists_again_calls_the_new_tool_at_once() {
    let world = open_world(&[]).await;
    let mcp = Mcp::of(&world.agent);
    let build = mcp.settled(&mcp.call("create_action", brief()).await).await;

    assert_eq!(build["input_schema"]["properties"]["id"]["type"], "integer");
    assert!(build["next"].as_str().unwrap().contains("run_action"));
    let run = mcp.call("run_action", json!({"key": build["action"], "input": {"id": 3}})).await;
    assert_eq!(run["output"], json!({"name": "chisel"}));
}

#[tokio::test]
async fn objects_may_arrive_as_strings_of_json() {
    let world = open_world(&[]).await;
    let (mcp, mut brief) = (Mcp::of(&world.agent), brief());
    brief["example_input"] = json!(r#"{"id": 2}"#);
    let build = mcp.settled(&mcp.call("create_action", brief).await).await;
    assert_eq!(world.shop.requests()[0], "GET /items/2");

    let call = |input: &str| json!({"key": build["action"], "input": input});
    assert_eq!(mcp.call("run_action", call(r#"{"id": 1}"#)).await["output"]["name"], "anvil");
    mcp.refused("run_action", call("{id"), "invalid_request").await;
    mcp.refused("run_action", call("[1]"), "invalid_input").await;
}

#[tokio::test]
async fn a_blank_argument_is_absent_and_a_whole_float_is_an_integer() {
    let world = World::new().await;
    world.admin.save_template("items", "GET", "/items").await.expect(201);
    let mcp = Mcp::of(&world.agent);

    let listed = mcp.call("list_connectors", json!({"connector": "", "query": ""})).await;
    assert_eq!(listed["data"][0]["key"], "shop");
    assert_eq!(mcp.call("search_actions", json!({"limit": 1.0})).await["data"][0]["key"], "items");
    mcp.refused("search_actions", json!({"limit": 1.5}), "invalid_request").await;
    assert_eq!(
        mcp.call("run_action", json!({"key": "items", "input": ""})).await["status"],
        "succeeded"
    );
}

#[tokio::test]
async fn a_retry_places_one_hold_with_or_without_an_idempotency_key() {
    let world = stalled_world().await;
    let (mcp, mut keyed) = (Mcp::of(&world.agent), brief());
    keyed["idempotency_key"] = json!("first");

    let build = mcp.call("create_action", keyed.clone()).await;
    assert_eq!(mcp.call("create_action", brief()).await["id"], build["id"]);
    assert_eq!(mcp.call("get_balance", json!({})).await["held"], "0.50");

    mcp.call("cancel_build", json!({"id": build["id"]})).await;
    assert_eq!(mcp.settled(&build).await["status"], "cancelled");
    assert_eq!(mcp.call("create_action", keyed.clone()).await["id"], build["id"]);
    keyed["description"] = json!("Something else.");
    mcp.refused("create_action", keyed, "idempotency_key_reused").await;
}

#[tokio::test]
async fn no_wait_outlasts_a_client_that_gives_up_after_a_minute() {
    let world = stalled_world().await;
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    let mcp = Mcp::of(&world.agent);
    let (build, run) =
        (mcp.call("create_action", brief()).await, mcp.call("order", json!({})).await);

    let for_an_hour = |of: &Value| json!({"id": of["id"], "wait": 3600});
    let waits = futures::future::join(
        mcp.call("get_build", for_an_hour(&build)),
        mcp.call("get_run", for_an_hour(&run)),
    );
    let (build, run) =
        tokio::time::timeout(std::time::Duration::from_secs(60), waits).await.unwrap();
    assert_eq!([&build["status"], &run["status"]], ["running", "pending_approval"]);
    assert!(build["next"].as_str().unwrap().contains("get_build"));
}

#[tokio::test]
async fn a_client_that_declares_tasks_gets_a_build_as_one() {
    let world = open_world(&[]).await;
    let mcp = with_tasks(&world);
    let task = mcp.call_result("create_action", brief()).await;
    assert_eq!(task["resultType"], "task");
    assert!(task["statusMessage"].as_str().unwrap().contains("$0.50"));
    let build = content(ended_task(&mcp, &task).await["result"].take(), false);
    assert_eq!(build["action"], "item_name");

    let other = world.admin.new_agent(json!({"key": "other", "scopes": ["actions:build"]})).await;
    let other = Mcp { rest: other, ..mcp.clone() };
    for method in ["tasks/get", "tasks/cancel"] {
        let answer = other.response(method, json!({"taskId": task["taskId"]})).await;
        assert_eq!(answer["error"]["code"], -32602);
    }

    world.model.says(Role::Draft, [Say::Text("No idea.".into())]);
    let task =
        mcp.call_result("update_action", json!({"key": "item_name", "feedback": "Shout."})).await;
    assert_eq!(content(ended_task(&mcp, &task).await["result"].take(), true)["status"], "failed");
}

#[tokio::test]
async fn cancelling_a_task_cancels_its_build() {
    let world = stalled_world().await;
    let mcp = with_tasks(&world);
    let task = mcp.call_result("create_action", brief()).await;
    mcp.result("tasks/cancel", json!({"taskId": task["taskId"]})).await;

    assert_eq!(ended_task(&mcp, &task).await["status"], "cancelled");
    assert_eq!(mcp.call("get_balance", json!({})).await["held"], "0.00");
}
