//! A third-party API, scripted.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::Redirect;
use axum::routing::{any, get, post};
use axum::{Json, Router};
use serde_json::{Map, Value, json};
use tokio::sync::Barrier;

/// `/together` answers only once this many requests are waiting for it.
const TOGETHER: usize = 10;

type Notes = Arc<Mutex<Vec<String>>>;

pub struct Api {
    pub address: SocketAddr,
    notes: Notes,
}

impl Api {
    pub async fn start() -> Self {
        let notes = Notes::default();
        let barrier = Arc::new(Barrier::new(TOGETHER));
        let routes = Router::new()
            .route("/mirror", post(async |body: Bytes| body))
            .route("/status/{code}", any(status))
            .route("/moved", get(async || Redirect::temporary("/v1/echo")))
            .route("/hang", any(std::future::pending::<()>))
            .route("/together", get(async move || barrier.wait().await.is_leader().to_string()))
            .route("/notes", post(add_note))
            .route("/echo", any(echo))
            .with_state(notes.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, Router::new().nest("/v1", routes)).into_future());
        Self { address, notes }
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().unwrap().clone()
    }
}

async fn status(Path(code): Path<u16>) -> (StatusCode, &'static str) {
    (StatusCode::from_u16(code).unwrap(), "<html>Try later</html>")
}

/// Slow, so that a client which does not wait cuts it off.
async fn add_note(State(notes): State<Notes>, note: String) {
    tokio::time::sleep(Duration::from_millis(50)).await;
    notes.lock().unwrap().push(note);
}

async fn echo(method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Json<Value> {
    let headers: Map<_, _> = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()))
        .collect();
    Json(json!({
        "method": method.as_str(),
        "query": uri.query(),
        "headers": headers,
        "body": String::from_utf8_lossy(&body),
    }))
}
