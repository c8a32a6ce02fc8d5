//! Executions of a tool, and their records.

mod approval;
mod lifecycle;
mod listing;
mod pipeline;
mod ready;
mod unsaved;
mod writes;

use std::sync::Arc;
use std::time::Duration;

use sandbox::{Failure, RequestRecord};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

pub use approval::{ApprovalPolicy, approval_policy, set_approval_policy};
pub use approval::{answer_as_user, approve, approve_always, deny};
pub(crate) use lifecycle::end_overdue;
pub use lifecycle::run;
pub use listing::{Filter, list};
pub(crate) use pipeline::Call;
pub(crate) use ready::ReadyTools;
pub use unsaved::run_unsaved;
pub(crate) use writes::Write;

use crate::actions::Definition;
use crate::agents::{Caller, Scope};
use crate::db::{Json, sql, text_enum};
use crate::{App, Error, Money, Result, Timestamp, actions};

text_enum! {
    #[schema(as = RunStatus)]
    pub enum Status {
        PendingApproval,
        Running,
        Succeeded,
        Failed,
        Denied,
        Expired,
    }
}

/// A run without its input, output, requests and logs, which may be large.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct RunSummary {
    pub id: String,
    pub status: Status,
    pub action: String,
    pub version: i64,
    pub agent: String,
    #[schema(value_type = Option<Failure>)]
    pub error: Option<Json<Failure>>,
    pub cost: Money,
    pub duration_ms: Option<i64>,
    /// While it waits: the console's page on which an admin answers it.
    #[sqlx(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
    /// While it waits: when it expires unanswered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(skip)]
    fixed: Json<Map<String, Value>>,
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Run {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub summary: RunSummary,
    #[schema(value_type = Object)]
    pub input: Json<Value>,
    #[schema(value_type = Value)]
    pub output: Json<Value>,
    #[schema(value_type = Vec<RequestRecord>)]
    pub requests: Json<Vec<RequestRecord>>,
    #[schema(value_type = Vec<String>)]
    pub logs: Json<Vec<String>>,
}

/// A summary's columns and `$more_columns`, up to the conditions.
macro_rules! runs_where {
    ($more_columns:literal) => {
        concat!(
            "SELECT r.id, r.status, a.key AS action, r.version, g.key AS agent, r.error, r.cost,
                    r.duration_ms, r.fixed, r.created_at,
                    CASE WHEN r.status = 'pending_approval' THEN r.deadline END AS expires_at",
            $more_columns,
            " FROM runs r JOIN actions a ON a.id = r.action_id JOIN agents g ON g.id = r.agent_id
              WHERE "
        )
    };
}
use runs_where;

pub(crate) fn approval_url(app: &App, id: &str) -> String {
    format!("{}/console/runs/{id}", app.settings.public_url())
}

impl RunSummary {
    fn present(&mut self, app: &App, caller: &Caller) {
        self.approval_url =
            (self.status == Status::PendingApproval).then(|| approval_url(app, &self.id));
        if let Some(Json(failure)) = self.error.as_mut().filter(|_| !caller.is_admin()) {
            *failure = actions::without_fixed(failure, &self.fixed);
        }
    }
}

/// One of the caller's own runs, or any for an admin.
pub async fn get(app: &App, caller: &Caller, id: &str) -> Result<Run> {
    caller.require(Scope::Run)?;
    let run = sql!(
        concat!(
            runs_where!(", r.input, r.output, r.requests, r.logs"),
            "r.id = $1 AND r.workspace_id = $2 AND ($3 OR r.agent_id = $4)"
        ),
        id,
        &caller.workspace_id,
        caller.is_admin(),
        &caller.agent_id,
    );
    let run: Run = run.optional(&app.db).await?.ok_or_else(|| Error::not_found("run", id))?;
    Ok(run.presented(app, caller))
}

impl Run {
    fn presented(mut self, app: &App, caller: &Caller) -> Self {
        self.summary.present(app, caller);
        if caller.is_admin() {
            self.input = Json(actions::with_fixed(self.input.0, &self.summary.fixed));
        } else if !self.summary.fixed.is_empty() {
            // They would show the fixed values.
            (self.requests, self.logs) = Default::default();
        }
        self
    }
}

/// The run once it has ended, or as it is after `patience`.
pub async fn wait(app: &App, caller: &Caller, id: &str, patience: Duration) -> Result<Run> {
    let has_ended =
        |run: &Run| !matches!(run.summary.status, Status::PendingApproval | Status::Running);
    app.watch(id, patience, || get(app, caller, id), has_ended).await
}

/// The version of the tool that a run used, whatever has become of the tool since.
pub async fn definition(app: &App, caller: &Caller, run: &RunSummary) -> Result<Arc<Definition>> {
    let tool = sql!(
        "SELECT action_id FROM runs WHERE id = $1 AND workspace_id = $2",
        &run.id,
        &caller.workspace_id
    );
    let (action_id,): (String,) = tool.one(&app.db).await?;
    actions::definition(app, &action_id, run.version).await
}
