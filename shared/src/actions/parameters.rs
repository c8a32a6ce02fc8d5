//! Parameters that an attachment takes out of an agent's hands.

use std::cmp::Reverse;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use sandbox::Failure;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::schema;
use crate::{App, Error, Result, json, text};

const MAX_PARAMETERS_BYTES: usize = 64 * 1024;
const MASK: &str = "[fixed]";
const ASK_THE_USER: &str = "Ask the user for this value. Do not guess it or choose it yourself.";

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Parameters {
    /// Values that every call gets. The agent neither sees nor sets them.
    #[schema(value_type = Object)]
    pub fixed: Map<String, Value>,
    /// Names that become required, and that the agent is told to ask its user for.
    pub user_supplied: Vec<String>,
}

impl Parameters {
    pub(super) fn check(&self, app: &App, schema: &Value) -> Result<()> {
        json::check_sendable("fixed", &json!(self.fixed), MAX_PARAMETERS_BYTES)?;
        json::check("user_supplied", &json!(self.user_supplied), MAX_PARAMETERS_BYTES)?;
        if let Some((field, name)) = self.first_unknown(schema) {
            let name = text::clip(name, 80);
            let message = format!("`{name}` is not among the properties of the tool's schema.");
            return Err(Error::invalid("unknown_parameter", field, message));
        }
        if let Some(name) = self.user_supplied.iter().find(|name| self.fixed.contains_key(*name)) {
            let message = format!("`{name}` is either `fixed` or `user_supplied`, not both.");
            return Err(Error::invalid("invalid_request", "user_supplied", message));
        }
        // The values are only part of an input, so rules about the whole do not apply yet.
        let mut of_properties = schema.as_object().cloned().unwrap_or_default();
        of_properties.retain(|keyword, _| {
            matches!(keyword.as_str(), "$schema" | "$id" | "$defs" | "definitions" | "properties")
        });
        schema::mismatch(app, &of_properties.into(), &json!(self.fixed))?.map_or(Ok(()), |why| {
            let message = format!("`fixed` does not fit the tool's schema: {why}.");
            Err(Error::invalid("invalid_input", "fixed", message))
        })
    }

    /// The schema as the agent gets it, if that differs.
    pub(super) fn narrow(&self, schema: &Value) -> Option<Value> {
        if self.fixed.is_empty() && self.user_supplied.is_empty() {
            return None;
        }
        let mut narrowed = schema.clone();
        let mut required = schema["required"].as_array().cloned().unwrap_or_default();
        required.retain(|name| !name.as_str().is_some_and(|name| self.fixed.contains_key(name)));
        // Some generators write a repeated subschema as a reference to its first property.
        for name in self.fixed.keys() {
            let shared = format!("shared-{name}");
            if repoint(&mut narrowed, &format!("#/properties/{name}"), &format!("#/$defs/{shared}"))
            {
                let moved = narrowed["properties"].get(name).cloned().unwrap_or(true.into());
                let mut definitions = narrowed["$defs"].as_object().cloned().unwrap_or_default();
                definitions.insert(shared, moved);
                narrowed["$defs"] = definitions.into();
            }
        }
        let properties = narrowed.get_mut("properties")?.as_object_mut()?;
        properties.retain(|name, _| !self.fixed.contains_key(name));
        for (name, property) in properties {
            if self.user_supplied.contains(name) {
                leave_to_the_user(property);
                required.extend(Some(json!(name)).filter(|name| !required.contains(name)));
            }
        }
        narrowed["required"] = required.into();
        Some(narrowed)
    }

    /// Refuses an agent's input that overrides, omits or does not go with these parameters.
    pub(crate) fn check_input(&self, app: &App, schema: &Value, input: &Value) -> Result<()> {
        let refuse = |message| Err(Error::invalid("invalid_input", "input", message));
        // A version that has lost the parameter would run unconstrained.
        if self.first_unknown(schema).is_some() {
            return Err(outdated());
        }
        if let Some(name) = self.fixed.keys().find(|name| input.get(name).is_some()) {
            return refuse(format!("An admin has fixed `{name}` for this agent. Leave it out."));
        }
        if let Some(name) = self.user_supplied.iter().find(|name| input.get(name).is_none()) {
            return refuse(format!("`{name}` is missing. {ASK_THE_USER}"));
        }
        if self.fixed.is_empty()
            || schema::check_input(app, schema, &with_fixed(input.clone(), &self.fixed)).is_ok()
        {
            return Ok(());
        }
        // The complaint about the whole input could quote a fixed value.
        schema::check_input(app, self.narrow(schema).as_ref().unwrap_or(schema), input)?;
        Err(outdated())
    }

