//! Revisions, keys, hosts, lists and their announcements.

use std::sync::Arc;

use futures::StreamExt;
use serde_json::json;
use tokio::sync::Barrier;

use super::client::{Mcp, NEWEST, content};
use crate::harness::{Client, World, serve};

#[tokio::test]
async fn every_revision_lists_and_calls_with_no_session() {
    let world = World::new().await;
    world.admin.save_template("item", "GET", "/items/{{input.id}}").await.expect(201);

    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", NEWEST] {
        let mcp = Mcp { revision, ..Mcp::of(&world.agent) };
        if revision == NEWEST {
            let server = mcp.result("server/discover", json!({})).await;
            assert_eq!(server["capabilities"]["tools"], json!({"listChanged": true}));
            assert_eq!(mcp.result("tools/list", json!({})).await["cacheScope"], "private");
        } else {
            let client = json!({"name": "test", "version": "1"});
            let hello =
                json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
            let server = mcp.result("initialize", hello).await;
            assert_eq!(server["protocolVersion"], revision);
            assert_eq!(server["capabilities"], json!({"tools": {}}));
        }
        assert_eq!(mcp.names().await.len(), 12);
        let run = mcp.call("item", json!({"id": 2})).await;
        let output = json!({"id": 2, "name": "bellows"});
        assert_eq!(
            run,
            json!({"id": run["id"], "status": "succeeded", "cost": "0.00", "output": output})
        );
    }
}

#[tokio::test]
async fn a_byte_order_mark_makes_no_difference() {
    let world = World::new().await;
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    let request = Mcp { revision: "2025-11-25", ..Mcp::of(&world.agent) }.post("ping", json!({}));
    let answer = Client::send(request.body(format!("\u{feff}{ping}"))).await.expect(200);
    assert_eq!(answer["result"], json!({}));
}

#[tokio::test]
async fn a_request_needs_a_key_and_this_servers_own_host_and_origin() {
    let world = World::with(&[("TOOLSMITH_PUBLIC_URL", "https://tools.example")]).await;
    let list = |client: &Client| Mcp::of(client).post("tools/list", json!({}));

    Client::send(list(&world.agent.with_key(&json!("wrong"))))
        .await
        .refused(401, "invalid_api_key");
    for (header, own, foreign) in [
        ("host", "tools.example", "other.example"),
        ("origin", "https://tools.example", "https://other.example"),
    ] {
        Client::send(list(&world.agent).header(header, own)).await.expect(200);
        let refusal = Client::send(list(&world.agent).header(header, foreign)).await;
        assert!(refusal.refused(403, "foreign_host").contains("TOOLSMITH_PUBLIC_URL"));
    }
}

#[tokio::test]
async fn tools_say_whether_they_read_or_destroy_and_building_needs_its_scope() {
    let world = World::new().await;
    world.admin.save_template("item", "GET", "/items/1").await.expect(201);
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    let mcp = Mcp::of(&world.agent);
    for (name, reads, destroys) in [
        ("item", true, false),
        ("order", false, true),
        ("get_build", true, false),
        ("create_action", false, false),
        ("delete_action", false, true),
    ] {
        let hints = &mcp.tool(name).await["annotations"];
        assert_eq!(
            [&hints["readOnlyHint"], &hints["destructiveHint"]],
            [reads, destroys],
            "{name}"
        );
    }

    let runner = world.admin.new_agent(json!({"key": "runner", "scopes": ["actions:run"]})).await;
    let runner = Mcp::of(&runner);
    assert_eq!(runner.names().await, ["search_actions", "get_action", "run_action", "get_run"]);
    runner.refused("create_action", crate::harness::brief(), "missing_scope").await;
}

#[tokio::test]
async fn no_tool_can_take_a_built_ins_name() {
    let world = World::new().await;
    for name in Mcp::of(&world.agent).names().await {
        assert!(world.admin.save_template(&name, "GET", "/items").await.status >= 400, "{name}");
    }
}

