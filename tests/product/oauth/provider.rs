//! A strict authorization server, which rotates refresh tokens, and the API that it guards.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use tokio::sync::RwLock;
use url::{Url, form_urlencoded};

use crate::harness::{Shop, serve};

pub const CLIENT_ID: &str = "client:7";
pub const SECRET: &str = "s3cret +/&=%é-91d0c4";

pub type Params = HashMap<String, String>;

#[derive(Default)]
pub struct Records {
    /// Each token request's form, with `basic` if it had that header.
    pub token_requests: Vec<Params>,
    /// Those that had a valid token, each as `GET /api/items/1`.
    pub api_requests: Vec<String>,
    /// Given in place of the next token answers.
    pub canned: VecDeque<(u16, String)>,
    pub expires_in: Value,
    pub keeps_refresh_token: bool,
    pub access_token: Option<String>,
    pub refresh_token: Option<String>,
    consent: Option<Params>,
}

#[derive(Clone, Default)]
pub struct Provider {
    pub url: String,
    /// The token endpoint hangs while this is held for writing.
    pub gate: Arc<RwLock<()>>,
    records: Arc<Mutex<Records>>,
}

impl Provider {
    pub async fn start() -> Self {
        let provider = Self::default();
        let router = Router::new()
            .route("/consent", get(consent))
            .route("/token", post(token))
            .route("/moved", post(async || Redirect::temporary("/token")))
            .fallback(api)
            .with_state(provider.clone());
        Self { url: serve(router).await, ..provider }
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    pub fn asked(&self) -> usize {
        self.records().token_requests.len()
    }

    pub fn answers_next(&self, status: u16, body: impl ToString) {
        self.records().canned.push_back((status, body.to_string()));
    }
}

async fn consent(State(provider): State<Provider>, Query(params): Query<Params>) -> Redirect {
    assert_eq!([&params["response_type"], &params["code_challenge_method"]], ["code", "S256"]);
    let back = [("code", "the-code"), ("state", &params["state"])];
    let back = Url::parse_with_params(&params["redirect_uri"], back).unwrap();
    provider.records().consent = Some(params);
    Redirect::to(back.as_str())
}

async fn token(
    State(provider): State<Provider>,
    headers: HeaderMap,
    Form(mut form): Form<Params>,
) -> Response {
    if let Some(header) = headers.get("authorization") {
        assert!(!form.contains_key("client_secret"), "two ways to authenticate at once");
        let pair = BASE64_STANDARD.decode(&header.as_bytes()["Basic ".len()..]).unwrap();
        let pair = String::from_utf8(pair).unwrap();
        let (id, secret) = pair.split_once(':').unwrap();
        let halves = format!("basic=&client_id={id}&client_secret={secret}");
        form.extend(form_urlencoded::parse(halves.as_bytes()).into_owned());
    }
    provider.records().token_requests.push(form.clone());
    let _open = provider.gate.read().await;

    let mut records = provider.records();
    if let Some((status, body)) = records.canned.pop_front() {
        return (StatusCode::from_u16(status).unwrap(), body).into_response();
    }
    let refuse = |error: &str| {
        let body = json!({"error": error, "error_description": format!("you sent {form:?}")});
        (StatusCode::BAD_REQUEST, Json(body)).into_response()
    };
    let is_public =
        form["grant_type"] != "client_credentials" && !form.contains_key("client_secret");
    if form["client_id"] != CLIENT_ID || !(is_public || form["client_secret"] == SECRET) {
        return refuse("invalid_client");
    }
    let (is_valid, gives_refresh_token) = match form["grant_type"].as_str() {
        "authorization_code" => {
            (records.consent.take().is_some_and(|it| redeems(&form, &it)), true)
        }
        "refresh_token" => (
            records.refresh_token.as_ref() == form.get("refresh_token"),
            !records.keeps_refresh_token,
        ),
        other => (other == "client_credentials", false),
    };
    if !is_valid {
        return refuse("invalid_grant");
    }
    records.access_token = Some(shared::ids::new("access"));
    let mut answer =
        json!({"access_token": records.access_token, "expires_in": records.expires_in});
    if gives_refresh_token {
        records.refresh_token = Some(shared::ids::new("refresh"));
        answer["refresh_token"] = json!(records.refresh_token);
    }
    Json(answer).into_response()
}

fn redeems(form: &Params, consent: &Params) -> bool {
    let challenge = BASE64_URL_SAFE_NO_PAD.decode(&consent["code_challenge"]).unwrap();
    let challenge: String = challenge.iter().map(|byte| format!("{byte:02x}")).collect();
    form["code"] == "the-code"
        && form["redirect_uri"] == consent["redirect_uri"]
        && (43..=128).contains(&form["code_verifier"].len())
        && shared::ids::digest(&form["code_verifier"]) == challenge
}

/// Takes only the newest access token. `/api/echo` returns every secret.
async fn api(
    State(provider): State<Provider>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let mut records = provider.records();
    let sent =
        headers.get("authorization").and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
    if sent.is_none() || sent != records.access_token.as_deref() {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    records.api_requests.push(format!("{method} {uri}"));
    match uri.path() {
        "/api/spec" => Json(Shop::spec()).into_response(),
        "/api/echo" => {
            Json(json!([SECRET, records.access_token, records.refresh_token])).into_response()
        }
        "/api/forbidden" => StatusCode::UNAUTHORIZED.into_response(),
        _ => Json(json!({"name": "anvil"})).into_response(),
    }
}
