//! `toolsmith mcp`, and the configuration that a first start prints.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::client::{Mcp, attended_agent, content, open_window};
use crate::harness::{Client, Store, World, brief, until};

struct Bridge {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Bridge {
    /// As a client of 2025-06-18 that can ask its user.
    async fn start(store: &Store, flags: &[&str]) -> Self {
        let mut command = Command::from(store.command(&[&["mcp"], flags].concat()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut bridge = Self { child, output };
        let params = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"elicitation": {}},
            "clientInfo": {"name": "test", "version": "1"},
        });
        bridge.send(json!({"id": "hello", "method": "initialize", "params": params})).await;
        bridge
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    /// Skips to the next message whose `field` is `value`.
    async fn read(&mut self, field: &str, value: &str) -> Value {
        loop {
            let line = tokio::time::timeout(Duration::from_secs(90), self.output.next_line());
            let line = line.await.expect(value).unwrap().expect("the bridge has ended");
            let message: Value = serde_json::from_str(&line).unwrap();
            if message[field] == value {
                return message;
            }
        }
    }

    async fn begin_call(&mut self, name: &str, arguments: Value) {
        let params = json!({"name": name, "arguments": arguments});
        self.send(json!({"id": name, "method": "tools/call", "params": params})).await;
    }

    async fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.begin_call(name, arguments).await;
        let mut answer = self.read("id", name).await;
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"]["structuredContent"].take()
    }

    async fn close(mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().await.unwrap().success());
    }
}

#[tokio::test]
async fn with_no_key_it_is_the_agent_and_never_the_admin() {
    let world = World::new().await;
    let mut bridge = Bridge::start(&world.store, &[]).await;
    let refusal = bridge.call("create_action", brief()).await;
    assert_eq!(refusal["error"]["code"], "tool_window_closed");
    bridge.close().await;
    let keys = world.admin.get("/v1/agents/agent/keys").await.expect(200);
    assert_eq!(keys["data"].as_array().unwrap().len(), 1, "its own key is gone");

    let scopes = json!({"scopes": ["admin"]});
    world.admin.patch("/v1/agents/agent", scopes).await.expect(200);
    let refused = world.store.cli(&["mcp"]).await;
    assert!(String::from_utf8_lossy(&refused.stderr).contains("a person's scope"));
}

#[tokio::test]
async fn its_own_key_expires_once_it_is_killed_but_not_before() {
    const EXPIRING: &str = "SELECT id FROM api_keys WHERE expires_at > 0";
    let world = World::new().await;
    let mut bridge = Bridge::start(&world.store, &[]).await;
    bridge.read("id", "hello").await;

    for lapse in ["UPDATE api_keys SET expires_at = 0", "DELETE FROM api_keys"] {
        world.store.sql(&format!("{lapse} WHERE expires_at IS NOT NULL")).await;
        assert!(bridge.call("get_balance", json!({})).await["available"].is_string());
    }
    bridge.child.kill().await.unwrap();
    assert_eq!(world.store.sql(EXPIRING).await.len(), 1);
    let keys = world.admin.get("/v1/agents/agent/keys").await.expect(200);
    assert_eq!(keys["data"].as_array().unwrap().len(), 2, "beside the one from `init`");
}

#[tokio::test]
async fn it_does_not_bring_a_revoked_key_back() {
    const BORROWED: &str = "SELECT id FROM api_keys WHERE expires_at IS NOT NULL";
    let mut world = World::new().await;
    let mut bridge = Bridge::start(&world.store, &[]).await;
    bridge.read("id", "hello").await;
    let id = world.store.sql(BORROWED).await.remove(0);
    world.admin.delete(&format!("/v1/agents/agent/keys/{id}")).await.expect(200);

    // The other key runs out with it, and its going shows that a sweep has passed.
    let others = "UPDATE api_keys SET expires_at = 0
                  WHERE agent_id IN (SELECT id FROM agents WHERE key = 'agent')";
    world.store.sql(others).await;
    world.crash_and_recover().await;
    until("keys are swept", async || world.store.sql(BORROWED).await.len() < 2).await;

    bridge.begin_call("get_balance", json!({})).await;
    let refusal = bridge.read("id", "get_balance").await;
    assert!(refusal["error"]["message"].as_str().unwrap().contains("revoked"), "{refusal}");
}

#[tokio::test]
async fn when_the_server_goes_it_serves_and_builds_by_itself() {
    let mut world = World::new().await;
    open_window(&world.admin).await;
    let mut bridge = Bridge::start(&world.store, &[]).await;
    bridge.read("id", "hello").await;
    world.kill();

    let build = bridge.call("create_action", brief()).await;
    let build = bridge.call("get_build", json!({"id": build["id"], "wait": 50})).await;
    assert_eq!(build["status"], "succeeded", "{build}");
    assert_eq!(bridge.call("item_name", json!({"id": 1})).await["output"]["name"], "anvil");
    bridge.close().await;
}

