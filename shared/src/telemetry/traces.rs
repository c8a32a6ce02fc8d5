//! The spans that follow a build from its request through each worker that claims it. Until the
//! binary installs an exporter, they record nothing.

use std::borrow::Cow;
use std::collections::HashMap;

pub use opentelemetry::context::FutureExt;
use opentelemetry::trace::{
    SpanBuilder, SpanKind, Status, TraceContextExt, TraceId, get_active_span,
};
use opentelemetry::{Context, KeyValue, global};

use crate::builds::{BuildSummary, Step, StepKind};

pub const TRACEPARENT: &str = "traceparent";

pub fn are_on() -> bool {
    global::get_text_map_propagator(|propagator| propagator.fields().next().is_some())
}

/// A span that ends with the last copy of the result. Without a valid `traceparent`, it begins a
/// trace.
pub fn continue_from(traceparent: Option<&str>, span: SpanBuilder) -> Context {
    let carrier: HashMap<_, _> =
        traceparent.map(|value| (TRACEPARENT.to_owned(), value.to_owned())).into_iter().collect();
    let parent = global::get_text_map_propagator(|propagator| {
        propagator.extract_with_context(&Context::new(), &carrier)
    });
    start(span, &parent)
}

/// What another process needs to continue the current span's trace.
pub(crate) fn traceparent() -> Option<String> {
    let mut carrier = HashMap::new();
    global::get_text_map_propagator(|propagator| propagator.inject(&mut carrier));
    carrier.remove(TRACEPARENT)
}

pub fn current_trace_id() -> Option<TraceId> {
    get_active_span(|span| span.is_recording().then(|| span.span_context().trace_id()))
}

/// One worker's time with a build.
pub fn claim(build_id: &str, traceparent: Option<&str>) -> Context {
    let id = KeyValue::new("toolsmith.build.id", build_id.to_owned());
    let span = SpanBuilder::from_name("build").with_kind(SpanKind::Consumer).with_attributes([id]);
    continue_from(traceparent, span)
}

pub fn step(kind: StepKind) -> Context {
    start(SpanBuilder::from_name(kind.to_string()), &Context::current())
}

fn start(span: SpanBuilder, parent: &Context) -> Context {
    parent.with_span(span.start_with_context(&global::tracer("toolsmith"), parent))
}

pub(super) fn describe_step(step: &Step) {
    let attributes = || {
        [
            KeyValue::new("toolsmith.attempt", step.attempt),
            KeyValue::new("toolsmith.cost", step.cost.to_string()),
            KeyValue::new("gen_ai.usage.input_tokens", step.usage.input_tokens),
            KeyValue::new("gen_ai.usage.output_tokens", step.usage.output_tokens),
        ]
    };
    describe(attributes, (!step.ok).then_some("the step did not pass".into()));
}

pub(super) fn describe_ending(build: &BuildSummary) {
    let attributes = || {
        [
            KeyValue::new("toolsmith.build.status", build.status.to_string()),
            KeyValue::new("toolsmith.build.attempts", build.attempts),
            KeyValue::new("toolsmith.cost", build.cost.to_string()),
        ]
    };
    describe(attributes, build.error.as_ref().map(|problem| problem.code.clone().into()));
}

fn describe<const N: usize>(
    attributes: impl FnOnce() -> [KeyValue; N],
    error: Option<Cow<'static, str>>,
) {
    get_active_span(|span| {
        if span.is_recording() {
            span.set_attributes(attributes());
            span.set_status(error.map_or(Status::Unset, Status::error));
        }
    });
}
