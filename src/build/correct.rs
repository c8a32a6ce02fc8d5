//! Correcting a base URL: what may become of the connector that the wrong one made.

use anyhow::bail;
use reqwest::Method;
use serde_json::{Value, json};
use shared::actions::NewAction;
use url::Url;

use super::connect::key_for;
use super::display::Display;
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
    if from.origin() != to.origin()
        && !replaces_credentials
        && !holds_only(client, key, auth).await?
    {
        bail!(
            "{refusal}, and moving it would remove its credentials; give the same ones again, \
             add --replace-credentials, or name another with --connector"
        );
    }
    Ok(())
}

/// Once a build on `url` has worked, removes what earlier commands made for a longer or shorter
/// path. The server keeps any that a tool uses.
pub async fn remove_near_misses(
    client: &Client,
    url: &Url,
    auth: Option<&Value>,
    display: &Display,
) -> anyhow::Result<()> {
    let folder = |url: &Url| format!("{}{}/", url.authority(), url.path().trim_end_matches('/'));
    for connector in client.list("/v1/connectors").await? {
        let (key, other) = (text(&connector, "key"), text(&connector, "base_url").parse()?);
        let (ours, theirs) = (folder(url), folder(&other));
        let is_near = ours != theirs && (ours.starts_with(&theirs) || theirs.starts_with(&ours));
        if is_near && key == key_for(&other) && holds_only(client, key, auth).await? {
            let path = format!("/v1/connectors/{key}");
            if client.send(Method::DELETE, &path, &json!({})).await.is_ok() {
                display.line(&format!("Removed the connector `{key}`, which no tool uses."));
            }
        }
    }
    Ok(())
}

/// Whether the connector has no credentials but `auth`, for production.
async fn holds_only(client: &Client, key: &str, auth: Option<&Value>) -> anyhow::Result<bool> {
    for connection in client.list(&format!("/v1/connections?connector={key}")).await? {
        if connection["environment"] != "production" || is_other(client, &connection, auth).await? {
            return Ok(false);
        }
    }
    Ok(true)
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
