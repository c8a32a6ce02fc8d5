//! Reads the JSON that APIs and tools write, without refusing small flaws or rounding an integer.

use regex::{Captures, regex};
use serde_json::{Number, Value};

/// Stray bytes and half of an escaped pair, as where an API has cut an emoji, become U+FFFD. An
/// integer beyond 64 bits becomes a string.
pub fn read(json: &[u8]) -> serde_json::Result<Value> {
    if let Ok(value) = serde_json::from_slice(json)
        && path_of_inexact(&value).is_none()
    {
        return Ok(value);
    }
    let json = String::from_utf8_lossy(json);
    // Whole pairs and escaped backslashes are matched too, to pass over them.
    let escape = regex!(r"\\\\|\\u(?i-u:d[89ab]\w\w\\ud[c-f]\w\w|(?<half>d[89a-f]\w\w))");
    let json = escape.replace_all(&json, |escape: &Captures| match escape.name("half") {
        Some(_) => "\u{fffd}".to_owned(),
        None => escape[0].to_owned(),
    });
    let string_or_number = regex!(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#);
    let json = string_or_number.replace_all(&json, |token: &Captures| match &token[0] {
        integer if is_beyond_64_bits(integer) => format!("\"{integer}\""),
        other => other.to_owned(),
    });
    serde_json::from_str(&json)
}

/// From here on, a float may be an integer that has lost digits.
fn is_inexact(number: &Number) -> bool {
    number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= (1_u64 << 53) as f64)
}

/// Makes `5.0` the `5` that a schema takes it for, and that an API wants in a path.
pub fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() && !is_inexact(number) => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0) {
                *number = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
        _ => {}
    }
}

/// Where the first number stands that may have been rounded.
pub fn path_of_inexact(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => is_inexact(number).then(String::new),
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(at, item)| path_of_inexact(item).map(|rest| format!("/{at}{rest}"))),
        Value::Object(fields) => (fields.iter())
            .find_map(|(name, field)| path_of_inexact(field).map(|rest| format!("/{name}{rest}"))),
        _ => None,
    }
}

fn is_beyond_64_bits(token: &str) -> bool {
    let digits = token.strip_prefix('-').unwrap_or(token);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && token.parse::<i64>().is_err()
        && token.parse::<u64>().is_err()
}
