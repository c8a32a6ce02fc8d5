//! How far a workspace has been set up, and what an agent needs in order to connect.

use serde_json::{Value, json};

use crate::agents::{self, Caller, Scope, keys};
use crate::db::sql;
use crate::workspaces::{self, ADMIN_AGENT, FIRST_AGENT, FIRST_WORKSPACE, Founded};
use crate::{App, Error, Money, Result, Timestamp, ledger, servers};

#[derive(Debug, sqlx::FromRow)]
pub struct Progress {
    /// What a running worker builds with.
    pub model: Option<String>,
    pub first_connector: Option<String>,
    pub has_test_connection: bool,
    pub tools: i64,
    /// Whether any agent but the admin has built or run a tool.
    pub has_agent: bool,
}

pub async fn progress(app: &App, caller: &Caller) -> Result<Progress> {
    caller.require(Scope::Admin)?;
    sql!(
        "SELECT (SELECT MAX(model) FROM servers WHERE seen_at > $3) AS model,
            (SELECT MIN(key) FROM connectors WHERE workspace_id = $1) AS first_connector,
            EXISTS (SELECT 1 FROM connections n JOIN connectors c ON c.id = n.connector_id
                    WHERE c.workspace_id = $1 AND n.build_testing <> 'off') AS has_test_connection,
            (SELECT COUNT(*) FROM actions WHERE workspace_id = $1 AND deleted_at IS NULL) AS tools,
            EXISTS (SELECT 1 FROM agents g WHERE g.workspace_id = $1 AND g.key <> $2
                    AND (EXISTS (SELECT 1 FROM runs WHERE agent_id = g.id)
                      OR EXISTS (SELECT 1 FROM ledger WHERE agent_id = g.id))) AS has_agent",
        &caller.workspace_id,
        ADMIN_AGENT,
        Timestamp::now() - servers::GONE_AFTER,
    )
    .one(&app.db)
    .await
}

/// Makes the first workspace if there is none, and leaves its keys to [`first_keys`].
pub async fn found_without_keys(app: &App) -> Result<Option<Money>> {
    let Some(founded) = workspaces::init(app).await? else { return Ok(None) };
    keys::give_back(app, &founded.api_key).await?;
    keys::give_back(app, &founded.agent_key).await?;
    Ok(Some(founded.credit))
}

/// Keys for the first workspace, which is made if need be. `None` once its admin has had a key.
pub async fn first_keys(app: &App) -> Result<Option<Founded>> {
    if let Some(founded) = workspaces::init(app).await? {
        return Ok(Some(founded));
    }
    let owner = Caller::owner_of(app, FIRST_WORKSPACE).await?;
    // A key that expires was only lent to a command.
    let had_one = sql!(
        "SELECT id FROM api_keys WHERE agent_id = $1 AND expires_at IS NULL LIMIT 1",
        &owner.agent_id,
    );
    if had_one.finds(&app.db).await? {
        return Ok(None);
    }
    Ok(Some(Founded {
        workspace: FIRST_WORKSPACE.to_owned(),
        credit: ledger::balance(app, &owner).await?.available,
        api_key: keys::issue(app, &owner, ADMIN_AGENT).await?.api_key,
        agent_key: keys::issue(app, &owner, FIRST_AGENT).await?.api_key,
    }))
}

/// What goes into an MCP client's settings.
pub fn mcp_configuration(app: &App, agent_key: &str) -> Value {
    let headers = json!({"Authorization": format!("Bearer {agent_key}")});
    let url = format!("{}/mcp", app.settings.public_url());
    json!({"mcpServers": {"toolsmith": {"type": "http", "url": url, "headers": headers}}})
}

/// Makes sure that a model may hold a key of the workspace's first agent.
pub async fn require_plain_agent(app: &App, caller: &Caller) -> Result<()> {
    let scopes = agents::get(app, caller, FIRST_AGENT).await?.scopes;
    if scopes.iter().any(|scope| scope.is_for_people()) {
        let message = format!(
            "`{FIRST_AGENT}` has been given a person's scope, which a model must not get unasked; \
             use another agent's key"
        );
        return Err(Error::conflict("privileged_agent", message));
    }
    Ok(())
}