#[tokio::test]
async fn a_refusal_is_a_tool_error_that_says_what_to_do() {
    let world = World::new().await;
    let schema = json!({"type": "object", "required": ["id"]});
    super::client::save_code(&world.admin, "strict", "", json!({"input_schema": schema})).await;
    world.admin.save_template("broken", "GET", "/status/418").await.expect(201);
    let mcp = Mcp::of(&world.agent);

    for (name, arguments, code, advice) in [
        ("absent", json!({}), "not_found", "search_actions"),
        ("strict", json!({}), "invalid_input", "get_action"),
        ("run_action", json!({}), "invalid_request", "Give `key`"),
        ("run_action", json!({"key": "strict", "id": 1}), "invalid_request", "[key, input]"),
        ("get_build", json!({"id": "x", "wait": "soon"}), "invalid_request", "`wait`"),
        ("delete_action", json!({"key": "strict"}), "tool_window_closed", "Ask an admin"),
    ] {
        let said = mcp.refused(name, arguments, code).await;
        assert!(said.contains(advice), "{said}");
    }
    let failed = content(mcp.call_result("broken", json!({})).await, true);
    assert!(failed["error"]["message"].as_str().unwrap().contains("418"), "{failed}");
}

#[tokio::test]
async fn an_agent_finds_tools_connectors_and_operations() {
    let world = World::new().await;
    world.admin.save_template("item", "GET", "/items/1").await.expect(201);
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    let mcp = Mcp::of(&world.agent);

    let found = mcp.call("search_actions", json!({"query": "orders"})).await;
    assert_eq!([&found["data"][0]["key"], &found["data"][0]["approval"]], ["order", "required"]);
    assert!(mcp.call("get_action", json!({"key": "item"})).await.get("implementation").is_none());
    let whole = mcp.call("get_action", json!({"key": "item", "implementation": true})).await;
    assert_eq!(whole["implementation"]["path"], "/items/1");
    assert_eq!(mcp.call("list_connectors", json!({})).await["data"][0]["key"], "shop");
    let search = json!({"connector": "shop", "query": "place order"});
    assert_eq!(mcp.call("list_connectors", search).await["data"][0]["operation"], "POST /orders");
}

#[tokio::test]
async fn a_listener_hears_of_a_change_until_its_key_is_revoked() {
    let world = World::new().await;
    let filter = json!({"notifications": {"toolsListChanged": true}});
    let mut heard = Mcp::of(&world.agent).messages("subscriptions/listen", filter).await;
    assert_eq!(heard.next().await.unwrap()["method"], "notifications/subscriptions/acknowledged");

    world.admin.save_template("item", "GET", "/items/1").await.expect(201);
    assert_eq!(heard.next().await.unwrap()["method"], "notifications/tools/list_changed");

    let keys = world.admin.get("/v1/agents/agent/keys").await.expect(200);
    let path = format!("/v1/agents/agent/keys/{}", keys["data"][0]["id"].as_str().unwrap());
    world.admin.delete(&path).await.expect(200);
    world.admin.delete("/v1/actions/item").await.expect(200);
    assert!(heard.next().await.unwrap()["result"].is_object());
}

#[tokio::test]
async fn independent_calls_run_side_by_side() {
    const CALLS: usize = 4;
    let world = World::unconnected(&[]).await;
    let all_arrived = Arc::new(Barrier::new(CALLS));
    let api = axum::Router::new().fallback(async move || {
        all_arrived.wait().await;
    });
    let connector = json!({"key": "shop", "base_url": serve(api).await});
    world.admin.post("/v1/connectors", connector).await.expect(201);
    let connection = json!({"connector": "shop", "auth": {"type": "none"}});
    world.admin.post("/v1/connections", connection).await.expect(201);
    world.admin.save_template("meet", "GET", "/meet").await.expect(201);

    let mcp = Mcp::of(&world.agent);
    for run in futures::future::join_all((0..CALLS).map(|_| mcp.call("meet", json!({})))).await {
        assert_eq!(run["status"], "succeeded");
    }
}

#[tokio::test]
async fn a_body_of_too_many_values_is_refused_unread() {
    let world = World::unconnected(&[]).await;
    let call = json!({"name": "get_balance", "arguments": {"many": vec![0; 2_000_001]}});
    let request = Mcp::of(&world.agent).post("tools/call", call);
    let message = crate::harness::Client::send(request).await.refused(413, "too_large");
    assert!(message.contains("JSON values"), "{message}");
}

#[tokio::test]
async fn a_call_is_answered_alike_with_and_without_an_origin() {
    let world = World::unconnected(&[]).await;
    for revision in ["2024-11-05", "2025-06-18", "2025-11-25", super::client::NEWEST] {
        for name in ["get_balance", "no_such_tool"] {
            let mcp = Mcp { revision, ..Mcp::of(&world.agent) };
            let call = || mcp.post("tools/call", json!({"name": name}));
            let send = async |call| crate::harness::Client::send(call).await.expect(200);
            assert_eq!(send(call()).await, send(call().header("origin", &world.agent.url)).await);
        }
    }
}
