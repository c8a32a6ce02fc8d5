//! Keeping an access token fresh, with one renewal at a time across all processes.
//!
//! A provider that rotates refresh tokens may revoke the whole grant when one is offered twice. So
//! one process takes a lease in the database, and the rest wait for its result, good or bad.

use std::time::Duration;

use anyhow::Context;

use super::Grant;
use super::endpoint::{self, Offer};
use crate::db::sql;
use crate::events::Notice;
use crate::{App, Error, Result, Timestamp};

/// Outlasts the request, so that only a process that died or froze loses it.
const LEASE: Duration = endpoint::TIMEOUT.saturating_mul(2);
/// Enough to take over from such a process, and less than a run's time limit.
const PATIENCE: Duration = Duration::from_secs(25);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
/// An API may answer 401 to every token, as when a scope is missing.
const PAUSE_BETWEEN_REJECTIONS: Duration = Duration::from_secs(60);
const STORE_AGAIN_AFTER: Duration = Duration::from_millis(500);

/// One access token, among all that a connection ever has.
#[derive(Clone, sqlx::FromRow)]
pub(in crate::connections) struct TokenId {
    grant_id: String,
    serial: i64,
}

#[derive(sqlx::FromRow)]
struct Stored {
    #[sqlx(flatten)]
    token: TokenId,
    connection_id: String,
    sealed_grant: Vec<u8>,
    renewable: bool,
    renew_at: Timestamp,
    expires_at: Timestamp,
    leased_until: Timestamp,
    failure: Option<String>,
}

/// The connection's grant, with an access token that is fit to send.
pub(in crate::connections) async fn current(
    app: &App,
    connection_id: &str,
    connector: &str,
) -> Result<(Grant, TokenId)> {
    let waiting = tokio::time::timeout(PATIENCE, usable(app, connection_id, connector)).await;
    let stored =
        waiting.map_err(|_| unavailable(connector, "its renewal is still under way"))??;
    Ok((Grant::unseal(app, connection_id, &stored.sealed_grant)?, stored.token))
}

async fn usable(app: &App, connection_id: &str, connector: &str) -> Result<Stored> {
    let began = Timestamp::now();
    let mut changes = app.bus.subscribe(connection_id);
    let mut first_serial = None;
    loop {
        let stored = sql!(
            "SELECT id AS grant_id, serial, connection_id, sealed_grant, renewable, renew_at,
                    expires_at, leased_until, failure
             FROM oauth_grants WHERE connection_id = $1",
            connection_id,
        );
        let stored: Option<Stored> = stored.optional(&app.db).await?;
        let stored = stored.ok_or_else(|| unavailable(connector, "it has just been changed"))?;
        let now = Timestamp::now();
        // However short its life, a token that came while we waited is the best there is.
        let is_new = *first_serial.get_or_insert(stored.token.serial) < stored.token.serial;
        if is_new || now < stored.renew_at {
            return Ok(stored);
        }
        let has_just_failed = stored.leased_until + PAUSE_AFTER_FAILURE > began;
        let refusal = match stored.failure.as_deref() {
            why if !stored.renewable => Some(needs_authorization(connection_id, connector, why)),
            Some(why) if has_just_failed => Some(unavailable(connector, why)),
            _ => None,
        };
        match refusal {
            Some(_) if now < stored.expires_at => return Ok(stored),
            Some(refusal) => return Err(refusal),
            None if now < stored.leased_until => changes.changed().await,
            // In a task of its own, so that a caller who hangs up cannot lose a rotated token.
            None => app.tasks.spawn(renew(app.clone(), stored)).await.context("a renewal")??,
        }
    }
}

/// Does nothing if another has taken the lease since `stored` was read.
async fn renew(app: App, stored: Stored) -> Result<()> {
    let Stored { token: TokenId { grant_id, serial }, connection_id, .. } = &stored;
    let grant = Grant::unseal(&app, connection_id, &stored.sealed_grant)?;
    let offer = grant.renewal_offer().context("a renewable grant has nothing to offer")?;
    let lease = Timestamp::now() + LEASE;
    let claim = sql!(
        "UPDATE oauth_grants SET leased_until = $4, failure = NULL
         WHERE id = $1 AND serial = $2 AND leased_until = $3",
        grant_id,
        *serial,
        stored.leased_until,
        lease,
    );
    if claim.run(app.db.writer()).await? == 0 {
        return Ok(());
    }
    match grant.exchange(&app, offer).await {
        // Kept even if the lease has run out: this is the only copy of a rotated token.
        Ok(renewed) => loop {
            let update = renewed.update(&app, connection_id, grant_id, Some(*serial));
            match update.run(app.db.writer()).await {
                Ok(_) => break,
                Err(error) if Timestamp::now() > lease + LEASE => return Err(error),
                Err(_) => tokio::time::sleep(STORE_AGAIN_AFTER).await,
            }
        },
        Err(denial) => {
            tracing::warn!(connection = connection_id, "no access token: {:?}", denial.why);
            let is_revoked = denial.is_grant_dead && matches!(offer, Offer::RefreshToken(_));
            sql!(
                "UPDATE oauth_grants SET leased_until = $3, failure = $4, renewable = NOT $5,
                        expires_at = CASE WHEN $5 THEN 0 ELSE expires_at END
                 WHERE id = $1 AND leased_until = $2",
                grant_id,
                lease,
                Timestamp::now(),
                &denial.why,
                is_revoked,
            )
            .run(app.db.writer())
            .await?;
        }
    }
    app.bus.publish(connection_id, Notice::Changed);
    Ok(())
}

impl TokenId {
    /// Has the next call renew this token, unless it has been replaced or cannot be.
    pub async fn rejected(&self, app: &App) -> Result<()> {
        let now = Timestamp::now();
        let expire = sql!(
            "UPDATE oauth_grants SET renew_at = 0, expires_at = 0, rejected_at = $3
             WHERE id = $1 AND serial = $2 AND renewable AND rejected_at < $4",
            &self.grant_id,
            self.serial,
            now,
            now - PAUSE_BETWEEN_REJECTIONS,
        );
        expire.run(app.db.writer()).await.map(drop)
    }
}

pub(in crate::connections) fn needs_authorization(
    connection_id: &str,
    connector: &str,
    why: Option<&str>,
) -> Error {
    let why = why.map(|why| format!(", because {why}")).unwrap_or_default();
    let message = format!(
        "The connection of `{connector}` needs authorization{why}. An admin authorizes \
         `{connection_id}`, and consents on the provider's page."
    );
    Error::conflict("needs_authorization", message)
}

fn unavailable(connector: &str, why: &str) -> Error {
    let message = format!(
        "The connection of `{connector}` has no access token: {why}. Try again shortly; \
         if this lasts, an admin checks the connection's `auth`."
    );
    Error::conflict("token_unavailable", message)
}
