//! Faults that can be found without a model.

use sandbox::{Implementation, RequestRecord};
use serde_json::Value;
use shared::actions::Definition;

use super::Trial;
use super::signs::{error_inside, unread_page};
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
        let find = |request| error_inside(request).or_else(|| unasked_page(tool, request));
        return outcome.requests.iter().find_map(find);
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

/// A web front end answers any path with 200 and a page.
fn unasked_page(tool: &Definition, request: &RequestRecord) -> Option<String> {
    let Implementation::Template(template) = &tool.implementation else { return None };
    let accepted = template.headers.get("accept").and_then(Value::as_str).unwrap_or_default();
    let RequestRecord { method, url, response_headers, response_body, .. } = request;
    let is_html =
        |(name, value): &(String, String)| name == "content-type" && value.contains("html");
    // Some APIs label their JSON, or an empty answer, as HTML.
    let is_markup = response_body
        .as_ref()?
        .trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n'])
        .starts_with('<');
    let is_success = (200..300).contains(&request.status?);
    (is_success && is_markup && response_headers.iter().any(is_html) && !accepted.contains("html"))
        .then(|| {
            format!(
                "{method} {url} answered with a web page, which the spec does not declare. \
             Check the base URL: it may lack a path such as /api"
            )
        })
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
