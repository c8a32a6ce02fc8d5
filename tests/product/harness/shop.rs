//! A small API under `/api`, behind a bearer token, that remembers what it was sent.

use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::Client;

pub const TOKEN: &str = "shop-token-4f9a1c77e2b0";
const ITEMS: [&str; 3] = ["anvil", "bellows", "chisel"];

type Log = Arc<Mutex<Vec<String>>>;

#[derive(Clone)]
pub struct Shop {
    pub url: String,
    log: Log,
}

impl Shop {
    pub async fn start() -> Self {
        let log = Log::default();
        let url = super::serve(Router::new().fallback(answer).with_state(log.clone())).await;
        Self { url: format!("{url}/api"), log }
    }

    /// Each as `POST /orders {"item":1}`.
    pub fn requests(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    pub async fn until_sent(&self, request: &str) {
        let was_sent = async || self.requests().iter().any(|sent| sent == request);
        super::until(&format!("the shop gets {request}"), was_sent).await;
    }

    /// So small that research needs no model call.
    pub fn spec() -> Value {
        let id =
            json!({"name": "id", "in": "path", "required": true, "schema": {"type": "integer"}});
        let order = json!({"type": "object", "properties": {"item": {"type": "integer"}}});
        let body = json!({"content": {"application/json": {"schema": order}}});
        json!({"openapi": "3.1.0", "info": {"title": "Shop"}, "paths": {
            "/items": {"get": {"operationId": "listItems", "summary": "List items, two to a page"}},
            "/items/{id}": {"get": {"operationId": "getItem", "summary": "Get an item", "parameters": [id]}},
            "/orders": {"post": {"operationId": "createOrder", "summary": "Place an order", "requestBody": body}},
        }})
    }

    /// Adds it as a connector, and returns its connection.
    pub async fn connect(&self, admin: &Client, key: &str, build_testing: &str) -> Value {
        let connector =
            json!({"key": key, "base_url": self.url, "openapi": Self::spec().to_string()});
        admin.post("/v1/connectors", connector).await.expect(201);
        let auth = json!({"type": "bearer", "token": TOKEN});
        let connection = json!({"connector": key, "auth": auth, "build_testing": build_testing});
        admin.post("/v1/connections", connection).await.expect(201)
    }
}

/// Besides its spec: `/status/N` answers N, `/busy` answers 429 the first time, `/hang` never
/// answers, `/search` finds one page, and `/echo` returns the token.
async fn answer(State(log): State<Log>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let target = parts.uri.to_string();
    let target = target.trim_start_matches("/api");
    let line = format!("{} {target} {}", parts.method, String::from_utf8_lossy(&body));
    let (is_repeat, number) = {
        let mut log = log.lock().unwrap();
        let is_repeat = log.iter().any(|earlier| earlier == line.trim());
        log.push(line.trim().to_owned());
        (is_repeat, log.len())
    };
    let refuse = |status: u16, message: &str| {
        (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
    };
    if parts.headers.get("authorization").is_none_or(|given| *given != *format!("Bearer {TOKEN}")) {
        return refuse(401, "wrong token");
    }
    let items: Vec<_> =
        (1..).zip(ITEMS).map(|(id, name)| json!({"id": id, "name": name})).collect();
    match target.split(['/', '?']).skip(1).collect::<Vec<_>>()[..] {
        ["items"] | ["items", "page=1"] => {
            Json(json!({"items": items[..2], "next_page": 2})).into_response()
        }
        ["items", "page=2"] => {
            Json(json!({"items": items[2..], "next_page": null})).into_response()
        }
        ["items", id] => match items.iter().find(|item| item["id"].as_i64() == id.parse().ok()) {
            Some(item) => Json(item).into_response(),
            None => refuse(404, "no such item"),
        },
        ["orders", ..] => (StatusCode::CREATED, Json(json!({"order": number}))).into_response(),
        ["status", status, ..] => refuse(status.parse().unwrap(), "as asked"),
        ["see", status] => Redirect::to(&format!("/api/status/{status}")).into_response(),
        ["busy"] if !is_repeat => refuse(429, "try again"),
        ["busy"] => Json(json!({"done": true})).into_response(),
        ["hang", ..] => std::future::pending().await,
        ["search", ..] => {
            let hit = json!({"name": "anvil", "url": "https://shop.example/1", "text": "Heavy."});
            Json(json!({"hits": [hit]})).into_response()
        }
        ["echo", ..] => Json(json!({"token": TOKEN})).into_response(),
        _ => refuse(404, "no such path"),
    }
}
