//! An introspection result, and its terse SDL.

use std::fmt;

use serde::Deserialize;

use crate::sources::fit;

/// Deprecated fields are left out, and types are followed as deep as `[[T!]!]!`.
pub const INTROSPECTION: &str = "query IntrospectionQuery { __schema { \
    queryType { name } mutationType { name } types { kind name \
    fields { name description args { ...Input } type { ...Ref } } inputFields { ...Input } \
    enumValues { name } possibleTypes { name } description } } } \
    fragment Input on __InputValue { name description defaultValue type { ...Ref } } \
    fragment Ref on __Type { kind name ofType { kind name ofType { kind name ofType { kind name \
    ofType { kind name ofType { kind name } } } } } }";
const BUILT_IN: [&str; 5] = ["String", "Int", "Float", "Boolean", "ID"];
const MAX_NOTE_CHARS: usize = 140;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema {
    pub query_type: Option<Named>,
    pub mutation_type: Option<Named>,
    pub types: Vec<Type>,
}

#[derive(Deserialize)]
pub struct Named {
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Type {
    kind: String,
    pub name: String,
    description: Option<String>,
    fields: Option<Vec<Field>>,
    input_fields: Option<Vec<Field>>,
    enum_values: Option<Vec<Named>>,
    possible_types: Option<Vec<Named>>,
}

/// A field, an argument or a field of an input.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    args: Vec<Field>,
    #[serde(rename = "type")]
    pub of: Reference,
    default_value: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    kind: String,
    name: Option<String>,
    of_type: Option<Box<Reference>>,
}

/// How much is said of each field, most first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Notes,
    Signatures,
    /// Only the arguments that must be given.
    Required,
}

impl Schema {
    pub fn parse(answer: &[u8]) -> serde_json::Result<Self> {
        let mut answer: serde_json::Value = serde_json::from_slice(answer)?;
        let schema = answer.pointer_mut("/data/__schema").map(serde_json::Value::take);
        let mut schema: Self = serde_json::from_value(schema.unwrap_or_default())?;
        schema.types.retain(|it| !it.name.starts_with("__") && !BUILT_IN.contains(&&*it.name));
        Ok(schema)
    }
}

impl Type {
    pub fn fields(&self) -> &[Field] {
        self.fields.as_deref().or(self.input_fields.as_deref()).unwrap_or_default()
    }

    /// The types of its fields and its members, and then those of its fields' arguments.
    pub fn reaches(&self) -> impl Iterator<Item = &str> {
        let members = self.possible_types.iter().flatten().map(|it| it.name.as_str());
        let arguments = self.fields().iter().flat_map(|field| &field.args);
        let own = self.fields().iter().map(|field| field.of.name());
        own.chain(members).chain(arguments.map(|argument| argument.of.name()))
    }

    pub fn sdl(&self, detail: Detail) -> String {
        let name = &self.name;
        let names = |list: &Option<Vec<Named>>, separator| {
            list.iter().flatten().map(|it| it.name.as_str()).collect::<Vec<_>>().join(separator)
        };
        let fields = self.fields().iter().map(|field| field.sdl(detail));
        let fields = fields.collect::<Vec<_>>().join(", ");
        match self.kind.as_str() {
            "SCALAR" => format!("scalar {name}{}", note(name, &self.description, detail)),
            "ENUM" => format!("enum {name} {{{}}}", names(&self.enum_values, " ")),
            "UNION" => format!("union {name} = {}", names(&self.possible_types, " | ")),
            "INTERFACE" => {
                format!("interface {name} {{{fields}}} # {}", names(&self.possible_types, " | "))
            }
            "INPUT_OBJECT" => format!("input {name} {{{fields}}}"),
            _ => format!("type {name} {{{fields}}}"),
        }
    }
}

impl Field {
    /// Its arguments' types come first: no call can be written without them.
    pub fn reaches(&self) -> impl Iterator<Item = &str> {
        self.args.iter().chain([self]).map(|field| field.of.name())
    }

    pub fn sdl(&self, detail: Detail) -> String {
        let is_required = |it: &Field| it.of.kind == "NON_NULL" && it.default_value.is_none();
        let shown = self.args.iter().filter(|it| detail != Detail::Required || is_required(it));
        let mut arguments: Vec<_> = shown.map(|argument| argument.sdl(detail)).collect();
        arguments.extend((arguments.len() < self.args.len()).then(|| "…".to_owned()));
        let mut text = self.name.clone();
        if !arguments.is_empty() {
            text += &format!("({})", arguments.join(", "));
        }
        text += &format!(": {}", self.of);
        if let Some(default) = &self.default_value {
            text += &format!(" = {default}");
        }
        text + &note(&self.name, &self.description, detail)
    }
}

/// Nothing for a description such as "The id of the user", which repeats the name.
fn note(name: &str, description: &Option<String>, detail: Detail) -> String {
    let Some(text) = description.as_deref().filter(|_| detail == Detail::Notes) else {
        return String::new();
    };
    let plain = text.to_lowercase();
    let repeats = plain.starts_with(&format!("the {} of the ", name.to_lowercase()));
    if text.trim().is_empty() || repeats && plain.split(' ').count() <= 6 {
        return String::new();
    }
    format!(" \"{}\"", fit::cut(fit::one_line(text).trim_end_matches('.'), MAX_NOTE_CHARS))
}

impl Reference {
    pub fn name(&self) -> &str {
        self.of_type.as_ref().map_or(self.name.as_deref().unwrap_or_default(), |it| it.name())
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind.as_str(), &self.of_type) {
            ("NON_NULL", Some(inner)) => write!(formatter, "{inner}!"),
            (_, Some(inner)) => write!(formatter, "[{inner}]"),
            (_, None) => formatter.write_str(self.name()),
        }
    }
}
