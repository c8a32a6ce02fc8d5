//! The tables of visibility and approval that REST passes, over MCP.

use serde_json::json;

use super::client::{Mcp, save_code};
use crate::harness::World;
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
