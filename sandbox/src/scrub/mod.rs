//! Removes credentials from everything that leaves the host's hands.

mod escapes;
mod needles;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::credentials::Auth;
use crate::outcome::preview;
use crate::{Failure, Response, Target, bulk};
use escapes::{Escaping, Unescaped};
use needles::Needles;

/// Stands where a secret stood.
pub const SCRUB_MARKER: &str = "[toolsmith:redacted]";

/// Enough for a URL in JSON, JSON in JSON, or a URL in a URL, inside a JSON body or output.
const ESCAPE_LAYERS: usize = 3;

#[derive(Clone)]
pub(crate) struct Scrubber {
    needles: Arc<Needles>,
    shortest_bytes: usize,
}

/// `text` without the credentials of any of `targets`.
pub fn scrubbed(targets: &[Target], text: String) -> String {
    Scrubber::new(targets).text(text)
}

/// Whether the marker appears in any form in which a secret would be recognised.
pub(crate) fn holds_marker(bytes: &[u8]) -> bool {
    static MARKER: LazyLock<Scrubber> = LazyLock::new(|| Needles::of_text(SCRUB_MARKER).into());
    bulk::process(bytes.len(), || MARKER.finds_secret(bytes))
}

impl From<Needles> for Scrubber {
    fn from(needles: Needles) -> Self {
        Self { shortest_bytes: needles.shortest_bytes(), needles: Arc::new(needles) }
    }
}

impl Scrubber {
    pub fn new<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Self {
        match Vec::from_iter(targets.into_iter().map(|target| &target.credentials))[..] {
            [only] => only.scrubber().clone(),
            ref all => Self::of(all.iter().flat_map(|credentials| credentials.iter())),
        }
    }

    pub fn of<'a>(credentials: impl Iterator<Item = &'a Auth>) -> Self {
        Needles::of_credentials(credentials).into()
    }

    pub fn text(&self, text: String) -> String {
        self.replace(text.as_bytes())
            .map_or(text, |clean| String::from_utf8_lossy(&clean).into_owned())
    }

    pub fn failure(&self, failure: Failure) -> Failure {
        Failure { message: self.text(failure.message), ..failure }
    }

    pub fn preview(&self, bytes: &[u8]) -> String {
        preview(bulk::process(bytes.len(), || self.replace(bytes)).as_deref().unwrap_or(bytes))
    }

    pub fn response(&self, response: Response) -> Response {
        Response {
            url: self.text(response.url),
            headers: response
                .headers
                .into_iter()
                .map(|(name, value)| (self.text(name), self.text(value)))
                .collect(),
            body: bulk::process(response.body.len(), || self.body(&response.body))
                .map_or(response.body, Into::into),
            ..response
        }
    }

    pub fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => Value::String(self.text(text)),
            Value::Number(number) if self.replace(number.to_string().as_bytes()).is_some() => {
                SCRUB_MARKER.into()
            }
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(name, field)| (self.text(name), self.value(field)))
                .collect(),
            other => other,
        }
    }

    pub fn finds_secret(&self, bytes: &[u8]) -> bool {
        !self.find(bytes, ESCAPE_LAYERS).is_empty()
    }

    /// Replaces in place, unless that breaks JSON, as where a secret is echoed as a number.
    fn body(&self, body: &[u8]) -> Option<Vec<u8>> {
        let clean = self.replace(body)?;
        if serde_json::from_slice::<IgnoredAny>(&clean).is_err()
            && let Ok(value) = serde_json::from_slice(body)
        {
            return Some(self.value(value).to_string().into_bytes());
        }
        Some(clean)
    }

    /// `None` where there is nothing to replace.
    fn replace(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut found = self.find(bytes, ESCAPE_LAYERS);
        if found.is_empty() {
            return None;
        }
        found.sort_unstable_by_key(|range| range.start);
        let (mut clean, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for range in found {
            if range.start >= done {
                clean.extend_from_slice(&bytes[done..range.start]);
                clean.extend_from_slice(SCRUB_MARKER.as_bytes());
            }
            done = done.max(range.end);
        }
        clean.extend_from_slice(&bytes[done..]);
        Some(clean)
    }

    /// Encoders differ in what they escape, so this undoes escapes rather than guess at spellings.
    fn find(&self, bytes: &[u8], layers: usize) -> Vec<Range<usize>> {
        if bytes.len() < self.shortest_bytes {
            return Vec::new();
        }
        let mut found = self.needles.find(bytes);
        if layers > 0 {
            for escaping in [Escaping::Json, Escaping::Percent, Escaping::Html, Escaping::Wrapping]
            {
                let Some(plain) = Unescaped::new(bytes, escaping) else { continue };
                found.extend(
                    self.find(&plain.bytes, layers - 1)
                        .into_iter()
                        .map(|range| plain.source_range(range)),
                );
            }
        }
        found
    }
}
