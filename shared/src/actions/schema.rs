//! JSON Schemas: checking one, and checking a value against it.

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind::Referencing;
use jsonschema::{ReferencingError, Validator};
use quick_cache::sync::Cache;
use serde_json::Value;

use super::effort;
use crate::{App, Error, Result, json, text};

pub(crate) const MAX_SCHEMA_BYTES: usize = 1024 * 1024;
pub const MAX_INPUT_BYTES: usize = 10 * 1024 * 1024;
const CACHED_VALIDATORS: usize = 2000;
const LISTED_ERRORS: usize = 5;

/// By the schema itself, so an entry can never be stale.
pub(crate) struct Validators(Cache<Value, Arc<Validator>>);

impl Default for Validators {
    fn default() -> Self {
        Self(Cache::new(CACHED_VALIDATORS))
    }
}

pub(crate) fn validator(app: &App, field: &str, schema: &Value) -> Result<Arc<Validator>> {
    app.validators.0.get_or_insert_with(schema, || {
        json::check(field, schema, MAX_SCHEMA_BYTES)?;
        jsonschema::validator_for(schema).map(Arc::new).map_err(|error| {
            let message = match error.kind() {
                Referencing(ReferencingError::Unretrievable { uri, .. }) => format!(
                    "`{field}` refers to {}, and no other document is ever read. \
                     Copy what it needs into its own `$defs`.",
                    text::clip(uri, 200)
                ),
                _ => format!("`{field}` is not a valid JSON Schema: {}", explain(&error)),
            };
            Error::invalid("invalid_schema", field, message)
        })
    })
}

pub(crate) fn check_input_schema(app: &App, schema: &Value) -> Result<()> {
    const FIELD: &str = "input_schema";
    validator(app, FIELD, schema)?;
    if !schema.is_object() || schema.get("type").is_some_and(|kind| kind != "object") {
        let message = "`input_schema` must describe an object: \
                       {\"type\": \"object\", \"properties\": {…}}.";
        return Err(Error::invalid("invalid_schema", FIELD, message));
    }
    Ok(())
}

pub fn check_input(app: &App, schema: &Value, input: &Value) -> Result<()> {
    json::check("input", input, MAX_INPUT_BYTES)?;
    let why = match input {
        Value::Object(_) => mismatch(app, schema, input)?,
        _ => Some("it must be a JSON object".to_owned()),
    };
    why.map_or(Ok(()), |why| {
        let message = format!("The input does not fit the tool's schema: {why}.");
        Err(Error::invalid("invalid_input", "input", message))
    })
}

/// The first few ways in which `value` does not fit.
pub fn mismatch(app: &App, schema: &Value, value: &Value) -> Result<Option<String>> {
    let validator = validator(app, "schema", schema)?;
    if effort::has_references(schema) && !effort::is_bounded(schema, value) {
        let why = "the schema's `$ref`s lead too deep or too wide to check a value like this one; \
                   simplify the schema, or send less";
        return Ok(Some(why.to_owned()));
    }
    if validator.is_valid(value) {
        return Ok(None);
    }
    let errors = validator.iter_errors(value).take(LISTED_ERRORS);
    Ok(Some(errors.map(|error| explain(&error)).collect::<Vec<_>>().join("; ")))
}

fn explain(error: &jsonschema::ValidationError) -> String {
    let value = text::clip(&error.instance().to_string(), 80).into_owned();
    let why = error.masked_with(value).to_string();
    let why = text::clip(&why, 400);
    match error.instance_path().as_str() {
        "" => why.into_owned(),
        path => format!("at {path}, {why}"),
    }
}
