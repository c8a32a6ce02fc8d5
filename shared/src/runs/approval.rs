//! An admin's answer to a call that waits.

use serde_json::Value;

use super::lifecycle::{admit, end_waiting, execute, to_the_end};
use super::{Call, Run, Status};
use crate::actions::Definition;
use crate::agents::{Caller, Scope};
use crate::db::{Json, sql};
use crate::ledger::Account;
use crate::{App, Error, Result, Timestamp, connections};

/// Exactly what the agent asked for, whatever has changed since.
#[derive(sqlx::FromRow)]
struct Waiting {
    agent_id: String,
    definition: Json<Definition>,
    connection_ids: Json<Vec<String>>,
    input: Json<Value>,
    deleted_at: Option<Timestamp>,
}

/// Runs the call, once, and returns it ended.
pub async fn approve(app: &App, caller: &Caller, id: &str) -> Result<Run> {
    caller.require(Scope::Admin)?;
    let waiting: Option<Waiting> = sql!(
        "SELECT r.agent_id, v.definition, r.connection_ids, r.input, a.deleted_at FROM runs r
         JOIN actions a ON a.id = r.action_id
         JOIN action_versions v ON v.action_id = r.action_id AND v.version = r.version
         WHERE r.workspace_id = $1 AND r.id = $2",
        &caller.workspace_id,
        id,
    )
    .optional(&app.db)
    .await?;
    let waiting = waiting.ok_or_else(|| Error::not_found("run", id))?;
    if waiting.deleted_at.is_some() {
        return Err(Error::conflict("tool_deleted", "This call's tool has been deleted."));
    }
    to_the_end(app, start(app.clone(), caller.workspace_id.clone(), id.to_owned(), waiting))
        .await?;
    super::get(app, caller, id).await
}

async fn start(app: App, workspace_id: String, id: String, waiting: Waiting) -> Result<()> {
    let links = connections::by_ids(&app, &workspace_id, &waiting.connection_ids).await?;
    let call = Call::prepare(&app, &waiting.definition, waiting.input.0, &links)?;
    let account =
        Account { workspace_id: &workspace_id, agent_id: &waiting.agent_id, subject: &id };
    let mut tx = app.db.begin().await?;
    if !admit(&app, &mut tx, account).await? {
        return Err(not_waiting());
    }
    tx.commit().await?;
    execute(&app, &id, call).await
}

pub async fn deny(app: &App, caller: &Caller, id: &str) -> Result<Run> {
    caller.require(Scope::Admin)?;
    super::get(app, caller, id).await?;
    if !end_waiting(app, id, Status::Denied).await? {
        return Err(not_waiting());
    }
    super::get(app, caller, id).await
}

fn not_waiting() -> Error {
    Error::conflict("not_pending", "This run is not waiting: it has been answered or has expired.")
}
