//! A second look at the code and its live tests, against the brief.

use serde_json::{Value, json};
use shared::Result;
use shared::actions::Verified;
use shared::connectors::Note;

use crate::job::{Job, Report};
use crate::model::{Prompt, Role};
use crate::progress::Next;
use crate::prompt::{self, section};
use crate::reply;

pub async fn run(job: &mut Job<'_>, evidence: String) -> Result<Report> {
    let tool = job.tool()?.clone();
    let links = job.lease.links().await?;
    let notes = links.iter().filter(|link| link.key() == tool.connector).map(prompt::notes);
    let user = notes.collect::<String>()
        + &prompt::brief(job)
        + &section("tool", &crate::test::source(&tool))
        + &section("tests", &evidence);
    let system = include_str!("../prompts/judge.md");
    let reply = job.ask(Prompt { role: Role::Light, system, user }).await?;

    let verdict =
        Value::Object(reply::object_with(&reply.text, &["ok", "reason"]).unwrap_or_default());
    let reason = verdict["reason"].as_str().unwrap_or("No reason was given");
    job.progress.attempts_used = job.progress.attempt;
    let report = match verdict["ok"].as_bool() {
        Some(true) => {
            // With several APIs it is not known which one a note is about.
            let text = verdict["note"].as_str().filter(|_| tool.connectors().len() == 1);
            let note =
                text.map(|text| Note { connector: tool.connector.clone(), text: text.to_owned() });
            job.succeed(Verified::Judged, note.into_iter().collect());
            Report::passed(reason)
        }
        Some(false) => {
            job.progress.redraft(&format!("The review rejected it: {reason}"), evidence);
            Report::failed(reason)
        }
        // The draft may be fine, so the next attempt only judges it again.
        None => {
            let cause = "The judge's reply held no verdict";
            job.progress.retry(cause, String::new(), Next::Judge(evidence));
            return Ok(Report::failed(cause));
        }
    };
    Ok(report.with(json!({"reason": reason})))
}
