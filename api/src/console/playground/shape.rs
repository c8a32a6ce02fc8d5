//! The part of a JSON Schema that a form can show. The rest of it is typed as JSON.

use serde_json::Value;

/// A schema may refer to itself, or double with each reference.
const MAX_DEPTH: usize = 6;
const MAX_PROPERTIES: usize = 300;
const MAX_CHOICES: usize = 500;

static BOOLEANS: [Value; 2] = [Value::Bool(true), Value::Bool(false)];

pub struct Shape<'a> {
    pub kind: Kind<'a>,
    pub description: Option<&'a str>,
    pub default: Option<&'a Value>,
}

pub enum Kind<'a> {
    Text,
    Integer,
    Number,
    Choice(&'a [Value]),
    Object(Vec<Property<'a>>),
    List(Box<Shape<'a>>),
    Json,
}

pub struct Property<'a> {
    pub name: &'a str,
    pub required: bool,
    pub shape: Shape<'a>,
}

impl<'a> Shape<'a> {
    pub fn of(schema: &'a Value) -> Self {
        Reader { root: schema, properties_left: MAX_PROPERTIES }.shape(schema, 0)
    }
}

struct Reader<'a> {
    root: &'a Value,
    properties_left: usize,
}

impl<'a> Reader<'a> {
    fn shape(&mut self, schema: &'a Value, depth: usize) -> Shape<'a> {
        let layers = std::iter::successors(Some(schema), |layer| self.beneath(layer));
        let layers: Vec<_> = layers.take(MAX_DEPTH).collect();
        let keyword = |name| layers.iter().find_map(|layer| layer.get(name));
        let properties = keyword("properties").and_then(Value::as_object);
        let count = properties.map_or(0, |properties| properties.len());
        let has_room = depth < MAX_DEPTH && count <= self.properties_left;

        let kind = match (keyword("enum"), keyword("const"), keyword("type").and_then(sole_type)) {
            (Some(Value::Array(choices)), ..) if choices.len() <= MAX_CHOICES => {
                Kind::Choice(choices)
            }
            (_, Some(only), _) => Kind::Choice(std::slice::from_ref(only)),
            (.., Some("boolean")) => Kind::Choice(&BOOLEANS),
            (.., Some("string")) => Kind::Text,
            (.., Some("integer")) => Kind::Integer,
            (.., Some("number")) => Kind::Number,
            (.., Some("array")) if has_room => keyword("items")
                .map_or(Kind::Json, |items| Kind::List(Box::new(self.shape(items, depth + 1)))),
            (.., Some("object") | None) if has_room && properties.is_some() => {
                self.properties_left -= count;
                let required = keyword("required").and_then(Value::as_array);
                let property = |(name, schema): (&'a String, _)| Property {
                    name,
                    required: required.is_some_and(|names| names.iter().any(|it| it == name)),
                    shape: self.shape(schema, depth + 1),
                };
                Kind::Object(properties.into_iter().flatten().map(property).collect())
            }
            _ => Kind::Json,
        };
        Shape {
            kind,
            description: keyword("description").or(keyword("title")).and_then(Value::as_str),
            default: keyword("default").filter(|default| !default.is_null()),
        }
    }

    /// What `schema` stands for: its reference, or its only alternative but null.
    fn beneath(&self, schema: &'a Value) -> Option<&'a Value> {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.root.pointer(reference.strip_prefix('#')?);
        }
        let listed = ["anyOf", "oneOf", "allOf"].iter().find_map(|name| schema[name].as_array())?;
        only(listed.iter().filter(|alternative| alternative["type"] != "null"))
    }
}

fn sole_type(types: &Value) -> Option<&str> {
    match types {
        Value::Array(types) => only(types.iter().filter(|name| *name != "null"))?.as_str(),
        name => name.as_str(),
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
