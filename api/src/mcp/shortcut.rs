//! An ordinary `tools/call`, handed straight to the server.
//!
//! rmcp's transport starts a service with three tasks for each request, at a large share of a
//! call's cost. This takes only a request that the transport would accept and answer with one message, and
//! leaves it every other, so it has no refusals of its own.

use axum::Json;
use axum::http::header::{ACCEPT, CONTENT_TYPE, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
    InitializeRequestParams, JsonRpcVersion2_0, ProtocolVersion, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::serve_directly;
use rmcp::transport::common::http_header::{
    HEADER_LAST_EVENT_ID, HEADER_MCP_METHOD, HEADER_MCP_NAME, HEADER_MCP_PROTOCOL_VERSION,
    HEADER_SESSION_ID,
};
use rmcp::{Peer, RoleServer, Service};
use serde::Deserialize;

use super::server::{Context, Server};

type Ordinary = (CallToolRequestParams, Context);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: RequestId,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    params: CallToolRequestParams,
}

pub struct Shortcut {
    server: Server,
    hosts: Vec<String>,
    /// For each revision, a peer that says so and hears nothing.
    peers: Vec<(&'static ProtocolVersion, Peer<RoleServer>)>,
}

impl Shortcut {
    pub fn new(server: Server, hosts: Vec<String>) -> Self {
        let peer = |revision: &'static ProtocolVersion| {
            let client = InitializeRequestParams::default().with_protocol_version(revision.clone());
            let silence =
                (futures::sink::drain(), futures::stream::empty::<ClientJsonRpcMessage>());
            (revision, serve_directly(server.clone(), silence, Some(client)).peer().clone())
        };
        let peers = ProtocolVersion::KNOWN_VERSIONS.iter().map(peer).collect();
        Self { server, hosts, peers }
    }

    pub async fn answer(&self, (params, mut context): Ordinary, parts: Parts) -> Response {
        context.extensions.insert(parts);
        let id = context.id.clone();
        let handling = self.server.handle_request(CallToolRequest::new(params).into(), context);
        let message = match Box::pin(handling).await {
            Ok(result) => ServerJsonRpcMessage::response(result, id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
        };
        Json(message).into_response()
    }

    fn is_ordinary(&self, headers: &HeaderMap) -> bool {
        let host = only(headers, HOST.as_str()).and_then(|host| host.parse::<Authority>().ok());
        let accepted = only(headers, ACCEPT.as_str()).unwrap_or_default();
        let accepts = |kind| accepted.split(',').any(|one| one.trim() == kind);
        let unusual = [ORIGIN.as_str(), HEADER_SESSION_ID, HEADER_LAST_EVENT_ID];
        host.is_some_and(|host| self.hosts.iter().any(|own| own == host.host()))
            && accepts("application/json")
            && accepts("text/event-stream")
            && only(headers, CONTENT_TYPE.as_str()) == Some("application/json")
            && !unusual.iter().any(|name| headers.contains_key(*name))
    }

    pub fn read(&self, parts: &Parts, body: &[u8]) -> Option<Ordinary> {
        if parts.method != Method::POST || !self.is_ordinary(&parts.headers) {
            return None;
        }
        let header = |name| only(&parts.headers, name);
        let named = header(HEADER_MCP_PROTOCOL_VERSION)?;
        let (revision, peer) = self.peers.iter().find(|(known, _)| known.as_str() == named)?;
        let Message { id, mut params, .. } = serde_json::from_slice(body).ok()?;
        let meta = params.meta.take().unwrap_or_default();
        let agrees = match **revision >= ProtocolVersion::V_2026_07_28 {
            true => {
                meta.protocol_version().as_ref() == Some(revision)
                    && meta.missing_required_keys(revision).is_empty()
                    && header(HEADER_MCP_METHOD) == Some("tools/call")
                    && header(HEADER_MCP_NAME) == Some(&params.name)
                    // The transport would decode it.
                    && !params.name.starts_with("=?")
            }
            false => meta.protocol_version().is_none(),
        };
        if !agrees || meta.get_progress_token().is_some() {
            return None;
        }
        let mut context = Context::new(id, peer.clone());
        context.meta = meta;
        Some((params, context))
    }
}

/// The value of a header that is there exactly once.
fn only<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
