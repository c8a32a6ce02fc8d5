//! What retrieval and redirect tools have in place of their author's choice.

use sandbox::Implementation;
use serde_json::{Value, json};

use super::Definition;
use super::schema::object;
use crate::{Error, Result};

impl Definition {
    pub(super) fn is_redirect(&self) -> bool {
        matches!(self.implementation, Implementation::Redirect(_))
    }

    /// Both kinds only read, and each has one output schema.
    pub(super) fn complete_kind(&mut self) -> Result<()> {
        let refuse = |field, message| Err(Error::invalid("invalid_request", field, message));
        let has_connector = !self.connector.is_empty();
        if self.is_redirect() && (has_connector || self.operations.iter().flatten().count() > 0) {
            let message =
                "A `redirect` tool sends nothing. Leave out `connector` and `operations`.";
            return refuse("connector", message);
        }
        if !self.is_redirect() && !has_connector {
            return refuse("connector", "`connector` must name the API that the tool calls.");
        }
        let Some(schema) = fixed_output_schema(&self.implementation) else { return Ok(()) };
        if self.read_only == Some(false) {
            return refuse("read_only", "This kind of tool only reads. Leave out `read_only`.");
        }
        if self.output_schema.as_ref().is_some_and(|given| *given != schema) {
            let message = "This kind of tool has a fixed output. Leave out `output_schema`.";
            return refuse("output_schema", message);
        }
        (self.read_only, self.output_schema) = (Some(true), Some(schema));
        Ok(())
    }

    /// A build writes only templates and scripts, so it would change the tool's kind.
    pub(crate) fn require_rebuildable(&self, key: &str) -> Result<()> {
        let kind = match self.implementation {
            Implementation::Redirect(_) => "redirect",
            Implementation::Retrieval { .. } => "retrieval",
            Implementation::WebFetch {} | Implementation::WebSearch {} => "web",
            _ => return Ok(()),
        };
        let message =
            format!("`{key}` is a {kind} tool, which cannot be rebuilt. Edit it by hand.");
        Err(Error::conflict("not_rebuildable", message))
    }
}

fn fixed_output_schema(implementation: &Implementation) -> Option<Value> {
    match implementation {
        Implementation::Redirect(_) => Some(object(&["url"], json!({"url": {"type": "string"}}))),
        Implementation::Retrieval { .. } => Some(documents_schema()),
        _ => None,
    }
}

/// Of what a retrieval or a web search gives.
pub(crate) fn documents_schema() -> Value {
    let text = json!({"type": "string"});
    let fields = json!({"title": text, "url": text, "content": {"type": ["string", "null"]}});
    let document = object(&["title", "url", "content"], fields);
    object(&["documents"], json!({"documents": {"type": "array", "items": document}}))
}
