//! An MCP client that hides nothing of the wire.

use eventsource_stream::Eventsource;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::harness::Client;

pub const NEWEST: &str = "2026-07-28";

#[derive(Clone)]
pub struct Mcp {
    pub rest: Client,
    pub revision: &'static str,
    pub capabilities: Value,
}

impl Mcp {
    pub fn of(rest: &Client) -> Self {
        Self { rest: rest.clone(), revision: NEWEST, capabilities: json!({}) }
    }

    pub fn declaring(rest: &Client, capabilities: Value) -> Self {
        Self { capabilities, ..Self::of(rest) }
    }

    pub fn post(&self, method: &str, mut params: Value) -> RequestBuilder {
        let mut post = self.rest.request(Method::POST, "/mcp");
        if self.revision == NEWEST {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = json!(NEWEST);
            meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
            post = post.header("mcp-method", method);
            if let Some(name) = params["name"].as_str().or(params["taskId"].as_str()) {
                post = post.header("mcp-name", name);
            }
        }
        post.header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", self.revision)
            .json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    /// Any notifications, and then the response.
    pub async fn messages(&self, method: &str, params: Value) -> BoxStream<'static, Value> {
        let response = self.post(method, params).send().await.unwrap();
        if response.headers()["content-type"] != "text/event-stream" {
            return stream::iter([response.json().await.unwrap()]).boxed();
        }
        let events = response.bytes_stream().eventsource();
        events.map(|event| serde_json::from_str(&event.unwrap().data).unwrap()).boxed()
    }

    pub async fn response(&self, method: &str, params: Value) -> Value {
        self.messages(method, params).await.collect::<Vec<_>>().await.pop().unwrap()
    }

    pub async fn result(&self, method: &str, params: Value) -> Value {
        let mut response = self.response(method, params).await;
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    pub async fn tools(&self) -> Vec<Value> {
        serde_json::from_value(self.result("tools/list", json!({})).await["tools"].take()).unwrap()
    }

    pub async fn tool(&self, name: &str) -> Value {
        self.tools().await.into_iter().find(|tool| tool["name"] == name).expect(name)
    }

    pub async fn names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub async fn call_result(&self, name: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": name, "arguments": arguments})).await
    }

    /// The content of a call that must succeed.
    pub async fn call(&self, name: &str, arguments: Value) -> Value {
        content(self.call_result(name, arguments).await, false)
    }

    /// Checks the tool error's code, and gives all that the model reads.
    pub async fn refused(&self, name: &str, arguments: Value, code: &str) -> String {
        let content = content(self.call_result(name, arguments).await, true);
        assert_eq!(content["error"]["code"], code, "{content}");
        content.to_string()
    }

    pub async fn settled(&self, build: &Value) -> Value {
        loop {
            let build = self.call("get_build", json!({"id": build["id"], "wait": 50})).await;
            if build["status"] != "queued" && build["status"] != "running" {
                return build;
            }
        }
    }
}

/// The structured content, which the text must repeat for clients that read only that.
#[track_caller]
pub fn content(mut result: Value, is_error: bool) -> Value {
    assert_eq!(result["isError"], is_error, "{result}");
    assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
    result["structuredContent"].take()
}

pub async fn open_window(admin: &Client) {
    let opened = admin.post("/v1/tool-window", json!({"minutes": 30})).await;
    assert!(opened.status < 300, "{opened:?}");
}

/// Saves read-only code on `shop`, with `fields` over its usual ones.
pub async fn save_code(admin: &Client, key: &str, body: &str, fields: Value) {
    let code = format!("export default async function (input) {{ {body} }}");
    let mut tool = json!({
        "key": key,
        "connector": "shop",
        "description": "Serves a test.",
        "input_schema": {"type": "object"},
        "read_only": true,
        "implementation": {"type": "javascript", "code": code},
    });
    tool.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    admin.post("/v1/actions", tool).await.expect(201);
}

/// An agent that a person attends, and `order`, a tool whose calls wait for approval.
pub async fn attended_agent(admin: &Client) -> Client {
    admin.save_template("order", "POST", "/orders/{{input.item}}").await.expect(201);
    let agent = json!({"key": "desk", "scopes": ["actions:run"], "sees": "all", "attended": true});
    admin.new_agent(agent).await
}
