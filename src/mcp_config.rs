//! What an MCP client needs in order to connect. It never holds an admin's key.

use shared::agents::{Caller, keys};
use shared::workspaces::FIRST_AGENT;
use shared::{App, first_run};

pub fn directions(app: &App, agent_key: &str) -> String {
    let url = app.settings.public_url();
    format!(
        "\nTo connect an agent, paste this into its MCP configuration:\n\n{:#}\n\n\
         It may build tools while an admin has the window open: POST {url}/v1/tool-window with \
         {{\"minutes\": 30}}.",
        first_run::mcp_configuration(app, agent_key)
    )
}

pub async fn new_agent_key(app: &App, workspace: &str) -> anyhow::Result<String> {
    let owner = owner_of_plain_agent(app, workspace).await?;
    Ok(keys::issue(app, &owner, FIRST_AGENT).await?.api_key)
}

/// The workspace's owner, once it is sure that a model may hold a key of its first agent.
pub async fn owner_of_plain_agent(app: &App, workspace: &str) -> anyhow::Result<Caller> {
    let owner = Caller::owner_of(app, workspace).await?;
    first_run::require_plain_agent(app, &owner).await?;
    Ok(owner)
}
