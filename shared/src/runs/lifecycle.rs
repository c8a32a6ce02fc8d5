//! A run from start to end: visible, valid, approved, charged, executed, recorded.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use sandbox::{Failure, FailureCode, Limits, Outcome};
use serde_json::{Map, Value, json};

use super::ready::Ready;
use super::writes::{self, Ending, Opening, Write, Written};
use super::{Call, Run, RunSummary, Status, approval};
use crate::actions::{self, Approval};
use crate::agents::{Caller, Scope};
use crate::db::{Json, On, sql};
use crate::events::Notice;
use crate::ledger::{self, Account, EntryKind};
use crate::telemetry::metrics;
use crate::{App, Error, Money, Result, Timestamp};
use crate::{idempotency, ids, webhooks, workspaces};

const RECORD_AGAIN_AFTER: Duration = Duration::from_millis(250);

pub async fn run(app: &App, caller: &Caller, key: &str, input: Value) -> Result<Run> {
    let (app, caller, key) = (app.clone(), caller.current(app).await?, key.to_owned());
    caller.require(Scope::Run)?;
    to_the_end(&app.clone(), async move {
        if caller.idempotency.is_none() {
            return start(&app, &caller, &key, input).await;
        }
        Box::pin(start_once(&app, &caller, &key, input)).await
    })
    .await
}

/// A caller that hangs up must not cut off a run that has been charged and may be writing.
pub(super) async fn to_the_end<T: Send + 'static>(
    app: &App,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    app.tasks.spawn(work).await.context("a run")?
}

/// A retry gets the first call's run, and waits if that is still going.
async fn start_once(app: &App, caller: &Caller, key: &str, input: Value) -> Result<Run> {
    let mut own = None;
    let id = idempotency::once(app, caller, async {
        Ok(own.insert(start(app, caller, key, input).await?).summary.id.clone())
    });
    let id = id.await?;
    if let Some(run) = own {
        app.bus.publish(&id, Notice::Changed);
        return Ok(run);
    }
    let is_answer = |run: &Run| run.summary.status != Status::Running;
    app.watch(&id, Limits::default().wall, || super::get(app, caller, &id), is_answer).await
}

async fn start(app: &App, caller: &Caller, key: &str, input: Value) -> Result<Run> {
    start_ready(app, caller, Ready::find(app, caller, key).await?, input).await
}

pub(super) async fn start_ready(
    app: &App,
    caller: &Caller,
    ready: Arc<Ready>,
    input: Value,
) -> Result<Run> {
    let (tool, fixed) = (&ready.tool, &ready.tool.parameters().fixed);
    tool.parameters().check_input(app, &tool.offered.definition.input_schema, &input)?;
    let call = ready.plan.call(actions::with_fixed(input.clone(), fixed))?;
    let opening = opening(app, caller, &ready, &input);
    if tool.offered.approval == Approval::Required && !caller.is_admin() {
        let id = Box::pin(leave_waiting(app, &ready, opening, &input)).await?;
        return Box::pin(super::get(app, caller, &id)).await;
    }

    let (id, cost, created_at) = (opening.id.clone(), opening.cost, opening.created_at);
    let (workspace_id, version) = (&caller.workspace_id, tool.offered.version);
    if let Written::Refused(unpaid) =
        Write::Open(Box::new(opening)).commit(app, workspace_id).await?
    {
        return Err(unpaid);
    }
    let started = Started { id: &id, workspace_id, action_id: &tool.id, version, fixed };
    let Some(outcome) = started.execute(app, call).await? else {
        return Box::pin(super::get(app, caller, &id)).await;
    };

    let summary = RunSummary {
        id,
        status: status_of(&outcome),
        action: tool.offered.key.clone(),
        version,
        agent: caller.agent_key.clone(),
        error: outcome.result.as_ref().err().cloned().map(Json),
        cost,
        duration_ms: Some(outcome.duration_ms as i64),
        approval_url: None,
        expires_at: None,
        fixed: Json(fixed.clone()),
        created_at,
    };
    let (input, output) = (Json(input), Json(outcome.result.unwrap_or_default()));
    let (requests, logs) = (Json(outcome.requests), Json(outcome.logs));
    Ok(Run { summary, input, output, requests, logs }.presented(app, caller))
}

/// As a run that starts now.
fn opening(app: &App, caller: &Caller, ready: &Ready, input: &Value) -> Opening {
    let now = Timestamp::now();
    let connection_ids: Vec<_> = ready.plan.links().iter().map(|it| &it.connection_id).collect();
    Opening {
        id: ids::new("run"),
        workspace_id: caller.workspace_id.clone(),
        agent_id: caller.agent_id.clone(),
        action_id: ready.tool.id.clone(),
        version: ready.tool.offered.version,
        connection_ids: Json(&connection_ids).text(),
        status: Status::Running,
        input: Json(input).text(),
        fixed: Json(&ready.tool.parameters().fixed).text(),
        call_hash: None,
        cost: app.settings.run_price,
        deadline: deadline_of_start(app, now),
        created_at: now,
        idempotency: caller.idempotency.clone(),
    }
}

/// Past it, the run's process is taken for dead.
pub(super) fn deadline_of_start(app: &App, now: Timestamp) -> Timestamp {
    now + Limits::default().wall + app.settings.lease()
}

