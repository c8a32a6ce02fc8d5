//! Tenants. Every other query is scoped to one.

use anyhow::Context;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::agents::{self, Caller, NewAgent, Scope, Sees};
use crate::db::{Tx, sql};
use crate::ledger::{self, Balance};
use crate::policy::ToolPolicy;
use crate::{App, Error, Money, Page, Paging, Result, Timestamp, idempotency, ids, text};

/// The workspace that `init` makes, and the two agents that every workspace starts with.
pub const FIRST_WORKSPACE: &str = "default";
pub const ADMIN_AGENT: &str = "admin";
pub const FIRST_AGENT: &str = "agent";
const FIRST_CREDIT: Money = Money::dollars(10);

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Workspace {
    pub key: String,
    #[sqlx(flatten)]
    pub balance: Balance,
    pub created_at: Timestamp,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWorkspace {
    pub key: String,
    #[serde(default)]
    pub credit: Money,
}

/// A new workspace's keys, shown once.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Founded {
    pub workspace: String,
    pub credit: Money,
    /// For a person: it has the `admin` scope.
    pub api_key: String,
    /// For an agent: it builds and runs tools, and sees them all.
    pub agent_key: String,
}

/// Makes the first workspace, whose admin is also the operator. `None` if that has been done.
pub async fn init(app: &App) -> Result<Option<Founded>> {
    let mut tx = app.db.begin().await?;
    let founded = found(&mut tx, FIRST_WORKSPACE, FIRST_CREDIT, &[Scope::Operator]).await?;
    tx.commit().await?;
    Ok(founded)
}

pub async fn create(app: &App, caller: &Caller, new: NewWorkspace) -> Result<Founded> {
    caller.require(Scope::Operator)?;
    let key = text::key("key", &new.key)?;
    let made = idempotency::once(app, caller, async {
        let mut tx = app.db.begin().await?;
        let founded = found(&mut tx, &key, new.credit, &[]).await?;
        let founded = founded.ok_or_else(|| Error::key_taken("workspace", &key))?;
        let made = serde_json::json!(founded).to_string();
        idempotency::remember(app, &mut tx, caller, &made).await?;
        tx.commit().await?;
        Ok(made)
    });
    Ok(serde_json::from_str(&made.await?).context("a new workspace's record")?)
}

async fn found(tx: &mut Tx, key: &str, credit: Money, extra: &[Scope]) -> Result<Option<Founded>> {
    let id = ids::new("wsp");
    let inserted = sql!(
        "INSERT INTO workspaces (id, key, tool_policy, created_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT DO NOTHING",
        &id,
        key,
        ToolPolicy::Window,
        Timestamp::now(),
    );
    if inserted.run(&mut *tx).await? == 0 {
        return Ok(None);
    }
    if credit > Money::ZERO {
        ledger::post_credit(tx, &id, credit, Some("Opening credit")).await?;
    }
    let agent = |key: &str, more: &[Scope]| NewAgent {
        key: key.to_owned(),
        scopes: [&[Scope::Run, Scope::Build], more].concat(),
        sees: Sees::All,
        ..NewAgent::default()
    };
    let admin = agent(ADMIN_AGENT, &[&[Scope::Admin], extra].concat());
    Ok(Some(Founded {
        workspace: key.to_owned(),
        credit,
        api_key: agents::insert(tx, &id, &admin).await?,
        agent_key: agents::insert(tx, &id, &agent(FIRST_AGENT, &[])).await?,
    }))
}

pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<Workspace>> {
    caller.require(Scope::Operator)?;
    let rows = sql!(
        "SELECT key, available, held, spent, created_at FROM workspaces
         WHERE key > $1 ORDER BY key LIMIT $2",
        paging.after(),
        paging.rows(),
    );
    Ok(paging.page(rows.all(&app.db).await?, |workspace: &Workspace| workspace.key.clone()))
}

pub(crate) async fn id_of(app: &App, key: &str) -> Result<String> {
    let mut ids = sql!("SELECT id FROM workspaces WHERE key = $1", key).column(&app.db).await?;
    ids.pop().ok_or_else(|| Error::not_found("workspace", key))
}

/// A transaction that holds the workspace's lock, so that changes to its tools and builds take
/// turns. That lock comes before any other.
pub(crate) async fn begin_change(app: &App, id: &str) -> Result<Tx> {
    let mut tx = app.db.begin().await?;
    // SQLite's transactions take turns already, and it has no row locks.
    if matches!(tx, Tx::Postgres(_)) {
        sql!("SELECT id FROM workspaces WHERE id = $1 FOR NO KEY UPDATE", id)
            .finds(&mut tx)
            .await?;
    }
    Ok(tx)
}
