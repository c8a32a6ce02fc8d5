//! Whether a request reads or writes, judged from the request alone.

use std::collections::HashMap;

use http::Method;
use serde_json::value::RawValue;
use url::form_urlencoded;

use super::graphql;
use crate::Target;
use crate::egress::Hop;
use crate::media::Media;

const OVERRIDE_HEADERS: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];
const OVERRIDE_FIELD: &str = "_method";

pub(super) struct Intent {
    pub is_write: bool,
    /// Methods that the request asks the server to use in place of its own.
    pub overrides: Vec<String>,
}

impl Intent {
    pub fn of(hop: &Hop, target: &Target) -> Self {
        let overrides = overrides(hop);
        let is_read = if target.is_graphql(&hop.url) {
            graphql::only_queries(hop)
        } else {
            matches!(hop.method, Method::GET | Method::HEAD)
                || target.operation_path(&hop.url).is_some_and(|path| {
                    target.read_operations.iter().any(|read| read.matches(&hop.method, path))
                })
        };
        Self { is_write: !is_read || !overrides.is_empty(), overrides }
    }
}

fn overrides(hop: &Hop) -> Vec<String> {
    // CGI and its heirs read `_` in a header's name as `-`.
    let in_headers = hop
        .headers
        .iter()
        .filter(|(name, _)| OVERRIDE_HEADERS.contains(&name.as_str().replace('_', "-").as_str()))
        .map(|(_, value)| String::from_utf8_lossy(value.as_bytes()).into_owned());
    in_headers
        .chain(in_form(hop.url.query().unwrap_or_default().as_bytes()))
        .chain(in_body(hop))
        .collect()
}

fn in_form(form: &[u8]) -> impl Iterator<Item = String> {
    form_urlencoded::parse(form)
        .filter(|(name, _)| name == OVERRIDE_FIELD)
        .map(|(_, value)| value.into_owned())
}

fn in_body(hop: &Hop) -> Vec<String> {
    let body = hop.content();
    match hop.media() {
        Some(Media::Form) | None => in_form(body).collect(),
        Some(Media::Json) => {
            let fields: HashMap<String, &RawValue> =
                serde_json::from_slice(body).unwrap_or_default();
            Vec::from_iter(
                fields.get(OVERRIDE_FIELD).and_then(|raw| serde_json::from_str(raw.get()).ok()),
            )
        }
        Some(Media::Multipart) => {
            let head = format!("; name=\"{OVERRIDE_FIELD}\"\r\n");
            let first_line = |start: usize| {
                let value = body[start + head.len()..].trim_ascii_start().iter();
                value
                    .take_while(|byte| byte.is_ascii_alphabetic())
                    .map(|&byte| char::from(byte))
                    .collect()
            };
            memchr::memmem::find_iter(body, &head).map(first_line).collect()
        }
        Some(_) => Vec::new(),
    }
}
