//! Faults that can be found without a model.

use sandbox::{Implementation, RequestRecord};
use serde_json::Value;
use shared::actions::Definition;
use shared::text::clip;

use super::Trial;
use crate::job::Job;

/// Shorter values turn up in code by chance.
const MIN_TELLING_CHARS: usize = 3;

/// What a test is held against.
pub struct Asked {
    /// The brief's words, in which a value may rightly be fixed.
    told: String,
    will_be_judged: bool,
    /// In a rebuild, the version that is being served.
    pub earlier: Option<Definition>,
}

impl Asked {
    pub fn of(job: &Job) -> Self {
        Self {
            told: format!("{} {}", job.requests().join(" "), job.context().unwrap_or_default()),
            will_be_judged: job.worker.models.is_some(),
            earlier: job.earlier.as_ref().map(|(tool, _)| tool.clone()),
        }
    }
}

/// What fails the attempt outright.
pub fn certain(asked: &Asked, tool: &Definition, example: &Trial) -> Option<String> {
    let outcome = &example.outcome;
    if let Err(failure) = &outcome.result {
        return Some(format!("The test failed: {}", failure.message));
    }
    if let Some(RequestRecord { method, url, error, .. }) = lost_write(&outcome.requests) {
        let why = error.as_deref().unwrap_or_default();
        return Some(format!(
            "The tool reported success, but {method} {url} did not go through: {why}"
        ));
    }
    if outcome.requests.iter().all(|request| request.status.is_none()) {
        return Some(
            "The tool got no answer from the API, so its output cannot have come from there".into(),
        );
    }
    if outcome.requests.iter().all(|request| request.status == Some(401)) {
        return Some("The tool reported success, but every request was answered with 401".into());
    }
    // With a model, the judge weighs this: a brief may ask for just such an answer.
    if !asked.will_be_judged {
        return outcome.requests.iter().find_map(error_inside);
    }
    let code = source(tool);
    let unread = |(name, _): &(String, String)| !code.contains(name.as_str());
    let (name, value) = written_in(asked, tool, &example.case.input).into_iter().find(unread)?;
    Some(format!(
        "The example's {value:?} is written into the tool, which never reads `input.{name}`"
    ))
}

/// What the judge should weigh, since the brief may make it right.
pub fn suspected(asked: &Asked, tool: &Definition, trials: &[Trial]) -> Vec<String> {
    let mut flags = Vec::new();
    for (name, value) in written_in(asked, tool, &trials[0].case.input) {
        flags.push(format!("The example's {name}, {value:?}, is written into the tool"));
    }
    for (number, trial) in (1..).zip(trials).filter(|(_, trial)| trial.outcome.result.is_ok()) {
        let requests = &trial.outcome.requests;
        let found = [unread_page(requests), requests.iter().find_map(error_inside)];
        flags.extend(
            found.into_iter().flatten().map(|flag| format!("Test {number} succeeded, but: {flag}")),
        );
    }
    for (number, trial) in (1..).zip(trials) {
        if matches!((&trial.before, &trial.outcome.result), (Some(Ok(_)), Err(_))) {
            flags.push(format!("Test {number} worked before the change, and fails now"));
        }
    }
    if !tool.is_read_only() && trials[0].outcome.requests.iter().all(|request| !request.write) {
        flags.push("The tool may write, but the test sent no write".to_owned());
    }
    flags
}

/// A write that was refused or got no answer, and that no other try made good.
fn lost_write(requests: &[RequestRecord]) -> Option<&RequestRecord> {
    let writes = || requests.iter().filter(|request| request.write);
    writes().find(|write| writes().all(|other| other.url != write.url || other.status.is_none()))
}

pub fn source(tool: &Definition) -> String {
    match &tool.implementation {
        Implementation::Template(template) => serde_json::json!(template).to_string(),
        Implementation::Javascript { code } => code.clone(),
        _ => String::new(),
    }
}

/// The example's strings that stand in the tool as literals or path segments, and not in the brief.
fn written_in(asked: &Asked, tool: &Definition, example: &Value) -> Vec<(String, String)> {
    let paths = tool.operations.iter().flatten().map(|operation| format!("{}/\n", operation.path));
    let code = source(tool) + &paths.collect::<String>();
    let is_edge = |character: char| "\"'`/=&?".contains(character);
    let stands_alone = |value: &str| {
        let mut places = code.match_indices(value);
        places.any(|(at, _)| {
            code[..at].ends_with(is_edge) && code[at + value.len()..].starts_with(is_edge)
        })
    };
    let strings = example.as_object().into_iter().flatten();
    let strings = strings.filter_map(|(name, value)| Some((name, value.as_str()?)));
    strings
        .filter(|(_, value)| {
            value.len() >= MIN_TELLING_CHARS && !asked.told.contains(value) && stands_alone(value)
        })
        .map(|(name, value)| (name.clone(), value.to_owned()))
        .collect()
}

fn body(request: &RequestRecord) -> Value {
    request
        .response_body
        .as_deref()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

fn error_inside(request: &RequestRecord) -> Option<String> {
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
fn unread_page(requests: &[RequestRecord]) -> Option<String> {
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
