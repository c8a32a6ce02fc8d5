//! Parameters that an admin fixes for an agent, or leaves to its user.

use serde_json::{Value, json};

use crate::harness::{Client, Gate, Role, Say, World};

const ATTACHMENT: &str = "/v1/agents/agent/actions/order";
const RUN: &str = "/v1/actions/order/run";

fn tool(implementation: Value) -> Value {
    let properties = json!({
        "account": {"type": "string"},
        "item": {"type": "integer"},
        "note": {"type": "string", "description": "For the courier.", "default": "none"},
    });
    json!({
        "key": "order",
        "connector": "shop",
        "description": "Looks up an order.",
        "input_schema": {"type": "object", "properties": properties, "required": ["account", "item"]},
        "implementation": implementation,
        "read_only": true,
    })
}

fn template() -> Value {
    tool(json!({"type": "template", "method": "GET", "path": "/orders/{{input.account}}"}))
}

async fn attached(tool: Value, terms: Value) -> World {
    let world = World::new().await;
    world.admin.post("/v1/actions", tool).await.expect(201);
    world.admin.put(ATTACHMENT, terms).await.expect(200);
    world
}

#[tokio::test]
async fn a_fixed_value_is_sent_but_neither_shown_nor_overridden() {
    let world = attached(template(), json!({"fixed": {"account": "acme-77"}})).await;
    let run = world.agent.run("order", json!({"item": 1})).await;
    assert_eq!(run["status"], "succeeded");
    let other = json!({"input": {"item": 1, "account": "other"}});
    world.agent.post(RUN, other).await.refused(422, "invalid_input");
    assert_eq!(world.shop.requests(), ["GET /orders/acme-77"]);

    let record = format!("/v1/runs/{}", run["id"].as_str().unwrap());
    for path in [&record, "/v1/runs", "/v1/actions", "/v1/actions/order/versions"] {
        let shown = world.agent.get(path).await.expect(200).to_string();
        assert!(!shown.contains("acme-77") && !shown.contains("\"account\""), "{path}: {shown}");
    }
    let whole = world.admin.get(&record).await.expect(200);
    assert_eq!(whole["input"], json!({"item": 1, "account": "acme-77"}));
    assert_eq!(whole["requests"].as_array().unwrap().len(), 1);
    let listed = world.admin.get("/v1/agents/agent/actions").await.expect(200);
    assert_eq!(listed["data"][0]["fixed"], json!({"account": "acme-77"}));
}

#[tokio::test]
async fn a_failure_does_not_quote_a_fixed_value() {
    let code = "export default async function (input) {
                  console.log(input.account);
                  throw new Error(`no ${input.account} at /${encodeURIComponent(input.account)}`);
                }";
    let failing = tool(json!({"type": "javascript", "code": code}));
    let world = attached(failing, json!({"fixed": {"account": "acme & søn"}})).await;
    let run = world.agent.run("order", json!({"item": 1})).await;
    assert!(run["error"]["message"].as_str().unwrap().contains("no [fixed] at /[fixed]"), "{run}");
    assert!(!run.to_string().contains("acme"), "{run}");

    for _ in 0..4 {
        world.agent.run("order", json!({"item": 1})).await;
    }
    let drift = &world.admin.get("/v1/actions/order").await.expect(200)["drift"];
    assert!(drift.to_string().contains("no [fixed] at /[fixed]"), "{drift}");
}

