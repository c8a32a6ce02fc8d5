//! What load balancers ask, with no key.

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use shared::{App, Problem, readiness};

pub fn router() -> Router<App> {
    Router::new().route("/healthz", get(alive)).route("/readyz", get(ready))
}

async fn alive(State(app): State<App>) -> Json<Value> {
    Json(json!({"status": "ok", "process": app.process_id}))
}

async fn ready(State(app): State<App>, RawQuery(query): RawQuery) -> (StatusCode, Json<Value>) {
    // Calls are served without Redis, so its outage should not empty a load balancer.
    let needs_redis = query.as_deref() != Some("without=redis");
    match why_not_ready(&app, needs_redis).await {
        None => (StatusCode::OK, Json(json!({"status": "ok"}))),
        Some(why) => {
            let problem = Problem::new("not_ready", why);
            (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"error": problem})))
        }
    }
}

async fn why_not_ready(app: &App, needs_redis: bool) -> Option<String> {
    if app.stopping.is_cancelled() {
        return Some("This process is stopping.".to_owned());
    }
    let dependencies = readiness::check(app, needs_redis).await.into_iter();
    let silent: Vec<_> = dependencies.filter(|one| !one.answers).map(|one| one.name).collect();
    (!silent.is_empty()).then(|| format!("No answer from: {}.", silent.join(", ")))
}
