//! A template's query or headers as lines of `name=value` or `Name: value`.

use serde_json::{Map, Value, json};
use shared::{Error, Result, text};

pub struct Pairs {
    field: &'static str,
    separator: char,
    written: &'static str,
}

pub const QUERY: Pairs = Pairs { field: "query", separator: '=', written: "=" };
pub const HEADERS: Pairs = Pairs { field: "headers", separator: ':', written: ": " };

impl Pairs {
    /// A name that is repeated has a list of values.
    pub fn read(&self, lines: &str) -> Result<Map<String, Value>> {
        let mut pairs = Map::new();
        for line in lines.lines().filter(|line| !line.trim().is_empty()) {
            let (name, value) = line.split_once(self.separator).ok_or_else(|| {
                let (line, written) = (text::clip(line, 80), self.written);
                let message = format!("Write `{line}` as `name{written}value`.");
                Error::invalid("invalid_request", self.field, message)
            })?;
            let value = json!(value.trim());
            match pairs.entry(name.trim()).or_insert(Value::Null) {
                first @ Value::Null => *first = value,
                Value::Array(values) => values.push(value),
                earlier => *earlier = json!([earlier, value]),
            }
        }
        Ok(pairs)
    }

    /// `None` where lines would send something else, as for a nested object.
    pub fn write(&self, pairs: &Map<String, Value>) -> Option<String> {
        let mut as_sent = pairs.clone();
        let mut lines = Vec::new();
        for (name, value) in &mut as_sent {
            let values = match value {
                Value::Array(values) => values.as_mut_slice(),
                one => std::slice::from_mut(one),
            };
            for value in values {
                if value.is_number() || value.is_boolean() {
                    *value = value.to_string().into();
                }
                lines.push(format!("{name}{}{}", self.written, value.as_str()?));
            }
        }
        Some(lines.join("\n")).filter(|lines| self.read(lines).is_ok_and(|read| read == as_sent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_come_back_unchanged_or_are_not_written_as_lines() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || -> String {
            let pieces = ["a", "é", "{{input.x}}", "=", ":", " ", "\n", "\r"];
            (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        let mut written = 0;
        for _ in 0..2000 {
            let pairs = Map::from_iter([(word(), json!(word())), (word(), json!([word(), "b"]))]);
            if let Some(lines) = QUERY.write(&pairs) {
                assert_eq!(QUERY.read(&lines.replace("\r\n", "\n")).unwrap(), pairs);
                written += 1;
            }
        }
        assert!(written > 50, "{written}");
    }
}
