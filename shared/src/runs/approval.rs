//! Calls that wait, and a person's answer to one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::lifecycle::{Started, deadline_of_start, end_waiting, to_the_end};
use super::{Call, Run, Status};
use crate::agents::{Caller, Scope};
use crate::audit_log::{self, Actor};
use crate::db::{Json, On, Tx, sql};
use crate::events::Notice;
use crate::ledger::{self, Account, EntryKind};
use crate::{App, Error, Money, Result, Timestamp, actions, connections};

const MAX_WAITING_PER_AGENT: usize = 25;
const MAX_WAIT_SECONDS: i64 = 30 * 24 * 3600;

#[derive(Debug, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
#[serde(deny_unknown_fields)]
pub struct ApprovalPolicy {
    /// How long a call waits for an answer before it expires: a day by default, at most 30.
    pub wait_seconds: i64,
}

pub async fn approval_policy(app: &App, caller: &Caller) -> Result<ApprovalPolicy> {
    caller.require(Scope::Admin)?;
    policy_of(&app.db, &caller.workspace_id).await
}

/// Calls that wait already keep their deadlines.
pub async fn set_approval_policy(
    app: &App,
    caller: &Caller,
    policy: ApprovalPolicy,
) -> Result<ApprovalPolicy> {
    caller.require(Scope::Admin)?;
    if !(1..=MAX_WAIT_SECONDS).contains(&policy.wait_seconds) {
        let message = format!("`wait_seconds` must be from 1 to {MAX_WAIT_SECONDS}.");
        return Err(Error::invalid("invalid_request", "wait_seconds", message));
    }
    let mut tx = app.db.begin().await?;
    sql!(
        "UPDATE workspaces SET approval_wait_seconds = $2 WHERE id = $1",
        &caller.workspace_id,
        policy.wait_seconds,
    )
    .run(&mut tx)
    .await?;
    audit_log::record(&mut tx, caller, "approval_policy.set", "approval-policy", json!(policy))
        .await?;
    tx.commit().await?;
    Ok(policy)
}

pub(super) async fn policy_of(on: impl Into<On<'_>>, workspace_id: &str) -> Result<ApprovalPolicy> {
    sql!("SELECT approval_wait_seconds AS wait_seconds FROM workspaces WHERE id = $1", workspace_id)
        .one(on)
        .await
}

/// The run in which this same call waits already. If there is none, the agent must have room for
/// another. Needs the workspace's lock.
pub(super) async fn repeat_of(
    tx: &mut Tx,
    agent_id: &str,
    call_hash: &str,
) -> Result<Option<String>> {
    let waiting: Vec<(String, Option<String>)> = sql!(
        "SELECT id, call_hash FROM runs
         WHERE agent_id = $1 AND status = 'pending_approval' AND deadline > $2",
        agent_id,
        Timestamp::now(),
    )
    .all(tx)
    .await?;
    let same = waiting.iter().find(|(_, hash)| hash.as_deref() == Some(call_hash));
    if same.is_none() && waiting.len() >= MAX_WAITING_PER_AGENT {
        let message = format!(
            "This agent has {MAX_WAITING_PER_AGENT} calls waiting for approval, which is the \
             limit. Ask an admin to answer them, then call again."
        );
        return Err(Error::conflict("too_many_pending", message));
    }
    Ok(same.map(|(id, _)| id.clone()))
}

/// Exactly what the agent asked for, whatever has changed since.
#[derive(sqlx::FromRow)]
struct Waiting {
    id: String,
    workspace_id: String,
    agent_id: String,
    action_id: String,
    action_key: String,
    version: i64,
    connection_ids: Json<Vec<String>>,
    input: Json<Value>,
    fixed: Json<Map<String, Value>>,
    deleted_at: Option<Timestamp>,
}

/// Runs the call, once, and returns it ended.
pub async fn approve(app: &App, caller: &Caller, id: &str) -> Result<Run> {
    caller.require(Scope::Admin)?;
    Waiting::find(app, caller, id).await?.allow(app, caller).await
}

/// [`approve`], and trusts the tool from now on, if the call is of its newest version.
pub async fn approve_always(app: &App, caller: &Caller, id: &str) -> Result<Run> {
    caller.require(Scope::Admin)?;
    let waiting = Waiting::find(app, caller, id).await?;
    let (key, level) = (&waiting.action_key, Some(actions::Approval::Always));
    actions::set_approval(app, caller, key, level, Some(waiting.version)).await?;
    waiting.allow(app, caller).await
}

pub async fn deny(app: &App, caller: &Caller, id: &str) -> Result<Run> {
    caller.require(Scope::Admin)?;
    Waiting::find(app, caller, id).await?.cancel(app, caller).await
}

