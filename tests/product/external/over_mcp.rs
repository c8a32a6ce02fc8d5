//! An external server's tools, as an agent meets them at `/mcp`.

use serde_json::json;

use super::server::{Remote, reader, writer};
use super::world_with;
use crate::harness::{column, mentions};
use crate::mcp::client::{Mcp, attended_agent, content, open_window};

#[tokio::test]
async fn they_are_listed_with_their_hints_and_found_and_run() {
    let remote = Remote::start([reader("look"), writer("change")]).await;
    let world = world_with(&remote).await;
    let mcp = Mcp::of(&world.agent);

    for (name, reads) in [("ext__look", true), ("ext__change", false)] {
        let tool = mcp.tool(name).await;
        assert_eq!(tool["annotations"], json!({"readOnlyHint": reads, "destructiveHint": !reads}));
        assert_eq!(tool["description"].as_str().unwrap().contains("approval"), !reads);
    }
    let found = mcp.call("search_actions", json!({"query": "look"})).await;
    assert_eq!(found["data"][0]["key"], "ext__look");
    assert_eq!(mcp.call("ext__look", json!({})).await["output"], "look");
    assert_eq!(mcp.call("ext__change", json!({})).await["status"], "pending_approval");
    assert_eq!(remote.server.calls(), ["look"]);

    let picture = json!({"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="});
    let shown = mcp.call_result("ext__look", json!({"result": {"content": [picture]}})).await;
    assert_eq!(shown["content"][1], picture);
}

#[tokio::test]
async fn the_user_is_told_which_server_and_tool_a_call_is_for() {
    let remote = Remote::start([writer("files.write")]).await;
    let world = world_with(&remote).await;
    let mcp = Mcp::declaring(&attended_agent(&world.admin).await, json!({"elicitation": {}}));
    let mut call = json!({"name": "ext__files_write", "arguments": {"path": "a.txt"}});

    let asked = mcp.result("tools/call", call.clone()).await;
    let message = asked["inputRequests"]["approval"]["params"]["message"].as_str().unwrap();
    mentions(message, &["tool `files.write`", "server `ext`", "a.txt"]);
    assert!(remote.server.calls().is_empty());

    call["requestState"] = asked["requestState"].clone();
    call["inputResponses"] = json!({"approval": {"action": "accept", "content": {"allow": true}}});
    assert_eq!(content(mcp.result("tools/call", call).await, false)["output"], "files.write");
    assert_eq!(remote.server.calls(), ["files.write"]);
}

#[tokio::test]
async fn nothing_invites_a_rebuild_of_one_that_keeps_failing() {
    let remote = Remote::start([reader("refuse")]).await;
    let world = world_with(&remote).await;
    open_window(&world.admin).await;
    let (mcp, key) = (Mcp::of(&world.agent), "ext__refuse");
    for _ in 0..5 {
        mcp.refused(key, json!({}), "tool_error").await;
    }

    let tool = Mcp::of(&world.admin).call("get_action", json!({"key": key})).await;
    assert_eq!((&tool["connector"], tool.get("drift")), (&json!("mcp:ext"), None));
    mcp.refused("update_action", json!({"key": key, "feedback": "Work."}), "external_tool").await;
    mcp.refused("delete_action", json!({"key": key}), "external_tool").await;
}

#[tokio::test]
async fn a_server_is_no_connector_even_of_the_same_key() {
    let remote = Remote::start([reader("look")]).await;
    let world = world_with(&remote).await;
    world.shop.connect(&world.admin, "ext", "reads").await;
    let mcp = Mcp::of(&world.agent);

    let connectors = mcp.call("list_connectors", json!({})).await;
    assert_eq!(column(&connectors["data"], "key"), json!(["ext", "shop"]));
    world.admin.delete("/v1/connectors/mcp:ext").await.refused(404, "not_found");
    world.admin.delete("/v1/connectors/ext").await.expect(200);
    assert_eq!(mcp.call("ext__look", json!({})).await["output"], "look");

    world.admin.delete("/v1/mcp-servers/ext").await.expect(200);
    assert!(!mcp.names().await.contains(&"ext__look".to_owned()));
    mcp.refused("ext__look", json!({}), "not_found").await;
}
