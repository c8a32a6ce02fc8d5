//! Makes a retried creating call return what the first one made.

use std::future::Future;
use std::time::Duration;

use anyhow::Context;
use serde_json::Value;

use crate::agents::Caller;
use crate::db::{Tx, sql};
use crate::{App, Error, Result, Timestamp, ids, text};

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
const FIELD: &str = "Idempotency-Key";

#[derive(Debug, Clone)]
pub struct IdempotencyKey {
    key: String,
    fingerprint: String,
}

impl IdempotencyKey {
    /// `request` is all that must be the same in a retry.
    pub fn new(key: &str, request: Value) -> Result<Self> {
        Ok(Self { key: text::required(FIELD, key, 255)?, fingerprint: ids::json_digest(request) })
    }
}

/// Runs `create`, unless the caller's key has been used. `create` must call [`remember`] with what
/// it returns, in the transaction that makes the thing.
pub(crate) async fn once(
    app: &App,
    caller: &Caller,
    create: impl Future<Output = Result<String>>,
) -> Result<String> {
    if let Some(made) = recall(app, caller).await? {
        return Ok(made);
    }
    match create.await {
        // A duplicate that ran at the same time may be why.
        Err(error) => recall(app, caller).await?.ok_or(error),
        made => made,
    }
}

pub(crate) async fn remember(app: &App, tx: &mut Tx, caller: &Caller, made: &str) -> Result<()> {
    let Some(retry) = &caller.idempotency else { return Ok(()) };
    remember_for(app, tx, &caller.agent_id, retry, made).await
}

pub(crate) async fn remember_for(
    app: &App,
    tx: &mut Tx,
    agent_id: &str,
    retry: &IdempotencyKey,
    made: &str,
) -> Result<()> {
    sql!(
        "INSERT INTO idempotency (agent_id, key, fingerprint, made, created_at)
         VALUES ($1, $2, $3, $4, $5)",
        agent_id,
        &retry.key,
        &retry.fingerprint,
        app.vault.seal(agent_id, made.as_bytes()),
        Timestamp::now(),
    )
    .run(tx)
    .await?;
    Ok(())
}

async fn recall(app: &App, caller: &Caller) -> Result<Option<String>> {
    let Some(retry) = &caller.idempotency else { return Ok(None) };
    let stored: Option<(String, Vec<u8>)> = sql!(
        "SELECT fingerprint, made FROM idempotency WHERE agent_id = $1 AND key = $2",
        &caller.agent_id,
        &retry.key,
    )
    .optional(&app.db)
    .await?;
    let Some((fingerprint, sealed)) = stored else { return Ok(None) };
    if fingerprint != retry.fingerprint {
        let message = "This idempotency key was used for a different request. Use a new one.";
        return Err(Error::conflict("idempotency_key_reused", message));
    }
    let made = app.vault.unseal(&caller.agent_id, &sealed)?;
    Ok(Some(String::from_utf8(made).context("an idempotency record is not text")?))
}

pub(crate) async fn forget_old(app: &App) -> Result<()> {
    sql!("DELETE FROM idempotency WHERE created_at < $1", Timestamp::now() - KEPT_FOR)
        .run(app.db.writer())
        .await?;
    Ok(())
}
