//! Where a server comes from and what it is given, as an admin describes it.

use std::collections::BTreeMap;

use sandbox::Credentials;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;

use super::confinement::Folders;
use super::local::Local;
use super::package::{Package, Registry};
use crate::{Error, Result, audit_log, connectors, text};

const MAX_SETTINGS_BYTES: usize = 64 * 1024;

pub(super) type Environment = BTreeMap<String, String>;

/// Give `url` for a remote server, or `npm` or `pypi` with `version` for a local one.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMcpServer {
    /// Needed to add one. Its tools are named `<key>__<tool>`.
    pub key: Option<String>,
    /// A streamable HTTP endpoint.
    pub url: Option<String>,
    /// Static credentials, as for a connection.
    #[schema(value_type = Option<Value>)]
    pub auth: Option<Credentials>,
    /// A package's name on npm.
    pub npm: Option<String>,
    /// A package's name on PyPI.
    pub pypi: Option<String>,
    /// One exact version.
    pub version: Option<String>,
    /// Which of the package's programs to start, where that is not plain from its name.
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    /// Secret variables: stored encrypted, and scrubbed from all that the server says.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Variables that are no secret, and so may appear in results.
    #[serde(default)]
    pub plain_env: BTreeMap<String, String>,
    /// What a package may reach besides the system's folders and its own.
    #[serde(default)]
    pub folders: Folders,
    /// Runs a package with all the rights of Toolsmith's user, who can read the secret key.
    #[serde(default)]
    pub unconfined: bool,
    /// How often its tools are read again: 300 by default, at most a day.
    pub refresh_seconds: Option<i64>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = McpServerSource)]
pub enum Source {
    Remote { url: Url },
    Local(Local),
}

impl Source {
    /// For the audit log: without the path, arguments and variables, where a secret may be.
    pub(super) fn outline(&self) -> Value {
        match self {
            Self::Remote { url } => json!({"origin": audit_log::origin(url)}),
            Self::Local(Local { package, folders, unconfined, .. }) => {
                json!({"package": package, "folders": folders, "unconfined": unconfined})
            }
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Secrets {
    pub auth: Credentials,
    pub env: Environment,
}

impl Secrets {
    pub fn to_scrub(&self) -> Credentials {
        // A pasted secret may end in a line break that the server drops.
        self.auth.clone().withholding(self.env.values().map(|value| value.trim().to_owned()))
    }
}

impl NewMcpServer {
    pub(super) fn checked(mut self) -> Result<(Source, Secrets)> {
        let settings =
            json!([self.url, self.auth, self.args, self.env, self.plain_env, self.folders]);
        text::within(
            "url, auth, args, env and folders",
            settings.to_string().len(),
            MAX_SETTINGS_BYTES,
        )?;
        match (self.url.take(), self.npm.take(), self.pypi.take()) {
            (Some(url), None, None) => self.remote(&url),
            (None, Some(name), None) => self.local(Registry::Npm, &name),
            (None, None, Some(name)) => self.local(Registry::Pypi, &name),
            _ => Err(invalid("url", "Give exactly one of `url`, `npm` and `pypi`.".to_owned())),
        }
    }

    fn remote(self, url: &str) -> Result<(Source, Secrets)> {
        let local_fields = [
            ("version", self.version.is_some()),
            ("command", self.command.is_some()),
            ("args", !self.args.is_empty()),
            ("env", !self.env.is_empty()),
            ("plain_env", !self.plain_env.is_empty()),
            ("folders", !self.folders.is_empty()),
            ("unconfined", self.unconfined),
        ];
        if let Some((field, _)) = local_fields.into_iter().find(|(_, is_given)| *is_given) {
            return Err(invalid(field, format!("`{field}` is for a package, not for a `url`.")));
        }
        let url = connectors::url_without_secrets("url", url, "`auth`")?;
        let auth = self.auth.unwrap_or_default().cleaned();
        let auth = auth.map_err(|why| Error::invalid("invalid_auth", "auth", why))?;
        Ok((Source::Remote { url }, Secrets { auth, ..Secrets::default() }))
    }

    fn local(self, registry: Registry, name: &str) -> Result<(Source, Secrets)> {
        let Self { auth, version, command, args, env, plain_env, folders, unconfined, .. } = self;
        if auth.is_some() {
            return Err(invalid("auth", "A package gets its secrets in `env`.".to_owned()));
        }
        let package = Package::checked(registry, name, &version.unwrap_or_default(), command)?;
        if args.iter().any(|argument| argument.contains('\0')) {
            return Err(invalid("args", "An argument cannot hold a NUL character.".to_owned()));
        }
        check_environment("env", &env)?;
        check_environment("plain_env", &plain_env)?;
        if unconfined && !folders.is_empty() {
            let message = "An `unconfined` server is held to no `folders`. Leave out one of them.";
            return Err(invalid("unconfined", message.to_owned()));
        }
        let local = Local { package, args, plain_env, folders, unconfined };
        Ok((Source::Local(local), Secrets { env, ..Secrets::default() }))
    }
}

fn check_environment(field: &str, variables: &Environment) -> Result<()> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    if variables.iter().all(|(name, value)| is_name(name) && !value.contains('\0')) {
        return Ok(());
    }
    // Nothing is quoted: a bad name may be a whole `NAME=secret`.
    let message = format!(
        "In `{field}`, a name must be letters, digits and `_`, and a value cannot hold NUL."
    );
    Err(invalid(field, message))
}

fn invalid(field: &str, message: String) -> Error {
    Error::invalid("invalid_request", field, message)
}
