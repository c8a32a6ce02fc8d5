//! Executions of a tool, and their records.

mod approval;
mod lifecycle;
mod pipeline;

use std::time::Duration;

use sandbox::{Failure, RequestRecord};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

pub use approval::{ApprovalPolicy, approval_policy, set_approval_policy};
pub use approval::{answer_as_user, approve, deny};
pub(crate) use lifecycle::end_overdue;
pub use lifecycle::run;
pub(crate) use pipeline::Call;

use crate::agents::{Caller, Scope};
use crate::db::{Json, sql, text_enum};
use crate::{App, Error, Money, Page, Paging, Result, Timestamp, actions};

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
    /// While it waits: where an admin allows it, with POST.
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

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// A tool's key.
    pub action: Option<String>,
    #[param(inline)]
    pub status: Option<Status>,
}

/// Only the caller's own runs, or all for an admin. The statement's own arguments start at `$4`.
macro_rules! select_runs {
    ($caller:expr, $more_columns:literal, $rest:literal $(, $arg:expr)* $(,)?) => {
        sql!(
            concat!(
                "SELECT r.id, r.status, a.key AS action, r.version, g.key AS agent, r.error, r.cost,
                        r.duration_ms, r.fixed, r.created_at,
                        CASE WHEN r.status = 'pending_approval' THEN r.deadline END AS expires_at",
                $more_columns,
                " FROM runs r JOIN actions a ON a.id = r.action_id JOIN agents g ON g.id = r.agent_id
                  WHERE r.workspace_id = $1 AND ($3 OR r.agent_id = $2) ",
                $rest
            ),
            &$caller.workspace_id,
            &$caller.agent_id,
            $caller.is_admin(),
            $($arg),*
        )
    };
}

pub(crate) fn approval_url(app: &App, id: &str) -> String {
    format!("{}/v1/runs/{id}/approve", app.settings.public_url())
}

impl RunSummary {
    fn present(&mut self, app: &App, caller: &Caller) {
        self.approval_url =
            (self.status == Status::PendingApproval).then(|| approval_url(app, &self.id));
        if let Some(Json(failure)) = self.error.as_mut().filter(|_| !caller.is_admin()) {
            failure.message = actions::without_fixed(&failure.message, &self.fixed);
        }
    }
}

pub async fn get(app: &App, caller: &Caller, id: &str) -> Result<Run> {
    caller.require(Scope::Run)?;
    let run = select_runs!(caller, ", r.input, r.output, r.requests, r.logs", "AND r.id = $4", id);
    let mut run: Run = run.optional(&app.db).await?.ok_or_else(|| Error::not_found("run", id))?;
    run.summary.present(app, caller);
    if caller.is_admin() {
        run.input = Json(actions::with_fixed(run.input.0, &run.summary.fixed));
    } else if !run.summary.fixed.is_empty() {
        // They would show the fixed values.
        (run.requests, run.logs) = Default::default();
    }
    Ok(run)
}

/// The run once it has ended, or as it is after `patience`.
pub async fn wait(app: &App, caller: &Caller, id: &str, patience: Duration) -> Result<Run> {
    let has_ended =
        |run: &Run| !matches!(run.summary.status, Status::PendingApproval | Status::Running);
    app.watch(id, patience, || get(app, caller, id), has_ended).await
}

/// Newest first.
pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &Filter,
    paging: &Paging,
) -> Result<Page<RunSummary>> {
    caller.require(Scope::Run)?;
    let rows = select_runs!(
        caller,
        "",
        "AND ($4 IS NULL OR a.key = $4) AND ($5 IS NULL OR r.status = $5) AND r.id < $6
         ORDER BY r.id DESC LIMIT $7",
        filter.action.as_deref(),
        filter.status,
        paging.before(),
        paging.rows(),
    );
    let mut runs: Vec<RunSummary> = rows.all(&app.db).await?;
    runs.iter_mut().for_each(|run| run.present(app, caller));
    Ok(paging.page(runs, |run| run.id.clone()))
}
