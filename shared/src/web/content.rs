//! HTML, text or a PDF as Markdown.

use super::{converter, pdf, within_limit};

pub struct Content {
    /// The page as it was sent, or a PDF's text.
    pub source: String,
    /// Without navigation and the like.
    pub markdown: String,
}

impl Content {
    /// May take seconds, so it belongs [off the runtime's threads](crate::blocking).
    pub fn read(content_type: &str, body: &[u8]) -> Result<Self, String> {
        if pdf::is_pdf(body) {
            let markdown = converter::markdown(body)?;
            return Ok(Self { source: markdown.clone(), markdown });
        }
        let source = String::from_utf8_lossy(body).trim_start_matches('\u{feff}').to_owned();
        if source.contains('\0') {
            return Err("it is not HTML, Markdown, plain text or a PDF".to_owned());
        }
        let markdown = match content_type.to_ascii_lowercase().contains("html") {
            true => converter::markdown(source.as_bytes())?,
            false => within_limit(&source),
        };
        Ok(Self { source, markdown })
    }
}
