//! OAuth 2: a connection's client, the tokens that it has been granted, and how they are stored.

mod authorization;
mod client;
mod endpoint;
mod renewal;

use std::time::Duration;

use anyhow::Context;
use sandbox::Credentials;
use serde::{Deserialize, Serialize};

pub use authorization::{
    Authorization, Authorized, Callback, authorize, callback_url, finish_authorization,
};
pub(super) use client::Client;
pub(super) use renewal::{TokenId, current, needs_authorization};

use crate::db::{Query, Tx, sql};
use crate::{App, Error, Result, Timestamp, ids};
use client::GrantType;
use endpoint::{Denial, Offer};

/// Longer than a run, so that a token does not expire in the middle of one.
const RENEW_EARLY: Duration = Duration::from_secs(60);
/// For a token whose provider names no lifetime.
const RENEW_UNDATED_AFTER: Duration = Duration::from_secs(3600);
const NEVER: Timestamp = Timestamp(i64::MAX);

/// A client with its tokens. All of it is sealed together.
#[derive(Serialize, Deserialize)]
pub(super) struct Grant {
    pub client: Client,
    access: Option<AccessToken>,
    refresh_token: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct AccessToken {
    token: String,
    lifetime: Option<Duration>,
}

impl Grant {
    pub async fn begin(app: &App, client: Client) -> Result<Self> {
        let grant = Self { client, access: None, refresh_token: None };
        let Some(offer) = grant.renewal_offer() else { return Ok(grant) };
        grant.exchange(app, offer).await.map_err(|Denial { why, .. }| {
            let message = format!(
                "These credentials get no access token: {why}. \
                 Check `token_url`, `client_id`, `client_secret`, `client_auth` and `scopes`."
            );
            Error::invalid("token_unavailable", "auth", message)
        })
    }

    pub fn unseal(app: &App, connection_id: &str, sealed: &[u8]) -> Result<Self> {
        let plain = app.vault.unseal(connection_id, sealed)?;
        // Without the parser's message, which could quote a secret.
        Ok(serde_json::from_slice(&plain).ok().context("a stored OAuth grant")?)
    }

    fn seal(&self, app: &App, connection_id: &str) -> Vec<u8> {
        app.vault.seal(connection_id, serde_json::json!(self).to_string().as_bytes())
    }

    /// Has `credentials` scrub this grant's secrets too, and send none of them.
    pub fn hiding(&self, credentials: Credentials) -> Credentials {
        let access_token = self.access.as_ref().map(|access| &access.token);
        let secrets =
            [self.client.client_secret.as_ref(), self.refresh_token.as_ref(), access_token];
        credentials.withholding(secrets.into_iter().flatten().cloned())
    }

    /// [`Grant::hiding`], and sends the access token, if there is one.
    pub fn authorizing(&self, credentials: Credentials) -> Option<Credentials> {
        Some(self.hiding(credentials).with_bearer(&self.access.as_ref()?.token))
    }

    pub fn takes_consent(&self) -> bool {
        self.client.grant_type == GrantType::AuthorizationCode
    }

    /// What gets a new access token without a person.
    fn renewal_offer(&self) -> Option<Offer<'_>> {
        match self.client.grant_type {
            GrantType::ClientCredentials => Some(Offer::ClientCredentials),
            GrantType::AuthorizationCode => self.refresh_token.as_deref().map(Offer::RefreshToken),
        }
    }

    /// The grant that follows this one.
    async fn exchange(&self, app: &App, offer: Offer<'_>) -> Result<Self, Denial> {
        let known = self.hiding(Credentials::default());
        let issued = endpoint::ask(app, &self.client, offer, known).await?;
        // A refresh token serves until it is replaced, but a new consent may be another person's.
        let kept = self.refresh_token.clone().filter(|_| matches!(offer, Offer::RefreshToken(_)));
        Ok(Self {
            client: self.client.clone(),
            access: Some(AccessToken { token: issued.access_token, lifetime: issued.lifetime }),
            refresh_token: issued.refresh_token.or(kept),
        })
    }

    /// Stores tokens that have just been issued, and frees the lease. With `after_serial`, only if
    /// no others have been stored since.
    fn update(&self, app: &App, connection_id: &str, id: &str, after_serial: Option<i64>) -> Query {
        let now = Timestamp::now();
        let (renew_at, expires_at) = match self.access.as_ref().map(|access| access.lifetime) {
            Some(Some(life)) => (now + life - RENEW_EARLY.min(life / 2), now + life),
            Some(None) => (now + RENEW_UNDATED_AFTER, NEVER),
            None => (Timestamp(0), Timestamp(0)),
        };
        sql!(
            "UPDATE oauth_grants SET sealed_grant = $3, serial = serial + 1, renewable = $4,
                    renew_at = $5, expires_at = $6, leased_until = 0, failure = NULL
             WHERE id = $1 AND ($2 IS NULL OR serial = $2)",
            id,
            after_serial,
            self.seal(app, connection_id),
            self.renewal_offer().is_some(),
            renew_at,
            expires_at,
        )
    }
}

/// Drops the connection's grant, with any authorization under way, for this one.
pub(super) async fn replace(
    app: &App,
    tx: &mut Tx,
    connection_id: &str,
    grant: Option<&Grant>,
) -> Result<()> {
    sql!("DELETE FROM oauth_grants WHERE connection_id = $1", connection_id).run(&mut *tx).await?;
    let Some(grant) = grant else { return Ok(()) };
    let id = ids::new("grt");
    sql!(
        "INSERT INTO oauth_grants (id, connection_id, sealed_grant) VALUES ($1, $2, $3)",
        &id,
        connection_id,
        Vec::new(),
    )
    .run(&mut *tx)
    .await?;
    grant.update(app, connection_id, &id, None).run(tx).await.map(drop)
}
