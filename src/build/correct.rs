//! Correcting a base URL: what may become of the connector that the wrong one made.

use anyhow::bail;
use serde_json::{Value, json};
use shared::actions::NewAction;
use url::Url;

use crate::client::{Client, text};

/// Moving a connector would break its tools, and another origin removes its connections.
pub async fn require_movable(
    client: &Client,
    key: &str,
    [from, to]: [&Url; 2],
    auth: Option<&Value>,
    replaces_credentials: bool,
) -> anyhow::Result<()> {
    let refusal = format!("the connector `{key}` is at {from}");
    for tool in client.list("/v1/actions").await? {
        let NewAction { key: tool, definition } = serde_json::from_value(tool)?;
        if definition.connectors().contains(&key) {
            let tool = tool.unwrap_or_default();
            bail!("{refusal}, and `{tool}` uses it; name another with --connector");
        }
    }
    if from.origin() == to.origin() {
        return Ok(());
    }
    for connection in client.list(&format!("/v1/connections?connector={key}")).await? {
        let environment = text(&connection, "environment");
        if environment != "production" {
            bail!(
                "{refusal}, and moving it would remove its `{environment}` connection; name another with --connector"
            );
        }
        if !(replaces_credentials && auth.is_some()) && is_other(client, &connection, auth).await? {
            bail!(
                "{refusal}, and moving it would remove its credentials; give the same ones again, \
                 give others with --replace-credentials, or name another with --connector"
            );
        }
    }
    Ok(())
}

/// Whether the connection has credentials that `auth` does not repeat.
pub async fn is_other(
    client: &Client,
    connection: &Value,
    auth: Option<&Value>,
) -> anyhow::Result<bool> {
    if connection["auth_types"] == json!([]) {
        return Ok(false);
    }
    let check = json!({"connection": connection["id"], "auth": auth});
    Ok(auth.is_none() || client.post("/v1/checks/auth", &check).await?["same"] != true)
}