async fn leave_waiting(app: &App, ready: &Ready, run: Opening, input: &Value) -> Result<String> {
    // All that an approval binds.
    let fixed = &ready.tool.parameters().fixed;
    let call_hash =
        ids::json_digest(json!([run.action_id, run.version, run.connection_ids, input, fixed]));
    let mut tx = workspaces::begin_change(app, &run.workspace_id).await?;
    if let Some(id) = approval::repeat_of(&mut tx, &run.agent_id, &call_hash).await? {
        if let Some(retry) = &run.idempotency {
            idempotency::remember_for(app, &mut tx, &run.agent_id, retry, &id).await?;
        }
        tx.commit().await?;
        return Ok(id);
    }
    let seconds = approval::policy_of(&mut tx, &run.workspace_id).await?.wait_seconds;
    let waiting = Opening {
        status: Status::PendingApproval,
        call_hash: Some(call_hash),
        cost: Money::ZERO,
        deadline: run.created_at + Duration::from_secs(seconds as u64),
        ..run
    };
    writes::insert(app, &mut tx, &[&waiting]).await?;
    let is_announced = webhooks::enqueue(app, &mut tx, &waiting.workspace_id, &waiting.id).await?;
    tx.commit().await?;
    if is_announced {
        webhooks::send_soon(app, waiting.id.clone());
    }
    Ok(waiting.id)
}

/// A run that has been charged.
pub(super) struct Started<'a> {
    pub id: &'a str,
    pub workspace_id: &'a str,
    pub action_id: &'a str,
    pub version: i64,
    pub fixed: &'a Map<String, Value>,
}

impl Started<'_> {
    /// The outcome, if that is what the run's record now says.
    pub async fn execute(self, app: &App, call: Call) -> Result<Option<Outcome>> {
        let failure = match call.execute(app).await {
            Ok(outcome) => return Ok(self.record(app, &outcome).await?.then_some(outcome)),
            Err(Error::Refused(_, why)) => Failure::new(FailureCode::NoAccessToken, why.message),
            Err(error) => {
                tracing::error!(run = self.id, "the sandbox failed: {error:#}");
                metrics::count_internal_error();
                interruption()
            }
        };
        Box::pin(refund(app, self.id, failure)).await?;
        Ok(None)
    }

    async fn record(&self, app: &App, outcome: &Outcome) -> Result<bool> {
        let (status, failure) = (status_of(outcome), outcome.result.as_ref().err());
        metrics::count_run(outcome.result.is_ok());
        let ending = Arc::new(Ending {
            id: self.id.to_owned(),
            action_id: self.action_id.to_owned(),
            version: self.version,
            status,
            output: Json(&outcome.result.as_ref().ok()).text(),
            error: failure.cloned(),
            masked_error: failure.map(|failure| actions::without_fixed(failure, self.fixed)),
            requests: Json(&outcome.requests).text(),
            logs: Json(&outcome.logs).text(),
            duration_ms: outcome.duration_ms as i64,
        });
        // The tool has run, and this is the only copy of its result.
        let give_up_at = Instant::now() + app.settings.lease();
        loop {
            match Write::End(ending.clone()).commit(app, self.workspace_id).await {
                Err(_) if Instant::now() < give_up_at => {
                    tokio::time::sleep(RECORD_AGAIN_AFTER).await
                }
                written => return Ok(matches!(written?, Written::Done)),
            }
        }
    }
}

fn status_of(outcome: &Outcome) -> Status {
    if outcome.result.is_ok() { Status::Succeeded } else { Status::Failed }
}

fn interruption() -> Failure {
    Failure::new(
        FailureCode::Interrupted,
        "Toolsmith failed or stopped before this run ended, so it was not charged. \
         Requests that the tool had already sent may have taken effect.",
    )
}

async fn refund(app: &App, id: &str, failure: Failure) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let charged: Option<(String, String, Money)> = sql!(
        "UPDATE runs SET status = 'failed', error = $2, deadline = NULL
         WHERE id = $1 AND status = 'running' RETURNING workspace_id, agent_id, cost",
        id,
        Json(failure),
    )
    .optional(&mut tx)
    .await?;
    if charged.is_some() {
        metrics::count_run(false);
    }
    if let Some((workspace_id, agent_id, cost)) = &charged
        && *cost > Money::ZERO
    {
        sql!("UPDATE runs SET cost = 0 WHERE id = $1", id).run(&mut tx).await?;
        let account = Account { workspace_id, agent_id, subject: id };
        ledger::post(&mut tx, account, EntryKind::RunRefund, *cost).await?;
    }
    tx.commit().await
}

/// Expires calls that nobody answered, and refunds runs whose process died.
pub(crate) async fn end_overdue(app: &App) -> Result<()> {
    let overdue: Vec<(String, Status)> =
        sql!("SELECT id, status FROM runs WHERE deadline < $1 LIMIT 1000", Timestamp::now())
            .all(&app.db)
            .await?;
    for (id, status) in &overdue {
        match status {
            Status::Running => refund(app, id, interruption()).await?,
            _ => {
                end_waiting(app.db.writer(), id, Status::Expired).await?;
                app.bus.publish(id, Notice::Changed);
            }
        }
    }
    Ok(())
}

/// False if the run is no longer waiting.
pub(super) async fn end_waiting(on: impl Into<On<'_>>, id: &str, status: Status) -> Result<bool> {
    let ended = sql!(
        "UPDATE runs SET status = $2, deadline = NULL WHERE id = $1 AND status = 'pending_approval'",
        id,
        status,
    );
    Ok(ended.run(on).await? == 1)
}
