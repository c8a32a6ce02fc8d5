//! A large JSON value in few characters, with its shape intact.

use std::collections::HashSet;

use serde_json::Value;
use shared::text::clip;

struct Level {
    items: usize,
    string_bytes: usize,
    /// How many of an object's fields that the code does not mention are named, if they are folded.
    named_fields: Option<usize>,
}

const LEVELS: [Level; 7] = [
    Level { items: 30, string_bytes: 400, named_fields: None },
    Level { items: 8, string_bytes: 120, named_fields: None },
    Level { items: 2, string_bytes: 60, named_fields: None },
    Level { items: 3, string_bytes: 60, named_fields: Some(40) },
    Level { items: 2, string_bytes: 40, named_fields: Some(24) },
    Level { items: 1, string_bytes: 40, named_fields: Some(24) },
    Level { items: 1, string_bytes: 24, named_fields: Some(0) },
];

/// Lists lose their later items and strings their ends. Then the fields that `code` does not
/// mention lose their values.
pub fn json(value: &Value, code: &str, max_chars: usize) -> String {
    let words = code.split(|character: char| !character.is_alphanumeric() && character != '_');
    let words: HashSet<_> = words.collect();
    let mut text = String::new();
    for level in &LEVELS {
        text.clear();
        Writer { level, words: &words, text: &mut text, max_chars }.value(value, true);
        if text.len() <= max_chars {
            break;
        }
    }
    clip(&text, max_chars).into_owned()
}

pub fn text(body: &str, code: &str, max_chars: usize) -> String {
    match serde_json::from_str(body) {
        Ok(value) => json(&value, code, max_chars),
        Err(_) => clip(body.trim(), max_chars).into_owned(),
    }
}

struct Writer<'a> {
    level: &'a Level,
    words: &'a HashSet<&'a str>,
    text: &'a mut String,
    max_chars: usize,
}

impl Writer<'_> {
    /// Only a list's first item names its folded fields.
    fn value(&mut self, value: &Value, is_first: bool) {
        if self.text.len() > self.max_chars {
            return;
        }
        match value {
            Value::String(text) => {
                *self.text += &Value::from(clip(text, self.level.string_bytes)).to_string()
            }
            Value::Array(items) => {
                self.text.push('[');
                for (index, item) in items.iter().take(self.level.items).enumerate() {
                    self.value(item, is_first && index == 0);
                    self.text.push(',');
                }
                if items.len() > self.level.items {
                    *self.text += &format!("…{} in all", items.len());
                }
                self.close(']');
            }
            Value::Object(fields) => self.object(fields, is_first),
            other => *self.text += &other.to_string(),
        }
    }

    fn object(&mut self, fields: &serde_json::Map<String, Value>, is_first: bool) {
        let is_used = |name: &String| self.words.contains(name.as_str());
        let folds = self.level.named_fields.is_some() && fields.keys().any(is_used);
        let (shown, folded): (Vec<_>, Vec<_>) =
            fields.iter().partition(|(name, _)| !folds || is_used(name));
        self.text.push('{');
        for (name, value) in shown {
            *self.text += &format!("{}:", Value::from(name.as_str()));
            self.value(value, is_first);
            self.text.push(',');
        }
        if !folded.is_empty() {
            let named = if is_first { self.level.named_fields.unwrap_or(0) } else { 0 };
            let names: Vec<_> = folded.iter().take(named).map(|(name, _)| name.as_str()).collect();
            *self.text += &format!("…{}", names.join(" "));
        }
        self.close('}');
    }

    fn close(&mut self, bracket: char) {
        if self.text.ends_with(',') {
            self.text.pop();
        }
        self.text.push(bracket);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_small_value_is_shown_whole() {
        let value = json!({"a": [1, null, {"b": "c,"}], "d": {}, "e": []});
        assert_eq!(super::json(&value, "", 100), value.to_string());
    }

    #[test]
    fn a_large_value_keeps_its_counts_its_last_fields_and_what_the_code_reads() {
        let item = json!({"body": "x".repeat(900), "url": "y".repeat(900), "state": "open"});
        let value = json!({"items": vec![item; 500], "next": "abc"});
        let shown = super::json(&value, "page.items.map(item => item.state); page.next", 120);
        assert_eq!(
            shown,
            r#"{"items":[{"state":"open",…body url},{"state":"open",…},{"state":"open",…},…500 in all],"next":"abc"}"#
        );
    }
}
