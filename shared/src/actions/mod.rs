//! Tools, and who may see them.

mod attachments;
mod basis;
mod catalog;
mod changes;
mod condition;
mod definition;
mod drift;
mod from_spec;
pub mod global;
mod kinds;
mod parameters;
mod preview;
pub mod schema;
pub(crate) mod unsaved;
mod versions;
mod visibility;
mod web;

use sandbox::Implementation;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use attachments::{Attachment, attach, attachment, attachments, detach};
pub(crate) use basis::current;
pub use basis::{Basis, TestCase};
pub(crate) use catalog::{Candidate, Catalog, commit_change, definition, runnable};
pub use catalog::{Offered, offered, search};
pub(crate) use changes::{changeable, require_idle};
pub use changes::{create, delete, replace, restore, roll_back, set_approval};
pub use definition::{Definition, MAX_DESCRIPTION_BYTES, Operation};
pub use drift::Drift;
pub(crate) use drift::Streaks;
pub use from_spec::FromSpec;
pub(crate) use kinds::documents_schema;
pub use parameters::Parameters;
pub(crate) use parameters::{with_fixed, without_fixed};
pub use preview::preview;
pub(crate) use schema::Validators;
pub use unsaved::UNSAVED;
pub(crate) use versions::{Author, free_key, publish, require_free};
pub use versions::{Verified, Version, versions};
pub use visibility::{Explained, Explanation, Step, explain, explain_all};
use visibility::{Standing, select_candidates};

use crate::agents::{Caller, Scope};
use crate::db::{On, text_enum};
use crate::{App, Error, Page, Paging, Result, Timestamp};

text_enum! {
    /// Whether an agent's call waits for an admin.
    pub enum Approval {
        /// It runs at once, because it only reads.
        Auto,
        Required,
        /// It runs at once, because an admin trusts it.
        Always,
    }
}

impl Approval {
    fn of(definition: &Definition, set_by_admin: Option<Self>) -> Self {
        set_by_admin.unwrap_or_else(|| Self::default_for(definition))
    }

    pub fn default_for(definition: &Definition) -> Self {
        // It only reads, but a URL can carry whatever an agent knows to anyone.
        let sends_anywhere = matches!(definition.implementation, Implementation::WebFetch {});
        if definition.is_read_only() && !sends_anywhere { Self::Auto } else { Self::Required }
    }
}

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
    /// What narrows the schemas that the caller reads.
    #[serde(skip)]
    parameters: Parameters,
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
    granted: bool,
    #[sqlx(flatten)]
    standing: Standing,
}

impl Row {
    fn seen_by(self, caller: &Caller) -> Option<Action> {
        if !self.standing.shows_to(caller) {
            return None;
        }
        let Self { id, key, mut current, deleted_at, .. } = self;
        let may_change = caller.is_admin() || self.granted && !current.definition.is_web();
        // The failure may quote another agent's input.
        let drift = Drift::of(self.failure_streak, self.last_failure);
        let drift = drift.filter(|_| may_change && !current.definition.is_external());
        let drift = drift.filter(|_| !current.definition.is_web());
        let approval = Approval::of(&current.definition, self.approval);
        // Whoever may save a tool reads it as it is stored.
        let parameters =
            if may_change { Parameters::default() } else { self.standing.parameters().clone() };
        current.narrow(&parameters);
        Some(Action { id, key, current, approval, drift, deleted_at, may_change, parameters })
    }
}

macro_rules! select_actions {
    ($caller:expr, $rest:literal $(, $arg:expr)* $(,)?) => {
        select_candidates!(
            $caller,
            ", a.deleted_at, v.definition, v.verified, v.build_id AS build, g.key AS saved_by,
             v.created_at AS saved_at, a.failure_streak, a.last_failure,
             COALESCE(t.may_change, FALSE) AS granted",
            "JOIN action_versions v ON v.action_id = a.id AND v.version = a.version
             JOIN agents g ON g.id = v.agent_id",
            $rest,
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

/// A live tool, or why the caller may not change it.
pub async fn get_to_change(app: &App, caller: &Caller, key: &str) -> Result<Action> {
    caller.require(Scope::Build)?;
    changeable(&app.db, caller, key).await?.undeleted()
}

pub async fn list(
    app: &App,
    caller: &Caller,
    deleted: bool,
    paging: &Paging,
) -> Result<Page<Action>> {
    if deleted { caller.require(Scope::Build) } else { require_sight(caller) }?;
    let rows = select_actions!(
        caller,
        "AND (a.deleted_at IS NOT NULL) = $4 AND a.key > $5 ORDER BY a.key LIMIT $6",
        deleted,
        paging.after(),
        // Only a row with a global entry can still drop out, so these fill the page.
        paging.rows() + global::MAX_ENTRIES,
    );
    let actions = rows.all::<Row>(&app.db).await?.into_iter().filter_map(|row| row.seen_by(caller));
    Ok(paging.page(actions.collect(), |action| action.key.clone()))
}

/// A page of what [`search`] finds, each tool in full.
pub async fn matching(
    app: &App,
    caller: &Caller,
    query: &str,
    paging: &Paging,
) -> Result<Page<Action>> {
    let (start, size) = (paging.position()?, paging.size());
    let found = search(app, caller, query, start + size + 1).await?;
    let mut data = Vec::new();
    for tool in found.iter().skip(start).take(size) {
        data.extend(find(&app.db, caller, &tool.key).await?);
    }
    Ok(Page { data, next: (found.len() > start + size).then(|| (start + size).to_string()) })
}

/// A tool that the caller cannot see does not exist for it. It may be a deleted one.
async fn visible(on: impl Into<On<'_>>, caller: &Caller, key: &str) -> Result<Action> {
    find(on, caller, key).await?.ok_or_else(|| Error::not_found("tool", key))
}

async fn find(on: impl Into<On<'_>>, caller: &Caller, key: &str) -> Result<Option<Action>> {
    let row: Option<Row> = select_actions!(caller, "AND a.key = $4", key).optional(on).await?;
    Ok(row.and_then(|row| row.seen_by(caller)))
}

impl Action {
    /// Whether the caller may edit, roll back, delete and restore it, under the tool policy.
    pub fn is_changeable(&self) -> bool {
        self.may_change && !self.current.definition.is_external()
    }

    pub fn is_rebuildable(&self) -> bool {
        self.is_changeable() && self.current.definition.require_rebuildable(&self.key).is_ok()
    }

    pub(crate) fn undeleted(self) -> Result<Self> {
        match self.deleted_at {
            None => Ok(self),
            Some(_) => Err(Error::not_found("tool", &self.key)),
        }
    }
}