#[tokio::test]
async fn an_older_client_hears_of_changes_and_is_asked_for_approval() {
    const CHANGED: &str = "notifications/tools/list_changed";
    const CANCELLED: &str = "notifications/cancelled";
    let world = World::new().await;
    let agent = attended_agent(&world.admin).await;
    let flags = ["--url", &agent.url, "--api-key", &agent.api_key];
    let mut bridge = Bridge::start(&world.store, &flags).await;
    let hello = bridge.read("id", "hello").await;
    assert_eq!(hello["result"]["capabilities"]["tools"]["listChanged"], true);
    bridge.send(json!({"method": "notifications/initialized"})).await;
    bridge.read("method", CHANGED).await;
    world.admin.save_template("item", "GET", "/items/1").await.expect(201);
    bridge.read("method", CHANGED).await;

    bridge.begin_call("order", json!({"item": 7})).await;
    let question = bridge.read("method", "elicitation/create").await;
    assert_eq!(bridge.call("item", json!({})).await["status"], "succeeded", "others go on");
    let yes = json!({"action": "accept", "content": {"allow": true}});
    bridge.send(json!({"id": question["id"], "result": yes})).await;

    let run = content(bridge.read("id", "order").await["result"].take(), false);
    assert_eq!(run["status"], "succeeded");
    assert_eq!(world.shop.requests(), ["GET /items/1", "POST /orders/7"]);

    bridge.begin_call("order", json!({"item": 8})).await;
    let question = bridge.read("method", "elicitation/create").await;
    bridge.send(json!({"method": CANCELLED, "params": {"requestId": "order"}})).await;
    assert_eq!(bridge.read("method", CANCELLED).await["params"]["requestId"], question["id"]);
    bridge.close().await;
}

#[tokio::test]
async fn a_strange_name_or_method_gets_the_usual_refusal() {
    let world = World::new().await;
    let mut bridge = Bridge::start(&world.store, &[]).await;
    bridge.read("id", "hello").await;
    for name in ["absent", "a\nb", "g ", "日本", "=?base64?YQ==?="] {
        bridge.begin_call(name, json!({})).await;
        let answer = bridge.read("id", name).await;
        assert!(answer.to_string().contains("not_found"), "{answer}");
    }
    bridge.send(json!({"id": "five", "method": 5})).await;
    assert_eq!(bridge.read("id", "five").await["error"]["code"], -32600);
    bridge.close().await;
}

#[tokio::test]
async fn the_host_passes_state_as_a_flag() {
    let world = World::new().await;
    world.admin.save_template("items", "GET", "/items").await.expect(201);
    let entry = json!({"conditions": [{"field": "state.city", "value": "Zürich"}]});
    world.admin.put("/v1/global-tools/items", entry).await.expect(200);

    let mut bridge = Bridge::start(&world.store, &["--state", r#"{"city": "Zürich"}"#]).await;
    assert_eq!(bridge.call("items", json!({})).await["status"], "succeeded");
    bridge.close().await;
}

#[tokio::test]
async fn a_wrong_key_is_explained_to_the_client() {
    let world = World::new().await;
    let mut bridge = Bridge::start(&world.store, &["--api-key", "wrong"]).await;
    let refusal = bridge.read("id", "hello").await;
    assert!(refusal["error"]["message"].as_str().unwrap().contains("unknown or revoked"));
}

async fn printed_configuration(printed: impl AsyncRead + Unpin) -> Client {
    let (mut lines, mut text) = (BufReader::new(printed).lines(), String::new());
    while !lines.next_line().await.unwrap().unwrap().contains("MCP configuration") {}
    while !text.ends_with("\n}") {
        text += &format!("\n{}", lines.next_line().await.unwrap().unwrap());
    }
    let server = &serde_json::from_str::<Value>(&text).unwrap()["mcpServers"]["toolsmith"];
    let header = server["headers"]["Authorization"].as_str().unwrap();
    let mut client = Client::new(header.strip_prefix("Bearer ").unwrap());
    client.url = server["url"].as_str().unwrap().strip_suffix("/mcp").unwrap().to_owned();
    client
}

#[tokio::test]
async fn a_first_serve_and_the_demo_print_a_configuration_with_the_agents_key() {
    for command in ["serve", "demo"] {
        let store = Store::new(&[]).await;
        let mut process = Command::from(store.command(&[command]));
        process.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut process = process.spawn().unwrap();
        let client = match command {
            "serve" => printed_configuration(process.stderr.as_mut().unwrap()).await,
            _ => printed_configuration(process.stdout.as_mut().unwrap()).await,
        };

        assert!(Mcp::of(&client).names().await.contains(&"create_action".to_owned()));
        client.post("/v1/tool-window", json!({"minutes": 1})).await.refused(403, "missing_scope");
        process.kill().await.unwrap();
    }
}
