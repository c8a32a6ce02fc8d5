//! Asking the person who attends an agent whether a call may run.
//!
//! The question and its answer travel beside a call's arguments, where the host application writes
//! and the model cannot. The state that comes back is only a run's id and grants nothing, so it
//! needs no seal: the run must be this agent's, still waiting, and the very call that is repeated.

use anyhow::Context;
use rmcp::model::{CallToolRequestParams, InputRequiredResult};
use serde_json::{Value, json};
use shared::runs::{self, Run, Status};
use shared::{Error, Result, actions};

use super::call::ToolCall;

const QUESTION: &str = "approval";
/// Nobody can allow what they cannot read in a dialog, so a larger input waits for an admin.
const MAX_SHOWN_INPUT_BYTES: usize = 16 * 1024;

/// `None` where the run does not wait, or there is nobody to ask.
pub async fn question(call: ToolCall<'_>, run: &Run) -> Result<Option<InputRequiredResult>> {
    let elicitation = || call.context.meta.client_capabilities()?.elicitation;
    if run.summary.status != Status::PendingApproval
        || !call.caller.is_attended()
        || !elicitation().is_some_and(|client| client.supports_form())
    {
        return Ok(None);
    }
    let input = format!("{:#}", run.input.0);
    let tool = actions::get(call.app, call.caller, &run.summary.action).await?.current;
    if input.len() > MAX_SHOWN_INPUT_BYTES || tool.version != run.summary.version {
        return Ok(None);
    }
    let (key, reach) = (&run.summary.action, tool.definition.reach());
    let message = format!("Allow `{key}` to run with this input?\n\n{input}\n\n{reach}");
    // A required field with no default, because some hosts accept an empty form unasked.
    let form = json!({
        "type": "object",
        "properties": {"allow": {"type": "boolean", "title": "Allow this call"}},
        "required": ["allow"],
    });
    let params = json!({"mode": "form", "message": message, "requestedSchema": form});
    let requests = json!({QUESTION: {"method": "elicitation/create", "params": params}});
    let requests = serde_json::from_value(requests).context("an approval's question")?;
    Ok(Some(InputRequiredResult::new(Some(requests), Some(run.summary.id.clone()))))
}

pub struct UserAnswer {
    run_id: String,
    /// `None` if the dialog was dismissed, which leaves the call to an admin.
    allow: Option<bool>,
}

impl UserAnswer {
    pub fn of(request: &CallToolRequestParams) -> Option<Self> {
        let run_id = request.request_state.clone()?;
        let response = request.input_responses.as_ref()?.get(QUESTION)?;
        let allow = match response["action"].as_str() {
            Some("accept") => response["content"]["allow"].as_bool(),
            Some("decline") => Some(false),
            _ => None,
        };
        Some(Self { run_id, allow })
    }

    pub async fn apply(self, call: ToolCall<'_>, key: &str, input: &Value) -> Result<Run> {
        let run = runs::get(call.app, call.caller, &self.run_id).await?;
        if run.summary.action != key || run.input.0 != *input {
            let message = "That answer was given about another call. Make this call afresh.";
            return Err(Error::conflict("answer_for_another_call", message));
        }
        match self.allow {
            Some(allow) if run.summary.status == Status::PendingApproval => {
                runs::answer_as_user(call.app, call.caller, &self.run_id, allow).await
            }
            _ => Ok(run),
        }
    }
}
