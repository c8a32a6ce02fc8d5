//! A run from start to end: visible, valid, approved, charged, executed, recorded.

use std::future::Future;
use std::time::Duration;

use anyhow::Context;
use sandbox::{Failure, FailureCode, Limits, Outcome};
use serde_json::{Value, json};

use super::{Call, Run, Status, approval};
use crate::actions::{self, Approval, Candidate};
use crate::agents::{self, Caller, Scope};
use crate::db::{Json, Tx, sql};
use crate::events::Notice;
use crate::ledger::{self, Account, EntryKind};
use crate::{App, Error, Money, Result, Timestamp};
use crate::{connections, idempotency, ids, webhooks, workspaces};

pub async fn run(app: &App, caller: &Caller, key: &str, input: Value) -> Result<Run> {
    caller.require(Scope::Run)?;
    let id = to_the_end(app, {
        let (app, caller, key) = (app.clone(), caller.clone(), key.to_owned());
        async move { idempotency::once(&app, &caller, start(&app, &caller, &key, input)).await }
    });
    let id = id.await?;
    // Only a retry finds its run still going.
    let is_answer = |run: &Run| run.summary.status != Status::Running;
    app.watch(&id, Limits::default().wall, || super::get(app, caller, &id), is_answer).await
}

/// A caller that hangs up must not cut off a run that has been charged and may be writing.
pub(super) async fn to_the_end<T: Send + 'static>(
    app: &App,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    app.tasks.spawn(work).await.context("a run")?
}

async fn start(app: &App, caller: &Caller, key: &str, input: Value) -> Result<String> {
    let Caller { workspace_id, agent_id, environment, .. } = caller;
    let tool = actions::runnable(app, caller, key).await?;
    let (definition, parameters) = (&tool.offered.definition, tool.parameters());
    parameters.check_input(app, &definition.input_schema, &input)?;
    let mut links = Vec::new();
    for connector in definition.connectors() {
        links.push(connections::for_run(app, workspace_id, connector, environment).await?);
    }
    let whole_input = actions::with_fixed(input.clone(), &parameters.fixed);
    let call = Call::prepare(app, definition, whole_input, &links)?;
    let connection_ids = links.iter().map(|link| link.connection_id.as_str()).collect();
    let asked = Asked { caller, tool: &tool, connection_ids, input };
    if tool.offered.approval == Approval::Required && !caller.is_admin() {
        return leave_waiting(app, &asked).await;
    }

    let mut tx = app.db.begin().await?;
    let id = asked.insert(&mut tx, Limits::default().wall, None).await?;
    if !admit(app, &mut tx, Account { workspace_id, agent_id, subject: &id }).await? {
        return Err(anyhow::anyhow!("the store stalled while a run was being admitted").into());
    }
    idempotency::remember(app, &mut tx, caller, &id).await?;
    tx.commit().await?;
    execute(app, &id, call).await?;
    Ok(id)
}

async fn leave_waiting(app: &App, asked: &Asked<'_>) -> Result<String> {
    let Caller { workspace_id, agent_id, .. } = asked.caller;
    let call_hash = asked.digest();
    let mut tx = workspaces::begin_change(app, workspace_id).await?;
    let (id, is_announced) = match approval::repeat_of(&mut tx, agent_id, &call_hash).await? {
        Some(id) => (id, false),
        None => {
            let seconds = approval::policy_of(&mut tx, workspace_id).await?.wait_seconds;
            let patience = Duration::from_secs(seconds as u64);
            let id = asked.insert(&mut tx, patience, Some(&call_hash)).await?;
            let is_announced = webhooks::enqueue(app, &mut tx, workspace_id, &id).await?;
            (id, is_announced)
        }
    };
    idempotency::remember(app, &mut tx, asked.caller, &id).await?;
    tx.commit().await?;
    if is_announced {
        webhooks::send_soon(app, id.clone());
    }
    Ok(id)
}

/// A valid call: all that an approval binds.
struct Asked<'a> {
    caller: &'a Caller,
    tool: &'a Candidate,
    connection_ids: Vec<&'a str>,
    input: Value,
}

