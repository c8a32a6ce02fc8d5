//! Named callers.

mod caller;
mod change;
pub mod keys;
mod rate;
mod roster;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub(crate) use caller::KeyLookup;
pub use caller::{Caller, STATE_HEADER, Scope};
pub use change::{AgentChange, change};
pub(crate) use rate::Rates;
pub use roster::{Member, roster};

use crate::db::{Json, On, Tx, sql, text_enum};
use crate::{App, Error, Money, Page, Paging, Result, Timestamp};
use crate::{audit_log, connections, idempotency, ids, ledger, text};

const MAX_GROUPS: usize = 50;

text_enum! {
    #[derive(Default)]
    pub enum Sees {
        /// The tools that it built or an admin attached to it, and the global tools that apply.
        #[default]
        Attached,
        /// Those, and every tool that has no global entry.
        All,
    }
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAgent {
    pub key: String,
    pub scopes: Vec<Scope>,
    #[serde(default)]
    pub sees: Sees,
    /// Whose connections its runs use; `production` by default.
    pub environment: Option<String>,
    /// Names by which global tools select agents.
    #[serde(default)]
    pub groups: Vec<String>,
    /// A person is at this agent, and may answer its calls that wait.
    #[serde(default)]
    pub attended: bool,
    /// The most that its holds and runs may take in a UTC day.
    pub daily_cap: Option<Money>,
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Agent {
    #[serde(skip)]
    pub(crate) id: String,
    pub key: String,
    #[schema(value_type = Vec<Scope>)]
    pub scopes: Json<Vec<Scope>>,
    pub sees: Sees,
    pub environment: String,
    #[schema(value_type = Vec<String>)]
    pub groups: Json<Vec<String>>,
    pub attended: bool,
    pub daily_cap: Option<Money>,
    /// What counts against `daily_cap`, where there is one.
    #[sqlx(skip)]
    pub spent_today: Option<Money>,
    pub created_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedAgent {
    #[serde(flatten)]
    pub agent: Agent,
    /// Shown once.
    pub api_key: String,
}

macro_rules! select_agents {
    ($rest:literal) => {
        concat!(
            "SELECT id, key, scopes, sees, environment, group_keys AS groups, attended, daily_cap,
                    created_at
             FROM agents WHERE workspace_id = $1 ",
            $rest
        )
    };
}

pub async fn create(app: &App, caller: &Caller, new: NewAgent) -> Result<CreatedAgent> {
    caller.require(Scope::Admin)?;
    caller.require_all(&new.scopes)?;
    let api_key = idempotency::once(app, caller, async {
        let mut tx = app.db.begin().await?;
        let api_key = insert(&mut tx, &caller.workspace_id, &new).await?;
        record_settings(&mut tx, caller, "agent.created", new.key.trim()).await?;
        idempotency::remember(app, &mut tx, caller, &api_key).await?;
        tx.commit().await?;
        Ok(api_key)
    })
    .await?;
    Ok(CreatedAgent { agent: get(app, caller, new.key.trim()).await?, api_key })
}

/// Returns the agent's first API key.
pub(crate) async fn insert(tx: &mut Tx, workspace_id: &str, new: &NewAgent) -> Result<String> {
    let key = text::key("key", &new.key)?;
    let id = ids::new("agt");
    let inserted = sql!(
        "INSERT INTO agents (id, workspace_id, key, scopes, sees, environment, group_keys, attended,
                             daily_cap, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING",
        &id,
        workspace_id,
        &key,
        Json(checked_scopes(&new.scopes)?),
        new.sees,
        &connections::environment(new.environment.as_deref())?,
        Json(checked_groups(&new.groups)?),
        new.attended,
        new.daily_cap,
        Timestamp::now(),
    );
    if inserted.run(&mut *tx).await? == 0 {
        return Err(Error::key_taken("agent", &key));
    }
    keys::insert(tx, &id, None).await
}

/// Logs a change to an agent, with the settings that it leaves.
async fn record_settings(
    tx: &mut Tx,
    caller: &Caller,
    event: &'static str,
    key: &str,
) -> Result<()> {
    let agent = find(&mut *tx, caller, key).await?;
    let settings = json!({
        "scopes": agent.scopes,
        "sees": agent.sees,
        "environment": agent.environment,
        "groups": agent.groups,
        "attended": agent.attended,
        "daily_cap": agent.daily_cap,
    });
    audit_log::record(tx, caller, event, key, settings).await
}

fn checked_scopes(scopes: &[Scope]) -> Result<BTreeSet<Scope>> {
    if scopes.is_empty() {
        let message = "An agent needs at least one scope, such as \"actions:run\".";
        return Err(Error::invalid("invalid_request", "scopes", message));
    }
    Ok(scopes.iter().copied().collect())
}

pub(crate) fn checked_groups(groups: &[String]) -> Result<BTreeSet<String>> {
    if groups.len() > MAX_GROUPS {
        let message = format!("Give at most {MAX_GROUPS} `groups`.");
        return Err(Error::invalid("too_large", "groups", message));
    }
    groups.iter().map(|group| text::key("groups", group)).collect()
}

pub async fn get(app: &App, caller: &Caller, key: &str) -> Result<Agent> {
    let mut agent = find(&app.db, caller, key).await?;
    agent.count_spending(app).await?;
    Ok(agent)
}

pub(crate) async fn find(on: impl Into<On<'_>>, caller: &Caller, key: &str) -> Result<Agent> {
    caller.require(Scope::Admin)?;
    let agent = sql!(select_agents!("AND key = $2"), &caller.workspace_id, key);
    agent.optional(on).await?.ok_or_else(|| Error::not_found("agent", key))
}

/// An agent that holds no more than the caller does.
async fn managed(on: impl Into<On<'_>>, caller: &Caller, key: &str) -> Result<Agent> {
    let agent = find(on, caller, key).await?;
    caller.require_all(agent.scopes.iter())?;
    Ok(agent)
}

impl Agent {
    async fn count_spending(&mut self, app: &App) -> Result<()> {
        if self.daily_cap.is_some() {
            self.spent_today = Some(ledger::spent_today(app, &self.id).await?);
        }
        Ok(())
    }
}

pub(crate) async fn is_admin(tx: &mut Tx, agent_id: &str) -> Result<bool> {
    let (scopes,): (Json<Vec<Scope>>,) =
        sql!("SELECT scopes FROM agents WHERE id = $1", agent_id).one(tx).await?;
    Ok(scopes.contains(&Scope::Admin))
}

pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<Agent>> {
    caller.require(Scope::Admin)?;
    let rows = sql!(
        select_agents!("AND key > $2 ORDER BY key LIMIT $3"),
        &caller.workspace_id,
        paging.after(),
        paging.rows(),
    );
    let mut page = paging.page(rows.all(&app.db).await?, |agent: &Agent| agent.key.clone());
    for agent in &mut page.data {
        agent.count_spending(app).await?;
    }
    Ok(page)
}
