//! Sending a message at least once, signed as Standard Webhooks specifies.

use std::time::Duration;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sandbox::Fetch;
use serde_json::json;
use sha2::Sha256;

use crate::db::{Tx, sql};
use crate::{App, Result, Timestamp, runs};

/// The pause after each failed attempt. After the last, the message is dropped.
const RETRY_AFTER_SECONDS: [u64; 5] = [1, 30, 300, 1800, 7200];
/// Longer than the guarded client waits for an answer.
const CLAIM_LASTS: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 1024 * 1024;

#[derive(sqlx::FromRow)]
struct Message {
    workspace_id: String,
    url: String,
    sealed_secret: Vec<u8>,
    workspace: String,
    agent: String,
    action: String,
    version: i64,
    approval_url: String,
    created_at: Timestamp,
    expires_at: Timestamp,
}

/// In the transaction that makes the run. False if the workspace has no webhook.
pub(crate) async fn enqueue(
    app: &App,
    tx: &mut Tx,
    workspace_id: &str,
    run_id: &str,
) -> Result<bool> {
    let queued = sql!(
        "INSERT INTO webhook_deliveries (run_id, approval_url, due_at)
         SELECT $2, $3, $4 FROM webhooks WHERE workspace_id = $1",
        workspace_id,
        run_id,
        &runs::approval_url(app, run_id),
        Timestamp::now(),
    );
    Ok(queued.run(tx).await? == 1)
}

/// Retries, and whatever a stopped process left unsent.
pub(crate) async fn send_due(app: &App) -> Result<()> {
    let due = sql!(
        "SELECT run_id FROM webhook_deliveries WHERE due_at <= $1 ORDER BY due_at LIMIT 100",
        Timestamp::now(),
    );
    due.column(&app.db).await?.into_iter().for_each(|run_id| send_soon(app, run_id));
    Ok(())
}

/// Neither the caller nor a shutdown waits for it.
pub(crate) fn send_soon(app: &App, run_id: String) {
    let (tasks, app) = (&app.tasks, app.clone());
    tasks.spawn(async move {
        if let Some(Err(error)) = app.stopping.run_until_cancelled(attempt(&app, &run_id)).await {
            tracing::warn!(run = run_id, "cannot deliver a webhook: {error:#}");
        }
    });
}

async fn attempt(app: &App, run_id: &str) -> Result<()> {
    let now = Timestamp::now();
    let claim = sql!(
        "UPDATE webhook_deliveries SET attempts = attempts + 1, due_at = $3
         WHERE run_id = $1 AND due_at <= $2 RETURNING attempts",
        run_id,
        now,
        now + CLAIM_LASTS,
    );
    let Some(attempts) = claim.column::<i64>(app.db.writer()).await?.pop() else { return Ok(()) };
    let failed = match Message::about(app, run_id).await? {
        Some(message) => !message.send(app, run_id).await?,
        None => false,
    };
    let next = match RETRY_AFTER_SECONDS.get(attempts as usize - 1).filter(|_| failed) {
        Some(&seconds) => sql!(
            "UPDATE webhook_deliveries SET due_at = $2 WHERE run_id = $1",
            run_id,
            Timestamp::now() + Duration::from_secs(seconds),
        ),
        None => sql!("DELETE FROM webhook_deliveries WHERE run_id = $1", run_id),
    };
    next.run(app.db.writer()).await.map(drop)
}

impl Message {
    /// `None` once the call no longer waits, or the webhook is gone.
    async fn about(app: &App, run_id: &str) -> Result<Option<Self>> {
        sql!(
            "SELECT r.workspace_id, h.url, h.sealed_secret, w.key AS workspace, g.key AS agent,
                    a.key AS action, r.version, d.approval_url, r.created_at, r.deadline AS expires_at
             FROM webhook_deliveries d JOIN runs r ON r.id = d.run_id
             JOIN webhooks h ON h.workspace_id = r.workspace_id
             JOIN workspaces w ON w.id = r.workspace_id
             JOIN agents g ON g.id = r.agent_id JOIN actions a ON a.id = r.action_id
             WHERE r.id = $1 AND r.status = 'pending_approval'",
            run_id,
        )
        .optional(&app.db)
        .await
    }

    /// Whether the receiver took it. The input stays here, for an admin's key to read.
    async fn send(&self, app: &App, run_id: &str) -> Result<bool> {
        let body = json!({
            "type": "run.pending_approval",
            "timestamp": self.created_at,
            "data": {
                "id": run_id,
                "workspace": self.workspace,
                "agent": self.agent,
                "action": self.action,
                "version": self.version,
                "approval_url": self.approval_url,
                "expires_at": self.expires_at,
            },
        });
        let now = Timestamp::now();
        let secret = app.vault.unseal(&self.workspace_id, &self.sealed_secret)?;
        let fetch = Fetch {
            url: self.url.parse().context("a stored URL")?,
            headers: signed_headers(&secret, run_id, now, &body.to_string()),
            json: Some(body),
        };
        let error = match app.sandbox.egress().fetch(&fetch, None, MAX_ANSWER_BYTES).await {
            Ok(answer) if (200..300).contains(&answer.status) => None,
            Ok(answer) => Some(format!("the receiver answered {}", answer.status)),
            Err(failure) => Some(failure.message),
        };
        sql!(
            "UPDATE webhooks SET last_attempt_at = $2, last_error = $3 WHERE workspace_id = $1",
            &self.workspace_id,
            now,
            error.as_deref(),
        )
        .run(app.db.writer())
        .await?;
        Ok(error.is_none())
    }
}

fn signed_headers(secret: &[u8], id: &str, at: Timestamp, body: &str) -> Vec<(String, String)> {
    let seconds = at.0 / 1000;
    let mut mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
    mac.update(format!("{id}.{seconds}.{body}").as_bytes());
    let signature = STANDARD.encode(mac.finalize().into_bytes());
    vec![
        ("webhook-id".to_owned(), id.to_owned()),
        ("webhook-timestamp".to_owned(), seconds.to_string()),
        ("webhook-signature".to_owned(), format!("v1,{signature}")),
    ]
}
