//! What makes two writes the same. A repaired tool often spells an unchanged write differently, as
//! where a template has become a script, and the API must not get it twice for that.

use http::header::CONTENT_TYPE;
use memchr::memmem;
use mime::Mime;
use percent_encoding::{percent_decode, percent_decode_str};
use regex::regex;
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Position;

use super::graphql;
use crate::egress::Hop;
use crate::json;
use crate::media::Media;

type Parts = Vec<Vec<u8>>;

/// In hex.
pub(super) fn of(hop: &Hop, connector: &str, overrides: &[String]) -> String {
    let url = &hop.url;
    let heads =
        [connector, hop.method.as_str(), &overrides.join(","), &url[..Position::BeforePath]];
    let path = url.path().split('/').map(|segment| percent_decode_str(segment).collect());
    let query = form(url.query().unwrap_or_default().as_bytes());
    let content = content(hop).unwrap_or_else(|| vec![hop.content().into()]);
    let mut hash = Sha256::new();
    for parts in [heads.map(Vec::from).into(), path.collect(), query, aims(hop), content] {
        hash.update((parts.len() as u64).to_be_bytes());
        for part in parts {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
    }
    hex::encode(hash.finalize())
}

/// The headers that do a URL's job. Any other may change between attempts, as a request id does.
fn aims(hop: &Hop) -> Parts {
    let aim = regex!(
        r"(target|action|destination|source|-arg|slug|disposition|path|file-?name|range|offset)$"
    );
    let headers = hop.headers.iter().filter(|(name, _)| aim.is_match(name.as_str()));
    let mut lines: Parts = headers
        .map(|(name, value)| [name.as_ref(), &b":"[..], value.as_bytes()].concat())
        .collect();
    lines.sort();
    lines
}

/// `None` where only the bytes can be compared.
fn content(hop: &Hop) -> Option<Parts> {
    let body = hop.content();
    match hop.media() {
        // `fetch` labels a string as text.
        Some(Media::Json | Media::Text) | None => Some(vec![json_text(body)?]),
        Some(Media::JsonLines) => {
            body.trim_ascii().split(|byte| *byte == b'\n').map(json_text).collect()
        }
        Some(Media::Graphql) => Some(vec![graphql::tokens(str::from_utf8(body).ok()?)?.into()]),
        Some(Media::Form) => Some(form(body)),
        Some(Media::Multipart) => {
            let mime: Mime = hop.headers.get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
            Some(multipart(body, mime.get_param(mime::BOUNDARY)?.as_str()))
        }
        Some(Media::Xml | Media::Other) => None,
    }
}

fn json_text(body: &[u8]) -> Option<Vec<u8>> {
    let mut value = json::read(body).ok()?;
    value.sort_all_objects();
    json::drop_zero_fractions(&mut value);
    if let Some(document) = value["query"].as_str().and_then(graphql::tokens) {
        // The name counts only where it picks one of several operations.
        let name = value["operationName"].as_str().unwrap_or_default();
        if name.is_empty() || !document.contains(&format!("mutation {name} ")) {
            value["operationName"] = Value::Null;
            value.sort_all_objects();
        }
        value["query"] = Value::String(document);
    }
    Some(value.to_string().into())
}

/// Names and values in turn, as bytes, because a form need not be UTF-8.
fn form(encoded: &[u8]) -> Parts {
    let decode = |text: &[u8]| {
        let spaced = Vec::from_iter(text.iter().map(|&it| if it == b'+' { b' ' } else { it }));
        Vec::from_iter(percent_decode(&spaced))
    };
    let pairs = encoded.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty());
    let mut pairs = Vec::from_iter(pairs.map(|pair| {
        let mut halves = pair.splitn(2, |byte| *byte == b'=').map(decode);
        [(); 2].map(|()| halves.next().unwrap_or_default())
    }));
    // The items of a list keep their order, and so do the fields of each, as in `a[][b]`.
    pairs.sort_by_cached_key(|[name, _]| {
        name[..memmem::find(name, b"[]").unwrap_or(name.len())].to_vec()
    });
    pairs.concat()
}

fn multipart(body: &[u8], boundary: &str) -> Parts {
    let (boundary, mut from) = (format!("--{boundary}"), 0);
    let ends = memmem::find_iter(body, &boundary).chain([body.len()]);
    let mut parts: Parts = ends
        .map(|end| body[std::mem::replace(&mut from, end + boundary.len())..end].into())
        .collect();
    let disposition = |part: &Vec<u8>| part.split(|byte| *byte == b'\n').nth(1).map(Vec::from);
    // `FormData` writes a text field's line breaks as CRLF.
    for part in &mut parts {
        if disposition(part).is_some_and(|line| memmem::find(&line, b"filename=").is_none()) {
            part.retain(|byte| *byte != b'\r');
        }
    }
    parts.sort_by_cached_key(disposition);
    parts
}
