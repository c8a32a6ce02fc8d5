//! Changing an agent. Its keys stay, and carry the change from their next request.

use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

use super::{Agent, Caller, Scope, Sees, checked_groups, checked_scopes, managed};
use crate::db::{Json, sql};
use crate::{App, Error, Money, Result, actions, connections, workspaces};

/// What is left out stays as it is.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentChange {
    pub scopes: Option<Vec<Scope>>,
    pub sees: Option<Sees>,
    pub environment: Option<String>,
    pub groups: Option<Vec<String>>,
    pub attended: Option<bool>,
    /// Null lifts the cap.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Money>)]
    pub daily_cap: Option<Option<Money>>,
}

fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<Money>>, D::Error> {
    Option::deserialize(field).map(Some)
}

pub async fn change(app: &App, caller: &Caller, key: &str, change: AgentChange) -> Result<Agent> {
    caller.require(Scope::Admin)?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let agent = managed(&mut tx, caller, key).await?;
    let scopes = checked_scopes(change.scopes.as_ref().unwrap_or(&agent.scopes))?;
    caller.require_all(&scopes)?;
    let loses = |scope| agent.scopes.contains(&scope) && !scopes.contains(&scope);
    if agent.key == workspaces::ADMIN_AGENT && (loses(Scope::Admin) || loses(Scope::Operator)) {
        let message = "This agent keeps its `admin` and `operator` scopes, so that the workspace \
                       cannot be locked out. Add another agent with fewer.";
        return Err(Error::invalid("invalid_request", "scopes", message));
    }
    sql!(
        "UPDATE agents SET scopes = $2, sees = $3, environment = $4, group_keys = $5, attended = $6,
                           daily_cap = $7
         WHERE id = $1",
        &agent.id,
        Json(scopes),
        change.sees.unwrap_or(agent.sees),
        &connections::environment(Some(change.environment.as_ref().unwrap_or(&agent.environment)))?,
        Json(checked_groups(change.groups.as_ref().unwrap_or(&agent.groups))?),
        change.attended.unwrap_or(agent.attended),
        change.daily_cap.unwrap_or(agent.daily_cap),
    )
    .run(&mut tx)
    .await?;
    super::record_settings(&mut tx, caller, "agent.changed", key).await?;
    actions::commit_change(app, tx, &caller.workspace_id).await?;
    super::get(app, caller, key).await
}
