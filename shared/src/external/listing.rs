//! Reads a server's tools and turns each into a definition, or says why it cannot be one.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, ProtocolVersion, Tool};
use sandbox::Implementation;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::server::Server;
use super::session::Session;
use super::{CONNECTOR_PREFIX, cause};
use crate::actions::{Definition, MAX_DESCRIPTION_BYTES, schema};
use crate::{App, json, text};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_TOOLS: usize = 500;
const MAX_TOOL_BYTES: usize = 128 * 1024;
const MAX_NAME_BYTES: usize = 128;
const MAX_TITLE_BYTES: usize = 400;

#[derive(Default)]
pub(super) struct Listing {
    /// Each with its name on the server.
    pub tools: Vec<(String, Definition)>,
    pub skipped: Vec<Skipped>,
    /// Whether an admin adds the server with this list, and so takes its word on what only reads.
    pub is_vouched_for: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SkippedTool)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

impl Skipped {
    pub(super) fn new(name: &str, reason: &str) -> Self {
        let (name, reason) = (text::clip(name, MAX_NAME_BYTES), text::clip(reason, 600));
        Self { name: name.into_owned(), reason: reason.into_owned() }
    }
}

impl Listing {
    pub async fn read(app: &App, server: &Server, session: &Session) -> anyhow::Result<Self> {
        let reading = tokio::time::timeout(TIME_LIMIT, Self::read_pages(app, server, session));
        let read = reading.await.context("it takes over 30 s").flatten();
        read.context("cannot list its tools")
    }

    async fn read_pages(app: &App, server: &Server, session: &Session) -> anyhow::Result<Self> {
        let (mut listing, mut cursor) = (Self::default(), None);
        // Older servers may end with an empty cursor. Since 2026-07-28 it is one like any other.
        let is_recent = session
            .peer
            .peer_info()
            .is_some_and(|it| it.protocol_version >= ProtocolVersion::V_2026_07_28);
        let is_cursor = |text: &str| is_recent || !text.is_empty();
        // A page that holds any tool at all is enough to end within this.
        for _ in 0..=MAX_TOOLS {
            let mut page = read_page(session, cursor).await?;
            let tools = server.secrets.to_scrub().scrubbed_value(page["tools"].take());
            let Value::Array(tools) = tools else { bail!("its answer holds no `tools`") };
            for tool in tools {
                let name = tool["name"].as_str().unwrap_or_default().to_owned();
                if listing.tools.len() + listing.skipped.len() == MAX_TOOLS {
                    let reason = format!("Only a server's first {MAX_TOOLS} tools are read.");
                    listing.skipped.push(Skipped::new(&name, &reason));
                    return Ok(listing);
                }
                match listing.define(app, server, tool) {
                    Ok(definition) => listing.tools.push((name, definition)),
                    Err(why) => listing.skipped.push(Skipped::new(&name, &format!("{why:#}"))),
                }
            }
            cursor = page["nextCursor"].as_str().filter(|it| is_cursor(it)).map(str::to_owned);
            if cursor.is_none() {
                return Ok(listing);
            }
        }
        Err(anyhow!("its pages do not end"))
    }

    fn define(&self, app: &App, server: &Server, tool: Value) -> anyhow::Result<Definition> {
        json::check("tool", &tool, MAX_TOOL_BYTES)?;
        let tool: Tool = serde_json::from_value(tool).context("It is not an MCP tool")?;
        let name = tool.name.into_owned();
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control),
            "Its name must be 1 to {MAX_NAME_BYTES} bytes, with no control character."
        );
        ensure!(self.tools.iter().all(|(other, _)| *other != name), "Its name is listed twice.");
        let input_schema = json!(*tool.input_schema);
        schema::check_input_schema(app, &input_schema)?;
        let output_schema = tool.output_schema.map(|schema| json!(*schema));
        if let Some(output_schema) = &output_schema {
            schema::validator(app, "output_schema", output_schema)?;
        }
        let hints = tool.annotations.unwrap_or_default();
        let title = tool.title.or(hints.title);
        let description = tool.description.as_deref().map(str::trim).filter(|it| !it.is_empty());
        let description = description.or(title.as_deref()).unwrap_or(&name);
        Ok(Definition {
            connector: format!("{CONNECTOR_PREFIX}{}", server.key),
            description: text::clip(description, MAX_DESCRIPTION_BYTES).into_owned(),
            title: title.map(|title| text::clip(&title, MAX_TITLE_BYTES).into_owned()),
            trigger_examples: Vec::new(),
            input_schema,
            output_schema,
            implementation: Implementation::External { server: server.id.clone(), tool: name },
            operations: None,
            read_only: Some(hints.read_only_hint == Some(true)),
        })
    }
}

/// As plain JSON, past rmcp's cache and its types, which one malformed tool would fail for all.
async fn read_page(session: &Session, cursor: Option<String>) -> anyhow::Result<Value> {
    let request =
        ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
    let answer = session.peer.send_request(ClientRequest::ListToolsRequest(request)).await;
    let page = json!(answer.map_err(cause::of_request)?);
    ensure!(page.is_object(), "its answer is not an object");
    Ok(page)
}
