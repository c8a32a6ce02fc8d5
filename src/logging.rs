//! The log, on standard error.

use std::fmt;
use std::io::IsTerminal;

use serde_json::{Map, Value};
use shared::telemetry::traces;
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent};
use tracing_subscriber::registry::LookupSpan;

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct LogSettings {
    /// The form of the log's lines
    #[arg(long, env = "TOOLSMITH_LOG_FORMAT", global = true, value_name = "FORMAT")]
    #[arg(value_enum, ignore_case = true, default_value_t = Format::Text)]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn start(settings: &LogSettings, is_service: bool) {
    // The HTTP libraries' own lines would quote URLs, which may hold credentials.
    let default = match is_service {
        true => "error,async_openai=off,rmcp=off,toolsmith=info,api=info,shared=info,worker=info",
        false => "error,async_openai=off,rmcp=off",
    };
    let filter = EnvFilter::try_from_env("TOOLSMITH_LOG").unwrap_or_else(|_| default.into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    // A line that cannot be written would be reported with `eprintln!`, which then panics.
    let log = log.log_internal_errors(false);
    match settings.log_format {
        Format::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        Format::Json => {
            log.json().event_format(FlatJson).init();
            std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        }
    }
}

/// One object a line, with the span's fields beside the event's, so that `build` is in one place.
struct FlatJson;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for FlatJson {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut nested = String::new();
        let json = tracing_subscriber::fmt::format().json().flatten_event(true);
        json.with_span_list(false).format_event(context, Writer::new(&mut nested), event)?;
        let mut line: Map<_, _> = serde_json::from_str(&nested).map_err(|_| fmt::Error)?;
        if let Some(Value::Object(span)) = line.remove("span") {
            line.extend(span.into_iter().filter(|(field, _)| field != "name"));
        }
        line.extend(
            traces::current_trace_id().map(|id| ("trace_id".into(), id.to_string().into())),
        );
        writeln!(writer, "{}", Value::Object(line))
    }
}
