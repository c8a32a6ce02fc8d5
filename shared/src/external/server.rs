//! A server's record, with its secrets unsealed.

use std::time::Duration;

use anyhow::Context;
use serde_json::json;

use super::source::{NewMcpServer, Secrets, Source};
use crate::agents::{Caller, Scope};
use crate::db::{Json, On, Tx, sql};
use crate::{App, Error, Result, Timestamp, ids, text};

const DEFAULT_REFRESH_SECONDS: i64 = 300;
const MAX_REFRESH_SECONDS: i64 = 24 * 3600;
const MAX_EXPLANATION_BYTES: usize = 4000;

pub(super) struct Server {
    pub id: String,
    pub workspace_id: String,
    pub key: String,
    pub revision: String,
    pub agent_id: String,
    pub source: Source,
    pub secrets: Secrets,
    refresh_seconds: i64,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: String,
    workspace_id: String,
    key: String,
    revision: String,
    agent_id: String,
    source: Json<Source>,
    sealed_secrets: Vec<u8>,
    refresh_seconds: i64,
}

impl Row {
    fn unseal(self, app: &App) -> Result<Server> {
        let secrets = app.vault.unseal(&self.id, &self.sealed_secrets)?;
        let secrets = serde_json::from_slice(&secrets).context("a server's secrets")?;
        let Self { id, workspace_id, key, revision, agent_id, refresh_seconds, .. } = self;
        let source = self.source.0;
        Ok(Server { id, workspace_id, key, revision, agent_id, source, secrets, refresh_seconds })
    }
}

impl Server {
    pub fn new(caller: &Caller, key: &str, new: NewMcpServer, old: Option<&Self>) -> Result<Self> {
        let refresh_seconds = new.refresh_seconds.unwrap_or(DEFAULT_REFRESH_SECONDS);
        if !(1..=MAX_REFRESH_SECONDS).contains(&refresh_seconds) {
            let message = format!("`refresh_seconds` must be from 1 to {MAX_REFRESH_SECONDS}.");
            return Err(Error::invalid("invalid_request", "refresh_seconds", message));
        }
        let (source, secrets) = new.checked()?;
        let same = old.filter(|old| old.source == source);
        let server = Self {
            id: same.map_or_else(|| ids::new("mcp"), |same| same.id.clone()),
            workspace_id: caller.workspace_id.clone(),
            key: key.to_owned(),
            revision: ids::new("rev"),
            agent_id: caller.agent_id.clone(),
            source,
            secrets,
            refresh_seconds,
        };
        server.changeable_by(caller)
    }

    pub async fn find(
        app: &App,
        on: impl Into<On<'_>>,
        caller: &Caller,
        key: &str,
    ) -> Result<Self> {
        caller.require(Scope::Admin)?;
        let row = sql!(
            "SELECT * FROM external_servers WHERE workspace_id = $1 AND key = $2",
            &caller.workspace_id,
            key,
        );
        let row: Option<Row> = row.optional(on).await?;
        row.ok_or_else(|| Error::not_found("MCP server", key))?.unseal(app)
    }

    pub async fn changeable(
        app: &App,
        on: impl Into<On<'_>>,
        caller: &Caller,
        key: &str,
    ) -> Result<Self> {
        Self::find(app, on, caller, key).await?.changeable_by(caller)
    }

    /// A package is code on the operator's machine.
    fn changeable_by(self, caller: &Caller) -> Result<Self> {
        if matches!(self.source, Source::Local(_)) {
            caller.require(Scope::Operator)?;
        }
        Ok(self)
    }

    pub async fn by_id(app: &App, id: &str) -> Result<Option<Self>> {
        let row = sql!("SELECT * FROM external_servers WHERE id = $1", id);
        row.optional::<Row>(&app.db).await?.map(|row| row.unseal(app)).transpose()
    }

    /// Those whose tools are due to be read again. Each falls to one process.
    pub async fn claim_due(app: &App) -> Result<Vec<Self>> {
        let due = sql!(
            "UPDATE external_servers SET refresh_due_at = $1 + refresh_seconds * 1000
             WHERE refresh_due_at <= $1 RETURNING *",
            Timestamp::now(),
        );
        due.all::<Row>(app.db.writer()).await?.into_iter().map(|row| row.unseal(app)).collect()
    }

    pub async fn insert(&self, app: &App, tx: &mut Tx) -> Result<()> {
        let now = Timestamp::now();
        sql!(
            "INSERT INTO external_servers (id, workspace_id, key, revision, source, sealed_secrets,
                                           agent_id, refresh_seconds, refresh_due_at, refreshed_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            &self.id,
            &self.workspace_id,
            &self.key,
            &self.revision,
            Json(&self.source),
            app.vault.seal(&self.id, json!(self.secrets).to_string().as_bytes()),
            &self.agent_id,
            self.refresh_seconds,
            now + Duration::from_secs(self.refresh_seconds as u64),
            now,
        )
        .run(tx)
        .await?;
        Ok(())
    }

    pub async fn delete(&self, tx: &mut Tx) -> Result<()> {
        sql!("DELETE FROM external_servers WHERE id = $1", &self.id).run(tx).await.map(drop)
    }

    /// False once it has been replaced or removed.
    pub async fn is_current(&self, app: &App) -> Result<bool> {
        sql!("SELECT id FROM external_servers WHERE revision = $1", &self.revision)
            .finds(&app.db)
            .await
    }

    /// Keeps the cause for admins to read.
    pub async fn note_failure(&self, app: &App, why: &anyhow::Error) -> Result<()> {
        let why = self.explain(why);
        tracing::warn!(server = self.key, "an external MCP server failed: {why:?}");
        sql!("UPDATE external_servers SET error = $2 WHERE revision = $1", &self.revision, &why)
            .run(app.db.writer())
            .await?;
        Ok(())
    }

    /// Without the server's secrets.
    pub fn explain(&self, why: &anyhow::Error) -> String {
        let scrubbed = self.secrets.to_scrub().scrubbed(format!("{why:#}"));
        text::clip(&scrubbed, MAX_EXPLANATION_BYTES).into_owned()
    }
}
