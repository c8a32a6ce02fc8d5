//! A request from someone who is signed in.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect};
use maud::Markup;
use shared::agents::Caller;
use shared::sessions::{self, Session};
use shared::{App, Error, Result, ids};

use super::{Flash, Refusal, Reply, Screen, cookies};

const FLASH_LASTS: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Visit {
    pub app: App,
    pub caller: Caller,
    /// The keys of the workspace and the agent that are signed in.
    pub workspace: String,
    pub agent: String,
    pub uri: Uri,
    pub(super) session_token: String,
    pub(super) flash: Option<Flash>,
}

impl Visit {
    pub(super) async fn resume(app: &App, headers: &HeaderMap, uri: &Uri) -> Result<Option<Self>> {
        let Some(token) = cookies::read(headers, cookies::SESSION) else { return Ok(None) };
        let session = sessions::find(app, &token).await?;
        Ok(session.map(|Session { caller, workspace, agent }| Self {
            app: app.clone(),
            caller,
            workspace,
            agent,
            uri: uri.clone(),
            flash: cookies::read(headers, cookies::FLASH).and_then(|it| Flash::unseal(&it, &token)),
            session_token: token,
        }))
    }

    /// What a form must carry to show that it came from a page of this session.
    pub(super) fn form_token(&self) -> String {
        ids::digest(format!("form {}", self.session_token))
    }

    pub fn page(&self, title: &str, body: Markup) -> Screen<'_> {
        Screen::new(Some(self), title, body)
    }

    /// Leads to `path`, where `flash` is shown once.
    pub fn redirect(&self, path: impl AsRef<str>, flash: impl Into<Option<Flash>>) -> Reply {
        let cookie = flash.into().map(|flash| {
            cookies::set(&self.app, cookies::FLASH, &flash.seal(&self.session_token), FLASH_LASTS)
        });
        Ok((cookie, Redirect::to(path.as_ref())).into_response())
    }

    /// Leads to `path` after a button's work, with what was done or why it was refused.
    pub fn report(&self, path: impl AsRef<str>, outcome: Result<Flash>) -> Reply {
        match outcome.map_err(Refusal::from) {
            Ok(flash) => self.redirect(path, flash),
            Err(failure) if failure.status.is_server_error() => Err(failure),
            Err(refusal) => self.redirect(path, Flash::failure(refusal.problem.message)),
        }
    }
}

impl FromRequestParts<App> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Refusal> {
        let unguarded = || Error::from(anyhow::anyhow!("a console route is not in `routes`"));
        Ok(parts.extensions.remove().ok_or_else(unguarded)?)
    }
}
