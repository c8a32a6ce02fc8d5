//! Each test stops its processes before it looks, so it sees only what stopping has flushed.
#![cfg(unix)]

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};

use super::{split_world, worker};
use crate::harness::{
    Client, Role, Say, Store, TOKEN, World, brief, brief_called, mentions, serve,
};
use crate::mcp::client::{Mcp, open_window};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

struct Collector {
    url: String,
    bodies: Arc<Mutex<Vec<Bytes>>>,
}

impl Collector {
    async fn start() -> Self {
        let bodies = Arc::<Mutex<Vec<_>>>::default();
        let kept = bodies.clone();
        let keep = async move |body: Bytes| kept.lock().unwrap().push(body);
        Self { url: serve(Router::new().route("/v1/traces", post(keep))).await, bodies }
    }

    async fn world(&self) -> World {
        let never = ("OTEL_BSP_SCHEDULE_DELAY", "3600000");
        split_world(&[(ENDPOINT, &self.url), never, ("TOOLSMITH_LOG_FORMAT", "json")]).await
    }

    /// In the order in which they began.
    async fn spans_after_stopping(&self, world: &mut World) -> Vec<Span> {
        for process in world.processes.drain(..) {
            process.signal("TERM");
            process.until_ended_well().await;
        }
        let bodies = self.bodies.lock().unwrap().clone().into_iter();
        let mut spans: Vec<_> = bodies
            .flat_map(|body| ExportTraceServiceRequest::decode(body).unwrap().resource_spans)
            .flat_map(|resource| resource.scope_spans)
            .flat_map(|scope| scope.spans)
            .collect();
        spans.sort_by_key(|span| span.start_time_unix_nano);
        spans
    }
}

fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn children<'a>(spans: &'a [Span], parent: &Span) -> Vec<&'a Span> {
    spans.iter().filter(|span| span.parent_span_id == parent.span_id).collect()
}

fn attribute(span: &Span, key: &str) -> Value {
    let found = span.attributes.iter().find(|attribute| attribute.key == key);
    match found.and_then(|attribute| attribute.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => json!(text),
        Some(any_value::Value::IntValue(number)) => json!(number),
        _ => Value::Null,
    }
}

async fn build_under(world: &World, traceparent: &str, brief: Value) -> Value {
    let request = world.admin.request(Method::POST, "/v1/builds").json(&brief);
    let accepted = Client::send(request.header("traceparent", traceparent)).await.expect(202);
    world.admin.settled(&accepted).await
}

#[tokio::test]
async fn one_trace_follows_a_build_from_its_caller_through_the_workers_steps() {
    let collector = Collector::start().await;
    let mut world = collector.world().await;
    world.model.says(Role::Judge, [Say::verdict(false), Say::verdict(true)]);
    let build = build_under(&world, &format!("00-{TRACE}-{CALLER}-01"), brief()).await;
    world.admin.run("item_name", json!({"id": 1})).await;
    worker(&world).until_logged(&format!(r#""trace_id":"{TRACE}""#)).await;
    let spans = collector.spans_after_stopping(&mut world).await;

    let request = spans.iter().find(|span| span.name == "POST /v1/builds").unwrap();
    assert_eq!([hex(&request.trace_id), hex(&request.parent_span_id)], [TRACE, CALLER]);
    assert_eq!(attribute(request, "http.response.status_code"), 202);
    let [claim] = children(&spans, request)[..] else { panic!("{spans:?}") };
    assert_eq!(attribute(claim, "toolsmith.build.id"), build["id"]);
    assert_eq!(attribute(claim, "toolsmith.cost"), build["cost"]);
    let steps = children(&spans, claim);
    let names: Vec<_> = steps.iter().map(|step| &step.name).collect();
    assert_eq!(names, ["research", "draft", "test", "judge", "draft", "test", "judge"]);
    assert!(steps.iter().all(|step| hex(&step.trace_id) == TRACE));
    assert_eq!(attribute(steps[4], "toolsmith.attempt"), 2);
    assert_eq!(attribute(steps[4], "gen_ai.usage.input_tokens"), 1000);
    assert_ne!(steps[3].status, steps[6].status, "the first verdict is an error");

    assert!(spans.iter().any(|span| span.name == "POST /v1/actions/{key}/run"));
    let sent = String::from_utf8_lossy(&collector.bodies.lock().unwrap().concat()).into_owned();
    for private in [TOKEN, &world.admin.api_key, "item_name", "name of an item", "It is wrong"] {
        assert!(!sent.contains(private), "{private} was sent");
    }
}

#[tokio::test]
async fn a_build_asked_for_over_mcp_is_in_its_requests_trace() {
    let collector = Collector::start().await;
    let mut world = collector.world().await;
    open_window(&world.admin).await;
    world.model.says(Role::Draft, [Say::give_up()]);
    world.admin.settled(&Mcp::of(&world.agent).call("create_action", brief()).await).await;
    let spans = collector.spans_after_stopping(&mut world).await;

    let request = spans.iter().find(|span| span.name == "POST /mcp").unwrap();
    let [claim] = children(&spans, request)[..] else { panic!("{spans:?}") };
    assert_eq!(claim.status.as_ref().unwrap().message, "not_possible");
}

#[tokio::test]
async fn a_callers_choice_not_to_sample_holds_and_a_malformed_parent_begins_a_trace() {
    let collector = Collector::start().await;
    let mut world = collector.world().await;
    world.model.says(Role::Draft, [Say::give_up()]);
    build_under(&world, &format!("00-{TRACE}-{CALLER}-00"), brief_called("unsampled")).await;
    let build = build_under(&world, "nonsense", brief_called("malformed")).await;
    let spans = collector.spans_after_stopping(&mut world).await;

    assert!(spans.iter().all(|span| hex(&span.trace_id) != TRACE));
    let claims = spans.iter().filter(|span| span.name == "build");
    let ids: Vec<_> = claims.map(|claim| attribute(claim, "toolsmith.build.id")).collect();
    assert_eq!(ids, [build["id"].clone()]);
}

#[tokio::test]
async fn without_a_collector_nothing_is_kept() {
    let world = World::with(&[(ENDPOINT, "")]).await;
    world.model.says(Role::Draft, [Say::give_up()]);
    build_under(&world, &format!("00-{TRACE}-{CALLER}-01"), brief()).await;
    assert_eq!(world.store.sql("SELECT COALESCE(traceparent, 'none') FROM builds").await, ["none"]);
}

#[tokio::test]
async fn a_wrong_collector_is_named_and_fails_no_build() {
    let store = Store::new(&[(ENDPOINT, "collector:4318")]).await;
    mentions(&store.says(1, &["serve"]).await, &[ENDPOINT, "http://collector:4318"]);

    let no_collector = serve(Router::new()).await;
    let world = World::with(&[(ENDPOINT, &no_collector), ("OTEL_BSP_SCHEDULE_DELAY", "50")]).await;
    assert_eq!(world.build(brief()).await["status"], "succeeded");
    worker(&world).until_logged("the collector did not take traces").await;
}
