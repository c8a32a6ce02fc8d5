//! Trying a connection's credentials with a GET.

use std::time::{Duration, Instant};

use sandbox::Response;

use crate::agents::Caller;
use crate::connectors::Connector;
use crate::{App, Error, Result, text};

const MAX_PATH_BYTES: usize = 2048;
const MAX_ANSWER_BYTES: usize = 10 * 1024 * 1024;
const EXCERPT_BYTES: usize = 2000;
/// Last segments of paths that describe the caller, and so need credentials.
const ABOUT_THE_CALLER: [&str; 6] = ["me", "user", "whoami", "myself", "account", "profile"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The API answers with the credentials and not without them, or there are none.
    Works,
    /// It answers without them too, so they are unproven.
    Public,
    Rejected,
    /// Some other status, such as 404.
    Inconclusive,
}

#[derive(Debug)]
pub struct Check {
    pub verdict: Verdict,
    /// Without credentials, as is the excerpt.
    pub url: String,
    pub status: u16,
    pub duration: Duration,
    pub excerpt: String,
}

/// Asks for `path` with the credentials and, if that succeeds, once more without them.
pub async fn check(app: &App, caller: &Caller, id: &str, path: &str) -> Result<Check> {
    let link = super::link(app, caller, id).await?;
    let path = text::optional("path", Some(path), MAX_PATH_BYTES)?.unwrap_or_else(|| "/".into());
    if !path.starts_with('/') {
        let message = "Give a path under the base URL that starts with `/`, such as `/user`.";
        return Err(Error::invalid("invalid_request", "path", message));
    }
    let access = link.access(app).await?;
    let url = access.target.resolve(&path);
    let url = url.map_err(|failure| Error::invalid("invalid_request", "path", failure.message))?;
    let ask = |target| app.sandbox.egress().fetch_document(&url, target, MAX_ANSWER_BYTES);

    let started = Instant::now();
    let answer = ask(Some(&access.target)).await.map_err(|failure| {
        let is_refused = failure.code == sandbox::FailureCode::AddressNotAllowed;
        let code = if is_refused { "address_not_allowed" } else { "no_answer" };
        Error::invalid(code, "path", format!("The request failed: {}", failure.message))
    })?;
    let duration = started.elapsed();
    access.note_answer(app, &answer.url, answer.status).await;
    let succeeded = |answer: &Response| (200..300).contains(&answer.status);
    let verdict = match answer.status {
        401 | 403 => Verdict::Rejected,
        _ if !succeeded(&answer) => Verdict::Inconclusive,
        _ if access.target.credentials.is_none() => Verdict::Works,
        _ if ask(None).await.is_ok_and(|anonymous| succeeded(&anonymous)) => Verdict::Public,
        _ => Verdict::Works,
    };
    let excerpt = text::clip(&String::from_utf8_lossy(&answer.body), EXCERPT_BYTES).into_owned();
    Ok(Check { verdict, url: answer.url, status: answer.status, duration, excerpt })
}

/// Whether the connection has just these credentials, so that storing them would lose nothing.
pub async fn holds(app: &App, caller: &Caller, id: &str, auth: &super::Auth) -> Result<bool> {
    Ok(super::link(app, caller, id).await?.stored_auth(app)? == auth.as_stored(app)?)
}

/// A GET in the connector's spec that has no path parameter, for a person to accept or change.
pub async fn path_to_check(app: &App, connector: &Connector) -> Result<Option<String>> {
    let Some(spec) = connector.spec(app).await? else { return Ok(None) };
    let reads = spec.operations().iter().filter(|it| it.method == "GET" && !it.path.contains('{'));
    let best = reads.map(|operation| &operation.path).min_by_key(|path| {
        let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        (!ABOUT_THE_CALLER.contains(&last), path.len())
    });
    Ok(best.cloned())
}
