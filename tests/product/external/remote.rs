//! Reaching a server over HTTP.

use std::sync::{Arc, Mutex};

use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::server::{Remote, SECRET, reader, text};
use super::{SERVERS, failure, listed, world_with};
use crate::harness::{World, column, serve, until};

#[tokio::test]
async fn only_an_admin_manages_servers_and_never_reads_their_secrets() {
    let remote = Remote::start([reader("read")]).await;
    let world = world_with(&remote).await;

    world.agent.post(SERVERS, remote.settings()).await.refused(403, "missing_scope");
    world.agent.get(SERVERS).await.refused(403, "missing_scope");
    world.agent.delete("/v1/mcp-servers/ext").await.refused(403, "missing_scope");
    world.admin.post(SERVERS, remote.settings()).await.refused(409, "key_taken");
    let servers = world.admin.get(SERVERS).await.expect(200);
    assert_eq!(servers["data"][0]["url"], remote.url);
    assert!(!servers.to_string().contains(SECRET));
}

#[tokio::test]
async fn changes_to_a_server_are_in_the_audit_log_without_its_secret() {
    let remote = Remote::start([reader("read")]).await;
    let world = world_with(&remote).await;
    world.admin.put("/v1/mcp-servers/ext", remote.settings()).await.expect(200);
    world.admin.delete("/v1/mcp-servers/ext").await.expect(200);

    let log = world.admin.get("/v1/audit-log?subject=ext").await.expect(200);
    let events = json!(["mcp_server.removed", "mcp_server.replaced", "mcp_server.added"]);
    assert_eq!(column(&log["data"], "event"), events);
    assert!(!log.to_string().contains(SECRET));
}

#[tokio::test]
async fn the_guard_applies_to_addresses_and_names() {
    let remote = Remote::start([reader("read")]).await;
    let world = World::unconnected(&[("TOOLSMITH_ALLOW_PRIVATE", "")]).await;
    for url in [remote.url.clone(), remote.url.replace("127.0.0.1", "localhost")] {
        let answer = world.admin.post(SERVERS, json!({"key": "ext", "url": url})).await;
        let message = answer.refused(422, "server_unavailable");
        assert!(message.contains("TOOLSMITH_ALLOW_PRIVATE"), "{message}");
    }
}

#[tokio::test]
async fn a_server_that_does_not_work_is_refused_with_the_cause() {
    let (remote, world) = (Remote::start([reader("read")]).await, World::new().await);
    let elsewhere = format!("{}/items", world.shop.url);
    let redirect =
        serve(Router::new().fallback(async move || Redirect::temporary(&elsewhere))).await;
    let echo = async |uri: axum::http::Uri| (StatusCode::BAD_REQUEST, format!("not at {uri}"));
    let echo = serve(Router::new().fallback(echo)).await;
    let auth = json!({"type": "query", "name": "key", "value": SECRET});

    for (url, cause) in [(remote.url, "credentials"), (redirect, "307"), (echo, "not at /?key=")] {
        let answer =
            world.admin.post(SERVERS, json!({"key": "ext", "url": url, "auth": auth})).await;
        let message = answer.refused(422, "server_unavailable");
        assert!(message.contains(cause) && !message.contains(SECRET), "{message}");
    }
    assert!(world.shop.requests().is_empty());
    assert!(!world.processes[0].log().contains(SECRET));
    assert_eq!(world.admin.get(SERVERS).await.expect(200)["data"], json!([]));
}

#[tokio::test]
async fn a_url_keeps_its_query_but_may_hold_no_credential() {
    let world = World::new().await;
    let checking = async |old, RawQuery(query), headers, request| match query.as_deref() {
        Some(query) if query == format!("project=a%20b&read_only=true&apiKey={SECRET}") => {
            answer_as_old(old, headers, request).await
        }
        _ => StatusCode::BAD_REQUEST.into_response(),
    };
    let url = serve(Router::new().route("/", post(checking)).with_state(Arc::default())).await;
    let url = format!("{url}/?project=a%20b&read_only=true");

    let pasted = json!({"key": "ext", "url": format!("{url}&apiKey={SECRET}")});
    let message = world.admin.post(SERVERS, pasted).await.refused(422, "invalid_url");
    assert!(message.contains("`apiKey`") && !message.contains(SECRET), "{message}");
    let auth = json!({"type": "query", "name": "apiKey", "value": SECRET});
    let added = world.admin.post(SERVERS, json!({"key": "ext", "url": url, "auth": auth})).await;
    assert_eq!(added.expect(201)["url"], url);
    assert_eq!(world.agent.run("ext__read", json!({})).await["output"], "done");
}

/// A server from before 2026, written out because rmcp's own would not misbehave so.
#[derive(Default)]
struct Old {
    session: usize,
    calls: usize,
    has_grown: bool,
}

async fn answer_as_old(
    State(old): State<Arc<Mutex<Old>>>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    let mut old = old.lock().unwrap();
    let session = old.session.to_string();
    let result = match (request["method"].as_str().unwrap(), headers.get("mcp-session-id")) {
        ("initialize", _) => json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                                    "serverInfo": {"name": "old", "version": "1"}}),
        (_, None) => return StatusCode::BAD_REQUEST.into_response(),
        (_, Some(given)) if *given != session => return StatusCode::NOT_FOUND.into_response(),
        ("tools/list", _) if old.has_grown => json!({"tools": [reader("new")]}),
        ("tools/list", _) => {
            json!({"tools": [{"name": "malformed"}, reader("read"), reader("lost")]})
        }
        ("tools/call", _) => {
            old.calls += 1;
            if request["params"]["name"] == "lost" {
                return StatusCode::NOT_FOUND.into_response();
            }
            old.has_grown = request["params"]["arguments"]["grow"] == true;
            text("done")
        }
        ("ping", _) => json!({}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    if old.has_grown && request["method"] == "tools/call" {
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
        let events = format!("data: {notice}\n\ndata: {answer}\n\n");
        return ([("content-type", "text/event-stream")], events).into_response();
    }
    ([("mcp-session-id", session)], Json(answer)).into_response()
}

#[tokio::test]
async fn an_older_server_may_forget_its_session_and_no_call_is_sent_twice() {
    let (old, world) = (Arc::<Mutex<Old>>::default(), World::new().await);
    let url = serve(Router::new().route("/", post(answer_as_old)).with_state(old.clone())).await;
    let added = world.admin.post(SERVERS, json!({"key": "ext", "url": url})).await.expect(201);
    assert_eq!(added["skipped"][0]["name"], "malformed");

    for _ in 0..2 {
        assert_eq!(world.agent.run("ext__read", json!({})).await["output"], "done");
        old.lock().unwrap().session += 1;
    }
    failure(&world.agent.run("ext__lost", json!({})).await, "network_error");
    assert_eq!(old.lock().unwrap().calls, 3);
}

#[tokio::test]
async fn an_older_server_announces_changes_unasked() {
    let world = World::new().await;
    let url = serve(Router::new().route("/", post(answer_as_old)).with_state(Arc::default())).await;
    world.admin.post(SERVERS, json!({"key": "ext", "url": url})).await.expect(201);

    assert_eq!(world.agent.run("ext__read", json!({"grow": true})).await["output"], "done");
    until("the list changes", async || listed(&world.agent).await == ["ext__new"]).await;
}
