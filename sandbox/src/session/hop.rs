//! A request's next hop: as the tool asked for it, after a redirect, and as the journal sees it.

use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use super::classify::Intent;
use super::fingerprint;
use crate::egress::Hop;
use crate::media::Media;
use crate::message::{is_host_header, parse_method};
use crate::scrub::Scrubber;
use crate::{Failure, Request, Target, Write};

const MAX_HEADERS: usize = 100;
const MAX_HEADER_BYTES: usize = 64 * 1024;

impl Hop {
    pub(super) fn asked(
        request: &Request,
        target: &Target,
        max_body_bytes: usize,
    ) -> Result<Self, Failure> {
        if request.body.as_ref().is_some_and(|body| body.len() > max_body_bytes) {
            return Err(Failure::too_large("the request's body", max_body_bytes));
        }
        Ok(Self {
            method: parse_method(&request.method).map_err(Failure::invalid_input)?,
            url: target.resolve(&request.url)?,
            headers: header_map(&request.headers)?,
            body: request.body.clone(),
        })
    }

    /// Changes the method and drops headers as a browser's `fetch` does.
    pub(super) fn redirected(mut self, status: u16, url: Url) -> Self {
        let becomes_get = match status {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(CONTENT_TYPE);
        }
        if url.origin() != self.url.origin() {
            self.headers.remove(AUTHORIZATION);
            self.headers.remove(COOKIE);
        }
        Self { url, ..self }
    }

    pub(super) fn media(&self) -> Option<Media> {
        let content_type = self.headers.get(CONTENT_TYPE)?;
        Some(content_type.to_str().map_or(Media::Other, Media::of))
    }

    pub(super) fn content(&self) -> &[u8] {
        self.body.as_deref().unwrap_or_default()
    }

    pub(super) fn as_write(&self, target: &Target, intent: &Intent, scrubber: &Scrubber) -> Write {
        Write {
            connector: target.connector.clone(),
            method: self.method.to_string(),
            url: scrubber.text(self.url.to_string()),
            fingerprint: fingerprint::of(self, &target.connector, &intent.overrides),
            body_preview: self.body.as_deref().map(|body| scrubber.preview(body)),
        }
    }
}

pub(crate) fn header_map(headers: &[(String, String)]) -> Result<HeaderMap, Failure> {
    let bytes: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if headers.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES {
        return Err(Failure::invalid_input(format!(
            "a request may have {MAX_HEADERS} headers, of {MAX_HEADER_BYTES} bytes in all"
        )));
    }
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let name: HeaderName = name
            .parse()
            .map_err(|_| Failure::invalid_input(format!("{name:?} is not a header name")))?;
        let value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| {
            Failure::invalid_input(format!(
                "the {name} header cannot hold a line break or a control character"
            ))
        })?;
        if name == CONTENT_TYPE {
            // With two, we and the server could read the body differently.
            map.insert(name, value);
        } else if !is_host_header(&name) {
            map.append(name, value);
        }
    }
    Ok(map)
}
