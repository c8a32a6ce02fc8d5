//! What an MCP client needs in order to connect. It never holds an admin's key.

use anyhow::ensure;
use serde_json::json;
use shared::App;
use shared::agents::{self, Caller, Scope, keys};
use shared::workspaces::FIRST_AGENT;

pub fn directions(app: &App, agent_key: &str) -> String {
    let url = app.settings.public_url();
    let headers = json!({"Authorization": format!("Bearer {agent_key}")});
    let server = json!({"type": "http", "url": format!("{url}/mcp"), "headers": headers});
    format!(
        "\nTo connect an agent, paste this into its MCP configuration:\n\n{:#}\n\n\
         It may build tools while an admin has the window open: POST {url}/v1/tool-window with \
         {{\"minutes\": 30}}.",
        json!({"mcpServers": {"toolsmith": server}})
    )
}

pub async fn new_agent_key(app: &App, workspace: &str) -> anyhow::Result<String> {
    let owner = owner_of_plain_agent(app, workspace).await?;
    Ok(keys::issue(app, &owner, FIRST_AGENT).await?.api_key)
}

/// The workspace's owner, once it is sure that a model may hold a key of its first agent.
pub async fn owner_of_plain_agent(app: &App, workspace: &str) -> anyhow::Result<Caller> {
    let owner = Caller::owner_of(app, workspace).await?;
    let scopes = agents::get(app, &owner, FIRST_AGENT).await?.scopes;
    ensure!(
        !scopes.iter().any(|scope| matches!(scope, Scope::Admin | Scope::Operator)),
        "`{FIRST_AGENT}` has been given a person's scope, which a model must not get unasked; \
         use another agent's key"
    );
    Ok(owner)
}
