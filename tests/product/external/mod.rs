//! External MCP servers, remote and local.

mod calls;
mod confinement;
mod local;
mod mirroring;
mod over_mcp;
mod packages;
mod remote;
pub mod server;

use serde_json::{Value, json};

use crate::harness::{Client, World};
use server::Remote;

const SERVERS: &str = "/v1/mcp-servers";

/// With `remote` added as `ext`.
async fn world_with(remote: &Remote) -> World {
    let world = World::new().await;
    world.admin.post(SERVERS, remote.settings()).await.expect(201);
    world
}

async fn refresh(world: &World) -> Value {
    world.admin.post("/v1/mcp-servers/ext/refresh", json!({})).await.expect(200)
}

async fn listed(client: &Client) -> Vec<String> {
    let page = client.get("/v1/actions?limit=1000").await.expect(200);
    let tools = page["data"].as_array().unwrap().iter();
    let mut keys: Vec<_> = tools.map(|tool| tool["key"].as_str().unwrap().to_owned()).collect();
    keys.sort();
    keys
}

async fn approve(world: &World, run: &Value) -> Value {
    assert_eq!(run["status"], "pending_approval", "{run}");
    let path = format!("/v1/runs/{}/approve", run["id"].as_str().unwrap());
    world.admin.post(&path, json!({})).await.expect(200)
}

/// Checks that a run failed with `code`, and gives its message.
#[track_caller]
fn failure(run: &Value, code: &str) -> String {
    assert_eq!(run["error"]["code"], code, "{run}");
    run["error"]["message"].as_str().unwrap().to_owned()
}
