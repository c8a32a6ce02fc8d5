//! Finds what went wrong beneath rmcp's errors, whose own messages name its Rust types.

use std::error::Error;

use anyhow::anyhow;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

pub(super) fn of_handshake(error: ClientInitializeError) -> anyhow::Error {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => of_handshake(*fallback),
        ClientInitializeError::TransportError { error, .. } => of_transport(&error),
        ClientInitializeError::ConnectionClosed(_) => anyhow!("it ended before it answered"),
        other => anyhow!("{other}"),
    }
}

pub(super) fn of_request(error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => anyhow!("{} (error {})", error.message, error.code.0),
        ServiceError::TransportSend(error) => of_transport(&error),
        ServiceError::TransportClosed => anyhow!("it ended before it answered"),
        ServiceError::ResponseTooLarge { max_line_length } => {
            anyhow!("its answer is larger than {max_line_length} bytes")
        }
        other => anyhow!("{other}"),
    }
}

fn of_transport(error: &DynamicTransportError) -> anyhow::Error {
    use StreamableHttpError::{AuthRequired, Client, InsufficientScope};
    let mut cause: &dyn Error = match error.error.downcast_ref() {
        Some(Client::<reqwest::Error>(error)) => error,
        Some(AuthRequired(_) | InsufficientScope(_)) => {
            return anyhow!("it refuses these credentials; check `auth`");
        }
        _ => &*error.error,
    };
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    anyhow!("{cause}")
}
