//! Rules for the names and prose that users supply.

use std::borrow::Cow;

use crate::{Error, Result};

/// MCP clients add a prefix to a tool's name and then allow 64 characters.
pub const MAX_KEY_CHARS: usize = 48;

pub fn is_key_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

pub fn key(field: &str, text: &str) -> Result<String> {
    let key = text.trim();
    if key.is_empty() || key.len() > MAX_KEY_CHARS || !key.chars().all(is_key_char) {
        let message = format!(
            "`{field}` must be 1 to {MAX_KEY_CHARS} letters, digits, `_` or `-`, but is {:?}.",
            clip(key, 80)
        );
        return Err(Error::invalid("invalid_key", field, message));
    }
    Ok(key.to_owned())
}

/// A body that replaces something may repeat its key, but not change it.
pub fn same_key(key: &str, in_body: Option<&str>) -> Result<()> {
    if in_body.is_some_and(|other| other.trim() != key) {
        let message = format!("A key cannot change. Leave `key` out, or give `{key}`.");
        return Err(Error::invalid("invalid_key", "key", message));
    }
    Ok(())
}

/// Trimmed text that must say something.
pub fn required(field: &str, text: &str, max_bytes: usize) -> Result<String> {
    optional(field, Some(text), max_bytes)?
        .ok_or_else(|| Error::invalid("invalid_request", field, format!("`{field}` is empty.")))
}

/// Trimmed text, where blank is the same as absent.
pub fn optional(field: &str, text: Option<&str>, max_bytes: usize) -> Result<Option<String>> {
    let text = text.map(str::trim).filter(|text| !text.is_empty());
    within(field, text.map_or(0, str::len), max_bytes)?;
    if text.is_some_and(|text| text.contains('\0')) {
        let message = format!("`{field}` holds a NUL character. Remove it, and send UTF-8 text.");
        return Err(Error::invalid("invalid_request", field, message));
    }
    Ok(text.map(str::to_owned))
}

pub fn within(field: &str, bytes: usize, max_bytes: usize) -> Result<()> {
    if bytes > max_bytes {
        let message = format!("`{field}` is {bytes} bytes long, and the limit is {max_bytes}.");
        return Err(Error::invalid("too_large", field, message));
    }
    Ok(())
}

pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(max_bytes)]))
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
