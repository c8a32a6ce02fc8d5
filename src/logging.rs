//! The log, on standard error.

use std::{fmt, io};

use clap::ValueEnum;
use serde_json::{Map, Value};
use shared::telemetry::traces;
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::{self, DefaultFields, JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, SubscriberBuilder};
use tracing_subscriber::registry::LookupSpan;

use crate::output::Stream::Stderr;

const FORMAT_VARIABLE: &str = "TOOLSMITH_LOG_FORMAT";

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct LogSettings {
    /// The form of the log's lines
    #[arg(long, env = FORMAT_VARIABLE, global = true, value_name = "FORMAT")]
    #[arg(value_enum, ignore_case = true, default_value_t = Format::Text)]
    pub log_format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// For when the command line cannot be read.
    pub fn of_variable() -> Self {
        let given = std::env::var(FORMAT_VARIABLE).unwrap_or_default();
        Self::from_str(&given, true).unwrap_or(Self::Text)
    }

    /// Writes the error that ends the process, which no filter may hide.
    pub fn write_error(self, message: &str) {
        match self {
            Self::Text => Stderr.lines(&format!("error: {message}")),
            Self::Json => {
                let log = unfiltered().json().event_format(FlatJson).finish();
                tracing::subscriber::with_default(log, || tracing::error!("{message}"));
            }
        }
    }
}

fn unfiltered() -> SubscriberBuilder<DefaultFields, format::Format, LevelFilter, fn() -> io::Stderr>
{
    // A line that cannot be written would be reported with `eprintln!`, which then panics.
    tracing_subscriber::fmt().log_internal_errors(false).with_writer(io::stderr)
}

pub fn start(settings: &LogSettings, is_service: bool) {
    // The HTTP libraries' own lines would quote URLs, which may hold credentials.
    let default = match is_service {
        true => "error,async_openai=off,rmcp=off,toolsmith=info,api=info,shared=info,worker=info",
        false => "error,async_openai=off,rmcp=off",
    };
    let filter = EnvFilter::try_from_env("TOOLSMITH_LOG").unwrap_or_else(|_| default.into());
    let log = unfiltered().with_env_filter(filter);
    match settings.log_format {
        Format::Text => log.with_ansi(Stderr.is_terminal()).init(),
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
