//! A workspace's tools and connectors as the server has them.

use std::collections::BTreeMap;

use anyhow::Context;

use super::item::{Item, Kind, Name};
use crate::client::{Client, text};

/// Without the tools of external MCP servers, which come from those.
pub async fn items(client: &Client) -> anyhow::Result<BTreeMap<Name, Item>> {
    // Any other key is shown only some tools, and narrowed schemas.
    client.get("/v1/agents?limit=1").await.context("this needs an admin's key")?;
    let mut items = Vec::new();
    for connector in client.list(Kind::Connector.collection()).await? {
        let name = Name::new(Kind::Connector, text(&connector, "key"))?;
        let was_pasted = connector["spec_status"] == "ready" && connector["openapi_url"].is_null();
        let spec = match was_pasted {
            true => client.get(&format!("{}/spec", name.path())).await?,
            false => serde_json::Value::Null,
        };
        items.push(Item::connector(name, &connector, spec["openapi"].as_str())?);
    }
    for tool in client.list(Kind::Tool.collection()).await? {
        if tool["implementation"]["type"] != "external" {
            items.push(Item::tool(Name::new(Kind::Tool, text(&tool, "key"))?, &tool)?);
        }
    }
    Ok(items.into_iter().map(|item| (item.name.clone(), item)).collect())
}
