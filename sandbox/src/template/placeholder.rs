//! `{{input.x}}`: finding placeholders in a string, and filling them in, in one pass.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::Failure;

/// A template's string.
#[derive(Default)]
pub(super) struct Text(pub Vec<Piece>);

pub(super) enum Piece {
    Literal(String),
    Placeholder(Placeholder),
}

pub(super) struct Placeholder {
    /// From the input down to the value; empty for the whole input.
    pub keys: Vec<String>,
    /// Written with `+`: in a path, its slashes stay separators.
    pub spans_segments: bool,
}

/// How an input stays one value among other text.
pub(super) trait Escape {
    fn value(&self, text: &str) -> String;

    /// Told of the template's own text, in which the rules may change.
    fn pass(&mut self, _literal: &str) {}
}

impl<F: Fn(&str) -> String> Escape for F {
    fn value(&self, text: &str) -> String {
        self(text)
    }
}

impl Placeholder {
    pub fn value<'a>(&self, input: &'a Value) -> Option<&'a Value> {
        self.keys.iter().try_fold(input, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        })
    }

    /// Reads what follows `{{input`, and gives the text after the closing braces.
    fn parse(mut rest: &str) -> Option<(Self, &str)> {
        let mut keys = Vec::new();
        loop {
            if let Some(after) = rest.strip_prefix('.') {
                let end = after
                    .find(|c: char| c.is_whitespace() || ".[]{}+|()\"'?".contains(c))
                    .filter(|&end| end > 0)?;
                keys.push(after[..end].to_owned());
                rest = &after[end..];
            } else if let Some(after) = rest.strip_prefix('[') {
                let mut values = serde_json::Deserializer::from_str(after).into_iter();
                keys.push(match values.next()?.ok()? {
                    Value::String(name) => name,
                    index => index.as_u64()?.to_string(),
                });
                rest = after[values.byte_offset()..].strip_prefix(']')?;
            } else {
                let plus = rest.trim_start().strip_prefix('+');
                let after = plus.unwrap_or(rest).trim_start().strip_prefix("}}")?;
                return Some((Self { keys, spans_segments: plus.is_some() }, after));
            }
        }
    }
}

impl Text {
    pub fn parse(source: &str) -> Result<Self, Failure> {
        let (mut text, mut rest) = (Self::default(), source);
        while let Some(start) = rest.find("{{") {
            let (before, opened) = rest.split_at(start);
            let inside = opened[2..].trim_start();
            if let Some((placeholder, after)) =
                inside.strip_prefix("input").and_then(Placeholder::parse)
            {
                text.push_literal(before);
                text.0.push(Piece::Placeholder(placeholder));
                rest = after;
            } else if let Some(before) = before.strip_suffix('\\') {
                text.push_literal(before);
                text.push_literal("{{");
                rest = &opened[2..];
            } else if inside.starts_with(char::is_alphabetic) {
                let shown: String =
                    opened.split_inclusive("}}").take(1).flat_map(str::chars).take(60).collect();
                return Err(Failure::invalid_implementation(format!(
                    "`{shown}` is not a placeholder; write {{{{input.name}}}}, with no filter or default, \
                     or put a backslash before braces that are meant literally"
                )));
            } else {
                text.push_literal(&rest[..=start]);
                rest = &opened[1..];
            }
        }
        text.push_literal(rest);
        Ok(text)
    }

    pub fn push_literal(&mut self, literal: &str) {
        match self.0.last_mut() {
            Some(Piece::Literal(last)) => last.push_str(literal),
            _ if literal.is_empty() => {}
            _ => self.0.push(Piece::Literal(literal.to_owned())),
        }
    }

    pub fn into_placeholders(self) -> impl Iterator<Item = Placeholder> {
        self.0.into_iter().filter_map(|piece| match piece {
            Piece::Placeholder(placeholder) => Some(placeholder),
            Piece::Literal(_) => None,
        })
    }

    /// A placeholder that stands alone keeps its value's type. Among other text, values are written
    /// with `escape`. `None` where there are placeholders and none of them has a value.
    pub fn fill(&self, input: &Value, escape: impl Escape) -> Option<Value> {
        match self.0.as_slice() {
            [Piece::Placeholder(alone)] => alone.value(input).cloned(),
            _ => self.interpolate(input, escape).map(Value::String),
        }
    }

    pub fn interpolate(&self, input: &Value, mut escape: impl Escape) -> Option<String> {
        let (mut filled, mut any_present, mut any_absent) = (String::new(), false, false);
        for piece in &self.0 {
            match piece {
                Piece::Literal(literal) => {
                    escape.pass(literal);
                    filled.push_str(literal);
                }
                Piece::Placeholder(placeholder) => match placeholder.value(input) {
                    None | Some(Value::Null) => any_absent = true,
                    Some(value) => {
                        any_present = true;
                        filled.push_str(&escape.value(&as_text(value)));
                    }
                },
            }
        }
        (any_present || !any_absent).then_some(filled)
    }
}

/// A string as it is, and anything else as JSON.
pub(super) fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// Fills in every string of a JSON value. `None` where the value itself is an absent input.
pub(super) fn fill(template: &Value, input: &Value) -> Result<Option<Value>, Failure> {
    Ok(match template {
        Value::String(text) => Text::parse(text)?.fill(input, str::to_owned),
        Value::Array(items) => Some(
            items
                .iter()
                .filter_map(|item| fill(item, input).transpose())
                .collect::<Result<_, _>>()?,
        ),
        Value::Object(fields) => Some(Value::Object(fill_fields(fields, input)?)),
        constant => Some(constant.clone()),
    })
}

pub(super) fn fill_fields(
    fields: &Map<String, Value>,
    input: &Value,
) -> Result<Map<String, Value>, Failure> {
    let mut filled = Map::new();
    for (name, value) in fields {
        filled
            .extend(Text::parse(name)?.interpolate(input, str::to_owned).zip(fill(value, input)?));
    }
    Ok(filled)
}
