//! Named callers.

mod caller;
pub mod keys;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use caller::{Caller, Scope};

use crate::db::{Json, Tx, sql, stored_as_text};
use crate::{App, Error, Page, Paging, Result, Timestamp, connections, idempotency, ids, text};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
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
pub enum Sees {
    /// The tools that it built, and those that an admin attached to it.
    #[default]
    Attached,
    All,
}
stored_as_text!(Sees);

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAgent {
    pub key: String,
    pub scopes: Vec<Scope>,
    #[serde(default)]
    pub sees: Sees,
    /// Whose connections its runs use; `production` by default.
    pub environment: Option<String>,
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
            "SELECT id, key, scopes, sees, environment, created_at FROM agents
             WHERE workspace_id = $1 ",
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
    let mut scopes = new.scopes.clone();
    scopes.sort();
    scopes.dedup();
    if scopes.is_empty() {
        let message = "An agent needs at least one scope, such as \"actions:run\".";
        return Err(Error::invalid("invalid_request", "scopes", message));
    }
    let id = ids::new("agt");
    let inserted = sql!(
        "INSERT INTO agents (id, workspace_id, key, scopes, sees, environment, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
        &id,
        workspace_id,
        &key,
        Json(scopes),
        new.sees,
        &connections::environment(new.environment.as_deref())?,
        Timestamp::now(),
    );
    if inserted.run(&mut *tx).await? == 0 {
        return Err(Error::key_taken("agent", &key));
    }
    keys::insert(tx, &id, None).await
}

pub async fn get(app: &App, caller: &Caller, key: &str) -> Result<Agent> {
    caller.require(Scope::Admin)?;
    let agent = sql!(select_agents!("AND key = $2"), &caller.workspace_id, key);
    agent.optional(&app.db).await?.ok_or_else(|| Error::not_found("agent", key))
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
    Ok(paging.page(rows.all(&app.db).await?, |agent: &Agent| agent.key.clone()))
}
