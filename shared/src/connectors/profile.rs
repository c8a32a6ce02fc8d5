//! What an admin says about an API, and the checks on it.

use sandbox::Pattern;
use serde::{Deserialize, Serialize, Serializer};
use url::Url;
use utoipa::ToSchema;

use crate::pasted::is_secret_parameter;
use crate::{App, Error, Result, text};

const MAX_URL_BYTES: usize = 4096;
const MAX_LISTED: usize = 200;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConnector {
    /// Needed to create one.
    pub key: Option<String>,
    /// Paths are appended to it. It always wins over the spec's `servers` or `host`.
    pub base_url: String,
    pub name: Option<String>,
    pub openapi_url: Option<String>,
    /// A Swagger 2 or OpenAPI 3 document, as JSON or YAML text.
    pub openapi: Option<String>,
    pub docs_url: Option<String>,
    pub graphql_url: Option<String>,
    /// Requests that change nothing although they are not GET, such as `POST /search`.
    pub read_operations: Option<Vec<String>>,
    /// Other origins that reads may be redirected to, without credentials.
    pub extra_origins: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    pub name: String,
    #[serde(serialize_with = "without_last_slash")]
    pub base_url: Url,
    pub openapi_url: Option<Url>,
    pub docs_url: Option<Url>,
    pub graphql_url: Option<Url>,
    pub read_operations: Vec<Pattern>,
    pub extra_origins: Vec<Url>,
}

fn without_last_slash<S: Serializer>(url: &Url, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(url.as_str().trim_end_matches('/'))
}

impl Profile {
    pub(super) fn checked(app: &App, key: &str, new: &NewConnector) -> Result<Self> {
        let name = text::optional("name", new.name.as_deref(), 200)?;
        let profile = Self {
            name: name.unwrap_or_else(|| key.to_owned()),
            base_url: base_url(app, &new.base_url)?,
            openapi_url: document_url("openapi_url", &new.openapi_url)?,
            docs_url: document_url("docs_url", &new.docs_url)?,
            graphql_url: document_url("graphql_url", &new.graphql_url)?,
            read_operations: each("read_operations", &new.read_operations, str::parse)?,
            extra_origins: each("extra_origins", &new.extra_origins, origin)?,
        };
        if profile.graphql_url.as_ref().is_some_and(|url| !profile.is_own_origin(url)) {
            let message = "`graphql_url` must have the scheme, host and port of `base_url`, \
                           because credentials go nowhere else.";
            return Err(Error::invalid("invalid_url", "graphql_url", message));
        }
        Ok(profile)
    }

    pub fn is_own_origin(&self, url: &Url) -> bool {
        url.origin() == self.base_url.origin()
    }

    /// Whether a request that fits `pattern` may be a write. At a GraphQL endpoint, that depends
    /// on the document, which the host reads when it is sent.
    pub fn is_write(&self, pattern: &Pattern) -> bool {
        !pattern.is_read(&self.read_operations) || self.is_graphql(pattern)
    }

    pub fn is_graphql(&self, pattern: &Pattern) -> bool {
        self.graphql_url.as_ref().is_some_and(|url| pattern.is_graphql(&self.base_url, url))
    }
}

pub(crate) fn base_url(app: &App, text: &str) -> Result<Url> {
    text::within("base_url", text.len(), MAX_URL_BYTES)?;
    let url = sandbox::parse_base_url(text).map_err(|why| bad_url("base_url", &why))?;
    let reachable = app.sandbox.egress().check_url(&url);
    reachable
        .map_err(|refusal| Error::invalid("address_not_allowed", "base_url", refusal.message))?;
    Ok(url)
}

fn document_url(field: &str, given: &Option<String>) -> Result<Option<Url>> {
    let text = text::optional(field, given.as_deref(), MAX_URL_BYTES)?;
    text.map(|text| url_without_secrets(field, &text, "a connection's `auth`")).transpose()
}

/// For a URL that is stored unsealed, and so may be shown or exported. A secret belongs in `auth`.
pub(crate) fn url_without_secrets(field: &str, text: &str, auth: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| bad_url(field, "it must begin with https:// or http://"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(bad_url(
            field,
            &format!("it holds a user name or password, which belong in {auth}"),
        ));
    }
    let secret = url.query_pairs().find(|(name, value)| is_secret_parameter(name, value, true));
    if let Some((name, _)) = secret {
        let why = format!("its `{name}` looks like a credential; put it in {auth}, as type query");
        return Err(bad_url(field, &why));
    }
    Ok(url)
}

fn bad_url(field: &str, why: &str) -> Error {
    Error::invalid("invalid_url", field, format!("`{field}` cannot be used: {why}"))
}

fn origin(text: &str) -> Result<Url, String> {
    let url = sandbox::parse_base_url(text)?;
    if url.path() != "/" {
        return Err(format!("{url} has a path; an origin is a scheme, a host and a port"));
    }
    Ok(url)
}

fn each<T>(
    field: &str,
    given: &Option<Vec<String>>,
    read: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>> {
    let items = given.as_deref().unwrap_or_default();
    let refuse =
        |why: String| Error::invalid("invalid_request", field, format!("`{field}`: {why}"));
    if items.len() > MAX_LISTED {
        return Err(refuse(format!("at most {MAX_LISTED} may be listed")));
    }
    items.iter().map(|item| read(item).map_err(refuse)).collect()
}
