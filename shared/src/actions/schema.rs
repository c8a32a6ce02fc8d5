//! JSON Schemas: checking one, and checking a value against it.

mod effort;
mod graph;
mod misfit;
mod pattern;
mod tags;

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ReferencingError};
use quick_cache::sync::Cache;
use serde_json::{Value, json};

use graph::{Graph, Unreadable};
pub use misfit::{Misfit, first_misfit};
use pattern::MAX_BACKTRACKS;

use crate::{App, Error, Result, json, text};

pub(crate) const MAX_SCHEMA_BYTES: usize = 1024 * 1024;
pub const MAX_INPUT_BYTES: usize = 10 * 1024 * 1024;
/// For a schema's compiled patterns, each of which may use an equal share.
pub(crate) const MAX_PATTERNS_BYTES: usize = 64 * 1024 * 1024;
/// Each step may make an error, and the validator holds them all.
const MAX_EXPLAINED_STEPS: usize = 200_000;
const CACHED_VALIDATORS: usize = 2000;
const LISTED_ERRORS: usize = 5;
/// Newer drafts only annotate with these. Draft 7 may assert them, and would demand padding.
const CONTENT_ENCODINGS: [&str; 5] = ["base64", "base64url", "base32", "base32hex", "base16"];
const TOO_MUCH_WORK: &str = "takes too much work to check; simplify the schema's `$ref`s, \
                             alternatives and patterns";

/// By the schema itself, so an entry can never be stale.
pub(crate) struct Validators(Cache<Value, Arc<Validator>>);

impl Default for Validators {
    fn default() -> Self {
        Self(Cache::new(CACHED_VALIDATORS))
    }
}

/// A compiled schema, which checks any value within a bound on time and memory.
pub(crate) struct Validator {
    rules: jsonschema::Validator,
    graph: Graph,
}

impl Validator {
    fn compile(field: &str, schema: &Value) -> Result<Self> {
        json::check(field, schema, MAX_SCHEMA_BYTES)?;
        let refuse = |why| Error::invalid("invalid_schema", field, format!("`{field}` {why}"));
        let (graph, schema) = Graph::tags_first(schema).map_err(|error| match error {
            Unreadable::Reference(ReferencingError::Unretrievable { uri, .. }) => refuse(format!(
                "refers to {}, and no other document is ever read. \
                 Copy what it needs into its own `$defs`.",
                text::clip(&uri, 200)
            )),
            why => refuse(format!("cannot be used: {}.", text::clip(&why.to_string(), 400))),
        })?;
        if graph.steps(&json!({})).is_none() {
            return Err(refuse(format!("{TOO_MUCH_WORK}.")));
        }
        let share = MAX_PATTERNS_BYTES / graph.distinct_patterns.max(8);
        let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS);
        let patterns = patterns.size_limit(share).dfa_size_limit(share / 4);
        let mut options = jsonschema::options().with_pattern_options(patterns);
        for encoding in CONTENT_ENCODINGS {
            options = options.without_content_encoding_support(encoding);
        }
        let rules = options.build(&schema).map_err(|error| refuse(why_unusable(&error, share)))?;
        Ok(Self { rules, graph })
    }

    pub fn check_input(&self, input: &Value) -> Result<()> {
        json::check_sendable("input", input, MAX_INPUT_BYTES)?;
        let why = match input {
            Value::Object(_) => self.mismatch(input),
            _ => Some("it must be a JSON object".to_owned()),
        };
        why.map_or(Ok(()), |why| {
            let message = format!("The input does not fit the tool's schema: {why}.");
            Err(Error::invalid("invalid_input", "input", message))
        })
    }

    fn mismatch(&self, value: &Value) -> Option<String> {
        let Some(steps) = self.graph.steps(value) else {
            return Some(format!("it {TOO_MUCH_WORK}, or send less"));
        };
        if self.rules.is_valid(value) {
            return None;
        }
        if steps > MAX_EXPLAINED_STEPS {
            let why = "it is too large to say where; send a part of it to find out";
            return Some(match self.graph.has_backtracking() {
                true => format!("{why}. It may only be too long, because {}", backtrack_limit()),
                false => why.to_owned(),
            });
        }
        let errors = self.rules.iter_errors(value).take(LISTED_ERRORS);
        Some(errors.map(|error| explain(&error)).collect::<Vec<_>>().join("; "))
    }
}

pub(crate) fn validator(app: &App, field: &str, schema: &Value) -> Result<Arc<Validator>> {
    app.validators.0.get_or_insert_with(schema, || Validator::compile(field, schema).map(Arc::new))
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
    validator(app, "schema", schema)?.check_input(input)
}

/// The first few ways in which `value` does not fit.
pub fn mismatch(app: &App, schema: &Value, value: &Value) -> Result<Option<String>> {
    Ok(validator(app, "schema", schema)?.mismatch(value))
}

fn why_unusable(error: &jsonschema::ValidationError, pattern_bytes: usize) -> String {
    if !matches!(error.kind(), ValidationErrorKind::Format { format } if format == "regex") {
        return format!("is not a valid JSON Schema: {}", explain(error));
    }
    let why = match jsonschema::draft7::is_valid(&json!({"format": "regex"}), error.instance()) {
        true => format!(
            "does not compile within {} KiB. Give a length as `maxLength`, not as a counted repeat",
            pattern_bytes / 1024
        ),
        false => "is not valid in JavaScript with the `u` flag, as JSON Schema asks. Close each \
                  bracket, write a `-` beside `\\w` as `\\-`, and escape only special characters"
            .to_owned(),
    };
    format!("has the regex {}, which {why}.", text::clip(&error.instance().to_string(), 200))
}

fn backtrack_limit() -> String {
    format!(
        "a pattern with look-around, a back-reference or `\\b` gives up after {MAX_BACKTRACKS} backtracks"
    )
}

fn explain(error: &jsonschema::ValidationError) -> String {
    let value = text::clip(&error.instance().to_string(), 80).into_owned();
    let why = match error.kind() {
        ValidationErrorKind::BacktrackLimitExceeded { .. } => backtrack_limit(),
        _ => error.masked_with(value).to_string(),
    };
    let why = text::clip(&why, 400);
    match error.instance_path().as_str() {
        "" => why.into_owned(),
        path => format!("at {}, {why}", text::clip(path, 200)),
    }
}

/// The schema of an object.
pub(crate) fn object(required: &[&str], properties: Value) -> Value {
    serde_json::json!({"type": "object", "properties": properties, "required": required})
}
