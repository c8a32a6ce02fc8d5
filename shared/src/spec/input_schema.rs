//! A description's schemas as JSON Schema 2020-12 that accepts at least what the API accepts.
//!
//! Only keywords that are understood and well formed are carried over. Leaving one out can only
//! make a schema more lenient, and the API has the last word.

use std::collections::{HashMap, HashSet};
use std::{mem, ptr};

use jsonschema::PatternOptions;
use serde_json::{Map, Value, json};

use super::document::{Document, entries, items, reference_name};
use super::prose::{brief, text};
use super::shape::{Shape, declared_types, is_marked_nullable};

pub const MAX_DESCRIPTION_CHARS: usize = 500;
/// A referenced scalar is written in place unless it is longer than this.
const MAX_INLINE_BYTES: usize = 500;
/// Where every type links to every other, one body reaches megabytes of schemas. The nearest are
/// kept, since an agent reads the whole schema.
const MAX_DEFINITIONS_BYTES: usize = 32 * 1024;
const MAX_REFERENCE_DEPTH: usize = 16;
/// Compiled. A schema with 256 of them can still be saved.
const MAX_PATTERN_BYTES: usize = crate::actions::schema::MAX_PATTERNS_BYTES / 256;
const COUNTS: [&str; 6] =
    ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];

type Schema = Map<String, Value>;

/// Converts schemas, and gathers what they refer to as shared definitions.
pub struct Converter<'a> {
    document: &'a Document,
    names: HashMap<*const Value, String>,
    taken: HashSet<String>,
    pending: Vec<(String, &'a Value)>,
}