    fn first_unknown(&self, schema: &Value) -> Option<(&'static str, &String)> {
        let fixed = self.fixed.keys().map(|name| ("fixed", name));
        let asked = self.user_supplied.iter().map(|name| ("user_supplied", name));
        fixed.chain(asked).find(|(_, name)| schema["properties"].get(name).is_none())
    }
}

/// What the tool is given.
pub(crate) fn with_fixed(mut input: Value, fixed: &Map<String, Value>) -> Value {
    if let Some(fields) = input.as_object_mut() {
        fields.extend(fixed.clone());
    }
    input
}

/// A failure, whose message may quote a request, with the fixed values masked where they stand
/// alone, as they are or encoded for a URL.
pub(crate) fn without_fixed(failure: &Failure, fixed: &Map<String, Value>) -> Failure {
    let mut forms = Vec::new();
    let mut unread: Vec<_> = fixed.values().collect();
    while let Some(value) = unread.pop() {
        match value {
            Value::Array(items) => unread.extend(items),
            Value::Object(fields) => unread.extend(fields.values()),
            Value::Number(number) => forms.push(number.to_string()),
            Value::String(text) if !text.is_empty() => forms.push(text.clone()),
            _ => {}
        }
    }
    if forms.is_empty() {
        return failure.clone();
    }
    forms.sort_by_key(|form| Reverse(form.len()));
    let patterns: Vec<_> = forms.iter().map(|form| in_any_encoding(form)).collect();
    let message = match Regex::new(&patterns.join("|")) {
        Ok(values) => values.replace_all(&failure.message, MASK).into_owned(),
        Err(_) => MASK.to_owned(),
    };
    Failure { message, ..failure.clone() }
}

fn in_any_encoding(text: &str) -> String {
    let character = |letter: char| match letter {
        _ if letter.is_ascii_alphanumeric() => letter.to_string(),
        ' ' => r"(?: |\+|%20)".to_owned(),
        _ => {
            let plain = letter.to_string();
            let encoded = utf8_percent_encode(&plain, NON_ALPHANUMERIC);
            format!(r"(?:\\?{}|{encoded})", regex::escape(&plain))
        }
    };
    // So that a fixed 4 leaves a status of 404 readable.
    let edge = |letter: Option<char>| match letter {
        Some(letter) if letter.is_ascii_alphanumeric() => r"(?-u:\b)",
        _ => "",
    };
    let middle: String = text.chars().map(character).collect();
    format!("{}{middle}{}", edge(text.chars().next()), edge(text.chars().last()))
}

/// Whether any reference led to `from`, or into it.
fn repoint(part: &mut Value, from: &str, to: &str) -> bool {
    let rest = part["$ref"].as_str().and_then(|target| target.strip_prefix(from));
    let rest = rest.filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let moved = rest.map(|rest| format!("{to}{rest}"));
    let is_moved = moved.map(|target| part["$ref"] = target.into()).is_some();
    let visit = |found, inner| repoint(inner, from, to) | found;
    match part {
        Value::Object(fields) => fields.values_mut().fold(is_moved, visit),
        Value::Array(items) => items.iter_mut().fold(is_moved, visit),
        _ => false,
    }
}

fn leave_to_the_user(property: &mut Value) {
    let mut keywords = property.as_object().cloned().unwrap_or_default();
    let said = property["description"].as_str().unwrap_or_default();
    keywords.insert("description".to_owned(), format!("{said} {ASK_THE_USER}").trim().into());
    // It would invite the agent to fill the value in.
    keywords.shift_remove("default");
    *property = keywords.into();
}

fn outdated() -> Error {
    let message = "The parameters that an admin set for this agent do not fit the tool as it is \
                   now. Ask an admin to attach the tool again.";
    Error::conflict("attachment_outdated", message)
}
