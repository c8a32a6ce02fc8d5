//! Builds: accepted with a hold, worked on under a lease, and settled once.

mod accept;
pub mod backlog;
mod brief;
mod cancel;
mod history;
mod holds;
mod journal;
mod lease;
mod settle;
mod stream;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use accept::{Quote, create, quote, rebuild};
pub use brief::{Brief, NewBuild, Rebuild};
pub use cancel::cancel;
pub(crate) use cancel::{deliver_cancel, request_cancel};
pub use history::{DetailedStep, History, StartedStep, history};
pub use holds::{OpenHold, open_holds};
pub use journal::TestWrite;
pub use lease::{Assignment, Finished, Lease};
pub use settle::{Ending, Success};
pub use stream::{Event, SETTLED, stream};

use crate::actions::{NewAction, Verified};
use crate::agents::{Caller, Scope};
pub use crate::db::outlast;
use crate::db::{Json, Tx, sql, text_enum};
use crate::{App, Error, Money, Page, Paging, Problem, Result, Timestamp};

pub const MAX_ATTEMPTS: i64 = 8;

text_enum! {
    #[schema(as = BuildStatus)]
    pub enum Status {
        Queued,
        Running,
        Succeeded,
        Failed,
        Cancelled,
    }
}

text_enum! {
    #[derive(strum::VariantArray)]
    pub enum StepKind {
        Research,
        /// A draft made from the spec, with no model.
        Compile,
        Draft,
        Test,
        Judge,
    }
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, sqlx::FromRow,
)]
pub struct Usage {
    /// With those that were read from the provider's cache, or written to it.
    pub input_tokens: i64,
    pub cached_tokens: i64,
    #[serde(default)]
    pub cache_write_tokens: i64,
    /// Reasoning included.
    pub output_tokens: i64,
    /// The provider did not report its usage.
    pub estimated: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct Step {
    pub kind: StepKind,
    pub attempt: i64,
    pub ok: bool,
    pub summary: String,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub usage: Usage,
    pub cost: Money,
    pub duration_ms: i64,
}

/// A build without its steps, writes and draft.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct BuildSummary {
    pub id: String,
    pub status: Status,
    #[sqlx(skip)]
    pub url: String,
    pub hold: Money,
    pub cost: Money,
    /// Zero until the build ends.
    pub refund: Money,
    pub attempts: i64,
    /// The tool's key. Where the brief gave none, it is known once the build succeeds.
    pub action: Option<String>,
    pub version: Option<i64>,
    pub verified: Option<Verified>,
    #[schema(value_type = Option<Problem>)]
    pub error: Option<Json<Problem>>,
    pub agent: String,
    #[schema(value_type = Brief)]
    pub brief: Json<Brief>,
    pub created_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Build {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub summary: BuildSummary,
    /// The last try of a build that did not succeed, as the body of a manual save.
    #[schema(value_type = Option<NewAction>)]
    pub draft: Option<Json<NewAction>>,
    #[sqlx(skip)]
    pub steps: Vec<Step>,
    /// Every write that its tests sent.
    #[sqlx(skip)]
    pub writes: Vec<TestWrite>,
}

macro_rules! select_builds {
    ($more_columns:literal, $rest:literal) => {
        concat!(
            "SELECT b.id, b.status, b.hold, b.cost, b.attempts, b.action_key AS action, b.version,
                    CASE WHEN b.ended_at IS NULL THEN 0 ELSE b.hold - b.cost END AS refund,
                    b.verified, b.error, g.key AS agent, b.brief, b.created_at, b.ended_at",
            $more_columns,
            " FROM builds b JOIN agents g ON g.id = b.agent_id ",
            $rest
        )
    };
}

fn url(app: &App, id: &str) -> String {
    format!("{}/console/builds/{id}", app.settings.public_url())
}

/// An agent reads its own builds, and an admin all.
async fn require_readable(app: &App, caller: &Caller, id: &str) -> Result<()> {
    caller.require(Scope::Build)?;
    let readable = sql!(
        "SELECT id FROM builds WHERE id = $1 AND workspace_id = $2 AND ($4 OR agent_id = $3)",
        id,
        &caller.workspace_id,
        &caller.agent_id,
        caller.is_admin(),
    );
    if readable.finds(&app.db).await? { Ok(()) } else { Err(Error::not_found("build", id)) }
}

async fn load(app: &App, tx: &mut Tx, id: &str) -> Result<Build> {
    let mut build: Build =
        sql!(select_builds!(", b.draft", "WHERE b.id = $1"), id).one(&mut *tx).await?;
    build.summary.url = url(app, id);
    build.steps = sql!(
        "SELECT kind, attempt, ok, summary, input_tokens, cached_tokens, cache_write_tokens,
                output_tokens, estimated, cost, duration_ms
         FROM build_steps WHERE build_id = $1 ORDER BY number",
        id,
    )
    .all(&mut *tx)
    .await?;
    build.writes = journal::list(tx, id).await?;
    Ok(build)
}

/// The build once it has ended, or as it is after `patience`.
pub async fn get(app: &App, caller: &Caller, id: &str, patience: Duration) -> Result<Build> {
    require_readable(app, caller, id).await?;
    app.watch(id, patience, || has_ended(app, id), |ended| *ended).await?;
    read(app, id).await
}

async fn read(app: &App, id: &str) -> Result<Build> {
    let mut tx = app.db.snapshot().await?;
    let build = load(app, &mut tx, id).await?;
    tx.commit().await?;
    Ok(build)
}

pub async fn has_ended(app: &App, id: &str) -> Result<bool> {
    sql!("SELECT id FROM builds WHERE id = $1 AND ended_at IS NOT NULL", id).finds(&app.db).await
}

/// Newest first.
pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<BuildSummary>> {
    caller.require(Scope::Build)?;
    let rows = sql!(
        select_builds!(
            "",
            "WHERE b.workspace_id = $1 AND ($3 OR b.agent_id = $2) AND b.id < $4
             ORDER BY b.id DESC LIMIT $5"
        ),
        &caller.workspace_id,
        &caller.agent_id,
        caller.is_admin(),
        paging.before(),
        paging.rows(),
    );
    let mut builds: Vec<BuildSummary> = rows.all(&app.db).await?;
    builds.iter_mut().for_each(|build| build.url = url(app, &build.id));
    Ok(paging.page(builds, |build| build.id.clone()))
}

#[derive(sqlx::FromRow)]
pub(crate) struct Reservation {
    pub build_id: String,
    pub agent_id: String,
}

/// The build under way that has reserved `key`.
pub(crate) async fn working_on(
    tx: &mut Tx,
    workspace_id: &str,
    key: &str,
) -> Result<Option<Reservation>> {
    let open = sql!(
        "SELECT id AS build_id, agent_id FROM builds
         WHERE workspace_id = $1 AND action_key = $2 AND status IN ('queued', 'running')",
        workspace_id,
        key,
    );
    open.optional(tx).await
}
