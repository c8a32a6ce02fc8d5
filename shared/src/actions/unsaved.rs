//! Where a definition is kept that runs without being saved, so that its run has a record.
//!
//! Each is a version of one stand-in tool in its workspace. That tool is deleted from birth and
//! has no live version, so nothing lists, restores or runs it.

use std::time::Duration;

use super::{Basis, Candidate, Definition};
use crate::agents::Caller;
use crate::db::{Json, Tx, sql};
use crate::{App, Result, Timestamp, ids, workspaces};

/// What a run of an unsaved definition has in place of a tool's key. No key has parentheses.
pub const UNSAVED: &str = "(unsaved)";
/// Far longer than it takes from keeping a definition to starting its run.
const HEAD_START: Duration = Duration::from_secs(3600);

/// `definition` must have been checked.
pub(crate) async fn keep(app: &App, caller: &Caller, definition: &Definition) -> Result<Candidate> {
    let now = Timestamp::now();
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let (id,): (String,) = sql!(
        "INSERT INTO actions (id, workspace_id, key, version, created_at, deleted_at)
         VALUES ($1, $2, $3, 0, $4, $4)
         ON CONFLICT (workspace_id, key) DO UPDATE SET version = 0 RETURNING id",
        &ids::new("act"),
        &caller.workspace_id,
        UNSAVED,
        now,
    )
    .one(&mut tx)
    .await?;
    let (version,): (i64,) = sql!(
        "INSERT INTO action_versions (action_id, version, connector, definition, basis, agent_id, created_at)
         SELECT $1, COALESCE(MAX(version), 0) + 1, $2, $3, $4, $5, $6
         FROM action_versions WHERE action_id = $1 RETURNING version",
        &id,
        &definition.connector,
        Json(definition),
        Json(Basis::default()),
        &caller.agent_id,
        now,
    )
    .one(&mut tx)
    .await?;
    forget_those_without_runs(&mut tx, &id).await?;
    tx.commit().await?;
    Candidate::unlisted(app, id, UNSAVED, version).await
}

/// A definition goes once retention has removed its run.
async fn forget_those_without_runs(tx: &mut Tx, action_id: &str) -> Result<()> {
    let forget = sql!(
        "DELETE FROM action_versions WHERE action_id = $1 AND version < (
           SELECT MIN(version) FROM action_versions WHERE action_id = $1 AND created_at + $2 >= (
             SELECT created_at FROM runs WHERE action_id = $1 ORDER BY id LIMIT 1))",
        action_id,
        HEAD_START.as_millis() as i64,
    );
    forget.run(tx).await.map(drop)
}
