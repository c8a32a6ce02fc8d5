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
