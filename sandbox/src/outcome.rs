//! The one record that a run yields. Everything in it has been scrubbed.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Debug, Clone)]
pub struct Outcome {
    pub result: Result<Value, Failure>,
    pub requests: Vec<RequestRecord>,
    pub logs: Vec<String>,
    pub duration_ms: u64,
}

/// Why a tool gave no output. This is the tool's fault or the API's, never the host's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
}

impl Failure {
    pub fn new(code: FailureCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn invalid_implementation(message: impl Into<String>) -> Self {
        Self::new(FailureCode::InvalidImplementation, message)
    }

    pub(crate) fn invalid_input(message: impl Into<String>) -> Self {
        Self::new(FailureCode::InvalidInput, message)
    }

    pub(crate) fn not_allowed(message: impl Into<String>) -> Self {
        Self::new(FailureCode::RequestNotAllowed, message)
    }

    pub(crate) fn too_many_requests(limit: usize) -> Self {
        let message = format!("a run may make {limit} requests, redirects and retries included");
        Self::new(FailureCode::RequestLimit, message)
    }

    pub(crate) fn too_large(what: &str, limit_bytes: usize) -> Self {
        let message = format!("{what} is larger than the limit of {limit_bytes} bytes");
        Self::new(FailureCode::SizeLimit, message)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    /// The code or template cannot be read.
    InvalidImplementation,
    /// The input cannot be put into a request, such as `..` in a path.
    InvalidInput,
    /// The code threw, or its result is not JSON.
    ToolError,
    /// A template's request was answered with 4xx or 5xx.
    ApiError,
    /// The API could not be reached, or its answer could not be read.
    NetworkError,
    /// The tool did not declare this request, or it leaves the connector.
    RequestNotAllowed,
    /// The address is private and the operator has not allowed it.
    AddressNotAllowed,
    WritesNotAllowed,
    /// The write journal would not let a write go out.
    WriteRefused,
    CpuLimit,
    TimeLimit,
    MemoryLimit,
    RequestLimit,
    SizeLimit,
    /// An OAuth connection had no access token, so the tool did not start. Such a run is refunded.
    NoAccessToken,
    /// The host failed or stopped before the run ended. Such a run is refunded.
    Interrupted,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RequestRecord {
    pub connector: String,
    pub method: String,
    /// Without credentials.
    pub url: String,
    pub write: bool,
    /// Absent where the request was refused or got no answer.
    pub status: Option<u16>,
    pub error: Option<String>,
    /// Answered from the write journal, and not sent again.
    pub replayed: bool,
    /// The first 2 KiB, as text.
    pub request_body: Option<String>,
    /// Its beginning, as text: 2 KiB in a run.
    pub response_body: Option<String>,
    /// Those that explain a response: content type, paging, totals, rate limits, location.
    pub response_headers: Vec<(String, String)>,
    pub response_bytes: u64,
    pub duration_ms: u64,
}

pub(crate) const PREVIEW_BYTES: usize = 2048;

/// The first 2 KiB as text. Scrub first: a cut could leave half a secret that nothing recognises.
pub(crate) fn preview(bytes: &[u8]) -> String {
    beginning(bytes, PREVIEW_BYTES)
}

pub(crate) fn beginning(bytes: &[u8], max_bytes: usize) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(max_bytes + 3)]);
    // PostgreSQL cannot store NUL in text.
    let mut text = text.replace('\0', "\u{fffd}");
    text.truncate(text.floor_char_boundary(max_bytes));
    text
}
