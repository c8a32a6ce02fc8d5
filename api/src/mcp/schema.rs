//! Input schemas in a form that strict clients, and the model APIs behind them, accept.
//!
//! They refuse a whole request over one tool. The form served here is only ever looser than the
//! real schema, which still checks every run.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const REFUSED_AT_ROOT: [&str; 7] = ["allOf", "anyOf", "oneOf", "$ref", "not", "enum", "const"];
const MAX_NAME_CHARS: usize = 64;
/// References may form a cycle, or fan out.
const MAX_BRANCHES: usize = 200;

/// The schema to list, and whether it leaves out something that the real one says.
pub fn portable(original: &Value) -> (JsonObject, bool) {
    let mut root = original.as_object().cloned().unwrap_or_default();
    let mut is_simplified = REFUSED_AT_ROOT.iter().any(|keyword| root.contains_key(*keyword));
    if is_simplified {
        let Fields { properties, required } = Fields::of(original, original, &mut { MAX_BRANCHES });
        root.retain(|keyword, _| !REFUSED_AT_ROOT.contains(&keyword.as_str()));
        root.shift_remove("unevaluatedProperties");
        root.insert("properties".into(), properties.into());
        root.insert("required".into(), required.into());
    }
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    is_simplified |= drop_unportable_names(&mut root);
    repair(&mut root);
    (root, is_simplified)
}

/// Every property of a schema and its branches, and those that no valid input lacks.
#[derive(Default)]
struct Fields {
    properties: JsonObject,
    required: Vec<Value>,
}

impl Fields {
    fn of(schema: &Value, root: &Value, branches_left: &mut usize) -> Self {
        let Some(fewer) = branches_left.checked_sub(1) else { return Self::default() };
        *branches_left = fewer;
        let mut fields = Self {
            properties: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: schema["required"].as_array().cloned().unwrap_or_default(),
        };
        let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let target = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
        for part in listed("allOf").chain(target) {
            fields.add(Self::of(part, root, branches_left));
        }
        for keyword in ["anyOf", "oneOf"] {
            let choices = listed(keyword).map(|choice| Self::of(choice, root, branches_left));
            fields.add(choices.reduce(Self::or).unwrap_or_default());
        }
        fields
    }

    fn add(&mut self, other: Self) {
        for (name, schema) in other.properties {
            self.properties.entry(name).or_insert(schema);
        }
        for name in other.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
    }

    fn or(mut self, other: Self) -> Self {
        self.required.retain(|name| other.required.contains(name));
        for (name, schema) in other.properties {
            let known = self.properties.entry(name).or_insert_with(|| schema.clone());
            if *known == schema {
                continue;
            }
            let has_one_keyword = known.as_object().is_some_and(|known| known.len() == 1);
            match known.get_mut("anyOf").and_then(Value::as_array_mut).filter(|_| has_one_keyword) {
                Some(choices) => choices.push(schema),
                None => *known = json!({"anyOf": [known.take(), schema]}),
            }
        }
        self
    }
}

/// Such as `filter[name]` or `$top`. They can still be sent, as additional properties.
fn drop_unportable_names(root: &mut JsonObject) -> bool {
    let is_portable = |name: &str| {
        (1..=MAX_NAME_CHARS).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let Some(Value::Object(properties)) = root.get_mut("properties") else { return false };
    if properties.keys().all(|name| is_portable(name)) {
        return false;
    }
    properties.retain(|name, _| is_portable(name));
    if let Some(Value::Array(required)) = root.get_mut("required") {
        required.retain(|name| name.as_str().is_some_and(is_portable));
    }
    root.insert("additionalProperties".into(), true.into());
    true
}

fn repair(schema: &mut JsonObject) {
    let (mut is_array, mut has_items) = (false, false);
    schema.retain(|keyword, value| {
        match (keyword.as_str(), value) {
            // It would have clients copy an argument into a header, which nothing here reads.
            ("x-mcp-header", _) => return false,
            ("$ref", Value::String(target)) => return !leads_into_a_root_branch(target),
            ("type", Value::Array(kinds)) => is_array = kinds.iter().any(|kind| kind == "array"),
            ("type", kind) => is_array = kind == "array",
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(repair_part)
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(parts)) => {
                parts.iter_mut().for_each(repair_part)
            }
            ("additionalProperties", Value::Object(part)) => repair(part),
            ("items", part) => {
                has_items = true;
                repair_part(part)
            }
            _ => {}
        }
        true
    });
    if is_array && !has_items {
        schema.insert("items".into(), json!({}));
    }
}

fn repair_part(part: &mut Value) {
    match part {
        Value::Object(schema) => repair(schema),
        Value::Bool(_) => *part = json!({}),
        _ => {}
    }
}

fn leads_into_a_root_branch(reference: &str) -> bool {
    let first = reference.strip_prefix("#/").and_then(|path| path.split('/').next());
    first.is_some_and(|keyword| COMBINATORS.contains(&keyword))
}
