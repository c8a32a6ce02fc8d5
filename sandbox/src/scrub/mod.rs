//! Removes credentials from everything that leaves the host's hands.

mod escapes;
mod needles;

use std::ops::Range;
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::outcome::preview;
use crate::{Credentials, Failure, Response, Target};
use escapes::{Escaping, Unescaped};
use needles::Needles;

/// Stands where a secret stood.
pub const SCRUB_MARKER: &str = "[toolsmith:redacted]";

/// Enough for a URL in JSON, JSON in JSON, or a URL in a URL.
const ESCAPE_LAYERS: usize = 2;

pub(crate) struct Scrubber(Needles);

/// `text` without the credentials of any of `targets`.
pub fn scrubbed(targets: &[Target], text: String) -> String {
    Scrubber::new(targets).text(text)
}

/// Whether the marker appears in any form in which a secret would be recognised.
pub(crate) fn holds_marker(bytes: &[u8]) -> bool {
    static MARKER: LazyLock<Scrubber> = LazyLock::new(|| Scrubber(Needles::of_text(SCRUB_MARKER)));
    !MARKER.find(bytes, ESCAPE_LAYERS).is_empty()
}

impl Scrubber {
    pub fn new<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Self {
        Self(Needles::of_credentials(
            targets.into_iter().flat_map(|target| target.credentials.iter()),
        ))
    }

    pub fn of(credentials: &Credentials) -> Self {
        Self(Needles::of_credentials(credentials.iter()))
    }

    pub fn text(&self, text: String) -> String {
        self.replace(text.as_bytes())
            .map_or(text, |clean| String::from_utf8_lossy(&clean).into_owned())
    }

    pub fn failure(&self, failure: Failure) -> Failure {
        Failure { message: self.text(failure.message), ..failure }
    }

    pub fn preview(&self, bytes: &[u8]) -> String {
        preview(self.replace(bytes).as_deref().unwrap_or(bytes))
    }

    pub fn response(&self, response: Response) -> Response {
        Response {
            url: self.text(response.url),
            headers: response
                .headers
                .into_iter()
                .map(|(name, value)| (self.text(name), self.text(value)))
                .collect(),
            body: self.body(&response.body).map_or(response.body, Into::into),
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
        let mut found = self.0.find(bytes);
        if layers > 0 && !self.0.is_empty() {
            for escaping in [Escaping::Json, Escaping::Percent, Escaping::Wrapping] {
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
