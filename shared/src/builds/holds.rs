//! The builds that make up a workspace's held balance.

use super::{Brief, Status};
use crate::agents::{Caller, Scope};
use crate::db::{Json, sql};
use crate::{App, Money, Page, Paging, Result, Timestamp};

#[derive(Debug, sqlx::FromRow)]
pub struct OpenHold {
    pub build_id: String,
    pub status: Status,
    pub agent: String,
    pub brief: Json<Brief>,
    pub hold: Money,
    /// What the build has used so far.
    pub cost: Money,
    pub created_at: Timestamp,
}

/// Oldest first.
pub async fn open_holds(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<OpenHold>> {
    caller.require(Scope::Admin)?;
    // `|| ''` keeps the planner from walking all of the workspace's builds, ended ones included.
    let rows = sql!(
        "SELECT b.id AS build_id, b.status, g.key AS agent, b.brief, b.hold, b.cost, b.created_at
         FROM builds b JOIN agents g ON g.id = b.agent_id
         WHERE b.ended_at IS NULL AND b.status IN ('queued', 'running')
           AND b.workspace_id || '' = $1 AND b.id || '' > $2
         ORDER BY b.id || '' LIMIT $3",
        &caller.workspace_id,
        paging.after(),
        paging.rows(),
    );
    Ok(paging.page(rows.all(&app.db).await?, |open: &OpenHold| open.build_id.clone()))
}
