//! Whether a caller sees a tool. Lists, searches, reads, runs and explanations all ask here.

use std::sync::LazyLock;

use serde::Serialize;
use utoipa::ToSchema;

use super::global::{MAX_ENTRIES, Rule};
use super::{Parameters, require_sight};
use crate::agents::{self, Caller};
use crate::db::{Json, sql};
use crate::{App, Error, Page, Paging, Result};

/// The tools that the caller may see, each with its [`Standing`], which has the last word. The
/// statement's own arguments start at `$4`.
macro_rules! select_candidates {
    ($caller:expr, $more_columns:literal, $more_joins:literal, $rest:literal $(, $arg:expr)* $(,)?) => {
        $crate::db::sql!(
            concat!(
                "SELECT a.id, a.key, a.version, a.approval, t.parameters AS attachment,
                        e.rule AS global_entry", $more_columns,
                " FROM actions a
                  LEFT JOIN attachments t ON t.action_id = a.id AND t.agent_id = $2
                  LEFT JOIN global_tools e ON e.action_id = a.id ", $more_joins,
                " WHERE a.workspace_id = $1
                    AND ($3 OR t.action_id IS NOT NULL OR e.action_id IS NOT NULL) ",
                $rest
            ),
            &$caller.workspace_id,
            &$caller.agent_id,
            $caller.sees_all(),
            $($arg),*
        )
    };
}
pub(super) use select_candidates;

/// What an admin has set for one tool and one agent.
#[derive(Default, sqlx::FromRow)]
pub(super) struct Standing {
    attachment: Option<Json<Parameters>>,
    global_entry: Option<Json<Rule>>,
}

/// What settles whether an agent sees a tool, in the order in which it is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = VisibilityStep)]
pub enum Step {
    Scopes,
    Deleted,
    Admin,
    Attachment,
    /// The agent's `sees`, for a tool with no global entry.
    Sees,
    Enabled,
    Audience,
    Conditions,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Explanation {
    pub visible: bool,
    /// The step at which the tool was let in, or dropped out.
    pub step: Step,
    pub reason: String,
}

pub struct Explained {
    /// The tool's key.
    pub action: String,
    pub explanation: Explanation,
}

impl Explanation {
    fn shown(step: Step, reason: &str) -> Self {
        Self { visible: true, step, reason: reason.to_owned() }
    }

    fn hidden(step: Step, reason: &str) -> Self {
        Self { visible: false, step, reason: reason.to_owned() }
    }

    fn without_scopes() -> Self {
        Self::hidden(Step::Scopes, "The agent has neither `actions:run` nor `actions:build`.")
    }
}

impl Standing {
    pub fn shows_to(&self, caller: &Caller) -> bool {
        self.resolve(caller).visible
    }

    pub fn parameters(&self) -> &Parameters {
        static UNTOUCHED: LazyLock<Parameters> = LazyLock::new(Parameters::default);
        self.attachment.as_deref().unwrap_or(&UNTOUCHED)
    }

    fn resolve(&self, caller: &Caller) -> Explanation {
        let (shown, hidden) = (Explanation::shown, Explanation::hidden);
        if caller.is_admin() {
            return shown(Step::Admin, "An admin sees every tool.");
        }
        if self.attachment.is_some() {
            return shown(Step::Attachment, "The tool is attached to the agent.");
        }
        let Some(rule) = &self.global_entry else {
            return match caller.sees_all() {
                true => shown(Step::Sees, "The agent sees all tools that have no global entry."),
                false => {
                    hidden(Step::Sees, "The tool is neither attached to the agent nor global.")
                }
            };
        };
        if !rule.enabled {
            return hidden(Step::Enabled, "The tool's global entry is disabled.");
        }
        if !rule.is_for(caller) {
            return hidden(Step::Audience, "The agent is outside the global entry's audience.");
        }
        match rule.conditions.iter().find(|condition| !condition.holds_for(caller)) {
            Some(unmet) => hidden(Step::Conditions, &unmet.complaint(caller)),
            None => shown(Step::Conditions, "The global entry applies, and its conditions hold."),
        }
    }
}

/// Why `agent` does or does not see a tool, in the state that the admin who asks has passed.
pub async fn explain(app: &App, caller: &Caller, agent: &str, key: &str) -> Result<Explanation> {
    let agent = caller.standing_in_for(agents::find(&app.db, caller, agent).await?);
    let is_deleted = sql!(
        "SELECT deleted_at IS NOT NULL FROM actions WHERE workspace_id = $1 AND key = $2",
        &caller.workspace_id,
        key,
    );
    let is_deleted: Option<bool> = is_deleted.column(&app.db).await?.pop();
    let is_deleted = is_deleted.ok_or_else(|| Error::not_found("tool", key))?;
    if require_sight(&agent).is_err() {
        return Ok(Explanation::without_scopes());
    }
    if is_deleted {
        return Ok(Explanation::hidden(Step::Deleted, "The tool has been deleted."));
    }
    let standing = select_candidates!(agent, "", "", "AND a.key = $4", key);
    Ok(standing.optional::<Standing>(&app.db).await?.unwrap_or_default().resolve(&agent))
}

/// [`explain`] for each live tool that `agent` sees, or for each that it does not, in order of key.
pub async fn explain_all(
    app: &App,
    caller: &Caller,
    agent: &str,
    visible: bool,
    paging: &Paging,
) -> Result<Page<Explained>> {
    #[derive(sqlx::FromRow)]
    struct Row {
        key: String,
        #[sqlx(flatten)]
        standing: Standing,
    }

    let agent = caller.standing_in_for(agents::find(&app.db, caller, agent).await?);
    let has_sight = require_sight(&agent).is_ok();
    let rows = sql!(
        "SELECT a.key, t.parameters AS attachment, e.rule AS global_entry FROM actions a
         LEFT JOIN attachments t ON t.action_id = a.id AND t.agent_id = $2
         LEFT JOIN global_tools e ON e.action_id = a.id
         WHERE a.workspace_id = $1 AND a.deleted_at IS NULL AND a.key > $6
           AND (e.action_id IS NOT NULL OR ($3 AND ($4 OR t.action_id IS NOT NULL)) = $5)
         ORDER BY a.key LIMIT $7",
        &agent.workspace_id,
        &agent.agent_id,
        has_sight,
        agent.sees_all(),
        visible,
        paging.after(),
        // Only a row with a global entry can still drop out, so these fill the page.
        paging.rows() + MAX_ENTRIES,
    );
    let tools = rows.all(&app.db).await?.into_iter().map(|Row { key, standing }| Explained {
        action: key,
        explanation: match has_sight {
            true => standing.resolve(&agent),
            false => Explanation::without_scopes(),
        },
    });
    let tools = tools.filter(|tool| tool.explanation.visible == visible);
    Ok(paging.page(tools.collect(), |tool| tool.action.clone()))
}
