//! The forms of an answer. An agent pays for every token, so nothing idle is sent.

use rmcp::ErrorData;
use rmcp::model::{CallToolResponse, CallToolResult, JsonObject};
use serde::Serialize;
use serde_json::{Value, json};
use shared::{Error, Problem};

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
    let problem = error.into_problem().unwrap_or_else(|error| internal(&error));
    let next = match problem.code.as_str() {
        "not_found" if problem.message.contains("no tool") => "Find tools with search_actions.",
        "not_found" => "Check the name or the id.",
        "invalid_input" => "Correct the input. get_action shows the schema.",
        "key_taken" => "To change that tool instead, call update_action.",
        "key_reserved" if problem.message.starts_with("The build") => {
            "get_build waits for that build, and cancel_build ends it."
        }
        "missing_scope" => "Ask an admin to grant it.",
        "no_test_connection" => "Ask an admin to do that, then try again.",
        _ => return result(json!({"error": problem}), true).into(),
    };
    result(json!({"error": problem, "next": next}), true).into()
}

pub fn protocol_error(error: Error) -> ErrorData {
    match error.into_problem() {
        Ok(problem) => ErrorData::invalid_params(problem.message, None),
        Err(error) => ErrorData::internal_error(internal(&error).message, None),
    }
}

/// The cause may quote SQL or data, so only the log gets it.
fn internal(error: &Error) -> Problem {
    tracing::error!("an MCP request failed: {error:#}");
    shared::telemetry::metrics::count_internal_error();
    if let Error::Outage(_) = error {
        return Problem::unavailable();
    }
    let message =
        "Toolsmith could not complete this. Tell an admin: the server's log has the cause.";
    Problem::new("internal", message)
}
