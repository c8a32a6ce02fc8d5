//! Global tools: those that reach agents by a rule, with no attachment.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub use super::condition::{Condition, Operator};
use super::{commit_change, visible};
use crate::agents::{self, Caller, Scope};
use crate::db::{Json, Tx, sql};
use crate::{App, Error, Page, Result, audit_log, workspaces};

pub const MAX_ENTRIES: i64 = 30;
const MAX_AGENTS: usize = 200;
pub const MAX_CONDITIONS: usize = 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    #[default]
    Everyone,
    /// Only the selected agents and groups.
    Only,
    /// All but the selected agents and groups.
    Except,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = GlobalRule)]
pub struct Rule {
    pub enabled: bool,
    pub audience: Audience,
    pub agents: Vec<String>,
    pub groups: BTreeSet<String>,
    /// All must hold.
    pub conditions: Vec<Condition>,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            enabled: true,
            audience: Audience::Everyone,
            agents: Vec::new(),
            groups: BTreeSet::new(),
            conditions: Vec::new(),
        }
    }
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct GlobalTool {
    /// The tool's key.
    pub action: String,
    #[serde(flatten)]
    #[schema(value_type = Rule)]
    pub rule: Json<Rule>,
}

impl Rule {
    /// Whether it names the agent or one of its groups.
    pub fn selects(&self, agent: &String, groups: &[String]) -> bool {
        self.agents.contains(agent) || groups.iter().any(|group| self.groups.contains(group))
    }

    pub(super) fn is_for(&self, caller: &Caller) -> bool {
        let is_selected = self.selects(&caller.agent_key, &caller.groups);
        match self.audience {
            Audience::Everyone => true,
            Audience::Only => is_selected,
            Audience::Except => !is_selected,
        }
    }

    async fn checked(mut self, tx: &mut Tx, caller: &Caller) -> Result<Self> {
        let selects = !(self.agents.is_empty() && self.groups.is_empty());
        if selects && self.audience == Audience::Everyone {
            let message = "With `agents` or `groups`, set `audience` to \"only\" or \"except\".";
            return Err(Error::invalid("invalid_request", "audience", message));
        }
        if self.agents.len() > MAX_AGENTS {
            let message = format!("Name at most {MAX_AGENTS} `agents`. For more, use a group.");
            return Err(Error::invalid("too_large", "agents", message));
        }
        if self.conditions.len() > MAX_CONDITIONS {
            let message = format!("Give at most {MAX_CONDITIONS} `conditions`.");
            return Err(Error::invalid("too_large", "conditions", message));
        }
        self.conditions.iter().try_for_each(Condition::check)?;
        self.groups = agents::checked_groups(&Vec::from_iter(self.groups))?;
        // A misspelt exception would let its agent in.
        for key in &self.agents {
            if let Err(unknown) = agents::find(&mut *tx, caller, key).await {
                let message = unknown.into_problem()?.message;
                return Err(Error::invalid("unknown_agent", "agents", message));
            }
        }
        Ok(self)
    }
}

pub async fn list(app: &App, caller: &Caller) -> Result<Page<GlobalTool>> {
    caller.require(Scope::Admin)?;
    let entries = sql!(
        "SELECT a.key AS action, e.rule FROM global_tools e JOIN actions a ON a.id = e.action_id
         WHERE a.workspace_id = $1 ORDER BY a.key",
        &caller.workspace_id,
    );
    Ok(Page::whole(entries.all(&app.db).await?))
}

/// Adds a tool's entry, or replaces it whole.
pub async fn set(app: &App, caller: &Caller, key: &str, rule: Rule) -> Result<GlobalTool> {
    caller.require(Scope::Admin)?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let action = visible(&mut tx, caller, key).await?.undeleted()?;
    let rule = rule.checked(&mut tx, caller).await?;
    let others = sql!(
        "SELECT COUNT(*) FROM global_tools e JOIN actions a ON a.id = e.action_id
         WHERE a.workspace_id = $1 AND a.id <> $2",
        &caller.workspace_id,
        &action.id,
    );
    if others.one::<(i64,)>(&mut tx).await?.0 >= MAX_ENTRIES {
        let message = format!(
            "A workspace has at most {MAX_ENTRIES} global tools. Attach this tool to its agents, \
             or remove another's entry."
        );
        return Err(Error::conflict("too_many_global_tools", message));
    }
    sql!(
        "INSERT INTO global_tools (action_id, rule) VALUES ($1, $2)
         ON CONFLICT (action_id) DO UPDATE SET rule = $2",
        &action.id,
        Json(&rule),
    )
    .run(&mut tx)
    .await?;
    let detail = json!({
        "enabled": rule.enabled,
        "audience": rule.audience,
        "agents": rule.agents,
        "groups": rule.groups,
        "condition_count": rule.conditions.len(),
    });
    audit_log::record(&mut tx, caller, "tool.global_set", key, detail).await?;
    commit_change(app, tx, &caller.workspace_id).await?;
    Ok(GlobalTool { action: action.key, rule: Json(rule) })
}

pub async fn remove(app: &App, caller: &Caller, key: &str) -> Result<GlobalTool> {
    caller.require(Scope::Admin)?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let action = visible(&mut tx, caller, key).await?;
    let removed = sql!("DELETE FROM global_tools WHERE action_id = $1 RETURNING rule", &action.id);
    let rule = removed.column(&mut tx).await?.pop();
    let rule = rule.ok_or_else(|| Error::not_found("global tool", key))?;
    audit_log::record(&mut tx, caller, "tool.global_removed", key, json!({})).await?;
    commit_change(app, tx, &caller.workspace_id).await?;
    Ok(GlobalTool { action: action.key, rule })
}
