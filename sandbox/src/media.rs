//! What a content type says about a body.

use mime::Mime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Media {
    Json,
    JsonLines,
    Graphql,
    Form,
    Multipart,
    Xml,
    Text,
    Other,
}

impl Media {
    pub fn of(content_type: &str) -> Self {
        // Servers are careless with parameters, and the parser is not.
        let essence = content_type.split(';').next().unwrap_or_default().trim();
        let Ok(mime) = essence.parse::<Mime>() else { return Self::Other };
        let syntax = mime.suffix().unwrap_or(mime.subtype());
        match (mime.type_().as_str(), syntax.as_str()) {
            (_, "json") => Self::Json,
            (_, name) if name.starts_with("x-amz-json") => Self::Json,
            (_, "x-ndjson" | "ndjson" | "jsonl") => Self::JsonLines,
            (_, "graphql") => Self::Graphql,
            (_, "x-www-form-urlencoded") => Self::Form,
            ("multipart", "form-data") => Self::Multipart,
            (_, "xml") => Self::Xml,
            ("text", _) | (_, "javascript" | "yaml" | "x-yaml" | "csv") => Self::Text,
            _ => Self::Other,
        }
    }

    pub fn is_text(self) -> bool {
        !matches!(self, Self::Multipart | Self::Other)
    }
}
