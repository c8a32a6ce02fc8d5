//! Reads the JSON that APIs and tools write, without refusing small flaws or rounding an integer.

use regex::{Captures, regex};
use serde_json::{Number, Value};

/// Stray bytes and half of an escaped pair, as where an API has cut an emoji, become U+FFFD. An
/// integer that would lose digits becomes a string.
pub(crate) fn read(json: &[u8]) -> serde_json::Result<Value> {
    if let Ok(value) = serde_json::from_slice(json)
        && !may_be_rounded(&value)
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
        integer if loses_digits(integer) => format!("\"{integer}\""),
        other => other.to_owned(),
    });
    serde_json::from_str(&json)
}

/// An integer beyond 64 bits is read as the nearest float.
pub fn is_beyond_64_bits(number: &Number) -> bool {
    let is_beyond = |float| float >= u64::MAX as f64 || float <= i64::MIN as f64;
    number.is_f64() && number.as_f64().is_some_and(is_beyond)
}

fn may_be_rounded(value: &Value) -> bool {
    match value {
        Value::Number(number) => is_beyond_64_bits(number),
        Value::Array(items) => items.iter().any(may_be_rounded),
        Value::Object(fields) => fields.values().any(may_be_rounded),
        _ => false,
    }
}

fn loses_digits(token: &str) -> bool {
    let digits = token.strip_prefix('-').unwrap_or(token);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && token.parse::<i64>().is_err()
        && token.parse::<u64>().is_err()
        && token.parse::<f64>().is_ok_and(|float| float.to_string() != token)
}
