//! The application that an admin has registered with a provider.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use crate::connections::auth::invalid;
use crate::{App, Error, Result};

/// Parameters that the protocol or another field sets.
const RESERVED: [&str; 14] = [
    "audience",
    "client_id",
    "client_secret",
    "code",
    "code_challenge",
    "code_challenge_method",
    "code_verifier",
    "grant_type",
    "redirect_uri",
    "refresh_token",
    "response_mode",
    "response_type",
    "scope",
    "state",
];

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::connections) struct Client {
    #[serde(rename = "type")]
    #[schema(inline)]
    kind: Kind,
    #[schema(inline)]
    pub grant_type: GrantType,
    pub token_url: Url,
    /// For `authorization_code`: the provider's consent page.
    pub authorization_url: Option<Url>,
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<String>,
    #[serde(default)]
    #[schema(inline)]
    pub client_auth: ClientAuth,
    #[serde(default)]
    scopes: Vec<String>,
    audience: Option<String>,
    /// Added to the consent page's URL, such as `{"access_type": "offline"}`.
    #[serde(default)]
    pub authorization_params: BTreeMap<String, String>,
    /// Added to every token request, such as `{"resource": "…"}`.
    #[serde(default)]
    pub token_params: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Oauth2,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(in crate::connections) enum GrantType {
    ClientCredentials,
    AuthorizationCode,
}

/// Where the token endpoint takes the client's id and secret.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(in crate::connections) enum ClientAuth {
    #[default]
    Basic,
    Body,
}

impl Client {
    /// Checks what may be secret by hand first, because serde's messages quote the offending value.
    pub fn read(given: Value) -> Result<Self, String> {
        for (name, field) in given.as_object().into_iter().flatten() {
            let (fits, wanted) = match name.as_str() {
                "scopes" => (field.is_array(), "a list of strings"),
                "authorization_params" | "token_params" => {
                    let params = field.as_object();
                    (
                        params.is_some_and(|it| it.values().all(Value::is_string)),
                        "an object of strings",
                    )
                }
                "token_url" | "authorization_url" => (
                    field.as_str().is_some_and(is_endpoint),
                    "an http or https URL without a user name, a password or a fragment",
                ),
                _ => (field.is_string(), "a string"),
            };
            if !fits && !field.is_null() {
                return Err(format!("the oauth2 credential's `{name}` must be {wanted}"));
            }
        }
        serde_json::from_value(given).map_err(|why| format!("the oauth2 credential: {why}"))
    }

    /// Trims what pasting leaves, and refuses what could not work.
    pub fn cleaned(mut self, app: &App) -> Result<Self> {
        let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let refuse = |why: &str| invalid(format!("the oauth2 credential {why}"));
        self.client_id =
            filled(&self.client_id).ok_or_else(|| refuse("has an empty `client_id`"))?;
        self.client_secret = self.client_secret.as_deref().and_then(filled);
        self.audience = self.audience.as_deref().and_then(filled);
        self.scopes = self.scopes.iter().filter_map(|scope| filled(scope)).collect();

        let has_consent_page = self.authorization_url.is_some();
        match self.grant_type {
            GrantType::AuthorizationCode if !has_consent_page => {
                return Err(refuse("needs an `authorization_url` for authorization_code"));
            }
            GrantType::ClientCredentials if self.client_secret.is_none() => {
                return Err(refuse("needs a `client_secret` for client_credentials"));
            }
            GrantType::ClientCredentials
                if has_consent_page || !self.authorization_params.is_empty() =>
            {
                return Err(refuse(
                    "takes `authorization_url` and `authorization_params` only for authorization_code",
                ));
            }
            _ => {}
        }
        let urls = self.authorization_url.iter().chain([&self.token_url]);
        let in_urls = urls.flat_map(Url::query_pairs).map(|(name, _)| name);
        let extra = self.authorization_params.keys().chain(self.token_params.keys());
        if let Some(name) =
            in_urls.chain(extra.map(Into::into)).find(|it| RESERVED.contains(&&**it))
        {
            return Err(refuse(&format!(
                "cannot have `{name}` in a URL or as an extra parameter, because Toolsmith sets it"
            )));
        }
        let reachable = app.sandbox.egress().check_url(&self.token_url);
        reachable.map_err(|why| Error::invalid("address_not_allowed", "auth", why.message))?;
        Ok(self)
    }

    /// The parameters that say what access is wanted.
    pub fn access_params(&self) -> impl Iterator<Item = (&'static str, String)> {
        let scope = (!self.scopes.is_empty()).then(|| ("scope", self.scopes.join(" ")));
        scope.into_iter().chain(self.audience.clone().map(|audience| ("audience", audience)))
    }

    /// The host that codes and secrets are sent to.
    pub fn provider(&self) -> &str {
        self.token_url.host_str().unwrap_or_default()
    }
}

fn is_endpoint(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.fragment()) == ("", None, None)
    })
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Client").field(&self.provider()).finish()
    }
}
