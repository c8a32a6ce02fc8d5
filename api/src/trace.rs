//! A span for each request, in the caller's trace if it sends `traceparent`.

use axum::Router;
use axum::extract::{MatchedPath, Request};
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::MethodFilter;
use opentelemetry::trace::{SpanBuilder, SpanKind, Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use shared::App;
use shared::telemetry::traces::{self, FutureExt, TRACEPARENT};

pub fn requests(router: Router<App>) -> Router<App> {
    if traces::are_on() { router.route_layer(from_fn(in_span)) } else { router }
}

/// For work that a request hands to another task.
pub fn of(request: &Parts) -> Context {
    request.extensions.get().cloned().unwrap_or_default()
}

/// It names the route and not the path, which holds users' keys.
async fn in_span(route: MatchedPath, mut request: Request, next: Next) -> Response {
    let method = request.method();
    let is_standard = MethodFilter::try_from(method.clone()).is_ok();
    let method = if is_standard { method.to_string() } else { "_OTHER".to_owned() };
    let route = route.as_str().to_owned();
    let span = SpanBuilder::from_name(format!("{method} {route}"))
        .with_kind(SpanKind::Server)
        .with_attributes([
            KeyValue::new("http.request.method", method),
            KeyValue::new("http.route", route),
        ]);
    let traceparent = request.headers().get(TRACEPARENT).and_then(|value| value.to_str().ok());
    let context = traces::continue_from(traceparent, span);
    request.extensions_mut().insert(context.clone());

    let response = next.run(request).with_context(context.clone()).await;
    let (span, status) = (context.span(), response.status());
    span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status.as_u16())));
    if status.is_server_error() {
        span.set_status(Status::error(""));
    }
    response
}
