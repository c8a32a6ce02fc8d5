//! Who changed tools, policy, keys and connections, and who answered calls.
//! Entries are only ever added.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::{IntoParams, ToSchema};

use crate::agents::{Caller, Scope};
use crate::db::{Json, Tx, sql};
use crate::{App, Page, Paging, Result, Timestamp, ids};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
#[schema(as = AuditEntry)]
pub struct Entry {
    pub id: String,
    pub created_at: Timestamp,
    /// Who made the change.
    pub agent: String,
    /// What was done, such as `tool.saved`.
    pub event: String,
    /// The key or id of what was changed.
    pub subject: String,
    /// Never holds a secret.
    #[schema(value_type = Object)]
    pub detail: Json<Value>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// The key of the agent that made the change.
    pub agent: Option<String>,
    /// The key or id of what was changed.
    pub subject: Option<String>,
}

/// Who a change is put down to: its caller, or whoever set it going.
pub(crate) struct Actor<'a> {
    pub workspace_id: &'a str,
    pub agent_id: &'a str,
}

impl<'a> From<&'a Caller> for Actor<'a> {
    fn from(caller: &'a Caller) -> Self {
        Self { workspace_id: &caller.workspace_id, agent_id: &caller.agent_id }
    }
}

/// Takes the change's own transaction, so that neither commits without the other. Nothing can take
/// an entry back, so `detail` holds names and settings, and no free text.
pub(crate) async fn record(
    tx: &mut Tx,
    actor: impl Into<Actor<'_>>,
    event: &'static str,
    subject: &str,
    detail: Value,
) -> Result<()> {
    let Actor { workspace_id, agent_id } = actor.into();
    sql!(
        "INSERT INTO audit_log (id, workspace_id, agent_id, event, subject, detail, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
        &ids::new("aud"),
        workspace_id,
        agent_id,
        event,
        subject,
        Json(detail),
        Timestamp::now(),
    )
    .run(tx)
    .await
    .map(drop)
}

/// All of a URL that a detail may hold, because a path or a query can be a secret.
pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Newest first.
pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &Filter,
    paging: &Paging,
) -> Result<Page<Entry>> {
    caller.require(Scope::Admin)?;
    macro_rules! select_entries {
        ($condition:literal $(, $arg:expr)*) => {
            sql!(
                concat!(
                    "SELECT e.id, e.created_at, g.key AS agent, e.event, e.subject, e.detail
                     FROM audit_log e JOIN agents g ON g.id = e.agent_id
                     WHERE e.id < $2 AND ", $condition, " ORDER BY e.id DESC LIMIT $3"
                ),
                &caller.workspace_id,
                paging.before(),
                paging.rows()
                $(, $arg)*
            )
        };
    }
    // A statement for each filter, so that each has its index.
    let rows = match (filter.subject.as_deref(), filter.agent.as_deref()) {
        (None, None) => select_entries!("e.workspace_id = $1"),
        (None, Some(agent)) => select_entries!(
            "e.agent_id = (SELECT id FROM agents WHERE workspace_id = $1 AND key = $4)",
            agent
        ),
        (Some(subject), None) => select_entries!("e.workspace_id = $1 AND e.subject = $4", subject),
        (Some(subject), Some(agent)) => select_entries!(
            "e.agent_id = (SELECT id FROM agents WHERE workspace_id = $1 AND key = $4)
             AND e.subject = $5",
            agent,
            subject
        ),
    };
    Ok(paging.page(rows.all(&app.db).await?, |entry: &Entry| entry.id.clone()))
}
