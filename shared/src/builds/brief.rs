//! What a build is asked to do.

use sandbox::Target;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::actions::MAX_DESCRIPTION_BYTES;
use crate::{Error, Money, Result, json, pasted, text};

const MAX_CONTEXT_BYTES: usize = 64 * 1024;
const MAX_EXAMPLE_BYTES: usize = 64 * 1024;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBuild {
    /// What the tool should do, in plain language.
    pub description: String,
    /// By default the builder picks among those that allow testing.
    pub connector: Option<String>,
    /// By default the builder names the tool.
    pub key: Option<String>,
    /// Anything that you know about the API. It outranks the spec.
    pub context: Option<String>,
    /// The input for the live test. It also shapes the input schema.
    #[schema(value_type = Option<Object>)]
    pub example_input: Option<Value>,
    /// `GET /path/{as}/in/spec` or an `operationId`, to compile without drafting.
    pub operation: Option<String>,
    /// Whose connection the tests use. By default the caller's, or another that allows tests.
    pub environment: Option<String>,
    pub hold: Option<Money>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rebuild {
    /// What should change, in plain language.
    pub feedback: String,
    pub context: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub example_input: Option<Value>,
    /// Compiles the tool afresh from this operation, which needs no model.
    pub operation: Option<String>,
    /// With `operation`, whose it is. By default the tool's own connector.
    pub connector: Option<String>,
    pub environment: Option<String>,
    pub hold: Option<Money>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Brief {
    /// For a rebuild, the tool's own description.
    pub description: String,
    /// Only in a rebuild.
    pub feedback: Option<String>,
    pub connector: Option<String>,
    pub key: Option<String>,
    pub context: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub example_input: Option<Value>,
    pub operation: Option<String>,
    /// Where one was named.
    pub environment: Option<String>,
}

impl Brief {
    pub(super) fn of(new: NewBuild) -> Result<Self> {
        Ok(Self {
            description: text::required("description", &new.description, MAX_DESCRIPTION_BYTES)?,
            feedback: None,
            connector: text::optional("connector", new.connector.as_deref(), 200)?,
            key: new.key.map(|key| text::key("key", &key)).transpose()?,
            context: text::optional("context", new.context.as_deref(), MAX_CONTEXT_BYTES)?,
            example_input: new.example_input.map(example).transpose()?,
            operation: text::optional("operation", new.operation.as_deref(), 2000)?,
            environment: text::optional("environment", new.environment.as_deref(), 200)?,
        })
    }

    /// People paste working commands, tokens and all. Those must reach neither a model nor the store.
    pub(super) fn without_credentials(mut self, known: &[Target]) -> Self {
        let texts = [Some(&mut self.description), self.feedback.as_mut(), self.context.as_mut()];
        for text in texts.into_iter().flatten() {
            *text = sandbox::scrubbed(known, pasted::without_credentials(text));
        }
        self
    }
}

fn example(value: Value) -> Result<Value> {
    const FIELD: &str = "example_input";
    json::check_sendable(FIELD, &value, MAX_EXAMPLE_BYTES)?;
    if !value.is_object() {
        let message = "`example_input` must be a JSON object, such as {\"id\": 7}.";
        return Err(Error::invalid("invalid_request", FIELD, message));
    }
    Ok(value)
}
