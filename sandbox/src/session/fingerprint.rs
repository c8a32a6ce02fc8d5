//! What makes two writes the same. A repaired tool often spells an unchanged write differently, as
//! where a template has become a script, and the API must not get it twice for that.

use http::header::CONTENT_TYPE;
use memchr::memmem;
use mime::Mime;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use url::{Position, form_urlencoded};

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
    for parts in [heads.map(Vec::from).into(), path.collect(), query, content] {
        hash.update((parts.len() as u64).to_be_bytes());
        for part in parts {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
    }
    hex::encode(hash.finalize())
}

/// `None` where only the bytes can be compared.
fn content(hop: &Hop) -> Option<Parts> {
    match hop.media()? {
        Media::Json => {
            let mut value = json::read(hop.content()).ok()?;
            value.sort_all_objects();
            Some(vec![value.to_string().into()])
        }
        Media::Form => Some(form(hop.content())),
        Media::Multipart => {
            let mime: Mime = hop.headers.get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
            let boundary = format!("--{}", mime.get_param(mime::BOUNDARY)?);
            let (body, mut from) = (hop.content(), 0);
            let ends = memmem::find_iter(body, &boundary).chain([body.len()]);
            let mut parts: Parts = ends
                .map(|end| body[std::mem::replace(&mut from, end + boundary.len())..end].into())
                .collect();
            // By the line that names it, so that the items of a list keep their order.
            parts.sort_by_cached_key(|part| part.split(|it| *it == b'\n').nth(1).map(Vec::from));
            Some(parts)
        }
        _ => None,
    }
}

/// Names and values in turn. The items of a list keep their order.
fn form(encoded: &[u8]) -> Parts {
    let mut pairs: Vec<_> = form_urlencoded::parse(encoded).into_owned().collect();
    pairs.sort_by(|one, other| one.0.cmp(&other.0));
    pairs.into_iter().flat_map(|(name, value)| [name.into(), value.into()]).collect()
}
