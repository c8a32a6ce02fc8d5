//! What load balancers and Prometheus ask. No key is needed, and no workspace's data is given.

use std::sync::LazyLock;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use serde_json::{Value, json};
use shared::App;

const READY_WITHIN: Duration = Duration::from_secs(3);

static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let handle =
        PrometheusBuilder::new().install_recorder().expect("no other recorder is installed");
    metrics::gauge!("toolsmith_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
    handle
});

pub fn router() -> Router<App> {
    LazyLock::force(&METRICS);
    Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(async || METRICS.render()))
}

async fn alive(State(app): State<App>) -> Json<Value> {
    Json(json!({"status": "ok", "process": app.process_id}))
}

async fn ready(State(app): State<App>) -> (StatusCode, Json<Value>) {
    let answers = matches!(tokio::time::timeout(READY_WITHIN, app.ping()).await, Ok(Ok(())));
    if answers && !app.stopping.is_cancelled() {
        return (StatusCode::OK, Json(json!({"status": "ok"})));
    }
    let message =
        if answers { "This process is stopping." } else { "The store or Redis does not answer." };
    (
        StatusCode::SERVICE_UNAVAILABLE,
        Json(json!({"error": {"code": "not_ready", "message": message}})),
    )
}
