//! A JSON value in a one-line field, where text needs no quotes.

use serde_json::Value;

use super::typed_json;

/// JSON if it is that, and otherwise text. Where text is expected, `42` is text too.
pub fn read(typed: &str, expects_text: bool) -> Value {
    let json = typed_json::read::<Value>("", typed).ok().flatten();
    json.filter(|value| value.is_string() || !expects_text).unwrap_or_else(|| typed.trim().into())
}

/// What [`read`] turns back into `value`.
pub fn write(value: &Value, expects_text: bool) -> String {
    let is_plain = |text: &&str| {
        !text.is_empty() && !text.contains(char::is_control) && read(text, expects_text) == *value
    };
    value.as_str().filter(is_plain).map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_reads_back_as_it_was_written() {
        for text in ["pro", "42", "true", "null", "", " a ", "a\nb", "\"a\"", "[1]", "é\""] {
            for expects_text in [true, false] {
                let typed = write(&json!(text), expects_text);
                assert!(!typed.is_empty() && !typed.contains('\n'), "{typed:?}");
                assert_eq!(read(&typed, expects_text), text);
            }
        }
        for value in [json!(42), json!(true), json!(["a", 1]), json!({"a": null})] {
            assert_eq!(read(&write(&value, false), false), value);
        }
    }
}
