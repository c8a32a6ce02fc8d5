//! A connection's `auth`: reading it, checking it, and the headers that it becomes.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::message::is_host_header;
use crate::path;
use crate::scrub::Scrubber;

const BYTE_ORDER_MARK: char = '\u{feff}';

const MAX_CREDENTIALS: usize = 16;
const MAX_FIELD_BYTES: usize = 16 * 1024;

/// None, one or several credentials, all sent with every request to their connector's origin.
/// Clones share all, so a [`crate::Target`] that is kept between runs makes its scrubber once.
#[derive(Clone, Default)]
pub struct Credentials(Arc<Shared>);

#[derive(Default)]
struct Shared {
    parts: Vec<Auth>,
    scrubber: OnceLock<Scrubber>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Auth {
    None {},
    Bearer {
        token: String,
    },
    Header {
        name: String,
        value: String,
    },
    Query {
        name: String,
        value: String,
    },
    Basic {
        username: String,
        #[serde(default)]
        password: String,
    },
    /// A secret prefix after the base URL's path, as in webhook URLs.
    Path {
        value: String,
    },
    /// Scrubbed like the others, but never sent.
    #[serde(skip)]
    Withheld(String),
}

impl Credentials {
    fn of(parts: impl IntoIterator<Item = Auth>) -> Self {
        Self(Arc::new(Shared { parts: Vec::from_iter(parts), scrubber: OnceLock::new() }))
    }

    /// Trims what pasting leaves around a secret, and refuses what could not be sent.
    pub fn cleaned(self) -> Result<Self, String> {
        let cleaned = self.iter().cloned().map(Auth::cleaned).collect::<Result<Vec<_>, _>>()?;
        let mut places = HashSet::new();
        for auth in &cleaned {
            let place = match (auth, auth.header()?) {
                (_, Some((name, _))) => format!("the {name} header"),
                (Auth::Query { name, .. }, _) => format!("the query parameter {name}"),
                _ => "the path".to_owned(),
            };
            if let Some(place) = places.replace(place) {
                return Err(format!("two credentials set {place}; keep one"));
            }
        }
        Ok(Self::of(cleaned))
    }

    pub fn with_bearer(self, token: &str) -> Self {
        Self::of(self.iter().cloned().chain([Auth::Bearer { token: token.to_owned() }]))
    }

    /// Adds secrets that are only to be scrubbed, such as a refresh token.
    pub fn withholding(self, secrets: impl IntoIterator<Item = String>) -> Self {
        Self::of(self.iter().cloned().chain(secrets.into_iter().map(Auth::Withheld)))
    }

    /// `text` without any of these credentials.
    pub fn scrubbed(&self, text: String) -> String {
        self.scrubber().text(text)
    }

    pub fn scrubbed_value(&self, value: Value) -> Value {
        self.scrubber().value(value)
    }

    /// The schema of one credential.
    pub fn part_schema() -> RefOr<Schema> {
        Auth::schema()
    }

    /// The `type` of each credential; empty where there is none.
    pub fn kinds(&self) -> Vec<&'static str> {
        self.0.parts.iter().map(Auth::kind).collect()
    }

    pub fn is_none(&self) -> bool {
        self.0.parts.is_empty()
    }

    pub(crate) fn scrubber(&self) -> &Scrubber {
        self.0.scrubber.get_or_init(|| Scrubber::of(self.iter()))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Auth> {
        self.0.parts.iter()
    }

    pub(crate) fn query(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter_map(|auth| match auth {
            Auth::Query { name, value } => Some((name.as_str(), value.as_str())),
            _ => None,
        })
    }

    pub(crate) fn path_prefix(&self) -> Option<&str> {
        self.iter().find_map(|auth| match auth {
            Auth::Path { value } => Some(value.trim_matches('/')),
            _ => None,
        })
    }
}

impl Auth {
    /// Checks the shape by hand first, because serde's own messages quote the offending value.
    fn read(value: Value) -> Result<Self, String> {
        let Some(fields) = value.as_object() else {
            return Err(r#"auth must be an object such as {"type": "bearer", "token": "…"}, or a list of them"#.into());
        };
        for (name, field) in fields {
            if field.as_str().is_none_or(|text| text.len() > MAX_FIELD_BYTES) {
                return Err(format!(
                    "auth's `{name}` must be a string of at most {MAX_FIELD_BYTES} bytes"
                ));
            }
        }
        serde_json::from_value(value).map_err(|error| error.to_string())
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::None {} => "none",
            Self::Bearer { .. } => "bearer",
            Self::Header { .. } => "header",
            Self::Query { .. } => "query",
            Self::Basic { .. } => "basic",
            Self::Path { .. } => "path",
            Self::Withheld(_) => "withheld",
        }
    }

