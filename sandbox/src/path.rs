//! URL paths: encoding text into them, and refusing those that a server could read as another.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Makes text safe as one path segment, or as one name or value in a query or form.
pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn decode(text: &str) -> std::borrow::Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

/// Says what is wrong with a path. Run it before URL parsing, which resolves these silently.
pub(crate) fn check(path: &str) -> Result<(), &'static str> {
    if path.contains(|c: char| c == '\\' || c.is_ascii_control()) {
        return Err("holds a backslash or a control character");
    }
    if path.contains("//") {
        return Err("has an empty segment");
    }
    // Some servers decode `%2F` and `%5C`, or drop `;parameters`, before they resolve dots.
    let is_dots = |segment: &str| matches!(segment.split(';').next(), Some("." | ".."));
    if decode(path).split(['/', '\\']).any(is_dots) {
        return Err("has a `.` or `..` segment");
    }
    Ok(())
}
