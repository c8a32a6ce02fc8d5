//! A test of the conversation's state or the agent's environment.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::agents::Caller;
use crate::{Error, Result, json, text};

const MAX_CONDITION_BYTES: usize = 4 * 1024;
const ENVIRONMENT: &str = "environment";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// `environment`, or a path into the state, such as `state.user.plan`.
    pub field: String,
    #[serde(default)]
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub value: Value,
}

#[derive(
    Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operator {
    #[default]
    Equals,
    NotEquals,
    In,
    NotIn,
    /// The field is a list that holds the value.
    Contains,
    GreaterThan,
    LessThan,
    Exists,
    NotExists,
}

impl Operator {
    /// As it reads between a field and a value.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Equals => "is",
            Self::NotEquals => "is not",
            Self::In => "is one of",
            Self::NotIn => "is none of",
            Self::Contains => "is a list that holds",
            Self::GreaterThan => "is greater than",
            Self::LessThan => "is less than",
            Self::Exists => "is present",
            Self::NotExists => "is missing",
        }
    }
}

impl Condition {
    pub(super) fn check(&self) -> Result<()> {
        use Operator::*;
        json::check("conditions", &json!(self), MAX_CONDITION_BYTES)?;
        let Self { field, operator, value } = self;
        let is_path = self.state_path().is_some_and(|mut names| names.all(|name| !name.is_empty()));
        let (fits, wanted) = match operator {
            Equals | NotEquals | Contains => (!value.is_null(), "a `value`"),
            In | NotIn => (value.is_array(), "a list as its `value`"),
            GreaterThan | LessThan => (value.is_number(), "a number as its `value`"),
            Exists | NotExists => (value.is_null(), "no `value`"),
        };
        let message = if !is_path && field != ENVIRONMENT {
            format!("A `field` is `environment` or a path such as `state.plan`, not `{field}`.")
        } else if !fits {
            format!("The operator `{operator}` on `{field}` takes {wanted}.")
        } else {
            return Ok(());
        };
        Err(Error::invalid("invalid_condition", "conditions", message))
    }

    /// A field that is missing or null passes only `not_exists`, so that a host that forgets the
    /// state opens nothing.
    pub(super) fn holds_for(&self, caller: &Caller) -> bool {
        use Operator::*;
        let Some(actual) = self.actual(caller) else { return matches!(self.operator, NotExists) };
        let numbers = actual.as_f64().zip(self.value.as_f64());
        match self.operator {
            Equals => is_same(&actual, &self.value),
            NotEquals => !is_same(&actual, &self.value),
            In => is_among(&actual, &self.value),
            NotIn => !is_among(&actual, &self.value),
            Contains => is_among(&self.value, &actual),
            GreaterThan => numbers.is_some_and(|(actual, bound)| actual > bound),
            LessThan => numbers.is_some_and(|(actual, bound)| actual < bound),
            Exists => true,
            NotExists => false,
        }
    }

    pub(super) fn complaint(&self, caller: &Caller) -> String {
        let Self { field, operator, value } = self;
        let wanted = format!("`{field}` {} {}", operator.phrase(), in_words(value));
        let actual = match self.actual(caller) {
            None => "missing".to_owned(),
            Some(Value::Array(items)) if !items.is_empty() => {
                format!("a list of {}", in_words(&items.into()))
            }
            Some(actual) => in_words(&actual),
        };
        format!("The tool is shown only where {}, and `{field}` is {actual}.", wanted.trim_end())
    }

    fn state_path(&self) -> Option<impl Iterator<Item = &str>> {
        self.field.strip_prefix("state.").map(|path| path.split('.'))
    }

    fn actual(&self, caller: &Caller) -> Option<Value> {
        let Some(mut names) = self.state_path() else { return Some(json!(caller.environment)) };
        names.try_fold(&caller.state, Value::get).filter(|value| !value.is_null()).cloned()
    }
}

/// Text keeps its quotes, because “5” does not equal 5.
fn in_words(value: &Value) -> String {
    let words = match value {
        Value::Null => String::new(),
        Value::String(text) => format!("“{text}”"),
        Value::Array(items) if items.is_empty() => "an empty list".to_owned(),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Object(_) => format!("`{value}`"),
        plain => plain.to_string(),
    };
    text::clip(&words, 200).into_owned()
}

/// Some hosts write every number as a float, so 1.0 is 1.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b || ((a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64())
}

fn is_among(value: &Value, list: &Value) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|item| is_same(item, value)))
}
