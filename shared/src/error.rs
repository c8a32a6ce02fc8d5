//! The one error type. A refusal is for the caller to read; anything else is for the log.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .1.message)]
    Refused(Kind, Problem),
    #[error("another worker has taken over this build")]
    LeaseLost,
    /// The database is away or overloaded, and the same work may succeed shortly.
    #[error(transparent)]
    Outage(Arc<sqlx::Error>),
    #[error(transparent)]
    Internal(#[from] anyhow::Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unauthenticated,
    PaymentRequired,
    Forbidden,
    NotFound,
    Conflict,
    TooLarge,
    Invalid,
    /// The same call may succeed shortly.
    TooManyRequests,
}

/// What went wrong, for a program (`code`) and for a reader (`message`).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub code: String,
    pub message: String,
    /// The request's field that is at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl Problem {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), field: None }
    }

    /// What a caller is told of an [`Error::Outage`].
    pub fn unavailable() -> Self {
        let message = "Toolsmith's database is unavailable. Try again shortly, but check first \
                       whether a change or a run took effect.";
        Self::new("unavailable", message)
    }
}

impl Error {
    pub fn new(kind: Kind, code: &str, message: impl Into<String>) -> Self {
        Self::Refused(kind, Problem::new(code, message))
    }

    pub fn invalid(code: &str, field: &str, message: impl Into<String>) -> Self {
        let problem = Problem { field: Some(field.to_owned()), ..Problem::new(code, message) };
        Self::Refused(Kind::Invalid, problem)
    }

    pub fn forbidden(code: &str, message: impl Into<String>) -> Self {
        Self::new(Kind::Forbidden, code, message)
    }

    pub fn conflict(code: &str, message: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, code, message)
    }

    pub fn not_found(noun: &str, name: &str) -> Self {
        let name = crate::text::clip(name, 80);
        Self::new(Kind::NotFound, "not_found", format!("There is no {noun} `{name}`."))
    }

    pub fn key_taken(noun: &str, key: &str) -> Self {
        Self::conflict(
            "key_taken",
            format!("The {noun} `{key}` exists already. Choose another key."),
        )
    }

    /// Splits a refusal, which the caller can act on, from trouble of our own.
    pub fn into_problem(self) -> Result<Problem> {
        match self {
            Self::Refused(_, problem) => Ok(problem),
            other => Err(other),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match crate::db::is_outage(&error) {
            true => Self::Outage(error.into()),
            false => Self::Internal(error.into()),
        }
    }
}
