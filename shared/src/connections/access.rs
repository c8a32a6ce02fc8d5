//! A connection made ready to send: here an OAuth grant becomes a plain bearer credential.

use std::sync::Arc;

use sandbox::Target;
use url::Url;

use super::Link;
use super::oauth::{self, TokenId};
use crate::{App, Result};

pub(crate) struct Access {
    pub target: Arc<Target>,
    token: Option<TokenId>,
}

impl Link {
    /// Renews the access token if that is due. A refusal says why there is none.
    pub(crate) async fn access(&self, app: &App) -> Result<Access> {
        let mut target = self.open(app)?;
        if !self.uses_oauth() {
            return Ok(Access { target, token: None });
        }
        let (grant, token) = Box::pin(oauth::current(app, &self.connection_id, self.key())).await?;
        let credentials = grant.authorizing(target.credentials.clone());
        Arc::make_mut(&mut target).credentials = credentials.ok_or_else(|| self.unauthorized())?;
        Ok(Access { target, token: Some(token) })
    }

    pub(super) fn unauthorized(&self) -> crate::Error {
        oauth::needs_authorization(&self.connection_id, self.key(), None)
    }
}

impl Access {
    /// Whether this answer turns the access token down. If so, the next call gets a new one.
    pub async fn note_answer(&self, app: &App, url: &str, status: u16) -> bool {
        let carried_token =
            || Url::parse(url).is_ok_and(|url| url.origin() == self.target.base_url.origin());
        let Some(token) = self.token.as_ref().filter(|_| status == 401 && carried_token()) else {
            return false;
        };
        // The call has been made, and its result must not be lost over this.
        if let Err(error) = Box::pin(token.rejected(app)).await {
            tracing::warn!("cannot mark an access token as rejected: {error:#}");
        }
        true
    }
}