    fn cleaned(self) -> Result<Self, String> {
        let kind = self.kind();
        let filled = |field: &str, text: &str| match trim(text) {
            "" => Err(format!("the {kind} credential's `{field}` is empty")),
            text => Ok(text.to_owned()),
        };
        Ok(match self {
            Self::None {} | Self::Withheld(_) => self,
            Self::Bearer { token } => {
                let scheme = trim(&token).split_once(' ');
                let scheme = scheme.filter(|(word, _)| word.eq_ignore_ascii_case("bearer"));
                Self::Bearer { token: filled("token", scheme.map_or(&token, |(_, rest)| rest))? }
            }
            Self::Header { name, value } => {
                Self::Header { name: filled("name", &name)?, value: filled("value", &value)? }
            }
            Self::Query { name, value } => {
                Self::Query { name: filled("name", &name)?, value: filled("value", &value)? }
            }
            Self::Basic { username, password } => {
                // Either half may be empty where the other is a key, and a password may end in a space.
                let (username, password) =
                    (trim(&username), password.trim_matches(['\r', '\n', BYTE_ORDER_MARK]));
                if username.is_empty() && password.is_empty() {
                    return Err(
                        "the basic credential's `username` and `password` are both empty".into()
                    );
                }
                if username.contains(':') {
                    return Err("the basic credential's `username` cannot hold a colon".into());
                }
                Self::Basic { username: username.to_owned(), password: password.to_owned() }
            }
            Self::Path { value } => {
                let value = filled("value", trim(&value).trim_matches('/'))?;
                if value.contains(['?', '#']) || path::check(&value).is_err() {
                    return Err("the path credential's `value` must be only the secret segments that follow the base URL".into());
                }
                Self::Path { value }
            }
        })
    }

    /// The header that carries this credential, if one does.
    pub fn header(&self) -> Result<Option<(HeaderName, HeaderValue)>, String> {
        let (name, value) = match self {
            Self::Bearer { token } => (AUTHORIZATION, format!("Bearer {token}")),
            Self::Basic { username, password } => {
                (AUTHORIZATION, format!("Basic {}", basic_token(username, password)))
            }
            Self::Header { name, value } => {
                let name = name.parse().ok().filter(|name| !is_host_header(name));
                let name = name.ok_or(
                    "the header credential's `name` must be a header name such as X-Api-Key",
                )?;
                (name, value.clone())
            }
            Self::None {} | Self::Query { .. } | Self::Path { .. } | Self::Withheld(_) => {
                return Ok(None);
            }
        };
        let mut value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| {
            format!("the {} credential holds a line break or a control character", self.kind())
        })?;
        value.set_sensitive(true);
        Ok(Some((name, value)))
    }
}

pub(crate) fn basic_token(username: &str, password: &str) -> String {
    BASE64_STANDARD.encode(format!("{username}:{password}"))
}

impl<'de> Deserialize<'de> for Credentials {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Array(values) => values,
            value => vec![value],
        };
        if values.len() > MAX_CREDENTIALS {
            return Err(de::Error::custom(format!(
                "auth may list at most {MAX_CREDENTIALS} credentials"
            )));
        }
        let all: Result<Vec<_>, _> = values.into_iter().map(Auth::read).collect();
        let mut all = all.map_err(de::Error::custom)?;
        all.retain(|auth| !matches!(auth, Auth::None {}));
        Ok(Self::of(all))
    }
}

impl Serialize for Credentials {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.parts.as_slice() {
            [] => Auth::None {}.serialize(serializer),
            [one] => one.serialize(serializer),
            several => several.serialize(serializer),
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Credentials").field(&self.kinds()).finish()
    }
}

/// Also of what a file or a web page adds unseen. An API would echo the secret without it.
fn trim(text: &str) -> &str {
    text.trim_matches(|it: char| it.is_whitespace() || matches!(it, BYTE_ORDER_MARK | '\u{200b}'))
}
