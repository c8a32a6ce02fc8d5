//! The authorization code flow with PKCE: sending a person to the provider, and their return.

use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;
use utoipa::{IntoParams, ToSchema};

use super::Grant;
use super::endpoint::Offer;
use crate::agents::Caller;
use crate::audit_log::{self, Actor};
use crate::db::sql;
use crate::events::Notice;
use crate::{App, Error, Kind, Result, Timestamp, connections, documents, ids, text};

const VISIT_WITHIN: Duration = Duration::from_secs(10 * 60);

#[derive(Serialize, ToSchema)]
pub struct Authorization {
    /// Open it in a browser. It works once, and connects the account of whoever consents.
    pub url: Url,
    /// The provider must know this as the application's redirect URI.
    pub redirect_uri: String,
    pub expires_at: Timestamp,
}

/// A consent that has been stored.
pub struct Authorized {
    pub connector: String,
    pub connection_id: String,
    /// For the person who consented.
    pub message: String,
}

/// What the provider sends the browser back with.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Callback {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

#[derive(sqlx::FromRow)]
struct Visit {
    grant_id: String,
    agent_id: String,
    sealed_verifier: Vec<u8>,
    redirect_uri: String,
}

/// One for each provider, so that no provider's code is sent to another (RFC 9700, 4.4.2.2).
pub fn callback_url(app: &App, provider: &str) -> String {
    format!("{}/v1/oauth/callback/{provider}", app.settings.public_url())
}

/// The connection keeps the tokens that it has until the person comes back with new ones.
pub async fn authorize(app: &App, caller: &Caller, connection_id: &str) -> Result<Authorization> {
    connections::get(app, caller, connection_id).await?;
    let not_for_people = || {
        let message = "Only a connection of type oauth2 with the `grant_type` authorization_code \
                       is authorized by a person.";
        Error::conflict("not_authorizable", message)
    };
    let stored =
        sql!("SELECT id, sealed_grant FROM oauth_grants WHERE connection_id = $1", connection_id);
    let (grant_id, sealed): (String, Vec<u8>) =
        stored.optional(&app.db).await?.ok_or_else(not_for_people)?;
    let client = Grant::unseal(app, connection_id, &sealed)?.client;
    let mut url = client.authorization_url.clone().ok_or_else(not_for_people)?;

    let [state, verifier] =
        [(); 2].map(|()| BASE64_URL_SAFE_NO_PAD.encode(ids::random_bytes::<32>()));
    let redirect_uri = callback_url(app, client.provider());
    url.query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("client_id", &client.client_id)
        .append_pair("redirect_uri", &redirect_uri)
        .append_pair("state", &state)
        .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
        .append_pair("code_challenge_method", "S256")
        .extend_pairs(client.access_params())
        .extend_pairs(&client.authorization_params);

    let now = Timestamp::now();
    let expires_at = now + VISIT_WITHIN;
    sql!("DELETE FROM oauth_authorizations WHERE expires_at < $1", now)
        .run(app.db.writer())
        .await?;
    sql!(
        "INSERT INTO oauth_authorizations
           (state_sha256, grant_id, sealed_verifier, redirect_uri, expires_at, agent_id)
         SELECT $1, id, $3, $4, $5, $6 FROM oauth_grants WHERE id = $2",
        &ids::digest(&state),
        &grant_id,
        app.vault.seal(&grant_id, verifier.as_bytes()),
        &redirect_uri,
        expires_at,
        &caller.agent_id,
    )
    .run(app.db.writer())
    .await?;
    Ok(Authorization { url, redirect_uri, expires_at })
}

/// Needs no API key: `state` is the proof. `provider` is the last segment of the URL that the
/// browser came back to.
pub async fn finish_authorization(
    app: &App,
    provider: String,
    callback: Callback,
) -> Result<Authorized> {
    // A code works once, so closing the browser must not cut the exchange off.
    app.tasks.spawn(finish(app.clone(), provider, callback)).await.context("an authorization")?
}

async fn finish(app: App, provider: String, callback: Callback) -> Result<Authorized> {
    let stale = || failed("this link has been used already, has expired, or is not one of ours");
    let visit = sql!(
        "DELETE FROM oauth_authorizations WHERE state_sha256 = $1 AND expires_at > $2
         RETURNING grant_id, agent_id, sealed_verifier, redirect_uri",
        &ids::digest(callback.state.as_deref().unwrap_or_default()),
        Timestamp::now(),
    );
    let visit: Visit = visit.optional(app.db.writer()).await?.ok_or_else(stale)?;
    let stored = sql!(
        "SELECT c.workspace_id, c.key, g.connection_id, g.sealed_grant FROM oauth_grants g
         JOIN connections n ON n.id = g.connection_id JOIN connectors c ON c.id = n.connector_id
         WHERE g.id = $1",
        &visit.grant_id,
    );
    let (workspace_id, connector, connection_id, sealed): (String, String, String, Vec<u8>) =
        stored.optional(&app.db).await?.ok_or_else(stale)?;
    let grant = Grant::unseal(&app, &connection_id, &sealed)?;
    if provider != grant.client.provider() {
        return Err(failed("the answer came from another provider than the one that was asked"));
    }

    let verifier = app.vault.unseal(&visit.grant_id, &visit.sealed_verifier)?;
    let verifier = &String::from_utf8_lossy(&verifier);
    let offer = Offer::Code { code: callback.code()?, verifier, redirect_uri: &visit.redirect_uri };
    let granted = grant.exchange(&app, offer).await.map_err(|denial| failed(&denial.why))?;
    let mut tx = app.db.begin().await?;
    if granted.update(&app, &connection_id, &visit.grant_id, None).run(&mut tx).await? == 0 {
        return Err(stale());
    }
    documents::forget(&mut tx, &connection_id).await?;
    let actor = Actor { workspace_id: &workspace_id, agent_id: &visit.agent_id };
    let detail = json!({"connector": connector});
    audit_log::record(&mut tx, actor, "connection.authorized", &connection_id, detail).await?;
    tx.commit().await?;
    app.bus.publish(&connection_id, Notice::Changed);

    let done = format!("Toolsmith is connected to {connector}.");
    let caught_up = connections::waiting_spec::catch_up(&app, &workspace_id, connection_id.clone());
    let message = match caught_up.await {
        Ok(()) => format!("{done} You can close this page."),
        Err(error) => format!("{done} {}", error.into_problem()?.message),
    };
    Ok(Authorized { connector, connection_id, message })
}

impl Callback {
    fn code(&self) -> Result<&str> {
        match (&self.error, &self.code) {
            (None, Some(code)) => Ok(code),
            (None, None) => Err(failed("the provider sent no code")),
            (Some(error), _) => {
                let said =
                    format!("{error} {}", self.error_description.as_deref().unwrap_or_default());
                Err(failed(&format!("the provider answered {:?}", text::clip(said.trim(), 400))))
            }
        }
    }
}

fn failed(why: &str) -> Error {
    let message = format!(
        "Nothing was connected: {why}. An admin authorizes the connection again, for a new link."
    );
    Error::new(Kind::Invalid, "authorization_failed", message)
}
