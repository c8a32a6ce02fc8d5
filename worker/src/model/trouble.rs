//! What a provider's errors mean for a build.

use std::time::Duration;

use async_openai::error::OpenAIError;
use regex::regex;
use serde_json::Value;
use shared::telemetry::metrics::ModelCall;

/// Why a call brought no reply.
#[derive(Debug, Clone, Default)]
pub struct Trouble {
    pub status: Option<u16>,
    /// The provider's own names for it, such as `insufficient_quota`.
    pub names: String,
    pub retry_after: Option<Duration>,
    pub message: String,
}

impl Trouble {
    pub fn saying(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// The error that a body or a streamed event holds.
    pub fn within(body: &Value) -> Option<Self> {
        // Some servers wrap it in a list.
        let body = body.get(0).unwrap_or(body);
        let error = if body["object"] == "error" { body } else { &body["error"] };
        if error.is_null() {
            return None;
        }
        let message = error["message"].as_str().or(error.as_str());
        Some(Self {
            status: error["code"].to_string().trim_matches('"').parse().ok(),
            names: format!("{} {}", error["code"], error["type"]),
            retry_after: None,
            message: message.map_or_else(|| error.to_string(), str::to_owned),
        })
    }

    /// OpenAI says so with 429, as it does of a rate limit.
    pub fn is_out_of_credit(&self) -> bool {
        let name =
            regex!("insufficient_quota|credit_balance_exhausted|(usage|spend)_limit_exceeded");
        self.status == Some(402)
            || name.is_match(&self.names)
            || self.message.contains("credit balance is too low")
    }

    /// Most servers have no name for it.
    pub fn is_prompt_too_long(&self) -> bool {
        let words = regex!(
            "(?i)context (length|size|window)|prompt is too long|token count.*exceeds|max_tokens is too large"
        );
        self.status == Some(413)
            || self.names.contains("context_length_exceeded")
            || matches!(self.status, None | Some(400)) && words.is_match(&self.message)
    }

    pub fn asks_for(&self, field: &str) -> bool {
        self.status == Some(400) && self.message.contains(field)
    }

    pub fn may_pass(&self) -> bool {
        matches!(self.status, None | Some(408 | 409 | 429 | 500..))
            && !self.is_out_of_credit()
            && !self.is_prompt_too_long()
    }

    pub fn outcome(&self) -> ModelCall {
        match self.status {
            _ if !self.may_pass() => ModelCall::Rejected,
            Some(429) => ModelCall::RateLimited,
            _ => ModelCall::Failed,
        }
    }
}

impl From<OpenAIError> for Trouble {
    fn from(error: OpenAIError) -> Self {
        let message = match error {
            OpenAIError::Boxed(boxed) => match boxed.downcast::<Self>() {
                Ok(trouble) => return *trouble,
                Err(other) => other.to_string(),
            },
            OpenAIError::Reqwest(error) => {
                format!("{:#}", anyhow::Error::from(error.without_url()))
            }
            other => other.to_string(),
        };
        Self::saying(message)
    }
}

impl std::fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status {
            Some(status) => write!(formatter, "status {status}: {}", self.message.trim()),
            None => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for Trouble {}
