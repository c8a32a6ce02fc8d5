//! Sending traces to a collector, as OpenTelemetry's standard variables say.

use anyhow::Context;
use opentelemetry::{KeyValue, global};
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use shared::config::given;

/// Dropping it sends the spans that are left.
pub struct Export(SdkTracerProvider);

/// `None` where no collector is named.
pub fn start() -> anyhow::Result<Option<Export>> {
    let variable = |name| given(&std::env::var(name).ok()).map(str::to_owned);
    let names = [OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, OTEL_EXPORTER_OTLP_ENDPOINT];
    let Some((name, url)) = names.into_iter().find_map(|name| Some((name, variable(name)?))) else {
        return Ok(None);
    };
    anyhow::ensure!(
        url::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")),
        "{name} must be the URL of a collector's OTLP/HTTP port, such as http://collector:4318"
    );
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build();
    let exporter = exporter.context("cannot send traces as the OTEL_EXPORTER_OTLP settings say")?;
    let resource = Resource::builder()
        .with_service_name(variable("OTEL_SERVICE_NAME").unwrap_or_else(|| "toolsmith".into()))
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(Logged(exporter))
        .with_resource(resource.build())
        .build();
    global::set_tracer_provider(provider.clone());
    global::set_text_map_propagator(TraceContextPropagator::new());
    Ok(Some(Export(provider)))
}

impl Drop for Export {
    fn drop(&mut self) {
        // It waits five seconds at most, and `Logged` reports a failure.
        let _ = self.0.shutdown();
    }
}

/// The SDK drops a batch that it cannot send without a word.
#[derive(Debug)]
struct Logged(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Logged {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        // The error itself quotes the URL, which may hold credentials.
        self.0.export(batch).await.inspect_err(|_| {
            tracing::warn!(
                spans,
                "the collector did not take traces; check OTEL_EXPORTER_OTLP_ENDPOINT (OTLP/HTTP, \
                 usually port 4318) and OTEL_EXPORTER_OTLP_HEADERS"
            );
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}
