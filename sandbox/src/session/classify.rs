//! Whether a request reads or writes, judged from the request alone.

use http::Method;
use serde::Deserialize;
use url::form_urlencoded;

use super::graphql;
use crate::Target;
use crate::egress::Hop;
use crate::media::Media;

const OVERRIDE_HEADERS: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];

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
    let form = if matches!(hop.media(), Some(Media::Form) | None) { hop.content() } else { &[] };
    let in_fields = hop
        .url
        .query_pairs()
        .chain(form_urlencoded::parse(form))
        .filter(|(name, _)| name.eq_ignore_ascii_case("_method"))
        .map(|(_, value)| value.into_owned());
    in_headers.chain(in_fields).chain(json_override(hop)).collect()
}

fn json_override(hop: &Hop) -> Option<String> {
    #[derive(Deserialize)]
    struct Fields {
        _method: String,
    }
    // serde would also read a list's first item as the field.
    if hop.media() != Some(Media::Json) || !hop.content().trim_ascii_start().starts_with(b"{") {
        return None;
    }
    serde_json::from_slice::<Fields>(hop.content()).ok().map(|fields| fields._method)
}
