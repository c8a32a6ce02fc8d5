//! Setting up a connector and its connection from the flags of `toolsmith build`.

use std::path::Path;

use anyhow::{Context, anyhow, bail};
use reqwest::Method;
use serde_json::{Value, json};
use shared::config::given;
use shared::connectors::Profile;
use shared::pasted::Curl;
use shared::text::{MAX_KEY_CHARS, is_key_char};
use url::Url;

use super::correct;
use super::display::Display;
use super::login::Login;
use crate::client::{Client, text};
use crate::input;

#[derive(clap::Args)]
#[command(next_help_heading = "The API (kept for later builds)")]
pub struct ApiArguments {
    /// The connector's key [default: from --base-url, or the builder picks]
    #[arg(long, value_name = "KEY")]
    connector: Option<String>,
    /// Where the API is
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Its Swagger 2 or OpenAPI 3 spec
    #[arg(long, value_name = "FILE|URL")]
    spec: Option<String>,
    /// A page that documents it
    #[arg(long, value_name = "URL")]
    docs_url: Option<String>,
    /// Its GraphQL endpoint
    #[arg(long, value_name = "URL")]
    graphql_url: Option<String>,
    /// A request that only reads although it is not GET, such as 'POST /search'
    #[arg(long, value_name = "OPERATION")]
    read_operation: Vec<String>,
    #[command(flatten)]
    login: Login,
    /// Let these credentials replace other ones that the API has, for all its tools
    #[arg(long)]
    replace_credentials: bool,
    /// What tests may do on the connection [default for a new one: reads]
    #[arg(long, value_name = "WHAT", value_parser = ["reads", "writes"])]
    build_testing: Option<String>,
}

impl ApiArguments {
    /// Returns the connector's key, if the flags or the curl command name one.
    pub async fn connect(
        &self,
        curl: Option<&Curl>,
        client: &Client,
        display: &Display,
    ) -> anyhow::Result<Option<String>> {
        let mut changes = self.profile()?;
        let named = self.connector.as_deref().map(|key| shared::text::key("--connector", key));
        let named = named.transpose()?;
        let base_url = self.base_url(named.as_deref(), curl, client).await?;
        changes.extend(base_url.iter().map(|url| ("base_url", json!(url))));
        let auth = self.login.auth(curl, base_url.as_ref())?;
        if changes.is_empty() && auth.is_none() && self.build_testing.is_none() {
            return Ok(named);
        }
        let key = named.or_else(|| base_url.as_ref().map(key_for));
        let key = key.context("say which API this is, with --base-url or --connector")?;
        let path = format!("/v1/connectors/{key}");
        let existing: Option<Profile> =
            client.find(&path).await?.map(serde_json::from_value).transpose()?;
        let plain = |url: &Url| url.as_str().trim_end_matches('/').to_owned();
        let loses_connections = match (existing.as_ref().map(|it| &it.base_url), &base_url) {
            (None, None) => bail!("there is no connector `{key}` yet, so give its --base-url"),
            (Some(from), Some(to)) if plain(from) != plain(to) => {
                let replaces = self.replace_credentials;
                correct::require_movable(client, &key, [from, to], auth.as_ref(), replaces).await?;
                from.origin() != to.origin()
            }
            _ => false,
        };
        // The spec may be behind a login, so new credentials must be in place before it is read.
        let was_connected =
            !loses_connections && self.change_connection(client, &key, auth.as_ref()).await?;
        if !changes.is_empty() {
            save_connector(client, &key, existing, changes).await?;
        }
        if !was_connected {
            let new = json!({
                "connector": key,
                "auth": auth.clone().unwrap_or_else(|| json!({"type": "none"})),
                "build_testing": self.build_testing.as_deref().unwrap_or("reads"),
            });
            client.post("/v1/connections", &new).await?;
        }
        display.spec(&client.get(&path).await?);
        Ok(Some(key))
    }

