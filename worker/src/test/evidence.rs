//! What a test showed, cut to size for the judge, the drafter and the build's events.

use sandbox::{Failure, RequestRecord};
use serde_json::{Value, json};
use shared::actions::Definition;
use shared::connections::Link;
use shared::text::clip;

use super::{Trial, abridge, faults};

/// The first and the last requests of a long run tell its story.
const ENDS_SHOWN: usize = 4;
const RECORDED_CHARS: usize = 2000;

/// Characters for the parts of one trial.
struct Room {
    responses: usize,
    output: usize,
}

pub fn for_judge(tool: &Definition, trials: &[Trial], flags: &[String], links: &[Link]) -> String {
    let code = faults::source(tool);
    let mut text = String::new();
    for (index, trial) in trials.iter().enumerate() {
        let room = match index {
            0 => Room { responses: 1300, output: 900 },
            _ => Room { responses: 0, output: 250 },
        };
        let expected = if trial.case.fails { ", expected to fail" } else { "" };
        text += &format!("Test {}{expected}: {}", index + 1, show(trial, &code, links, &room));
    }
    text + &flags.iter().map(|flag| format!("flag: {}\n", clip(flag, 500))).collect::<String>()
}

/// What a rebuild changed that its code and tests do not show, since the feedback may be about that.
pub fn changes(earlier: &Definition, tool: &Definition) -> String {
    let (old, new) = (json!(earlier), json!(tool));
    let fields = ["title", "description", "trigger_examples", "input_schema"];
    let changed = fields.into_iter().filter(|field| old[field] != new[field]);
    let show =
        |field: &str| format!("The {field} is now {}\n", clip(&new[field].to_string(), 1000));
    let mut text: String = changed.map(show).collect();
    if earlier.implementation == tool.implementation {
        text += "flag: The code is the same as before the change\n";
    }
    text
}

pub fn for_repair(tool: &Definition, trial: &Trial, links: &[Link]) -> String {
    let code = faults::source(tool);
    let mut text =
        format!("Input: {}", show(trial, &code, links, &Room { responses: 2400, output: 400 }));
    if let (Err(failure), sandbox::Implementation::Javascript { code }) =
        (&trial.outcome.result, &tool.implementation)
    {
        text.extend(failing_line(&failure.message, code));
    }
    let logs = &trial.outcome.logs;
    text.extend(
        logs[logs.len().saturating_sub(5)..]
            .iter()
            .map(|line| format!("log: {}\n", clip(line, 200))),
    );
    text
}

/// Models count lines badly, so quote the one that the error names.
fn failing_line(message: &str, code: &str) -> Option<String> {
    let (_, rest) = message.rsplit_once("(line ")?;
    let number: usize = rest.split([',', ')']).next()?.parse().ok()?;
    Some(format!(
        "Line {number}: {}\n",
        clip(code.lines().nth(number.checked_sub(1)?)?.trim(), 300)
    ))
}

fn show(trial: &Trial, code: &str, links: &[Link], room: &Room) -> String {
    let requests = &trial.outcome.requests;
    let ends = if room.responses > 0 { ENDS_SHOWN } else { 1 };
    let is_shown = |index: &usize| is_near_end(*index, requests.len(), ends);
    // Of pages, or of one path asked for many things, the first answer shows the shape.
    let kind = |request: &RequestRecord| {
        let path = request.url.split('?').next().unwrap_or_default();
        (request.method.clone(), path.replace(|c: char| c.is_ascii_digit(), ""), request.status)
    };
    let is_new = |index: &usize| {
        requests[..*index].iter().all(|earlier| kind(earlier) != kind(&requests[*index]))
            || (*index + 1 == requests.len() && requests[*index].response_bytes < 600)
    };
    let with_bodies = (0..requests.len()).filter(is_shown).filter(is_new).count().max(1);

    let mut text = format!("{}\n", abridge::json(&trial.case.input, "", 600));
    for (index, request) in requests.iter().enumerate() {
        if is_shown(&index) {
            let body_chars = if is_new(&index) { room.responses / with_bodies } else { 0 };
            text += &exchange(request, links, code, body_chars);
        } else if index == ends {
            text += &format!("… {} more requests\n", requests.len() - 2 * ends);
        }
    }
    text += &format!("{}\n", result(&trial.outcome.result, room.output));
    match &trial.before {
        Some(before) if before.as_ref().ok() == trial.outcome.result.as_ref().ok() => {
            text + "as before the change\n"
        }
        Some(before) => text + &format!("before the change, {}\n", result(before, room.output)),
        None => text,
    }
}

fn is_near_end(index: usize, count: usize, ends: usize) -> bool {
    index < ends || index + ends >= count
}

fn result(result: &Result<Value, Failure>, max_chars: usize) -> String {
    match result {
        Ok(output) => format!("output: {}", abridge::json(output, "", max_chars)),
        Err(failure) => format!("error: {}", clip(&failure.message, max_chars)),
    }
}

/// A request and its answer. With no room for bodies, one line.
pub fn exchange(request: &RequestRecord, links: &[Link], code: &str, body_chars: usize) -> String {
    let link = links.iter().find(|link| link.key() == request.connector);
    let path =
        link.and_then(|link| request.url.strip_prefix(link.base_url().trim_end_matches('/')));
    let mut text = format!("{} {}", request.method, clip(path.unwrap_or(&request.url), 300));
    if let Some(body) = request.request_body.as_ref().filter(|_| body_chars > 0) {
        text += &format!(" {}", abridge::text(body, "", 400));
    }
    text += &match (request.status, &request.error) {
        (Some(status), _) => format!(" → {status}"),
        (None, error) => format!(" → {}", clip(error.as_deref().unwrap_or("no answer"), 200)),
    };
    if request.replayed {
        text += " (an earlier attempt sent this write; its answer was replayed, and its effect remains)";
    }
    let body = request.response_body.as_deref().unwrap_or_default();
    if body_chars == 0 {
        let items = serde_json::from_str::<Vec<serde::de::IgnoredAny>>(body);
        return text
            + &items.map(|items| format!(", {} items", items.len())).unwrap_or_default()
            + "\n";
    }
    for (name, value) in &request.response_headers {
        let value = match name.as_str() {
            "content-type" if value.contains("json") => continue,
            "link" => value.split(',').filter_map(|link| link.rsplit(';').next()).collect(),
            _ => clip(value, 100).into_owned(),
        };
        text += &format!(" [{name}: {}]", value.trim());
    }
    format!("{text} {}\n", abridge::text(body, code, body_chars))
}

/// A trial as the build's event carries it: every request, and the bodies of the first and the last.
pub fn record(trial: &Trial) -> Value {
    let all = &trial.outcome.requests;
    let requests = all.iter().enumerate().map(|(index, request)| {
        let shorten = |body: &Option<String>| {
            let kept = body.as_ref().filter(|_| is_near_end(index, all.len(), ENDS_SHOWN));
            kept.map(|body| abridge::text(body, "", RECORDED_CHARS))
        };
        RequestRecord {
            request_body: shorten(&request.request_body),
            response_body: shorten(&request.response_body),
            ..request.clone()
        }
    });
    let result = trial.outcome.result.as_ref();
    json!({
        "input": trial.case.input,
        "output": result.ok().map(|output| abridge::json(output, "", RECORDED_CHARS)),
        "error": result.err(),
        "requests": requests.collect::<Vec<_>>(),
        "logs": trial.outcome.logs,
    })
}
