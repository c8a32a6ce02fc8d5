//! When an agent may change tools.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::agents::{Caller, Scope};
use crate::db::{sql, text_enum};
use crate::{App, Error, Result, Timestamp, audit_log};

const MAX_WINDOW_MINUTES: u32 = 24 * 60;

text_enum! {
    pub enum ToolPolicy {
        Never,
        /// Only while an admin has a window open.
        Window,
        Always,
    }
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct ToolWindow {
    pub policy: ToolPolicy,
    /// Null while the window is shut.
    pub open_until: Option<Timestamp>,
}

/// Every change to a tool passes here first.
pub(crate) async fn require_tool_changes(app: &App, caller: &Caller) -> Result<()> {
    caller.require(Scope::Build)?;
    if caller.is_admin() {
        return Ok(());
    }
    match window(app, caller).await? {
        ToolWindow { policy: ToolPolicy::Never, .. } => Err(Error::forbidden(
            "tool_changes_disabled",
            "This workspace does not let agents change tools. Ask an admin to make the change.",
        )),
        ToolWindow { policy: ToolPolicy::Window, open_until: None } => Err(Error::forbidden(
            "tool_window_closed",
            "Agents may change tools only while the tool window is open. Ask an admin to open it, \
             then try again.",
        )),
        _ => Ok(()),
    }
}

pub async fn window(app: &App, caller: &Caller) -> Result<ToolWindow> {
    caller.require(Scope::Build)?;
    sql!(
        "SELECT tool_policy AS policy, CASE WHEN window_until > $2 THEN window_until END AS open_until
         FROM workspaces WHERE id = $1",
        &caller.workspace_id,
        Timestamp::now(),
    )
    .one(&app.db)
    .await
}

pub async fn open_window(app: &App, caller: &Caller, minutes: f64) -> Result<ToolWindow> {
    caller.require(Scope::Admin)?;
    if !(minutes > 0.0 && minutes <= f64::from(MAX_WINDOW_MINUTES)) {
        let message = format!("`minutes` must be above 0 and at most {MAX_WINDOW_MINUTES}.");
        return Err(Error::invalid("invalid_request", "minutes", message));
    }
    set_window(app, caller, Some(Timestamp::now() + Duration::from_secs_f64(minutes * 60.0))).await
}

pub async fn close_window(app: &App, caller: &Caller) -> Result<ToolWindow> {
    caller.require(Scope::Admin)?;
    set_window(app, caller, None).await
}

async fn set_window(app: &App, caller: &Caller, until: Option<Timestamp>) -> Result<ToolWindow> {
    let mut tx = app.db.begin().await?;
    sql!("UPDATE workspaces SET window_until = $2 WHERE id = $1", &caller.workspace_id, until)
        .run(&mut tx)
        .await?;
    let event = if until.is_some() { "tool_window.opened" } else { "tool_window.closed" };
    audit_log::record(&mut tx, caller, event, "tool-window", json!({"open_until": until})).await?;
    tx.commit().await?;
    window(app, caller).await
}

pub async fn set_policy(app: &App, caller: &Caller, policy: ToolPolicy) -> Result<ToolWindow> {
    caller.require(Scope::Admin)?;
    let mut tx = app.db.begin().await?;
    sql!("UPDATE workspaces SET tool_policy = $2 WHERE id = $1", &caller.workspace_id, policy)
        .run(&mut tx)
        .await?;
    audit_log::record(&mut tx, caller, "tool_policy.set", "tool-policy", json!({"policy": policy}))
        .await?;
    tx.commit().await?;
    window(app, caller).await
}
