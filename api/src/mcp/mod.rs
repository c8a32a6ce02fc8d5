//! The MCP server at `/mcp`. It keeps no sessions, so any process can answer any request.

mod approval;
mod arguments;
mod builds;
mod built_ins;
mod call;
mod changes;
mod links;
mod listing;
mod media;
mod progress;
mod reply;
mod runs;
mod schema;
mod server;
mod shortcut;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use shared::config::Settings;
use shared::{App, Problem};
use url::Url;

use crate::rest::{ApiError, Call, MAX_BODY_BYTES, read_body};
use server::Server;
use shortcut::Shortcut;

const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

type Service = StreamableHttpService<Server, NeverSessionManager>;

pub fn router(app: &App) -> Router<App> {
    let server = Server { app: app.clone() };
    let config = config(&app.settings);
    let shortcut = Shortcut::new(server.clone(), config.allowed_hosts.clone());
    let service = Service::new(move || Ok(server.clone()), Arc::default(), config);
    let ways = Arc::new((shortcut, service));
    let answer = async move |call: Call, request| answer(&ways.0, &ways.1, call, request).await;
    Router::new().route("/mcp", any(answer))
}

fn config(settings: &Settings) -> StreamableHttpServerConfig {
    let mut hosts = Vec::from(LOOPBACK_HOSTS.map(str::to_owned));
    let mut origins = Vec::from(LOOPBACK_HOSTS.map(|host| format!("http://{host}:*")));
    let own = [settings.public_url(), settings.listen_url()];
    for url in own.iter().filter_map(|url| Url::parse(url).ok()) {
        if let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default()) {
            hosts.push(host.to_owned());
            origins.push(format!("{}://{host}:{port}", url.scheme()));
        }
    }
    StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_allowed_hosts(hosts)
        .with_allowed_origins(origins)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
}

async fn answer(
    shortcut: &Shortcut,
    service: &Service,
    Call(app, caller): Call,
    mut request: Request,
) -> Result<Response, ApiError> {
    changes::note_starting_point(&app, &caller, &mut request).await;
    let (mut parts, body) = request.into_parts();
    parts.extensions.insert(caller);
    let mut unread = Request::new(body);
    DefaultBodyLimit::max(MAX_BODY_BYTES).apply(&mut unread);
    let body = read_body(unread).await?;
    if let Some(call) = shortcut.read(&parts, &body) {
        return Ok(shortcut.answer(call, parts).await);
    }
    let response = Box::pin(service.handle(Request::from_parts(parts, Body::from(body)))).await;
    // rmcp forbids nothing but a foreign Host or Origin, and cannot name the setting.
    if response.status() == StatusCode::FORBIDDEN {
        let message = "This request's Host or Origin is not this server's. \
                       Set TOOLSMITH_PUBLIC_URL to the address that clients use.";
        let body = json!({"error": Problem::new("foreign_host", message)});
        return Ok((StatusCode::FORBIDDEN, Json(body)).into_response());
    }
    // nginx would otherwise hold progress back.
    Ok(([("x-accel-buffering", "no")], response).into_response())
}
