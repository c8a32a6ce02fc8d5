//! One request that a tool made, and its response.

use maud::{Markup, html};
use sandbox::RequestRecord;

use super::{Tone, badge, count, duration, javascript, json, notice, plain};

pub fn http_status(status: u16) -> Markup {
    badge(if status < 400 { Tone::Success } else { Tone::Danger }, status)
}

pub fn exchange(request: &RequestRecord) -> Markup {
    let status = request.status.map_or_else(|| badge(Tone::Danger, "No answer"), http_status);
    let headers = request.response_headers.iter().map(|(name, value)| format!("{name}: {value}\n"));
    html! {
        details.exchange {
            summary {
                span.method { (request.method) }
                span.address { (request.url) }
                @if request.write { (badge(Tone::Warning, "Write")) }
                @if request.replayed { (badge(Tone::Neutral, "Replayed")) }
                (status)
                span.figure.muted { (duration(request.duration_ms)) }
            }
            .stack.tight {
                @if let Some(error) = &request.error { (notice(Tone::Danger, error)) }
                @if let Some(sent) = &request.request_body { p.eyebrow { "Request" } (payload(sent)) }
                @if request.status.is_some() {
                    p.eyebrow { "Response · " (count(request.response_bytes as i64, "byte")) }
                }
                @if !request.response_headers.is_empty() { (plain(&headers.collect::<String>())) }
                @if let Some(received) = &request.response_body { (payload(received)) }
            }
        }
    }
}

/// A record keeps only a body's beginning, so JSON may be cut short.
pub fn payload(text: &str) -> Markup {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(value) => json(&value),
        Err(_) if text.starts_with(['{', '[']) => javascript(text),
        Err(_) => plain(text),
    }
}
