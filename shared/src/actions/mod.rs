//! Tools, and who may see them.

mod basis;
mod changes;
mod definition;
mod drift;
pub mod schema;
mod versions;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use basis::current;
pub use basis::{Basis, TestCase};
pub use changes::{attach, create, delete, detach, replace, restore, roll_back, set_approval};
pub(crate) use changes::{changeable, require_idle};
pub use definition::{Definition, MAX_DESCRIPTION_BYTES, Operation};
pub use drift::Drift;
pub(crate) use drift::count_run;
pub(crate) use schema::Validators;
pub(crate) use versions::{Author, free_key, publish, require_free};
pub use versions::{Verified, Version, versions};

use crate::agents::{Caller, Scope};
use crate::db::{On, sql, stored_as_text};
use crate::{App, Error, Page, Paging, Result, Timestamp};

/// Whether an agent's call waits for an admin.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Approval {
    /// It runs at once, because it only reads.
    Auto,
    Required,
    /// It runs at once, because an admin trusts it.
    Always,
}
stored_as_text!(Approval);

#[derive(Debug, Serialize, ToSchema)]
pub struct Action {
    #[serde(skip)]
    pub(crate) id: String,
    pub key: String,
    #[serde(flatten)]
    pub current: Version,
    pub approval: Approval,
    /// Set while its runs keep failing, for those who may change it.
    pub drift: Option<Drift>,
    pub deleted_at: Option<Timestamp>,
    #[serde(skip)]
    may_change: bool,
}

/// The body of a manual save. What `GET` adds to it, such as `version`, is ignored.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct NewAction {
    /// Needed to create one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(flatten)]
    pub definition: Definition,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: String,
    key: String,
    #[sqlx(flatten)]
    current: Version,
    approval: Option<Approval>,
    failure_streak: i64,
    last_failure: Option<String>,
    deleted_at: Option<Timestamp>,
    may_change: bool,
}

impl From<Row> for Action {
    fn from(row: Row) -> Self {
        let Row { id, key, current, approval, deleted_at, may_change, .. } = row;
        // The failure may quote another agent's input.
        let drift = Drift::of(row.failure_streak, row.last_failure).filter(|_| may_change);
        let read_only = current.definition.is_read_only();
        let approval =
            approval.unwrap_or(if read_only { Approval::Auto } else { Approval::Required });
        Self { id, key, current, approval, drift, deleted_at, may_change }
    }
}

/// Only what the caller sees. The statement's own arguments start at `$5`.
macro_rules! select_visible {
    ($caller:expr, $rest:literal $(, $arg:expr)* $(,)?) => {
        sql!(
            concat!(
                "SELECT a.id, a.key, a.approval, a.deleted_at, v.version, v.definition, v.verified,
                        v.build_id AS build, g.key AS saved_by, v.created_at AS saved_at,
                        a.failure_streak, a.last_failure, ($4 OR COALESCE(t.may_change, FALSE)) AS may_change
                 FROM actions a
                 JOIN action_versions v ON v.action_id = a.id AND v.version = a.version
                 JOIN agents g ON g.id = v.agent_id
                 LEFT JOIN attachments t ON t.action_id = a.id AND t.agent_id = $2
                 WHERE a.workspace_id = $1 AND ($3 OR t.agent_id IS NOT NULL) ",
                $rest
            ),
            &$caller.workspace_id,
            &$caller.agent_id,
            $caller.sees_all(),
            $caller.is_admin(),
            $($arg),*
        )
    };
}

fn require_sight(caller: &Caller) -> Result<()> {
    if caller.holds(Scope::Build) { Ok(()) } else { caller.require(Scope::Run) }
}

pub async fn get(app: &App, caller: &Caller, key: &str) -> Result<Action> {
    require_sight(caller)?;
    visible(&app.db, caller, key).await?.undeleted()
}

pub async fn list(
    app: &App,
    caller: &Caller,
    deleted: bool,
    paging: &Paging,
) -> Result<Page<Action>> {
    if deleted { caller.require(Scope::Build) } else { require_sight(caller) }?;
    let rows = select_visible!(
        caller,
        "AND (a.deleted_at IS NOT NULL) = $5 AND a.key > $6 ORDER BY a.key LIMIT $7",
        deleted,
        paging.after(),
        paging.rows(),
    );
    let actions = rows.all::<Row>(&app.db).await?.into_iter().map(Action::from);
    Ok(paging.page(actions.collect(), |action| action.key.clone()))
}

/// A tool that the caller cannot see does not exist for it. It may be a deleted one.
async fn visible(on: impl Into<On<'_>>, caller: &Caller, key: &str) -> Result<Action> {
    let row: Option<Row> = select_visible!(caller, "AND a.key = $5", key).optional(on).await?;
    row.map(Action::from).ok_or_else(|| Error::not_found("tool", key))
}

impl Action {
    pub(crate) fn undeleted(self) -> Result<Self> {
        match self.deleted_at {
            None => Ok(self),
            Some(_) => Err(Error::not_found("tool", &self.key)),
        }
    }
}
