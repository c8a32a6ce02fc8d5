//! Giving one agent one tool, on an admin's terms.

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{Action, Parameters, commit_change, visible};
use crate::agents::{self, Agent, Caller, Scope};
use crate::db::{Json, Tx, sql};
use crate::{App, Error, Page, Paging, Result, audit_log, builds, workspaces};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Attachment {
    /// The tool's key.
    pub action: String,
    pub may_change: bool,
    #[serde(flatten)]
    #[schema(value_type = Parameters)]
    pub parameters: Json<Parameters>,
}

/// Lets an agent see a tool and, with `may_change`, change it. Replaces the earlier terms whole.
pub async fn attach(
    app: &App,
    caller: &Caller,
    agent: &str,
    key: &str,
    may_change: bool,
    parameters: &Parameters,
) -> Result<Action> {
    caller.require(Scope::Admin)?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let agent = agents::find(&mut tx, caller, agent).await?;
    let action = visible(&mut tx, caller, key).await?.undeleted()?;
    parameters.check(app, &action.current.definition.input_schema)?;
    if may_change && !parameters.fixed.is_empty() {
        let message = "An agent that may change a tool could make it ignore or reveal a fixed \
                       value. Give either `fixed` or `may_change`.";
        return Err(Error::invalid("invalid_request", "may_change", message));
    }
    insert(&mut tx, &action.id, &agent.id, may_change, parameters).await?;
    let fixed = Vec::from_iter(parameters.fixed.keys());
    let detail = json!({"agent": agent.key, "may_change": may_change, "fixed": fixed});
    audit_log::record(&mut tx, caller, "tool.attached", key, detail).await?;
    match may_change {
        true => commit_change(app, tx, &caller.workspace_id).await?,
        false => commit_without_grant(app, tx, caller, &agent, key).await?,
    }
    Ok(action)
}

pub async fn detach(app: &App, caller: &Caller, agent: &str, key: &str) -> Result<Action> {
    caller.require(Scope::Admin)?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let agent = agents::find(&mut tx, caller, agent).await?;
    let action = visible(&mut tx, caller, key).await?;
    let removed = sql!(
        "DELETE FROM attachments WHERE agent_id = $1 AND action_id = $2",
        &agent.id,
        &action.id
    );
    if removed.run(&mut tx).await? > 0 {
        audit_log::record(&mut tx, caller, "tool.detached", key, json!({"agent": agent.key}))
            .await?;
    }
    commit_without_grant(app, tx, caller, &agent, key).await?;
    Ok(action)
}

/// Cancels the agent's rebuild, which would otherwise change the tool after all.
async fn commit_without_grant(
    app: &App,
    mut tx: Tx,
    caller: &Caller,
    agent: &Agent,
    key: &str,
) -> Result<()> {
    let rebuild = builds::working_on(&mut tx, &caller.workspace_id, key).await?;
    let needs_grant = !agent.scopes.contains(&Scope::Admin);
    let rebuild = rebuild.filter(|build| needs_grant && build.agent_id == agent.id);
    super::changes::commit_and_cancel(app, tx, &caller.workspace_id, rebuild).await
}

macro_rules! select_attachments {
    ($rest:literal) => {
        concat!(
            "SELECT a.key AS action, t.may_change, t.parameters
             FROM attachments t JOIN actions a ON a.id = t.action_id
             WHERE t.agent_id = $1 AND a.deleted_at IS NULL ",
            $rest
        )
    };
}

pub async fn attachment(
    app: &App,
    caller: &Caller,
    agent: &str,
    key: &str,
) -> Result<Option<Attachment>> {
    let agent = agents::find(&app.db, caller, agent).await?;
    sql!(select_attachments!("AND a.key = $2"), &agent.id, key).optional(&app.db).await
}

pub async fn attachments(
    app: &App,
    caller: &Caller,
    agent: &str,
    paging: &Paging,
) -> Result<Page<Attachment>> {
    let agent = agents::find(&app.db, caller, agent).await?;
    let rows = sql!(
        select_attachments!("AND a.key > $2 ORDER BY a.key LIMIT $3"),
        &agent.id,
        paging.after(),
        paging.rows(),
    );
    Ok(paging.page(rows.all(&app.db).await?, |one: &Attachment| one.action.clone()))
}

pub(super) async fn insert(
    tx: &mut Tx,
    action_id: &str,
    agent_id: &str,
    may_change: bool,
    parameters: &Parameters,
) -> Result<()> {
    sql!(
        "INSERT INTO attachments (agent_id, action_id, may_change, parameters) VALUES ($1, $2, $3, $4)
         ON CONFLICT (agent_id, action_id) DO UPDATE SET may_change = $3, parameters = $4",
        agent_id,
        action_id,
        may_change,
        Json(parameters),
    )
    .run(tx)
    .await?;
    Ok(())
}