impl Asked<'_> {
    fn digest(&self) -> String {
        let Self { tool, connection_ids, input, .. } = self;
        let fixed = &tool.parameters().fixed;
        ids::json_digest(json!([tool.id, tool.offered.version, connection_ids, input, fixed]))
    }

    /// As a run that waits to be admitted.
    async fn insert(&self, tx: &mut Tx, patience: Duration, hash: Option<&str>) -> Result<String> {
        let (id, now) = (ids::new("run"), Timestamp::now());
        sql!(
            "INSERT INTO runs (id, workspace_id, agent_id, action_id, version, connection_ids, status,
                               input, fixed, call_hash, deadline, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
            &id,
            &self.caller.workspace_id,
            &self.caller.agent_id,
            &self.tool.id,
            self.tool.offered.version,
            Json(&self.connection_ids),
            Status::PendingApproval,
            Json(&self.input),
            Json(&self.tool.parameters().fixed),
            hash,
            now + patience,
            now,
        )
        .run(tx)
        .await?;
        Ok(id)
    }
}

/// Charges a waiting run and marks it as running. False if it is no longer waiting.
pub(super) async fn admit(app: &App, tx: &mut Tx, account: Account<'_>) -> Result<bool> {
    let (price, now) = (app.settings.run_price, Timestamp::now());
    let admitted = sql!(
        "UPDATE runs SET status = 'running', cost = $2, deadline = $3
         WHERE id = $1 AND status = 'pending_approval' AND deadline > $4",
        account.subject,
        price,
        now + Limits::default().wall + app.settings.lease(),
        now,
    );
    let admitted = admitted.run(&mut *tx).await? == 1;
    if admitted && price > Money::ZERO {
        agents::spend(tx, account, EntryKind::RunCharge, price).await?;
    }
    Ok(admitted)
}

pub(super) async fn execute(app: &App, id: &str, call: Call) -> Result<()> {
    match call.execute(app).await {
        Ok(outcome) => record(app, id, outcome).await?,
        Err(Error::Refused(_, why)) => {
            refund(app, id, Failure::new(FailureCode::NoAccessToken, why.message)).await?;
        }
        Err(error) => {
            tracing::error!(run = id, "the sandbox failed: {error:#}");
            refund_interrupted(app, id).await?;
        }
    }
    app.bus.publish(id, Notice::Changed);
    Ok(())
}

async fn record(app: &App, id: &str, outcome: Outcome) -> Result<()> {
    let (status, output, error) = match outcome.result {
        Ok(output) => (Status::Succeeded, output, None),
        Err(failure) => (Status::Failed, Value::Null, Some(failure)),
    };
    metrics::counter!("toolsmith_runs_total", "status" => status.to_string()).increment(1);
    let mut tx = app.db.begin().await?;
    let recorded: Option<(String, i64)> = sql!(
        "UPDATE runs SET status = $2, output = $3, error = $4, requests = $5, logs = $6,
                         duration_ms = $7, deadline = NULL
         WHERE id = $1 AND status = 'running' RETURNING action_id, version",
        id,
        status,
        Json(output),
        error.as_ref().map(Json),
        Json(outcome.requests),
        Json(outcome.logs),
        outcome.duration_ms as i64,
    )
    .optional(&mut tx)
    .await?;
    if let Some((action_id, version)) = recorded {
        actions::count_run(&mut tx, &action_id, version, error.as_ref()).await?;
    }
    tx.commit().await
}

async fn refund_interrupted(app: &App, id: &str) -> Result<()> {
    let failure = Failure::new(
        FailureCode::Interrupted,
        "Toolsmith failed or stopped before this run ended, so it was not charged. \
         Requests that the tool had already sent may have taken effect.",
    );
    refund(app, id, failure).await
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
            Status::Running => refund_interrupted(app, id).await?,
            _ => drop(end_waiting(app, id, Status::Expired).await?),
        }
    }
    Ok(())
}

/// False if the run is no longer waiting.
pub(super) async fn end_waiting(app: &App, id: &str, status: Status) -> Result<bool> {
    let ended = sql!(
        "UPDATE runs SET status = $2, deadline = NULL WHERE id = $1 AND status = 'pending_approval'",
        id,
        status,
    );
    let ended = ended.run(app.db.writer()).await? == 1;
    app.bus.publish(id, Notice::Changed);
    Ok(ended)
}
