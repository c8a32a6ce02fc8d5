//! The protocol's own clients and conformance suite. `tests/clients/run` installs and starts them.

use axum::body::Body;
use axum::extract::Request;
use axum::http::Response;
use serde_json::json;
use tokio::process::Command;

use super::client::{NEWEST, attended_agent, save_code};
use super::strict_clients::awkward_schemas;
use crate::harness::{Client, Role, Say, World, serve};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");
const REVISIONS: [&str; 2] = ["2025-11-25", NEWEST];

async fn does_the_whole_flow(program: &str, script: &str) {
    for (revision, transport) in
        REVISIONS.into_iter().flat_map(|one| [(one, "http"), (one, "stdio")])
    {
        let world = World::new().await;
        let shouting = "const item = await (await fetch(`/items/${input.id}`)).json();
                        return { name: item.name.toUpperCase() };";
        world.model.says(Role::Draft, [Say::good_draft(), Say::draft(json!({}), shouting)]);
        attended_agent(&world.admin).await;
        world.admin.patch("/v1/agents/agent", json!({"attended": true})).await.expect(200);
        for (number, (schema, _)) in awkward_schemas().into_iter().enumerate() {
            let fields = json!({"input_schema": schema, "output_schema": {"type": "array"}});
            save_code(&world.admin, &format!("awkward_{number}"), "return [1];", fields).await;
        }

        let mut flow = Command::new(program);
        flow.current_dir(FOLDER).args([script, revision, transport]).envs([
            ("TOOLSMITH_PROGRAM", env!("CARGO_BIN_EXE_toolsmith")),
            ("TOOLSMITH_URL", &world.agent.url),
            ("TOOLSMITH_API_KEY", &world.agent.api_key),
            ("TOOLSMITH_ADMIN_KEY", &world.admin.api_key),
        ]);
        assert!(flow.status().await.unwrap().success(), "{revision} over {transport}");
        let balance = world.admin.get("/v1/balance").await.expect(200);
        assert_eq!(balance["spent"], "0.018", "a build and a rebuild");
    }
}

#[tokio::test]
#[ignore = "needs tests/clients/run"]
async fn typescript() {
    does_the_whole_flow("node", "build/flow.js").await;
}

#[tokio::test]
#[ignore = "needs tests/clients/run"]
async fn python() {
    does_the_whole_flow(&format!("{FOLDER}/.venv/bin/python"), "flow.py").await;
}

/// The suite cannot send a key, so this adds one and changes nothing else.
async fn proxy_with_key(agent: Client) -> String {
    let forward = async move |request: Request| {
        let (parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let sent = agent.request(parts.method, "/mcp").headers(parts.headers).body(body).send();
        Response::from(sent.await.unwrap()).map(Body::new)
    };
    serve(axum::Router::new().fallback(forward)).await
}

/// It changes the list for real, through this server's own REST API.
async fn save_tool_that_makes_tools(admin: &Client) {
    const KEY: &str = "test_trigger_tool_change";
    admin.post("/v1/connectors", json!({"key": "self", "base_url": admin.url})).await.expect(201);
    let auth = json!({"type": "bearer", "token": admin.api_key});
    admin.post("/v1/connections", json!({"connector": "self", "auth": auth})).await.expect(201);
    let copy = "const tool = await (await fetch('/v1/actions/test_simple_text')).json();
                const body = JSON.stringify({ ...tool, key: crypto.randomUUID() });
                await fetch('/v1/actions', { method: 'POST', body });";
    save_code(admin, KEY, copy, json!({"connector": "self", "read_only": false})).await;
    let trusted = json!({"approval": "always"});
    admin.put(&format!("/v1/actions/{KEY}/approval"), trusted).await.expect(200);
}

#[tokio::test]
#[ignore = "needs tests/clients/run"]
async fn conformance() {
    let world = World::new().await;
    // The suite calls tools by these names. They are ordinary ones, saved by hand.
    for (key, body) in [
        ("test_simple_text", "return 'Some text.';"),
        ("test_image_content", "return { content_type: 'image/png', base64: 'AAAA' };"),
        ("test_audio_content", "return { content_type: 'audio/wav', base64: 'AAAA' };"),
        ("test_logging_tool", "console.log('For the record alone.');"),
        ("test_streaming_elicitation", "return 'No question.';"),
        ("test_error_handling", "throw new Error('As asked.');"),
        ("test_tool_with_progress", "await new Promise((done) => setTimeout(done, 7000));"),
    ] {
        save_code(&world.admin, key, body, json!({})).await;
    }
    save_tool_that_makes_tools(&world.admin).await;
    world.agent.run("test_simple_text", json!({})).await;
    let url = format!("{}/mcp", proxy_with_key(world.agent.clone()).await);

    for revision in REVISIONS {
        let not_applicable = format!("not-applicable-{revision}.yaml");
        let mut suite = Command::new("npx");
        suite
            .current_dir(FOLDER)
            .args(["--yes", "@modelcontextprotocol/conformance@0.2.0-alpha.12"]);
        suite.args(["server", "--url", &url, "--suite", "all", "--spec-version", revision]);
        suite.args(["--expected-failures", &not_applicable]);
        assert!(suite.status().await.unwrap().success(), "{revision}");
    }
}
