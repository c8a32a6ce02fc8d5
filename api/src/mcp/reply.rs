//! The forms of an answer. An agent pays for every token, so nothing idle is sent.

use rmcp::ErrorData;
use rmcp::model::{CallToolResponse, CallToolResult, JsonObject};
use serde::Serialize;
use serde_json::{Value, json};
use shared::{Error, Problem};

use crate::refusal::{Remedy, disclose, remedy};

/// Those of the named fields that are not null.
pub fn pick(from: &impl Serialize, names: &[&str]) -> JsonObject {
    let mut all = json!(from);
    let take = |name: &&str| Some(((*name).to_owned(), all.get_mut(name)?.take()));
    names.iter().filter_map(take).filter(|(_, value)| !value.is_null()).collect()
}

pub fn result(content: impl Into<Value>, is_error: bool) -> CallToolResult {
    match is_error {
        true => CallToolResult::structured_error(content.into()),
        false => CallToolResult::structured(content.into()),
    }
}

pub fn success(content: impl Into<Value>) -> CallToolResponse {
    result(content, false).into()
}

/// A tool error, which the model reads, where a protocol error would stop at its host.
pub fn refusal(error: Error) -> CallToolResponse {
    let (_, problem) = disclose(error);
    let content = json!({"error": problem, "next": next_step(&problem)});
    result(pick(&content, &["error", "next"]), true).into()
}

fn next_step(problem: &Problem) -> Option<String> {
    let next = match problem.code.as_str() {
        "not_found" => "Check the key or the id. search_actions finds tools.",
        "invalid_input" => "Correct the input. get_action shows the schema.",
        "key_taken" => "To change that tool instead, call update_action.",
        "missing_scope" => "Ask an admin to grant it.",
        "internal" => "Tell an admin.",
        _ => {
            let Remedy { mcp_tools, console_page, .. } = remedy(problem)?;
            let ask =
                || format!("Ask an admin, who does that on the console's {console_page} page.");
            return Some(mcp_tools.map_or_else(ask, str::to_owned));
        }
    };
    Some(next.to_owned())
}

pub fn protocol_error(error: Error) -> ErrorData {
    let (status, problem) = disclose(error);
    match status.is_server_error() {
        true => ErrorData::internal_error(problem.message, None),
        false => ErrorData::invalid_params(problem.message, None),
    }
}