#[tokio::test]
async fn what_the_user_must_supply_is_required_and_says_so() {
    let terms = json!({"fixed": {"account": "a"}, "user_supplied": ["note"]});
    let world = attached(template(), terms).await;
    let schema = &world.agent.get("/v1/actions/order").await.expect(200)["input_schema"];
    assert_eq!(schema["required"], json!(["item", "note"]));
    let note = &schema["properties"]["note"];
    assert!(note["description"].as_str().unwrap().starts_with("For the courier. Ask the user"));
    assert!(note.get("default").is_none());
    let (app, caller) = world.in_this_process(&world.agent).await;
    let offered = shared::actions::offered(&app, &caller).await.unwrap();
    assert_eq!(offered[0].input_schema(), schema);

    let refusal = world.agent.post(RUN, json!({"input": {"item": 1}})).await;
    assert!(refusal.refused(422, "invalid_input").contains("`note` is missing. Ask the user"));
    let refusal = world.agent.post(RUN, json!({"input": {"item": "one", "note": "Ring."}})).await;
    assert!(refusal.refused(422, "invalid_input").contains("/item"));
    let run = world.agent.run("order", json!({"item": 1, "note": "Ring."})).await;
    assert_eq!(run["status"], "succeeded");
}

#[tokio::test]
async fn changing_the_tool_does_not_shed_a_fixed_value() {
    let world = World::new().await;
    world.admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(200);
    world.agent.post("/v1/actions", template()).await.expect(201);
    let both = json!({"fixed": {"account": "a"}, "may_change": true});
    world.admin.put(ATTACHMENT, both).await.refused(422, "invalid_request");
    world.admin.put(ATTACHMENT, json!({"fixed": {"account": "a"}})).await.expect(200);

    let renamed: Value = template().to_string().replace("account", "customer").parse().unwrap();
    world.agent.put("/v1/actions/order", renamed.clone()).await.refused(403, "not_your_tool");
    let refusal = world.agent.delete("/v1/actions/order").await.refused(403, "not_your_tool");
    assert!(refusal.contains("an admin has fixed"), "{refusal}");
    let feedback = json!({"feedback": "Call it customer."});
    world.agent.post("/v1/actions/order/builds", feedback).await.refused(403, "not_your_tool");

    world.admin.put("/v1/actions/order", renamed).await.expect(200);
    let free = json!({"input": {"item": 1, "customer": "other"}});
    world.agent.post(RUN, free).await.refused(409, "attachment_outdated");
    assert!(world.shop.requests().is_empty());
}

#[tokio::test]
async fn losing_the_grant_cancels_that_agents_rebuild_and_no_other() {
    let world = World::new().await;
    world.admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(200);
    world.admin.post("/v1/actions", template()).await.expect(201);
    let drafting = Gate::default();
    world.model.says(Role::Draft, [Say::good_draft().after(&drafting)]);
    let rebuild = async |client: &Client| {
        world.admin.put(ATTACHMENT, json!({"may_change": true})).await.expect(200);
        let feedback = json!({"feedback": "Give only the number."});
        client.post("/v1/actions/order/builds", feedback).await.expect(202)
    };

    let build = rebuild(&world.agent).await;
    world.admin.delete(ATTACHMENT).await.expect(200);
    assert_eq!(world.admin.settled(&build).await["status"], "cancelled");
    let build = rebuild(&world.agent).await;
    world.admin.put(ATTACHMENT, json!({"fixed": {"account": "a"}})).await.expect(200);
    assert_eq!(world.admin.settled(&build).await["status"], "cancelled");

    let build = rebuild(&world.admin).await;
    world.admin.delete(ATTACHMENT).await.expect(200);
    world.model.says(Role::Draft, [Say::give_up()]);
    drafting.open();
    assert_ne!(world.admin.settled(&build).await["status"], "cancelled");
}

#[tokio::test]
async fn terms_that_do_not_fit_the_tool_are_refused() {
    let world = attached(template(), json!({})).await;
    for (terms, code) in [
        (json!({"fixed": {"acount": "a"}}), "unknown_parameter"),
        (json!({"user_supplied": ["acount"]}), "unknown_parameter"),
        (json!({"fixed": {"item": "one"}}), "invalid_input"),
        (json!({"fixed": {"item": 1}, "user_supplied": ["item"]}), "invalid_request"),
        (json!({"fix": {"item": 1}}), "invalid_request"),
    ] {
        world.admin.put(ATTACHMENT, terms).await.refused(422, code);
    }
    world.agent.delete(ATTACHMENT).await.refused(403, "missing_scope");
}
