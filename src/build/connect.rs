//! Setting up a connector and its connection from the flags of `toolsmith build`.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use shared::config::given;
use shared::pasted::Curl;
use shared::text::{MAX_KEY_CHARS, is_key_char};
use url::Url;

use super::display::Display;
use crate::client::{Client, text};
use crate::input;

const KEPT_FIELDS: [&str; 7] = [
    "base_url",
    "name",
    "openapi_url",
    "docs_url",
    "graphql_url",
    "read_operations",
    "extra_origins",
];

#[derive(Clone, clap::Args)]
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
    /// A bearer token, or @FILE
    #[arg(long, value_name = "TOKEN", visible_alias = "token")]
    bearer: Option<String>,
    /// A header that authenticates, or @FILE
    #[arg(long, value_name = "'NAME: VALUE'")]
    header: Vec<String>,
    /// Basic authentication, or @FILE
    #[arg(long, value_name = "USER:PASSWORD")]
    basic: Option<String>,
    /// Any credentials, in the form that the REST API takes, or @FILE
    #[arg(long, value_name = "JSON", conflicts_with_all = ["bearer", "header", "basic"])]
    auth: Option<String>,
    /// What tests may do on the connection [default for a new one: reads]
    #[arg(long, value_parser = ["reads", "writes"])]
    build_testing: Option<String>,
    #[arg(skip)]
    curls_credentials: Vec<Value>,
}

impl ApiArguments {
    /// With the address and the credentials of a curl command, where no flag gives them.
    pub fn completed_by(mut self, command: &str) -> anyhow::Result<Self> {
        let curl = Curl::first(command).context("--curl holds no curl command with a URL")?;
        let stated = given(&self.base_url).and_then(|url| Url::parse(url).ok());
        let is_elsewhere = stated
            .zip(curl.origin())
            .is_some_and(|(url, origin)| url.origin().ascii_serialization() != origin);
        if self.base_url.is_none() {
            let origin =
                curl.origin().context("--curl names no http or https host; give --base-url")?;
            self.base_url = Some(origin);
        }
        if self.auth.is_some() || self.bearer.is_some() || self.basic.is_some() {
            return Ok(self);
        }
        let auth = curl.auth();
        // A `--header` may be the real credential, or only something more to send.
        if !self.header.is_empty() && (auth.is_err() || is_elsewhere) {
            return Ok(self);
        }
        let auth = auth.map_err(|why| {
            anyhow!("--curl: {why}; give the real one with --bearer, --header, --basic or --auth")
        })?;
        ensure!(
            auth.is_empty() || !is_elsewhere,
            "--curl has credentials for another host than --base-url"
        );
        self.curls_credentials = auth.iter().map(|part| json!(part)).collect();
        Ok(self)
    }

    /// Returns the connector's key, if the flags name one.
    pub async fn connect(
        &self,
        client: &Client,
        display: &Display,
    ) -> anyhow::Result<Option<String>> {
        let (changes, auth) = (self.profile()?, self.auth()?);
        let base_url = given(&self.base_url).map(sandbox::parse_base_url).transpose();
        let base_url = base_url.map_err(|why| anyhow!("--base-url: {why}"))?;
        let sets_up = !changes.is_empty() || auth.is_some() || self.build_testing.is_some();
        let key = match (&self.connector, &base_url) {
            (Some(key), _) => shared::text::key("--connector", key)?,
            (None, Some(url)) => key_for(url),
            (None, None) if sets_up => {
                bail!("say which API this is, with --base-url or --connector")
            }
            (None, None) => return Ok(None),
        };
        if !sets_up {
            return Ok(Some(key));
        }
        let path = format!("/v1/connectors/{key}");
        let existing = client.find(&path).await?;
        require_same_api(&key, existing.as_ref(), base_url.as_ref())?;
        // The spec may be behind a login, so new credentials must be in place before it is read.
        let was_connected = self.change_connection(client, &key, &auth).await?;
        if !changes.is_empty() {
            save_connector(client, &key, existing, changes).await?;
        }
        if !was_connected {
            let new = json!({
                "connector": key,
                "auth": auth.unwrap_or_else(|| json!({"type": "none"})),
                "build_testing": self.build_testing.as_deref().unwrap_or("reads"),
            });
            client.post("/v1/connections", &new).await?;
        }
        display.spec(&client.get(&path).await?);
        Ok(Some(key))
    }