impl<'a> Converter<'a> {
    pub fn new(document: &'a Document) -> Converter<'a> {
        Converter { document, names: HashMap::new(), taken: HashSet::new(), pending: Vec::new() }
    }

    /// The `$defs` for everything converted so far. One for which there is no room allows anything.
    pub fn definitions(mut self) -> Schema {
        let mut definitions = Schema::new();
        let mut used_bytes = 0;
        for depth in 0..=MAX_REFERENCE_DEPTH {
            for (name, schema) in mem::take(&mut self.pending) {
                let has_room = depth < MAX_REFERENCE_DEPTH && used_bytes < MAX_DEFINITIONS_BYTES;
                let definition = if has_room { self.convert(schema).into() } else { json!({}) };
                used_bytes += definition.to_string().len();
                definitions.insert(name, definition);
            }
        }
        definitions
    }

    pub fn convert(&mut self, schema: &'a Value) -> Schema {
        self.convert_part(schema, &Shape::of(self.document, schema))
    }

    /// `whole` is the shape that `schema` is a part of, which knows what is read-only.
    fn convert_part(&mut self, schema: &'a Value, whole: &Shape<'a>) -> Schema {
        let mut converted = match schema["$ref"].as_str() {
            Some(reference) => self.reference(reference),
            None => Schema::new(),
        };
        converted.extend(scalar_keywords(schema));
        self.add_contents(schema, whole, &mut converted);
        self.add_combinations(schema, whole, &mut converted);
        if is_marked_nullable(schema) {
            converted = allow_null(converted);
        }
        if let Some(description) = description(text(&schema["description"]), schema) {
            converted.insert("description".into(), description.into());
        }
        converted
    }

    fn reference(&mut self, reference: &str) -> Schema {
        let Ok(target) = self.document.target(reference) else { return Schema::new() };
        let structural =
            ["$ref", "properties", "additionalProperties", "items", "allOf", "anyOf", "oneOf"];
        if structural.iter().all(|keyword| target.get(keyword).is_none())
            && !self.names.contains_key(&ptr::from_ref(target))
            && target.to_string().len() <= MAX_INLINE_BYTES
        {
            return self.convert(target);
        }
        let name = self.names.entry(ptr::from_ref(target)).or_insert_with(|| {
            let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.';
            let mut name = reference_name(reference).replace(is_odd, "_");
            while name.is_empty() || !self.taken.insert(name.clone()) {
                name = format!("{name}_{}", self.taken.len());
            }
            self.pending.push((name.clone(), target));
            name
        });
        Schema::from_iter([("$ref".into(), format!("#/$defs/{name}").into())])
    }

    fn add_contents(&mut self, schema: &'a Value, whole: &Shape<'a>, converted: &mut Schema) {
        let properties: Schema = entries(&schema["properties"])
            .map(|(name, property)| (name.to_owned(), self.convert(property).into()))
            .collect();
        if !properties.is_empty() {
            converted.insert("properties".into(), properties.into());
        }
        if !items(&schema["required"]).is_empty() {
            let read_only = whole.properties().into_iter();
            let read_only = read_only.filter(|it| whole.inner(it.schema).is_read_only());
            let mut skipped: HashSet<&str> = read_only.map(|property| property.name).collect();
            let names = items(&schema["required"]).iter().filter_map(Value::as_str);
            converted.insert("required".into(), names.filter(|&it| skipped.insert(it)).collect());
        }
        // Each would cover too much without the keyword that is paired with it here.
        for (keyword, exceptions) in
            [("items", "prefixItems"), ("additionalProperties", "patternProperties")]
        {
            if schema[keyword].is_object() && schema.get(exceptions).is_none() {
                converted.insert(keyword.into(), self.convert(&schema[keyword]).into());
            }
        }
    }

    fn add_combinations(&mut self, schema: &'a Value, whole: &Shape<'a>, converted: &mut Schema) {
        let document = self.document;
        // A validator would never finish with a member that leads straight back here.
        let leads_back = |member: &Value| Shape::of(document, member).includes(schema);
        let members = items(&schema["allOf"]).iter().filter(|member| !leads_back(member));
        let all: Vec<Value> = members.map(|it| self.convert_part(it, whole).into()).collect();
        if !all.is_empty() {
            converted.insert("allOf".into(), all.into());
        }
        // `oneOf` becomes `anyOf`, because real variants overlap.
        let variants = items(schema.get("oneOf").unwrap_or(&schema["anyOf"]));
        if !variants.is_empty() && !variants.iter().any(leads_back) {
            let any = variants.iter().map(|variant| Value::from(self.convert(variant))).collect();
            converted.insert("anyOf".into(), any);
        }
    }
}

/// The prose, and the `format` as a hint: as a keyword, some validators enforce or reject it.
pub fn description(prose: &str, schema: &Value) -> Option<String> {
    let mut description = brief(prose, MAX_DESCRIPTION_CHARS);
    if let Some(format) = telling_format(&schema["format"]) {
        description = format!("{description} (format: {format})").trim_start().to_owned();
    }
    (!description.is_empty()).then_some(description)
}

/// A format that says how to write a string.
pub fn telling_format(format: &Value) -> Option<&str> {
    let known = ["date", "date-time", "time", "duration", "email", "uuid", "uri", "byte"];
    format.as_str().filter(|format| known.contains(format))
}

fn scalar_keywords(schema: &Value) -> Schema {
    let mut converted = Schema::new();
    let mut keep = |keyword: &str, value: &Value| converted.insert(keyword.into(), value.clone());
    let types = declared_types(&schema["type"]);
    match types[..] {
        [] => None,
        [only] => keep("type", &only.into()),
        _ => keep("type", &types.clone().into()),
    };
    // Values of the wrong type are a slip in the description, and would refuse every input.
    let fits = |value: &Value| value.is_null() || has_type(value, &types);
    if !items(&schema["enum"]).is_empty() && items(&schema["enum"]).iter().all(fits) {
        keep("enum", &schema["enum"]);
    } else if let Some(only) = schema.get("const").filter(|only| fits(only)) {
        keep("enum", &json!([only]));
    }
    if !schema["default"].is_null() && fits(&schema["default"]) {
        keep("default", &schema["default"]);
    }
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if schema[bound].is_number() {
            keep(if schema[exclusive] == true { exclusive } else { bound }, &schema[bound]);
        }
        if schema[exclusive].is_number() {
            keep(exclusive, &schema[exclusive]);
        }
    }
    for count in COUNTS.into_iter().filter(|count| schema[count].is_u64()) {
        keep(count, &schema[count]);
    }
    // A fraction such as 0.01 has no exact binary form, and validators disagree about it.
    if schema["multipleOf"].as_u64().is_some_and(|step| step > 0) {
        keep("multipleOf", &schema["multipleOf"]);
    }
    if schema["uniqueItems"] == true {
        keep("uniqueItems", &schema["uniqueItems"]);
    }
    if schema["pattern"].as_str().is_some_and(is_portable_pattern) {
        keep("pattern", &schema["pattern"]);
    }
    converted
}

fn has_type(value: &Value, types: &[&str]) -> bool {
    let has = |name| types.contains(&name);
    types.is_empty()
        || match value {
            Value::Null => has("null"),
            Value::Bool(_) => has("boolean"),
            Value::Number(_) => has("number") || has("integer"),
            Value::String(_) => has("string"),
            Value::Array(_) => has("array"),
            Value::Object(_) => has("object"),
        }
}

/// One that is small, runs in linear time, and is not a `/literal/` whose slashes would have to match.
fn is_portable_pattern(pattern: &str) -> bool {
    let is_literal = pattern
        .strip_prefix('/')
        .and_then(|rest| rest.rsplit_once('/'))
        .is_some_and(|(_, flags)| flags.chars().all(|flag| "gimsux".contains(flag)));
    let small = PatternOptions::regex().size_limit(MAX_PATTERN_BYTES);
    let linear = jsonschema::options().with_pattern_options(small);
    !is_literal && linear.build(&json!({ "pattern": pattern })).is_ok()
}

fn allow_null(mut schema: Schema) -> Schema {
    if ["$ref", "allOf", "anyOf"].iter().any(|keyword| schema.contains_key(*keyword)) {
        return Schema::from_iter([("anyOf".into(), json!([schema, { "type": "null" }]))]);
    }
    if let Some(keyword) = schema.get_mut("type") {
        let mut types = declared_types(keyword);
        if !types.contains(&"null") {
            types.push("null");
        }
        *keyword = types.into();
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    schema
}
