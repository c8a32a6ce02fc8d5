//! From text to a document, or to the name of what the text is instead.

use serde_json::Value;

use serde_saphyr::{Budget, DuplicateKeyPolicy, NonFiniteFloatPolicy, Options};

use super::document::Document;
use super::{MAX_SPEC_BYTES, SpecError, prose};

/// Below the depth at which `serde_json` gives up.
const MAX_YAML_DEPTH: usize = 100;
const MAX_VALUES: usize = 4_000_000;

pub fn read(text: &str) -> Result<Document, SpecError> {
    if text.len() > MAX_SPEC_BYTES {
        return Err(SpecError::TooLarge);
    }
    let text = text.trim_start_matches('\u{feff}');
    let from_yaml = || Document::parse(&yaml(text)?.to_string()).map_err(|_| SpecError::NotOpenApi);
    let document = match text.trim_start().chars().next() {
        None => return Err(SpecError::Empty),
        Some('<') => return Err(SpecError::Html),
        Some('[') => return Err(SpecError::NotOpenApi),
        Some('`') => return Err(SpecError::Fenced),
        // JSON quotes its first key. YAML's flow style need not.
        Some('{') if !text.trim_start()[1..].trim_start().starts_with(char::is_alphabetic) => {
            if crate::json::has_more_values(text, MAX_VALUES) {
                return Err(SpecError::TooMany { things: "values", limit: MAX_VALUES });
            }
            Document::parse(text)
                .map_err(|error| SpecError::Syntax { format: "JSON", cause: error.to_string() })?
        }
        Some(_) => from_yaml()?,
    };
    check_version(&document)?;
    Ok(document)
}

fn yaml(text: &str) -> Result<Value, SpecError> {
    let mut options = Options::default();
    // Text cannot hold many more nodes than bytes, and aliases have limits of their own. A key is a node too.
    let max_nodes = (1_000_000 + text.len() / 4).min(2 * MAX_VALUES);
    let mut budget = Budget::default();
    budget.max_nodes = max_nodes;
    budget.max_events = 2 * max_nodes;
    budget.max_aliases = max_nodes;
    budget.max_anchors = max_nodes;
    budget.max_merge_keys = max_nodes;
    budget.max_depth = MAX_YAML_DEPTH;
    // One anchored error response may serve every operation.
    budget.enforce_alias_anchor_ratio = false;
    options.budget = Some(budget);
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.allow_numeric_underscores = false;
    options.null_as_string = true;
    options.emit_comments = false;
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let cause = prose::cut(&error.to_string(), 300);
        match error.budget_breach() {
            Some(_) => SpecError::TooComplex(cause),
            None => SpecError::Syntax { format: "YAML", cause },
        }
    })
}

fn check_version(document: &Document) -> Result<(), SpecError> {
    let has = |name| !document.section(name).is_null();
    let version = match ["openapi", "swagger"].into_iter().find(|name| has(name)) {
        Some(name) => document.section(name).to_string().replace('"', ""),
        None if has("swaggerVersion") => return Err(SpecError::Swagger1),
        None if has("info") && has("item") || document.section("collection")["item"].is_array() => {
            return Err(SpecError::Postman);
        }
        None => return Err(SpecError::NotOpenApi),
    };
    match version.split('.').next() {
        Some("2" | "3") => Ok(()),
        Some("1") => Err(SpecError::Swagger1),
        _ => Err(SpecError::UnsupportedVersion(prose::cut(&version, 20))),
    }
}
