//! One schema, seen together with all that it takes in through `$ref` and `allOf`.

use std::collections::{HashMap, HashSet};
use std::ptr;

use serde_json::Value;

use super::document::{Document, entries, items, reference_name};
use super::prose::text;

pub const MAX_PARTS: usize = 256;
const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

#[derive(Clone)]
pub struct Shape<'a> {
    document: &'a Document,
    /// The most specific comes last.
    parts: Vec<&'a Value>,
    /// Set where there were more than [`MAX_PARTS`].
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
pub struct Property<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub required: bool,
}

impl<'a> Shape<'a> {
    /// A reference that cannot be followed adds nothing.
    pub fn of(document: &'a Document, schema: &'a Value) -> Shape<'a> {
        let mut shape = Shape { document, parts: Vec::new(), is_cut: false };
        shape.take_in(schema, &mut HashSet::new());
        shape
    }

    fn take_in(&mut self, schema: &'a Value, seen: &mut HashSet<*const Value>) {
        self.is_cut |= seen.len() >= MAX_PARTS;
        if self.is_cut || !seen.insert(schema) {
            return;
        }
        let target = schema["$ref"].as_str().and_then(|to| self.document.target(to).ok());
        for part in target.into_iter().chain(items(&schema["allOf"]).iter().take(MAX_PARTS)) {
            self.take_in(part, seen);
        }
        self.parts.push(schema);
    }

    /// The shape of another schema in the same document.
    pub fn inner(&self, schema: &'a Value) -> Shape<'a> {
        Shape::of(self.document, schema)
    }

    pub fn includes(&self, schema: &Value) -> bool {
        self.parts.iter().any(|&part| ptr::eq(part, schema))
    }

    /// Null where no part has the keyword.
    pub fn get(&self, keyword: &str) -> &'a Value {
        self.parts.iter().rev().find_map(|part| part.get(keyword)).unwrap_or(&Value::Null)
    }

    pub fn description(&self) -> &'a str {
        text(self.get("description"))
    }

    /// The name of the component that this is, unless it adds properties to that component.
    pub fn name(&self) -> Option<&'a str> {
        let mut wrappers = self.parts.iter().rev().take_while(|part| {
            part.get("properties").is_none() && items(&part["allOf"]).len() <= 1
        });
        wrappers.find_map(|part| part["$ref"].as_str()).map(reference_name)
    }

    /// Equal for two shapes whose properties come from the same schemas.
    pub fn identity(&self) -> Vec<*const Value> {
        let sources = self.parts.iter().filter_map(|part| part.get("properties"));
        sources.map(ptr::from_ref).collect()
    }

    /// The JSON types besides null, declared or plain from the keywords. Empty where unknown.
    pub fn types(&self) -> Vec<&'static str> {
        let mut types = declared_types(self.get("type"));
        types.retain(|&name| name != "null");
        if types.is_empty() {
            if self.get("properties").is_object() || self.get("additionalProperties").is_object() {
                types.push("object");
            } else if self.get("items").is_object() {
                types.push("array");
            }
        }
        types
    }

    /// Whether it, or one of its variants, has the type.
    pub fn may_be(&self, name: &str) -> bool {
        let has_type = |shape: &Shape| shape.types().contains(&name);
        has_type(self) || self.variants().any(|variant| has_type(&variant))
    }

    /// From `const` or `enum`. Empty where any value will do.
    pub fn allowed_values(&self) -> &'a [Value] {
        match self.get("const") {
            Value::Null => items(self.get("enum")),
            only => std::slice::from_ref(only),
        }
    }

    pub fn is_nullable(&self) -> bool {
        self.parts.iter().any(|part| is_marked_nullable(part))
            || declared_types(self.get("type")).contains(&"null")
    }

    pub fn is_read_only(&self) -> bool {
        self.get("readOnly") == true
    }

    pub fn is_file(&self) -> bool {
        self.get("type") == "file"
            || self.get("format") == "binary"
            || self.get("contentMediaType").is_string() && self.get("contentEncoding").is_null()
    }

    /// Whether it, or one of its variants, is a file, and whether one is a list of files.
    pub fn files(&self) -> (bool, bool) {
        let forms = || self.variants().chain([self.clone()]);
        (forms().any(|it| it.is_file()), forms().any(|it| it.inner(it.get("items")).is_file()))
    }

    /// The members of `oneOf` and `anyOf`, unless this is itself one of them.
    pub fn variants(&self) -> impl Iterator<Item = Shape<'a>> {
        let listed = |keyword| items(self.get(keyword)).iter();
        let variants = listed("oneOf").chain(listed("anyOf")).take(MAX_PARTS);
        let is_self = |variant: &&Value| {
            self.document.resolve(variant).is_ok_and(|variant| self.includes(variant))
        };
        let is_chosen = variants.clone().any(|variant| is_self(&variant));
        variants.filter(move |_| !is_chosen).map(|variant| self.inner(variant))
    }

    pub fn required(&self) -> HashSet<&'a str> {
        let names = self.parts.iter().flat_map(|part| items(&part["required"]));
        names.filter_map(Value::as_str).collect()
    }

    /// Where two parts declare one property, the later wins if it says what the property is.
    pub fn properties(&self) -> Vec<Property<'a>> {
        let required = self.required();
        let mut properties: Vec<Property> = Vec::new();
        let mut positions = HashMap::new();
        for (name, schema) in self.parts.iter().flat_map(|part| entries(&part["properties"])) {
            let property = Property { name, schema, required: required.contains(name) };
            let position = *positions.entry(name).or_insert(properties.len());
            let defining = ["type", "$ref", "enum", "allOf", "oneOf", "anyOf", "readOnly"];
            if position == properties.len() {
                properties.push(property);
            } else if defining.iter().any(|keyword| schema.get(keyword).is_some()) {
                properties[position] = property;
            }
        }
        properties
    }
}

/// The JSON types that a `type` keyword names. Made-up ones are left out.
pub fn declared_types(keyword: &Value) -> Vec<&'static str> {
    let given = || items(keyword).iter().chain([keyword]).map(text);
    let names = |name: &&str| given().any(|it| it.eq_ignore_ascii_case(name));
    TYPES.into_iter().filter(names).collect()
}

pub fn is_marked_nullable(schema: &Value) -> bool {
    schema["nullable"] == true || schema["x-nullable"] == true
}
