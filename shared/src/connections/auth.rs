//! A connection's `auth` as an admin gives it: static credentials, an OAuth client, or both.

use sandbox::Credentials;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};
use utoipa::openapi::{ArrayBuilder, OneOfBuilder, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::oauth::{self, Client, Grant};
use crate::db::{Json, Tx, sql};
use crate::{App, Error, Result, text};

const MAX_AUTH_BYTES: usize = 32 * 1024;

#[derive(Debug)]
pub struct Auth {
    credentials: Credentials,
    client: Option<Client>,
}

/// Auth that is fit to store.
pub(super) struct CheckedAuth {
    credentials: Credentials,
    grant: Option<Grant>,
}

impl Auth {
    /// A client that needs no person gets its first token here, so a wrong secret shows at once.
    pub(super) async fn checked(self, app: &App) -> Result<CheckedAuth> {
        text::within(
            "auth",
            json!([self.credentials, self.client]).to_string().len(),
            MAX_AUTH_BYTES,
        )?;
        let credentials = self.credentials.cleaned().map_err(invalid)?;
        let Some(client) = self.client else { return Ok(CheckedAuth { credentials, grant: None }) };
        // The access token will need the Authorization header for itself.
        credentials.clone().with_bearer("token").cleaned().map_err(invalid)?;
        let grant = Grant::begin(app, client.cleaned(app)?).await?;
        Ok(CheckedAuth { credentials, grant: Some(grant) })
    }

    /// In the form of [`super::Link::stored_auth`].
    pub(super) fn as_stored(&self, app: &App) -> Result<Value> {
        let client = self.client.clone().map(|client| client.cleaned(app)).transpose()?;
        Ok(json!([self.credentials.clone().cleaned().map_err(invalid)?, client]))
    }

    fn read(given: Value) -> Result<Self, String> {
        let parts = match given {
            Value::Array(parts) => parts,
            part => vec![part],
        };
        // Near misses too, so that their error names `oauth2`.
        let is_oauth =
            |part: &Value| part["type"].as_str().is_some_and(|it| it.starts_with("oauth"));
        let (mut clients, others): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_oauth);
        if clients.len() > 1 {
            return Err("auth may list only one credential of type oauth2".into());
        }
        Ok(Self {
            credentials: serde_json::from_value(others.into()).map_err(|why| why.to_string())?,
            client: clients.pop().map(Client::read).transpose()?,
        })
    }
}

impl CheckedAuth {
    /// What a request would carry. None until a person has authorized it.
    pub fn sendable(&self) -> Option<Credentials> {
        match &self.grant {
            Some(grant) => grant.authorizing(self.credentials.clone()),
            None => Some(self.credentials.clone()),
        }
    }

    /// Replaces all of the connection's auth, tokens included.
    pub async fn store(&self, app: &App, tx: &mut Tx, connection_id: &str) -> Result<()> {
        let mut kinds = self.credentials.kinds();
        kinds.extend(self.grant.as_ref().map(|_| "oauth2"));
        let updated = sql!(
            "UPDATE connections SET auth_types = $2, sealed_auth = $3 WHERE id = $1",
            connection_id,
            Json(kinds),
            app.vault.seal(connection_id, json!(self.credentials).to_string().as_bytes()),
        );
        if updated.run(&mut *tx).await? == 0 {
            return Err(Error::not_found("connection", connection_id));
        }
        oauth::replace(app, tx, connection_id, self.grant.as_ref()).await?;
        crate::documents::forget(tx, connection_id).await
    }
}

pub(super) fn invalid(why: impl Into<String>) -> Error {
    Error::invalid("invalid_auth", "auth", why)
}

impl<'de> Deserialize<'de> for Auth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl PartialSchema for Auth {
    fn schema() -> RefOr<Schema> {
        let one = || OneOfBuilder::new().item(Credentials::part_schema()).item(Client::schema());
        let list = ArrayBuilder::new().items(one());
        Schema::OneOf(one().item(list).build()).into()
    }
}

impl ToSchema for Auth {}
