//! Which of an operation's media types to use.

use serde_json::Value;

use super::document::{Document, entries, items};
use super::shape::Shape;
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
            JSON if has_telling_parameter(name) && is_literal(name) => (name, Encoding::Json),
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

    /// The offer that suits a tool best: plain JSON, other JSON, a form, and then the first. Each
    /// comes with what holds its schema. A file goes as bytes, where an offer allows that.
    fn best(
        document: &'a Document,
        offers: impl Iterator<Item = (&'a str, &'a Value)>,
    ) -> Option<(Media<'a>, &'a Value)> {
        let rank = |(name, holder): (&'a str, &'a Value)| {
            let is_file = Shape::of(document, &holder["schema"]).is_file();
            let media = Media::new(if is_file && name.contains('*') { BYTES } else { name });
            let is_bytes = is_file && media.is_binary();
            let is_plain_json = name.split(';').next().is_some_and(|it| it.trim() == JSON);
            ((!is_bytes, media.encoding, !is_plain_json, media.name != JSON), (media, holder))
        };
        offers.take(MAX_OFFERS).map(rank).min_by_key(|(rank, _)| *rank).map(|(_, offer)| offer)
    }

    /// The best of OpenAPI 3's `content`, with what holds its schema.
    pub fn of_content(document: &'a Document, owner: &'a Value) -> Option<(Media<'a>, &'a Value)> {
        let resolved = |(name, holder)| (name, document.resolve(holder).unwrap_or(holder));
        Media::best(document, entries(&owner["content"]).map(resolved))
    }

    /// The best of Swagger 2's `consumes` or `produces`, for the schema in `holder`.
    pub fn listed(
        document: &'a Document,
        definition: &'a Value,
        key: &str,
        holder: &'a Value,
    ) -> Media<'a> {
        let offers = Media::names(document, definition, key).map(|name| (name, holder));
        Media::best(document, offers).map_or(Media::new(JSON), |(media, _)| media)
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

/// Such as `odata=verbose` or `version=2`.
fn has_telling_parameter(name: &str) -> bool {
    let mut names = name.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    names.any(|(name, _)| !name.trim().eq_ignore_ascii_case("charset"))
}
