//! A second look at the code and its live tests, against the brief.

use serde_json::{Value, json};
use shared::Result;
use shared::actions::Verified;
use shared::connectors::Note;

use crate::job::{Job, Report};
use crate::model::{Prompt, Role};
use crate::progress::{Next, sentence};
use crate::prompt::{self, section};
use crate::reply::{self, Parts};

const NO_VERDICT: &str = "The judge's reply held no verdict";

pub async fn run(job: &mut Job<'_>, evidence: String) -> Result<Report> {
    let tool = job.tool()?.clone();
    let links = job.lease.links().await?;
    let notes = links.iter().filter(|link| link.key() == tool.connector).map(prompt::notes);
    let source = crate::test::source(&tool);
    let mut user = notes.collect::<String>()
        + &prompt::brief(job)
        + &section("tool", &source)
        + &section("tests", &evidence);
    // Otherwise a drafter that repeats itself needs only one lenient review in eight.
    if let Some((_, why)) = job.progress.rejected.as_ref().filter(|(code, _)| *code == source) {
        user += &section("flag", &format!("An earlier review rejected this same code: {why}"));
    }
    if job.progress.failures.last().is_some_and(|cause| cause == NO_VERDICT) {
        user +=
            "Your last reply could not be read. Give only the JSON, with \"ok\" and \"reason\".\n";
    }
    let system = include_str!("../prompts/judge.md");
    let reply = job.ask(Prompt { role: Role::Light, system, user }).await?;

    let parts = Parts::of(&reply.text);
    let verdict = parts.object(&["reason"], &["ok", "note"]);
    let verdict = Value::Object(verdict.and_then(Result::ok).unwrap_or_default());
    let reason = verdict["reason"].as_str().unwrap_or("No reason was given");
    job.progress.attempts_used = job.progress.attempt;
    // Among prose, a bare `{"ok": true}` may be a quoted response.
    let is_own = verdict["reason"].is_string() || parts.is_only_json();
    let report = match reply::boolean(&verdict["ok"]).filter(|ok| is_own || !ok) {
        Some(true) => {
            // With several APIs it is not known which one a note is about.
            let text = verdict["note"].as_str().filter(|_| tool.connectors().len() == 1);
            let note =
                text.map(|text| Note { connector: tool.connector.clone(), text: text.to_owned() });
            job.succeed(Verified::Judged, note.into_iter().collect());
            Report::passed(reason)
        }
        Some(false) => {
            job.progress.rejected = Some((source, sentence(reason)));
            job.progress.redraft(&format!("The review rejected it: {reason}"), evidence);
            Report::failed(reason)
        }
        // The draft may be fine, so the next attempt only judges it again.
        None => {
            job.progress.retry(NO_VERDICT, String::new(), Next::Judge(evidence));
            return Ok(Report::failed(NO_VERDICT));
        }
    };
    Ok(report.with(json!({"reason": reason})))
}
