//! Tagged unions, whose branches each fix a property, such as `"type": {"const": "and"}`.
//!
//! The validator may check a branch's other properties before its tag, and does when it lists
//! errors, so a recursive union takes exponential time. Behind an `if`, the tag always comes first.

use std::collections::HashMap;

use referencing::Draft;
use serde_json::{Value, json};

/// Many branches may refer to one schema, and each gets a copy of its tags.
const MAX_TAGS: usize = 3;
const MAX_TAG_BYTES: usize = 200;

/// The properties that a schema fixes to one plain value each.
#[derive(Clone, Default)]
pub(super) struct Tags(Vec<(String, Value)>);

impl Tags {
    pub fn of(schema: &Value, draft: Draft) -> Self {
        // Some drafts ignore what stands beside a `$ref`.
        let is_plain = |it: &Value| it.get("$ref").is_none() && has_conditions(draft.detect(it));
        let properties = schema["properties"].as_object().filter(|_| is_plain(schema));
        let tags = properties.into_iter().flatten().filter_map(|(name, property)| {
            let listed = property["enum"].as_array().filter(|values| values.len() == 1);
            let value = property.get("const").or_else(|| listed?.first())?;
            let is_short = name.len() + value.as_str().map_or(0, str::len) <= MAX_TAG_BYTES;
            (is_plain(property) && is_short && !value.is_object() && !value.is_array())
                .then(|| (name.clone(), value.clone()))
        });
        Self(tags.take(MAX_TAGS).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rule_out(&self, value: &Value) -> bool {
        // `1` equals `1.0`.
        let differ = |given: &Value, tag: &Value| match tag.as_f64() {
            Some(number) => given.as_f64() != Some(number),
            None => given != tag,
        };
        self.0.iter().any(|(name, tag)| value.get(name).is_some_and(|given| differ(given, tag)))
    }

    fn condition(&self) -> Value {
        let properties = self.0.iter().map(|(name, tag)| (name, json!({"const": tag})));
        json!({"properties": Value::from_iter(properties)})
    }
}

pub(super) fn has_conditions(draft: Draft) -> bool {
    matches!(draft, Draft::Draft7 | Draft::Draft201909 | Draft::Draft202012)
}

/// A copy of `part` that accepts the same values, with each of `branches` behind its tags.
pub(super) fn guarded(part: &Value, branches: &HashMap<*const Value, &Tags>) -> Value {
    let copy = match part {
        Value::Array(items) => items.iter().map(|item| guarded(item, branches)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name, guarded(field, branches))).collect()
        }
        _ => part.clone(),
    };
    match branches.get(&std::ptr::from_ref(part)) {
        Some(tags) => json!({"if": tags.condition(), "then": copy, "else": false}),
        None => copy,
    }
}
