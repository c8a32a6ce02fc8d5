//! Which of an operation's media types to use.

use serde_json::Value;

use super::document::{Document, entries, items};
use super::template::is_literal;

pub const JSON: &str = "application/json";
pub const FORM: &str = "application/x-www-form-urlencoded";
pub const MULTIPART: &str = "multipart/form-data";
const BYTES: &str = "application/octet-stream";
const MAX_OFFERS: usize = 64;

/// In order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Json,
    Form,
    Multipart,
    /// Text or bytes, passed on as they are.
    Verbatim,
}

#[derive(Clone, Copy)]
pub struct Media<'a> {
    pub name: &'a str,
    pub encoding: Encoding,
}

impl<'a> Media<'a> {
    pub fn new(name: &'a str) -> Media<'a> {
        let name = name.trim();
        let essence = name.split(';').next().unwrap_or(name).trim().to_ascii_lowercase();
        let (name, encoding) = match essence.as_str() {
            JSON | "*/*" | "application/*" | "application/*+json" | "text/json" => {
                (JSON, Encoding::Json)
            }
            FORM => (FORM, Encoding::Form),
            MULTIPART => (MULTIPART, Encoding::Multipart),
            _ if !is_literal(name) => (BYTES, Encoding::Verbatim),
            other
                if ["+json", "/json", "/x-amz-json"].iter().any(|sign| other.contains(sign))
                    && !other.contains("/jsonl") =>
            {
                (name, Encoding::Json)
            }
            other if other.contains('*') => (BYTES, Encoding::Verbatim),
            _ => (name, Encoding::Verbatim),
        };
        Media { name, encoding }
    }

    pub fn is_binary(&self) -> bool {
        let signs = ["image/", "audio/", "video/", "/octet-stream", "/pdf", "zip", "/x-tar"];
        signs.iter().any(|sign| self.name.contains(sign)) && !self.name.contains("xml")
    }

    /// The offer that suits a tool best: plain JSON, other JSON, a form, and then the first.
    fn best<T>(offers: impl IntoIterator<Item = (&'a str, T)>) -> Option<(Media<'a>, T)> {
        let offers =
            offers.into_iter().take(MAX_OFFERS).map(|(name, offer)| (Media::new(name), offer));
        offers.min_by_key(|(media, _)| (media.encoding, media.name != JSON))
    }

    /// The best of OpenAPI 3's `content`, with what holds its schema.
    pub fn of_content(document: &'a Document, owner: &'a Value) -> Option<(Media<'a>, &'a Value)> {
        let (media, holder) = Media::best(entries(&owner["content"]))?;
        Some((media, document.resolve(holder).unwrap_or(holder)))
    }

    /// The best of Swagger 2's `consumes` or `produces`.
    pub fn listed(document: &'a Document, definition: &'a Value, key: &str) -> Media<'a> {
        let names = Media::names(document, definition, key).map(|name| (name, ()));
        Media::best(names).map_or(Media::new(JSON), |(media, ())| media)
    }

    pub fn names(
        document: &'a Document,
        definition: &'a Value,
        key: &str,
    ) -> impl Iterator<Item = &'a str> {
        let list = definition.get(key).unwrap_or_else(|| document.section(key));
        items(list).iter().take(MAX_OFFERS).filter_map(Value::as_str)
    }
}
