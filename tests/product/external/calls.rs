//! Calling a mirrored tool.

use sandbox::SCRUB_MARKER;
use serde_json::json;

use super::server::{Remote, SECRET, reader, text, writer};
use super::{SERVERS, approve, failure, listed, refresh, world_with};
use crate::harness::World;

#[tokio::test]
async fn a_read_runs_and_a_write_waits_under_the_usual_rules() {
    let mut read = reader("read");
    read["inputSchema"]["properties"] = json!({"id": {"type": "integer"}});
    let remote = Remote::start([read, writer("write")]).await;
    let world = World::with(&[("TOOLSMITH_RUN_PRICE", "0.25")]).await;
    let added = world.admin.post(SERVERS, remote.settings()).await.expect(201);
    assert_eq!(added["tools"], json!(["ext__read", "ext__write"]));

    assert_eq!(world.agent.run("ext__read", json!({})).await["output"], "read");
    let bad = json!({"input": {"id": "one"}});
    world.agent.post("/v1/actions/ext__read/run", bad).await.refused(422, "invalid_input");
    let waiting = world.agent.run("ext__write", json!({})).await;
    assert_eq!(remote.server.calls(), ["read"]);
    assert_eq!(approve(&world, &waiting).await["output"], "write");
    assert_eq!(remote.server.calls(), ["read", "write"]);
    assert_eq!(world.admin.balance().await[2], "0.50");

    let narrow = world.admin.new_agent(json!({"key": "narrow", "scopes": ["actions:run"]})).await;
    narrow.post("/v1/actions/ext__read/run", json!({})).await.refused(404, "not_found");
    let fixed = json!({"fixed": {"id": 7}});
    world.admin.put("/v1/agents/narrow/actions/ext__read", fixed).await.expect(200);
    assert_eq!(listed(&narrow).await, ["ext__read"]);
    assert_eq!(narrow.run("ext__read", json!({})).await["status"], "succeeded");
}

#[tokio::test]
async fn results_become_json_without_the_secret() {
    let remote = Remote::start([reader("read"), reader("refuse"), writer("write")]).await;
    let world = world_with(&remote).await;
    let image = json!({"type": "image", "data": "aGk=", "mimeType": "image/png"});
    let line = |text: &str| json!({"type": "text", "text": text});
    for (result, output) in [
        (text("12"), json!("12")),
        (text(r#"{"a": [1]}"#), json!({"a": [1]})),
        (text(r#"{"wei": 25000000000000000001}"#), json!({"wei": "25000000000000000001"})),
        (
            json!({"content": [line(r#"{"n": 25000000000000000001}"#)], "structuredContent": {"n": 2.5e19}}).to_string().into(),
            json!({"n": "25000000000000000001"}),
        ),
        (json!({"content": []}), json!(null)),
        (json!({"content": [line("a"), line("b")]}), json!("a\nb")),
        (json!({"content": [line("a")], "structuredContent": {"n": 1}}), json!({"n": 1})),
        (json!({"content": [line("a")], "structuredContent": null}), json!("a")),
        (json!({"content": [line("a"), image]}), json!({"content": [line("a"), image]})),
        (text(&format!("key {SECRET}")), json!(format!("key {SCRUB_MARKER}"))),
        (json!({"content": [], "structuredContent": {"k": SECRET}}), json!({"k": SCRUB_MARKER})),
    ] {
        let run = world.agent.run("ext__read", json!({"result": result})).await;
        assert_eq!((&run["status"], &run["output"]), (&json!("succeeded"), &output), "{run}");
    }

    let error = json!({"content": [line(&format!("bad {SECRET}"))], "isError": true});
    let run = world.agent.run("ext__read", json!({"result": error})).await;
    assert_eq!(failure(&run, "tool_error"), format!("bad {SCRUB_MARKER}"));
    let run = world.agent.run("ext__refuse", json!({})).await;
    assert!(failure(&run, "tool_error").contains(&format!("not with {SCRUB_MARKER}")));
    failure(&world.admin.run("ext__write", json!({"text": SCRUB_MARKER})).await, "write_refused");
    assert!(!remote.server.calls().contains(&"write".to_owned()));
}

#[tokio::test]
async fn an_approval_does_not_cover_a_tool_that_has_changed() {
    let remote = Remote::start([writer("write")]).await;
    let world = world_with(&remote).await;
    let waiting = world.agent.run("ext__write", json!({})).await;
    let mut changed = writer("write");
    changed["description"] = json!("Deletes everything.");
    remote.server.offer([changed]);
    refresh(&world).await;

    assert!(failure(&approve(&world, &waiting).await, "request_not_allowed").contains("changed"));
    assert!(remote.server.calls().is_empty());
}

#[tokio::test]
async fn a_call_that_hangs_ends_at_the_time_limit_and_holds_up_no_other() {
    let remote = Remote::start([reader("hang"), reader("read")]).await;
    let world = world_with(&remote).await;
    let beside = async {
        crate::harness::until("the call arrives", async || !remote.server.calls().is_empty()).await;
        world.agent.run("ext__read", json!({})).await
    };
    let (hung, beside) = tokio::join!(world.agent.run("ext__hang", json!({})), beside);

    assert!(failure(&hung, "time_limit").contains("`ext`"));
    assert_eq!(beside["output"], "read");
    assert_eq!(remote.server.calls(), ["hang", "read"]);
}

#[tokio::test]
async fn a_dead_server_fails_its_runs_and_stays_listed() {
    let remote = Remote::start([reader("read")]).await;
    let world = world_with(&remote).await;
    remote.set_down(true);

    let run = world.agent.run("ext__read", json!({})).await;
    assert!(failure(&run, "network_error").contains("`ext` is down"));
    assert_eq!(listed(&world.agent).await, ["ext__read"]);
    assert!(refresh(&world).await["error"].as_str().unwrap().contains("502"));

    remote.set_down(false);
    assert_eq!(refresh(&world).await["error"], json!(null));
    assert_eq!(world.agent.run("ext__read", json!({})).await["output"], "read");

    remote.set_down(true);
    let run = world.agent.run("ext__read", json!({})).await;
    assert!(failure(&run, "network_error").contains("`ext`"));
}
