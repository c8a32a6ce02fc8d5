//! The address at which a workspace's admins hear that a call waits.

mod delivery;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::json;
use url::Url;
use utoipa::ToSchema;

pub(crate) use delivery::{enqueue, send_due, send_soon};

use crate::agents::{Caller, Scope};
use crate::db::sql;
use crate::{App, Error, Kind, Result, Timestamp, audit_log, ids, text};

const MAX_URL_BYTES: usize = 2000;

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Webhook {
    pub url: String,
    pub last_attempt_at: Option<Timestamp>,
    /// Why the last attempt failed, if it did.
    pub last_error: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedWebhook {
    pub url: String,
    /// Signs every message. Shown once.
    pub secret: String,
}

/// Replaces any earlier webhook, and its secret.
pub async fn set(app: &App, caller: &Caller, url: &str) -> Result<CreatedWebhook> {
    caller.require(Scope::Admin)?;
    let refuse = |why: String| Error::invalid("invalid_url", "url", format!("`url`: {why}."));
    let url = text::required("url", url, MAX_URL_BYTES)?;
    let url = Url::parse(&url).map_err(|why| refuse(why.to_string()))?;
    app.sandbox.egress().check_url(&url).map_err(|failure| refuse(failure.message))?;
    let secret = ids::random_bytes::<32>();
    let mut tx = app.db.begin().await?;
    sql!(
        "INSERT INTO webhooks (workspace_id, url, sealed_secret) VALUES ($1, $2, $3)
         ON CONFLICT (workspace_id) DO UPDATE
         SET url = $2, sealed_secret = $3, last_attempt_at = NULL, last_error = NULL",
        &caller.workspace_id,
        url.as_str(),
        app.vault.seal(&caller.workspace_id, &secret),
    )
    .run(&mut tx)
    .await?;
    let detail = json!({"origin": audit_log::origin(&url)});
    audit_log::record(&mut tx, caller, "webhook.set", "webhook", detail).await?;
    tx.commit().await?;
    Ok(CreatedWebhook { url: url.into(), secret: format!("whsec_{}", STANDARD.encode(secret)) })
}

pub async fn get(app: &App, caller: &Caller) -> Result<Webhook> {
    caller.require(Scope::Admin)?;
    let webhook = sql!(
        "SELECT url, last_attempt_at, last_error FROM webhooks WHERE workspace_id = $1",
        &caller.workspace_id,
    );
    webhook.optional(&app.db).await?.ok_or_else(|| {
        let message = "This workspace has no webhook.";
        Error::new(Kind::NotFound, "not_found", message)
    })
}

pub async fn remove(app: &App, caller: &Caller) -> Result<Webhook> {
    let webhook = get(app, caller).await?;
    let mut tx = app.db.begin().await?;
    sql!("DELETE FROM webhooks WHERE workspace_id = $1", &caller.workspace_id).run(&mut tx).await?;
    audit_log::record(&mut tx, caller, "webhook.removed", "webhook", json!({})).await?;
    tx.commit().await?;
    Ok(webhook)
}
