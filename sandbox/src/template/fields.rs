//! Lists and objects as the name-value pairs of a query or a form.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::placeholder::as_text;
use crate::{Style, path};

pub(super) type Styles = BTreeMap<String, Style>;

/// The fields as encoded `name=value` strings.
pub(super) fn urlencoded(fields: &Map<String, Value>, styles: &Styles) -> Vec<String> {
    fields
        .iter()
        .flat_map(|(name, value)| pairs(name, value, styles.get(name).copied(), path::encode))
        .map(|(name, value)| format!("{}={value}", path::encode(&name)))
        .collect()
}

/// One field's pairs, with `encode` applied to the values.
pub(super) fn pairs(
    name: &str,
    value: &Value,
    style: Option<Style>,
    encode: fn(&str) -> String,
) -> Vec<(String, String)> {
    let pair = |name: &str, value: &Value| {
        (!value.is_null()).then(|| (name.to_owned(), encode(&as_text(value))))
    };
    let joined = |separator: &str| {
        let items: Vec<_> = items(value).iter().map(|item| encode(item)).collect();
        Vec::from_iter((!items.is_empty()).then(|| (name.to_owned(), items.join(separator))))
    };
    match (style, value) {
        (Some(Style::Comma), _) => joined(","),
        (Some(Style::Space), _) => joined(&encode(" ")),
        (Some(Style::Pipe), _) => joined(&encode("|")),
        (Some(Style::Tab), _) => joined(&encode("\t")),
        (Some(Style::Json), _) if !value.is_null() => {
            vec![(name.into(), encode(&value.to_string()))]
        }
        (Some(Style::DeepObject), Value::Object(fields)) => fields
            .iter()
            .flat_map(|(key, field)| pairs(&format!("{name}[{key}]"), field, style, encode))
            .collect(),
        (Some(Style::DeepObject), Value::Array(items)) => {
            let nested = items.iter().enumerate().flat_map(|(index, item)| {
                let key = if item.is_object() || item.is_array() {
                    index.to_string()
                } else {
                    String::new()
                };
                pairs(&format!("{name}[{key}]"), item, style, encode)
            });
            nested.collect()
        }
        (None, Value::Array(items)) => items.iter().filter_map(|item| pair(name, item)).collect(),
        (None, Value::Object(fields)) => fields
            .iter()
            .flat_map(|(key, field)| match field {
                Value::Array(_) => pairs(key, field, None, encode),
                _ => Vec::from_iter(pair(key, field)),
            })
            .collect(),
        _ => Vec::from_iter(pair(name, value)),
    }
}

/// What a delimited style joins: a list's items, an object's keys and values in turn, or one value.
pub(super) fn items(value: &Value) -> Vec<String> {
    let text = |value: &Value| (!value.is_null()).then(|| as_text(value).into_owned());
    match value {
        Value::Array(items) => items.iter().filter_map(text).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(key, field)| Some([key.clone(), text(field)?]))
            .flatten()
            .collect(),
        _ => Vec::from_iter(text(value)),
    }
}
