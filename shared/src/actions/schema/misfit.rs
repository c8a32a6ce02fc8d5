//! Where a value first fails its schema, for a form that marks the field.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::{MAX_EXPLAINED_STEPS, validator};
use crate::{App, text};

pub struct Misfit {
    /// A JSON Pointer, which may lead to a property that is missing.
    pub pointer: String,
    /// A sentence to stand beside the part at fault.
    pub why: String,
}

/// `None` also where it would take too much work to say.
pub fn first_misfit(app: &App, schema: &Value, value: &Value) -> Option<Misfit> {
    let validator = validator(app, "schema", schema).ok()?;
    validator.graph.steps(value).filter(|steps| *steps <= MAX_EXPLAINED_STEPS)?;
    let error = validator.rules.validate(value).err()?;
    let (place, why) = match error.kind() {
        ValidationErrorKind::Required { property } => {
            (error.instance_path().join(property.as_str()?), "This is required".to_owned())
        }
        _ => (error.instance_path().clone(), error.masked_with("This").to_string()),
    };
    Some(Misfit { pointer: place.as_str().to_owned(), why: format!("{}.", text::clip(&why, 400)) })
}
