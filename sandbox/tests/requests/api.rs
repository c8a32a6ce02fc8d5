//! A scripted API that remembers what it was sent.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use serde_json::Value;
use tokio::net::TcpListener;

#[derive(Debug, Clone)]
pub struct Seen {
    /// How many requests came before it.
    pub index: usize,
    pub method: String,
    /// The path and query, exactly as sent.
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub struct Api {
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Api {
    pub async fn start(script: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let (script, seen) = (Arc::new(script), Arc::new(Mutex::new(Vec::new())));
        let log = Arc::clone(&seen);
        let handler = move |method: Method, uri: Uri, headers, body| async move {
            let mut log = log.lock().unwrap();
            let request = Seen {
                index: log.len(),
                method: method.to_string(),
                uri: uri.to_string(),
                headers,
                body,
            };
            log.push(request.clone());
            script(&request)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { address, seen }
    }

    pub async fn answering(value: Value) -> Self {
        Self::start(move |_| json_reply(200, &value)).await
    }

    pub async fn ok() -> Self {
        Self::answering("ok".into()).await
    }

    pub fn url(&self, path: &str) -> url::Url {
        format!("http://{}{path}", self.address).parse().unwrap()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn last(&self) -> Seen {
        self.seen().pop().expect("a request")
    }

    /// Each request as `METHOD /path?query`.
    pub fn lines(&self) -> Vec<String> {
        self.seen().iter().map(|seen| format!("{} {}", seen.method, seen.uri)).collect()
    }
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response {
    let builder = Response::builder().status(status);
    headers
        .iter()
        .fold(builder, |builder, (name, value)| builder.header(*name, *value))
        .body(body.into())
        .unwrap()
}

pub fn json_reply(status: u16, value: &Value) -> Response {
    reply(status, &[("content-type", "application/json")], value.to_string())
}

pub fn redirect(status: u16, location: impl AsRef<str>) -> Response {
    reply(status, &[("location", location.as_ref())], "")
}

/// Starts an answer and never ends it.
pub fn hang() -> Response {
    reply(200, &[], Body::from_stream(futures::stream::pending::<std::io::Result<Bytes>>()))
}
