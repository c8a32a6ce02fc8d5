//! The tables of visibility and approval that REST passes, over MCP.

use serde_json::json;

use super::client::{Mcp, save_code};
use crate::console::Visitor;
use crate::harness::{World, mentions};
use crate::{approvals, visibility};

#[tokio::test]
async fn a_tool_that_an_agent_cannot_see_does_not_exist_for_it() {
    let world = visibility::world().await;
    for case in visibility::cases() {
        let key = case.key;
        let mcp = Mcp::of(&case.arrange(&world).await.with_state(&case.state.to_string()));

        assert_eq!(mcp.names().await.contains(&key.to_owned()), case.visible, "{key}");
        let found = mcp.call("search_actions", json!({"query": key, "limit": 50})).await;
        let is_found = found["data"].as_array().unwrap().iter().any(|tool| tool["key"] == key);
        assert_eq!(is_found, case.visible, "{key}");
        let by_key = json!({"key": key});
        for (name, arguments) in
            [(key, json!({})), ("run_action", by_key.clone()), ("get_action", by_key)]
        {
            if case.visible {
                mcp.call(name, arguments).await;
            } else {
                mcp.refused(name, arguments, "not_found").await;
            }
        }
    }
}

#[tokio::test]
async fn a_call_waits_or_runs_by_its_tools_level() {
    let world = World::new().await;
    for case in approvals::CASES {
        let mcp = Mcp::of(case.arrange(&world).await);
        let description = mcp.tool(case.key).await["description"].to_string();
        assert_eq!(description.contains("approval"), case.waits, "{}", case.key);

        for (name, arguments) in [(case.key, json!({})), ("run_action", json!({"key": case.key}))] {
            let sent_before = world.shop.requests().len();
            let run = mcp.call(name, arguments).await;
            let status = if case.waits { "pending_approval" } else { "succeeded" };
            assert_eq!(run["status"], status, "{}", case.key);
            assert_eq!(run["approval_url"].is_string(), case.waits, "{}", case.key);
            assert_eq!(world.shop.requests().len() == sent_before, case.waits, "{}", case.key);
        }
    }
}

#[tokio::test]
async fn a_fixed_parameter_is_in_none_of_the_schemas_that_the_agent_reads() {
    let world = World::new().await;
    let schema = json!({"type": "object", "properties": {"tenant": {}, "id": {}}});
    save_code(&world.admin, "echo", "return input;", json!({"input_schema": schema})).await;
    let fixed = json!({"fixed": {"tenant": "acme"}});
    world.admin.put("/v1/agents/agent/actions/echo", fixed).await.expect(200);
    let mcp = Mcp::of(&world.agent);

    for schema in [
        &mcp.tool("echo").await["inputSchema"],
        &mcp.call("search_actions", json!({})).await["data"][0]["input_schema"],
        &mcp.call("get_action", json!({"key": "echo"})).await["input_schema"],
    ] {
        assert_eq!(schema["properties"], json!({"id": {}}));
    }
    assert_eq!(
        mcp.call("echo", json!({"id": 1})).await["output"],
        json!({"id": 1, "tenant": "acme"})
    );
}

#[tokio::test]
async fn a_refusal_names_the_fix_in_its_readers_own_terms() {
    let world = World::new().await;
    let (mcp, person) = (Mcp::of(&world.agent), Visitor::of(&world.agent).await);
    let brief = json!({"description": "List the items.", "key": "items"});
    let fields = [("description", "List the items."), ("key", "items")];
    let check = async |status, code, call, page: &str| {
        let over_rest = world.agent.post("/v1/builds", brief.clone()).await.refused(status, code);
        mentions(&over_rest, &[call]);
        for said in [
            mcp.refused("create_action", brief.clone(), code).await,
            person.post("/console/builds/new", &fields).await.expect(status),
        ] {
            assert!(said.contains(page) && !said.contains("/v1/"), "{said}");
            assert!(!said.contains("update_action"), "{said}");
        }
    };
    check(403, "tool_window_closed", "POST /v1/tool-window", "Settings page").await;

    world.admin.post("/v1/tool-window", json!({"minutes": 30})).await.expect(200);
    world.admin.save_template("items", "GET", "/items").await.expect(201);
    mentions(&mcp.refused("create_action", brief.clone(), "key_taken").await, &["update_action"]);
    world.admin.delete("/v1/actions/items").await.expect(200);
    check(409, "key_of_deleted_tool", "POST /v1/actions/{key}/restore", "Tools page").await;
}

#[tokio::test]
async fn a_parameter_may_share_the_schema_of_one_that_is_fixed() {
    let world = World::new().await;
    let schema =
        json!({"properties": {"from": {"type": "string"}, "to": {"$ref": "#/properties/from"}}});
    save_code(&world.admin, "echo", "return input;", json!({"input_schema": schema})).await;
    let fixed = json!({"fixed": {"from": "acme"}});
    world.admin.put("/v1/agents/agent/actions/echo", fixed).await.expect(200);
    let mcp = Mcp::of(&world.agent);

    let listed = mcp.tool("echo").await["inputSchema"].take();
    let target = listed["properties"]["to"]["$ref"].as_str().unwrap();
    assert_eq!(listed.pointer(&target[1..]), Some(&json!({"type": "string"})));
    mentions(&mcp.refused("echo", json!({"to": 7}), "invalid_input").await, &["/to"]);
}
