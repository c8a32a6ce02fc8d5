//! Runs, as tool results. A tool's own name, `run_action` and `get_run` all answer in one form.

use rmcp::model::{CallToolResponse, JsonObject};
use serde_json::Value;
use shared::Result;
use shared::runs::{self, Run, Status};

use super::approval::{self, UserAnswer};
use super::arguments::{Arguments, MAX_WAIT};
use super::call::ToolCall;
use super::progress::ticking;
use super::reply::{pick, result};
use super::{links, media};

/// Under the 25,000 tokens past which Claude Code holds a result back, even for dense JSON.
const MAX_OUTPUT_BYTES: usize = 50_000;

pub async fn run(
    call: ToolCall<'_>,
    key: &str,
    input: Value,
    user_answer: Option<UserAnswer>,
) -> Result<CallToolResponse> {
    if let Some(answer) = user_answer {
        let run = ticking(call.context, "running", answer.apply(call, key, &input)).await?;
        return Ok(reply(call, run, 0));
    }
    let run =
        ticking(call.context, "running", runs::run(call.app, call.caller, key, input)).await?;
    match approval::question(call, &run).await? {
        Some(question) => Ok(question.into()),
        None => Ok(reply(call, run, 0)),
    }
}

pub async fn get(call: ToolCall<'_>, mut arguments: Arguments) -> Result<CallToolResponse> {
    let (id, patience) = (arguments.text("id")?, arguments.patience()?);
    let offset = arguments.optional("offset")?.unwrap_or_default();
    let waiting = runs::wait(call.app, call.caller, &id, patience);
    Ok(reply(call, ticking(call.context, "waiting", waiting).await?, offset))
}

fn reply(call: ToolCall<'_>, mut run: Run, offset: usize) -> CallToolResponse {
    let mut media = media::take(&mut run.output.0);
    media.extend(links::to_documents(call.context, &run.output.0));
    let status = run.summary.status;
    let mut view = pick(&run.summary, &["id", "status", "error", "cost", "approval_url"]);
    let wait = format!("call get_run with this id and wait: {}.", MAX_WAIT.as_secs());
    let next = match status {
        Status::Succeeded => {
            add_output(&mut view, run.output.0, offset);
            None
        }
        Status::Failed => None,
        Status::PendingApproval => Some(format!(
            "Nothing has run yet: a person must allow it. Give the user approval_url, then {wait}"
        )),
        Status::Running => Some(format!("It is still running: {wait}")),
        Status::Denied => Some("A person refused this call. Do not repeat it unasked.".to_owned()),
        Status::Expired => {
            Some("Nobody answered in time. Call again if it still matters.".to_owned())
        }
    };
    view.extend(next.map(|next| ("next".to_owned(), next.into())));
    let mut result =
        result(view, matches!(status, Status::Failed | Status::Denied | Status::Expired));
    if offset == 0 {
        result.content.extend(media);
    }
    result.into()
}

fn add_output(view: &mut JsonObject, output: Value, offset: usize) {
    let text = output.as_str().map_or_else(|| output.to_string(), str::to_owned);
    if offset == 0 && text.len() <= MAX_OUTPUT_BYTES {
        view.insert("output".into(), output);
        return;
    }
    let start = text.floor_char_boundary(offset);
    let (end, total) = (text.floor_char_boundary(start + MAX_OUTPUT_BYTES), text.len());
    let mut notice = format!(
        "The output is cut to {MAX_OUTPUT_BYTES} bytes: this is its text from byte {start} to \
         {end} of {total}."
    );
    if end < total {
        notice += &format!(" Ask for less, or call get_run with this id and offset: {end}.");
    }
    // First, for a client that cuts results shorter still.
    view.insert("truncated".into(), notice.into());
    view.insert("output".into(), text[start..end].into());
}
