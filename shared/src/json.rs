//! Bounds on the JSON values that users and models supply.

use serde_json::Value;

use crate::{Error, Result, text};

/// Well under the 128 levels that serde_json reads, so that a value still opens inside a record.
pub const MAX_DEPTH: usize = 100;

pub fn check(field: &str, value: &Value, max_bytes: usize) -> Result<()> {
    if is_too_deep(value) {
        let message = format!("`{field}` is nested more than {MAX_DEPTH} levels deep.");
        return Err(Error::invalid("too_large", field, message));
    }
    text::within(field, value.to_string().len(), max_bytes)
}

/// [`check`], for a value that goes to an API. An integer beyond 64 bits, or one written with a
/// point, has been read as the nearest float. That cannot be told from a float that was meant.
pub fn check_sendable(field: &str, value: &Value, max_bytes: usize) -> Result<()> {
    check(field, value, max_bytes)?;
    let Some(path) = sandbox::path_of_inexact(value) else { return Ok(()) };
    let message = format!(
        "`{field}` has a number at {} that would lose digits. Give it as a plain integer of up to \
         64 bits, or as a string to a tool whose schema takes one.",
        text::clip(&path, 200)
    );
    Err(Error::invalid("inexact_number", field, message))
}

pub fn is_too_deep(value: &Value) -> bool {
    fn exceeds(value: &Value, levels: usize) -> bool {
        let inner = |item| levels == 0 || exceeds(item, levels - 1);
        match value {
            Value::Array(items) => items.iter().any(inner),
            Value::Object(fields) => fields.values().any(inner),
            _ => false,
        }
    }
    exceeds(value, MAX_DEPTH)
}

/// Tells from the text alone, since a value takes up to a few hundred times its text in memory.
pub fn has_more_values(json: &str, max_values: usize) -> bool {
    if json.len() <= max_values {
        return false;
    }
    let (mut values, mut in_string, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next().filter(|_| values <= max_values) {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b',' | b'[' | b'{', false) => values += 1,
            _ => {}
        }
    }
    values > max_values
}