    /// A curl command does not show where the base URL ends, so a named connector's own comes first.
    async fn base_url(
        &self,
        connector: Option<&str>,
        curl: Option<&Curl>,
        client: &Client,
    ) -> anyhow::Result<Option<Url>> {
        let url = match (given(&self.base_url), curl) {
            (Some(url), _) => url.to_owned(),
            (None, None) => return Ok(None),
            (None, Some(curl)) => {
                let stored = match connector {
                    Some(key) => client.find(&format!("/v1/connectors/{key}")).await?,
                    None => None,
                };
                let stored = stored.map(|connector| text(&connector, "base_url").to_owned());
                stored
                    .or(curl.origin())
                    .context("--curl names no http or https host; give --base-url")?
            }
        };
        sandbox::parse_base_url(&url).map(Some).map_err(|why| anyhow!("--base-url: {why}"))
    }

    fn profile(&self) -> anyhow::Result<Vec<(&'static str, Value)>> {
        let urls = [("docs_url", &self.docs_url), ("graphql_url", &self.graphql_url)];
        let mut fields: Vec<_> =
            urls.iter().filter_map(|(name, url)| Some((*name, json!(given(url)?)))).collect();
        match given(&self.spec) {
            Some(url) if url.contains("://") => fields.push(("openapi_url", json!(url))),
            Some(path) => fields.extend([
                ("openapi", json!(input::file(Path::new(path))?)),
                ("openapi_url", Value::Null),
            ]),
            None => {}
        }
        if !self.read_operation.is_empty() {
            fields.push(("read_operations", json!(self.read_operation)));
        }
        Ok(fields)
    }

    /// False where the connector has no production connection yet.
    async fn change_connection(
        &self,
        client: &Client,
        key: &str,
        mut auth: Option<&Value>,
    ) -> anyhow::Result<bool> {
        let listed = client.list(&format!("/v1/connections?connector={key}")).await?;
        let Some(existing) = listed.iter().find(|one| one["environment"] == "production") else {
            return Ok(false);
        };
        let id = text(existing, "id");
        // A stored secret cannot be read back, so one that is replaced is lost.
        let is_kept = existing["auth_types"] != json!([]) && !self.replace_credentials;
        if is_kept && auth.is_some() && correct::is_other(client, existing, auth.take()).await? {
            let message = format!(
                "`{key}` has other credentials, so nothing was changed. Leave these out to \
                     build with those, or add --replace-credentials to replace them for all its tools."
            );
            bail!(shared::Error::conflict("credentials_differ", message));
        }
        if auth.is_some() || self.build_testing.is_some() {
            let change = json!({"auth": auth, "build_testing": self.build_testing});
            client.send(Method::PATCH, &format!("/v1/connections/{id}"), &change).await?;
        }
        Ok(true)
    }
}

async fn save_connector(
    client: &Client,
    key: &str,
    existing: Option<Profile>,
    changes: Vec<(&str, Value)>,
) -> anyhow::Result<Value> {
    let mut body = json!(existing);
    body["key"] = json!(key);
    for (name, value) in changes {
        match (body[name].as_array_mut(), value) {
            // Earlier tools depend on the earlier `read_operations`.
            (Some(listed), Value::Array(mut more)) => {
                more.retain(|operation| !listed.contains(operation));
                listed.append(&mut more);
            }
            (_, value) => body[name] = value,
        }
    }
    match existing {
        Some(_) => client.send(Method::PUT, &format!("/v1/connectors/{key}"), &body).await,
        None => client.post("/v1/connectors", &body).await,
    }
}

/// `https://api.example.com/v2` gives `api_example_com_v2`.
fn key_for(url: &Url) -> String {
    let address = format!("{}{}", url.authority(), url.path());
    let words: Vec<_> = address
        .split(|character| !is_key_char(character))
        .filter(|word| !word.is_empty())
        .collect();
    words.join("_").chars().take(MAX_KEY_CHARS).collect()
}
