//! API keys. Only a key's hash is stored; a key is random, so a fast hash is enough.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::Caller;
use crate::db::{On, Tx, sql};
use crate::{App, Error, Page, Result, Timestamp, audit_log, idempotency, ids};

pub const BORROWED_FOR: Duration = Duration::from_secs(6 * 3600);

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct ApiKey {
    pub id: String,
    /// The key's last four characters.
    pub hint: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

#[derive(Serialize, ToSchema)]
pub struct IssuedKey {
    pub id: String,
    pub agent: String,
    /// Shown once.
    pub api_key: String,
}

pub(super) async fn insert(
    tx: &mut Tx,
    agent_id: &str,
    until: Option<Timestamp>,
) -> Result<String> {
    let api_key = format!("tsk_{}", hex::encode(ids::random_bytes::<24>()));
    store(tx, agent_id, &api_key, until).await?;
    Ok(api_key)
}

async fn store(
    on: impl Into<On<'_>>,
    agent_id: &str,
    api_key: &str,
    until: Option<Timestamp>,
) -> Result<()> {
    sql!(
        "INSERT INTO api_keys (id, agent_id, hash, hint, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (hash) DO UPDATE SET expires_at = $6",
        &ids::new("key"),
        agent_id,
        &ids::digest(api_key),
        &api_key[api_key.len() - 4..],
        Timestamp::now(),
        until,
    )
    .run(on)
    .await?;
    Ok(())
}

pub async fn issue(app: &App, caller: &Caller, agent: &str) -> Result<IssuedKey> {
    let agent = super::managed(&app.db, caller, agent).await?;
    let api_key = idempotency::once(app, caller, async {
        let mut tx = app.db.begin().await?;
        let api_key = insert(&mut tx, &agent.id, None).await?;
        let detail = json!({"id": id_of(&mut tx, &api_key).await?});
        audit_log::record(&mut tx, caller, "key.issued", &agent.key, detail).await?;
        idempotency::remember(app, &mut tx, caller, &api_key).await?;
        tx.commit().await?;
        Ok(api_key)
    })
    .await?;
    Ok(IssuedKey { id: id_of(&app.db, &api_key).await?, agent: agent.key, api_key })
}

async fn id_of(on: impl Into<On<'_>>, api_key: &str) -> Result<String> {
    let (id,) =
        sql!("SELECT id FROM api_keys WHERE hash = $1", &ids::digest(api_key)).one(on).await?;
    Ok(id)
}

pub async fn list(app: &App, caller: &Caller, agent: &str) -> Result<Page<ApiKey>> {
    let agent = super::find(&app.db, caller, agent).await?;
    let keys = sql!(
        "SELECT id, hint, created_at, expires_at, revoked_at FROM api_keys
         WHERE agent_id = $1 ORDER BY id",
        &agent.id,
    );
    Ok(Page::whole(keys.all(&app.db).await?))
}

pub async fn revoke(app: &App, caller: &Caller, agent: &str, id: &str) -> Result<ApiKey> {
    let agent = super::managed(&app.db, caller, agent).await?;
    let now = Timestamp::now();
    let mut tx = app.db.begin().await?;
    let revoked = sql!(
        "UPDATE api_keys SET revoked_at = COALESCE(revoked_at, $3) WHERE agent_id = $1 AND id = $2
         RETURNING id, hint, created_at, expires_at, revoked_at",
        &agent.id,
        id,
        now,
    );
    let key: ApiKey =
        revoked.optional(&mut tx).await?.ok_or_else(|| Error::not_found("API key", id))?;
    if key.revoked_at == Some(now) {
        audit_log::record(&mut tx, caller, "key.revoked", &agent.key, json!({"id": id})).await?;
    }
    tx.commit().await?;
    Ok(key)
}

/// A key for one command. It expires by itself if the command dies before [`give_back`].
pub async fn borrow(app: &App, caller: &Caller) -> Result<String> {
    let mut tx = app.db.begin().await?;
    let api_key = insert(&mut tx, &caller.agent_id, Some(Timestamp::now() + BORROWED_FOR)).await?;
    tx.commit().await?;
    Ok(api_key)
}

/// Starts a borrowed key's time afresh, even if it has run out. A revoked key stays revoked.
pub async fn renew(app: &App, caller: &Caller, borrowed: &str) -> Result<()> {
    store(app.db.writer(), &caller.agent_id, borrowed, Some(Timestamp::now() + BORROWED_FOR)).await
}

pub async fn give_back(app: &App, api_key: &str) -> Result<()> {
    sql!("DELETE FROM api_keys WHERE hash = $1", &ids::digest(api_key))
        .run(app.db.writer())
        .await?;
    Ok(())
}

/// Keeps those that were revoked, which [`renew`] would otherwise bring back.
pub(crate) async fn forget_expired(app: &App) -> Result<()> {
    sql!("DELETE FROM api_keys WHERE expires_at < $1 AND revoked_at IS NULL", Timestamp::now())
        .run(app.db.writer())
        .await?;
    Ok(())
}