    fn profile(&self) -> anyhow::Result<Vec<(&'static str, Value)>> {
        let urls = [
            ("base_url", &self.base_url),
            ("docs_url", &self.docs_url),
            ("graphql_url", &self.graphql_url),
        ];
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

    fn auth(&self) -> anyhow::Result<Option<Value>> {
        if let Some(auth) = &self.auth {
            return input::json("--auth", auth).map(Some);
        }
        let halves = |flag: &str, argument: &str| -> anyhow::Result<(String, String)> {
            let whole = input::text(argument)?;
            let halves = whole.trim_end_matches(['\r', '\n']).split_once(':');
            let (left, right) =
                halves.with_context(|| format!("{flag} needs a colon between its two parts"))?;
            Ok((left.to_owned(), right.to_owned()))
        };
        let mut parts = Vec::new();
        if let Some(token) = &self.bearer {
            parts.push(json!({"type": "bearer", "token": input::text(token)?}));
        }
        for header in &self.header {
            let (name, value) = halves("--header", header)?;
            parts.push(json!({"type": "header", "name": name, "value": value}));
        }
        if let Some(basic) = &self.basic {
            let (username, password) = halves("--basic", basic)?;
            parts.push(json!({"type": "basic", "username": username, "password": password}));
        }
        let replaced: Vec<_> = parts.iter().filter_map(header_of).collect();
        let is_kept = |part: &&Value| header_of(part).is_none_or(|name| !replaced.contains(&name));
        parts.extend(self.curls_credentials.iter().filter(is_kept).cloned());
        Ok(Some(parts).filter(|parts| !parts.is_empty()).map(Value::Array))
    }

    /// False where the connector has no production connection yet.
    async fn change_connection(
        &self,
        client: &Client,
        key: &str,
        auth: &Option<Value>,
    ) -> anyhow::Result<bool> {
        let listed = client.list(&format!("/v1/connections?connector={key}")).await?;
        let Some(existing) = listed.iter().find(|one| one["environment"] == "production") else {
            return Ok(false);
        };
        let path = format!("/v1/connections/{}", text(existing, "id"));
        let change = json!({"auth": auth, "build_testing": self.build_testing});
        client.send(Method::PATCH, &path, &change).await?;
        if auth.is_some() {
            crate::output::Stream::Stderr.line(&format!(
                "These credentials have replaced those that `{key}` had, for all its tools."
            ));
        }
        Ok(true)
    }
}

/// The header that a credential is sent in.
fn header_of(part: &Value) -> Option<String> {
    match text(part, "type") {
        "header" => Some(text(part, "name").trim().to_ascii_lowercase()),
        "bearer" | "basic" => Some("authorization".to_owned()),
        _ => None,
    }
}

/// Moving a connector would break its tools, and remove its connections.
fn require_same_api(
    key: &str,
    existing: Option<&Value>,
    asked: Option<&Url>,
) -> anyhow::Result<()> {
    match (existing.map(|connector| text(connector, "base_url")), asked) {
        (None, None) => bail!("there is no connector `{key}` yet, so give its --base-url"),
        (Some(stored), Some(asked)) if stored != asked.as_str().trim_end_matches('/') => bail!(
            "the connector `{key}` is at {stored}; name another with --connector, \
             or move it with PUT /v1/connectors/{key}"
        ),
        _ => Ok(()),
    }
}

async fn save_connector(
    client: &Client,
    key: &str,
    existing: Option<Value>,
    changes: Vec<(&str, Value)>,
) -> anyhow::Result<Value> {
    let mut body = json!({"key": key});
    let kept =
        existing.iter().flat_map(|existing| KEPT_FIELDS.map(|name| (name, existing[name].clone())));
    for (name, value) in kept.chain(changes) {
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
