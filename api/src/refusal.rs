//! What a caller is told of an error. The domain names the cause and the fix in words that hold
//! everywhere, and each interface adds where to make that fix.

use axum::http::StatusCode;
use shared::{Error, Kind, Problem};

/// One fix, in each interface's terms.
pub struct Remedy {
    pub rest_call: &'static str,
    pub console_page: &'static str,
    /// `None` where the fix takes a person.
    pub mcp_tools: Option<&'static str>,
}

pub fn remedy(problem: &Problem) -> Option<Remedy> {
    let (rest_call, console_page, mcp_tools) = match problem.code.as_str() {
        "tool_window_closed" => (r#"POST /v1/tool-window with {"minutes": 30}"#, "Settings", None),
        "not_your_tool" | "attachment_outdated" => {
            ("PUT /v1/agents/{agent}/actions/{key}", "Agents", None)
        }
        "connector_deleted" => ("POST /v1/connectors", "Connectors", None),
        "unknown_connector" => {
            ("GET or POST /v1/connectors", "Connectors", Some("list_connectors lists them."))
        }
        "no_connection" => ("POST /v1/connections", "Connectors", None),
        "no_test_connection" => {
            ("POST /v1/connections, or PATCH /v1/connections/{id}", "Connectors", None)
        }
        "connection_exists" => ("PATCH /v1/connections/{id}", "Connectors", None),
        "needs_authorization" => ("POST /v1/connections/{id}/authorize", "Connectors", None),
        "external_tool" => ("PUT /v1/mcp-servers/{key}", "External servers", None),
        "too_many_global_tools" => ("DELETE /v1/global-tools/{key}", "Global tools", None),
        "key_of_deleted_tool" => ("POST /v1/actions/{key}/restore", "Tools", None),
        "not_rebuildable" => ("PUT /v1/actions/{key}", "Tools", None),
        "build_under_way" => (
            "GET /v1/builds/{id}?wait=60, or POST /v1/builds/{id}/cancel",
            "Builds",
            Some("get_build waits for that build, and cancel_build ends it."),
        ),
        _ => return None,
    };
    Some(Remedy { rest_call, console_page, mcp_tools })
}

pub fn disclose(error: Error) -> (StatusCode, Problem) {
    let Error::Refused(kind, problem) = error else {
        // The cause may quote SQL or data, so only the log gets it.
        tracing::error!("a request failed: {error:#}");
        shared::telemetry::metrics::count_internal_error();
        if let Error::Outage(_) = error {
            return (StatusCode::SERVICE_UNAVAILABLE, Problem::unavailable());
        }
        let message = "Toolsmith could not complete this. The server's log has the cause.";
        return (StatusCode::INTERNAL_SERVER_ERROR, Problem::new("internal", message));
    };
    let status = match kind {
        Kind::Unauthenticated => StatusCode::UNAUTHORIZED,
        Kind::PaymentRequired => StatusCode::PAYMENT_REQUIRED,
        Kind::Forbidden => StatusCode::FORBIDDEN,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::Conflict => StatusCode::CONFLICT,
        Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        Kind::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
    };
    (status, problem)
}
