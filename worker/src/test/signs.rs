//! What an API's successful answers give away: an error inside, or a further page.

use sandbox::RequestRecord;
use serde_json::Value;
use shared::text::clip;

fn body(request: &RequestRecord) -> Value {
    request
        .response_body
        .as_deref()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

pub fn error_inside(request: &RequestRecord) -> Option<String> {
    request.status.filter(|status| (200..300).contains(status))?;
    let body = body(request);
    let says_something = |value: &Value| match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        other => *other == true,
    };
    // A record that has an id and an error of its own, such as a failed job, is data.
    let failed = body["id"].is_null()
        && (says_something(&body["error"])
            || says_something(&body["errors"])
            || body["ok"] == false
            || body["success"] == false
            || body["status"] == "error");
    let RequestRecord { method, url, .. } = request;
    failed.then(|| {
        format!(
            "{method} {url} reported an error inside a 2xx answer: {}",
            clip(&body.to_string(), 300)
        )
    })
}

/// The last answer from some path said that there was more.
pub fn unread_page(requests: &[RequestRecord]) -> Option<String> {
    let path = |request: &RequestRecord| request.url.split('?').next().map(str::to_owned);
    requests.iter().enumerate().find_map(|(index, request)| {
        let is_last = requests[index + 1..].iter().all(|later| path(later) != path(request));
        let is_only = requests.iter().filter(|other| path(other) == path(request)).count() == 1;
        let sign = is_last.then(|| sign_of_more(request, is_only))??;
        Some(format!(
            "{} {} has a next page that was never fetched ({sign})",
            request.method, request.url
        ))
    })
}

fn sign_of_more(request: &RequestRecord, is_only_page: bool) -> Option<String> {
    let header = |wanted: &str| {
        request
            .response_headers
            .iter()
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value.as_str())
    };
    if header("link").is_some_and(|links| links.replace('"', "").contains("rel=next")) {
        return Some("Link: rel=next".to_owned());
    }
    let body = body(request);
    let items = longest_list(&body)?;
    let total = header("x-total-count").and_then(|count| count.parse().ok());
    let total =
        total.or_else(|| body.as_object()?.iter().find(|(name, _)| is_total(name))?.1.as_u64());
    match total {
        Some(total) if is_only_page && total > items as u64 => {
            Some(format!("{items} of {total} items"))
        }
        _ => next_field(&body, 4).filter(|_| items > 0),
    }
}

fn plain(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '-'], "")
}

fn is_total(name: &str) -> bool {
    let name = plain(name);
    name == "total"
        || ["totalcount", "totalhits", "totalitems", "totalresults"]
            .iter()
            .any(|end| name.ends_with(end))
}

fn longest_list(body: &Value) -> Option<usize> {
    match body {
        Value::Array(items) => Some(items.len()),
        Value::Object(fields) => fields.values().filter_map(longest_list).max(),
        _ => None,
    }
}

fn next_field(body: &Value, depth: usize) -> Option<String> {
    const NAMES: [&str; 8] = [
        "next",
        "nextpage",
        "nexturl",
        "nextlink",
        "nextcursor",
        "nextpagetoken",
        "hasmore",
        "hasnextpage",
    ];
    body.as_object().filter(|_| depth > 0)?.iter().find_map(|(name, value)| {
        let is_set = !(value.is_null() || *value == false || *value == "" || *value == 0);
        match NAMES.contains(&plain(name).as_str()) && is_set {
            true => Some(format!("`{name}` is set")),
            false => next_field(value, depth - 1),
        }
    })
}