/// The answer of the person who attends the calling agent. Only a channel that the agent's model
/// cannot write to may lead here.
pub async fn answer_as_user(app: &App, caller: &Caller, run_id: &str, allow: bool) -> Result<Run> {
    caller.require(Scope::Run)?;
    let waiting = Waiting::find(app, caller, run_id).await?;
    if !caller.is_attended() || waiting.agent_id != caller.agent_id {
        let message = "Only an admin answers this call, unless its own agent is marked `attended`.";
        return Err(Error::forbidden("not_attended", message));
    }
    if !allow {
        return waiting.cancel(app, caller).await;
    }
    // This person does not outrank what an admin has decided since the call.
    let tool = actions::runnable(app, caller, &waiting.action_key).await?;
    if tool.parameters().fixed != *waiting.fixed {
        let message = "An admin has changed this tool's fixed values since the call. Call again.";
        return Err(Error::conflict("attachment_changed", message));
    }
    waiting.allow(app, caller).await
}

impl Waiting {
    async fn find(app: &App, caller: &Caller, id: &str) -> Result<Self> {
        let run = super::get(app, caller, id).await?;
        if run.summary.status != Status::PendingApproval {
            return Err(not_waiting());
        }
        sql!(
            "SELECT r.id, r.workspace_id, r.agent_id, r.action_id, a.key AS action_key, r.version,
                    r.connection_ids, r.input, r.fixed, a.deleted_at
             FROM runs r JOIN actions a ON a.id = r.action_id WHERE r.id = $1",
            id,
        )
        .one(&app.db)
        .await
    }

    async fn allow(self, app: &App, caller: &Caller) -> Result<Run> {
        if self.deleted_at.is_some() {
            return Err(Error::conflict("tool_deleted", "This call's tool has been deleted."));
        }
        let id = self.id.clone();
        to_the_end(app, self.start(app.clone(), caller.agent_id.clone())).await?;
        super::get(app, caller, &id).await
    }

    async fn start(self, app: App, answerer_id: String) -> Result<()> {
        let (id, workspace_id, agent_id) = (&self.id, &self.workspace_id, &self.agent_id);
        let definition = actions::definition(&app, &self.action_id, self.version).await?;
        let links = connections::by_ids(&app, workspace_id, &self.connection_ids).await?;
        let input = actions::with_fixed(self.input.0.clone(), &self.fixed);
        let call = Call::prepare(&app, &definition, input, &links)?;
        let mut tx = app.db.begin().await?;
        admit(&app, &mut tx, Account { workspace_id, agent_id, subject: id }).await?;
        self.note(&mut tx, &answerer_id, "run.approved").await?;
        tx.commit().await?;
        let (action_id, version) = (&self.action_id, self.version);
        Started { id, workspace_id, action_id, version, fixed: &self.fixed }
            .execute(&app, call)
            .await?;
        app.bus.publish(id, Notice::Changed);
        Ok(())
    }

    async fn cancel(self, app: &App, caller: &Caller) -> Result<Run> {
        let mut tx = app.db.begin().await?;
        if !end_waiting(&mut tx, &self.id, Status::Denied).await? {
            return Err(not_waiting());
        }
        self.note(&mut tx, &caller.agent_id, "run.denied").await?;
        tx.commit().await?;
        app.bus.publish(&self.id, Notice::Changed);
        super::get(app, caller, &self.id).await
    }

    async fn note(&self, tx: &mut Tx, agent_id: &str, event: &'static str) -> Result<()> {
        let actor = Actor { workspace_id: &self.workspace_id, agent_id };
        let detail = json!({"tool": self.action_key, "version": self.version});
        audit_log::record(tx, actor, event, &self.id, detail).await
    }
}

/// Charges a waiting run and marks it as running.
async fn admit(app: &App, tx: &mut Tx, account: Account<'_>) -> Result<()> {
    let (price, now) = (app.settings.run_price, Timestamp::now());
    let admitted = sql!(
        "UPDATE runs SET status = 'running', cost = $2, deadline = $3
         WHERE id = $1 AND status = 'pending_approval' AND deadline > $4",
        account.subject,
        price,
        deadline_of_start(app, now),
        now,
    );
    if admitted.run(&mut *tx).await? == 0 {
        return Err(not_waiting());
    }
    if price > Money::ZERO {
        ledger::spend(tx, account, EntryKind::RunCharge, price).await?;
    }
    Ok(())
}

fn not_waiting() -> Error {
    Error::conflict("not_pending", "This run is not waiting: it has been answered or has expired.")
}
