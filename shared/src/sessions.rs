//! Console sessions. Each stands for an API key, so whatever ends the key ends the session.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::agents::Caller;
use crate::db::sql;
use crate::{App, Error, Kind, Result, Timestamp, ids};

pub const SESSION_LASTS: Duration = Duration::from_secs(7 * 24 * 3600);
pub const LINK_LASTS: Duration = Duration::from_secs(3600);
pub const FORM_LASTS: Duration = Duration::from_secs(12 * 3600);

pub struct Session {
    pub caller: Caller,
    /// The keys of the workspace and the agent that are signed in.
    pub workspace: String,
    pub agent: String,
}

/// The token of a new session.
pub async fn start(app: &App, api_key: &str) -> Result<String> {
    Caller::authenticate(app, api_key).await?.count_request(app)?;
    insert(app, &ids::digest(api_key.trim()), false).await
}

/// An address that signs in as `api_key`, once.
pub async fn one_time_link(app: &App, api_key: &str) -> Result<String> {
    let token = insert(app, &ids::digest(api_key), true).await?;
    Ok(format!("{}/console/welcome?token={token}", app.settings.public_url()))
}

/// Uses up a one-time link, and gives the token of a new session.
pub async fn redeem(app: &App, link_token: &str) -> Result<String> {
    let used = sql!(
        "DELETE FROM sessions WHERE hash = $1 AND is_link AND expires_at > $2 RETURNING key_hash",
        &ids::digest(link_token),
        Timestamp::now(),
    );
    let Some(key_hash) = used.column::<String>(app.db.writer()).await?.pop() else {
        let message = "This link has been used or has expired. Sign in with an API key.";
        return Err(Error::new(Kind::Unauthenticated, "link_expired", message));
    };
    insert(app, &key_hash, false).await
}

async fn insert(app: &App, key_hash: &str, is_link: bool) -> Result<String> {
    let token = hex::encode(ids::random_bytes::<24>());
    let now = Timestamp::now();
    let mut tx = app.db.begin().await?;
    sql!("DELETE FROM sessions WHERE expires_at < $1", now).run(&mut tx).await?;
    sql!(
        "INSERT INTO sessions (hash, key_hash, is_link, expires_at) VALUES ($1, $2, $3, $4)",
        &ids::digest(&token),
        key_hash,
        is_link,
        now + if is_link { LINK_LASTS } else { SESSION_LASTS },
    )
    .run(&mut tx)
    .await?;
    tx.commit().await?;
    Ok(token)
}

/// `None` once the session or its key has ended.
pub async fn find(app: &App, token: &str) -> Result<Option<Session>> {
    let found = sql!(
        "SELECT s.key_hash, w.key FROM sessions s JOIN api_keys k ON k.hash = s.key_hash
         JOIN agents a ON a.id = k.agent_id JOIN workspaces w ON w.id = a.workspace_id
         WHERE s.hash = $1 AND NOT s.is_link AND s.expires_at > $2",
        &ids::digest(token),
        Timestamp::now(),
    );
    let Some((key_hash, workspace)) = found.optional::<(String, String)>(&app.db).await? else {
        return Ok(None);
    };
    match Caller::of_key_hash(app, &key_hash).await {
        Ok(caller) => Ok(Some(Session { agent: caller.agent_key.clone(), caller, workspace })),
        Err(Error::Refused(Kind::Unauthenticated, _)) => Ok(None),
        Err(error) => Err(error),
    }
}

pub async fn end(app: &App, token: &str) -> Result<()> {
    sql!("DELETE FROM sessions WHERE hash = $1", &ids::digest(token)).run(app.db.writer()).await?;
    Ok(())
}

/// A form that was sent to `path` without a session, as text that only [`unseal_form`] can read:
/// for a while, and with the secret of the `browser` that sent it.
pub fn seal_form(app: &App, browser: &str, path: &str, form: &str) -> String {
    let dated = format!("{} {form}", Timestamp::now() + FORM_LASTS);
    BASE64_URL_SAFE_NO_PAD.encode(app.vault.seal(&form_owner(browser, path), dated.as_bytes()))
}

pub fn unseal_form(app: &App, browser: &str, path: &str, sealed: &str) -> Result<String> {
    let sealed = BASE64_URL_SAFE_NO_PAD.decode(sealed).unwrap_or_default();
    let dated = app.vault.unseal(&form_owner(browser, path), &sealed).unwrap_or_default();
    match String::from_utf8_lossy(&dated).split_once(' ') {
        // Times in this form sort as text.
        Some((expiry, form)) if *expiry > *Timestamp::now().to_string() => Ok(form.to_owned()),
        _ => Err(Error::forbidden(
            "forged_form",
            "The form that was kept is too old, or from another browser. Fill it in again.",
        )),
    }
}

fn form_owner(browser: &str, path: &str) -> String {
    format!("a form from {} for {path}", ids::digest(browser))
}
