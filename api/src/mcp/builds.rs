//! Builds, as tool results and as tasks.

use std::pin::pin;
use std::time::Duration;

use futures::TryStreamExt;
use rmcp::model::{
    CallToolResponse, CreateTaskResult, DetailedTask, JsonObject, Task, TaskPayload, TaskStatus,
    object,
};
use serde_json::{Value, json};
use shared::agents::Caller;
use shared::builds::{self, Build, BuildSummary, Event, Status};
use shared::idempotency::IdempotencyKey;
use shared::{App, Result, Timestamp, actions};

use super::arguments::{Arguments, MAX_WAIT};
use super::call::ToolCall;
use super::progress::Progress;
use super::reply::{pick, result, success};

const TASK_POLL_MS: u64 = 1000;

pub async fn create(call: ToolCall<'_>, mut arguments: Arguments) -> Result<CallToolResponse> {
    let caller = retrying(call.caller, &mut arguments)?;
    accepted(call, builds::create(call.app, &caller, arguments.body()?).await?).await
}

pub async fn rebuild(call: ToolCall<'_>, mut arguments: Arguments) -> Result<CallToolResponse> {
    let caller = retrying(call.caller, &mut arguments)?;
    let key = arguments.text("key")?;
    accepted(call, builds::rebuild(call.app, &caller, &key, arguments.body()?).await?).await
}

fn retrying(caller: &Caller, arguments: &mut Arguments) -> Result<Caller> {
    let mut caller = caller.clone();
    if let Some(key) = arguments.optional::<String>("idempotency_key")? {
        caller.idempotency = Some(IdempotencyKey::new(&key, json!(arguments.0))?);
    }
    Ok(caller)
}

async fn accepted(call: ToolCall<'_>, build: Build) -> Result<CallToolResponse> {
    if call.context.client_capabilities().is_some_and(|client| client.supports_tasks()) {
        return Ok(CreateTaskResult::new(working_task(&build.summary)).into());
    }
    Ok(success(view(call.app, call.caller, &build).await))
}

pub async fn get(call: ToolCall<'_>, mut arguments: Arguments) -> Result<CallToolResponse> {
    let (id, mut patience) = (arguments.text("id")?, arguments.patience()?);
    if let Some(progress) = Progress::asked_for(call.context).filter(|_| !patience.is_zero()) {
        tokio::time::timeout(patience, narrate(call, &id, progress)).await.unwrap_or(Ok(()))?;
        patience = Duration::ZERO;
    }
    let build = builds::get(call.app, call.caller, &id, patience).await?;
    Ok(success(view(call.app, call.caller, &build).await))
}

pub async fn cancel(call: ToolCall<'_>, mut arguments: Arguments) -> Result<CallToolResponse> {
    let build = builds::cancel(call.app, call.caller, &arguments.text("id")?).await?;
    Ok(success(view(call.app, call.caller, &build).await))
}

async fn narrate(call: ToolCall<'_>, id: &str, progress: Progress<'_>) -> Result<()> {
    let mut events = pin!(builds::stream(call.app, call.caller, id, 0).await?);
    while let Some(event) = events.try_next().await? {
        if let Some((position, line)) = event.id.and_then(|id| Some((id, line_for(&event)?))) {
            progress.report(position as f64, line).await;
        }
    }
    Ok(())
}

fn line_for(event: &Event) -> Option<String> {
    let data: Value = serde_json::from_str(&event.data).ok()?;
    let text = |pointer| data.pointer(pointer).and_then(Value::as_str);
    let step = &data["step"];
    Some(match event.name.as_str() {
        "hold_placed" => format!("${} is on hold", text("/hold")?),
        "step_started" => format!("{}…", text("/kind")?),
        "step_finished" => format!(
            "{}, attempt {}: {} tokens in, {} out, ${} (${} so far)",
            text("/step/kind")?,
            step["attempt"],
            step["input_tokens"],
            step["output_tokens"],
            text("/step/cost")?,
            text("/total")?,
        ),
        builds::SETTLED => {
            format!(
                "{}: ${} charged, ${} refunded",
                text("/status")?,
                text("/cost")?,
                text("/refund")?
            )
        }
        _ => return None,
    })
}

/// Without the brief, which the agent wrote, or the draft, which it cannot save from here.
async fn view(app: &App, caller: &Caller, build: &Build) -> JsonObject {
    let BuildSummary { status, hold, action, .. } = &build.summary;
    let mut fields = vec!["id", "status", "url", "hold", "cost", "refund", "attempts", "action"];
    fields.extend(["version", "verified", "error"]);
    let mut view = pick(&build.summary, &fields);
    let step = |step| pick(step, &["kind", "attempt", "input_tokens", "output_tokens", "cost"]);
    view.insert("steps".into(), build.steps.iter().map(step).collect());
    if !build.writes.is_empty() {
        let write = |write| pick(write, &["method", "url", "status"]);
        view.insert("writes".into(), build.writes.iter().map(write).collect());
    }
    let next = match (status, action) {
        (Status::Queued | Status::Running, _) => format!(
            "${hold} is on hold, and what the build does not use is refunded. \
             Call get_build with this id and wait: {}.",
            MAX_WAIT.as_secs()
        ),
        (Status::Succeeded, Some(key)) => {
            // It may have been deleted since.
            let Ok(tool) = actions::get(app, caller, key).await else { return view };
            view.extend(pick(&tool, &["input_schema", "approval"]));
            format!("Call `{key}`, or run_action with that key if it is not in your tool list.")
        }
        _ => return view,
    };
    view.insert("next".into(), next.into());
    view
}

fn working_task(build: &BuildSummary) -> Task {
    let BuildSummary { id, status, cost, hold, url, created_at, ended_at, .. } = build;
    let updated_at = ended_at.unwrap_or_else(Timestamp::now);
    Task::new(id, TaskStatus::Working, created_at.to_string(), updated_at.to_string())
        .with_status_message(format!("{status}: ${cost} used of a refundable ${hold} hold. {url}"))
        .with_poll_interval_ms(TASK_POLL_MS)
}

/// A task's id is its build's. A failed build is a completed task whose result is a tool error.
pub async fn task(app: &App, caller: &Caller, id: &str) -> Result<DetailedTask> {
    let build = builds::get(app, caller, id, Duration::ZERO).await?;
    let payload = match build.summary.status {
        Status::Queued | Status::Running => TaskPayload::Working,
        Status::Cancelled => TaskPayload::Cancelled,
        status => {
            let result = result(view(app, caller, &build).await, status == Status::Failed);
            TaskPayload::Completed { result: object(json!(result)) }
        }
    };
    Ok(DetailedTask::new(working_task(&build.summary), payload))
}
