//! Asking the model for a tool, and giving it the free checks.

mod answer;
mod written;

use serde_json::{Value, json};
use shared::actions::{NewAction, TestCase, schema};
use shared::builds::outlast;
use shared::connections::{BuildTesting, Link};
use shared::text::clip;
use shared::{Error, Result};

pub use written::Written;

use answer::Answer;

use crate::job::{Job, Report, stop};
use crate::model::{Prompt, Role};
use crate::progress::{Next, sentence};
use crate::prompt::{self, section};

/// Asking for more uses no attempt, so it needs a limit of its own.
const MAX_LOOKUPS: usize = 4;
const MAX_PROPOSED_CASES: usize = 3;

pub async fn run(job: &mut Job<'_>) -> Result<Report> {
    let mut links = job.lease.links().await?;
    links.retain(|link| job.progress.connectors.iter().any(|key| key == link.key()));
    if let (None, Some((tool, _))) = (&job.progress.written, &job.earlier) {
        job.progress.written = Some(Written::of(tool, None));
    }
    let reply = job.ask(prompt(job, &links)).await?;
    let fields = match Answer::read(&reply) {
        Ok(Answer::Draft(fields)) => fields,
        Ok(Answer::GiveUp(why)) => {
            job.progress.attempts_used = job.progress.attempt;
            let advice = "If there is a way, describe it in `context` and build again.";
            return Err(stop("not_possible", format!("{} {advice}", sentence(&why))));
        }
        Ok(Answer::Need(_)) if job.progress.lookups_used >= MAX_LOOKUPS => {
            return Ok(reject(job, "The reply asked for more, but nothing more can be looked up"));
        }
        Ok(Answer::Need(lookups)) => {
            let report = Report::passed("Asked to read more first").with(json!({"need": lookups}));
            job.progress.lookups_used += 1;
            job.progress.next = Next::LookUp(lookups);
            return Ok(report);
        }
        Err(why) => return Ok(reject(job, &format!("The reply could not be used: {why}"))),
    };

    let mut written = job.progress.written.take().unwrap_or_default();
    written.amend(fields);
    // The reply has been paid for.
    let checked = outlast(|| check(job, &written, &links)).await;
    job.progress.written = Some(written);
    match checked {
        Ok((tool, cases)) => {
            let report = Report::passed(describe(&tool)).with(json!({"draft": tool}));
            job.progress.accept(tool, cases);
            Ok(report)
        }
        Err(error) => {
            Ok(reject(job, &format!("The draft is not valid: {}", error.into_problem()?.message)))
        }
    }
}

fn prompt(job: &Job, links: &[Link]) -> Prompt {
    let progress = &job.progress;
    let mut user: String = links.iter().map(|link| prompt::api(link, &about(job, link))).collect();
    if links.len() > 1 {
        user += "Name the main API as \"connector\". Reach another with fetch(path, {connector: \"KEY\"}), \
                 and write its operations, and a `get`, with the key first: \"KEY GET /path\".\n";
    }
    user += &prompt::brief(job);
    if let Some(example) = example(job) {
        user += &section("example_input", &example.to_string());
    }
    if let Some(written) = &progress.written {
        user += &section("draft", &written.show());
        if written.lacks_operations() {
            user += "The draft lists no `operations` yet: give them, and `writes`.\n";
        }
    }
    if let Some((last, earlier)) = progress.failures.split_last() {
        let lines: String =
            earlier.iter().map(|cause| format!("- {}\n", clip(cause, 200))).collect();
        user += &section("earlier_failures", &lines);
        user += &section("failure", &format!("{last}\n{}", progress.last_evidence));
    }
    if progress.lookups_used >= MAX_LOOKUPS {
        user += "Nothing more can be looked up.\n";
    }
    Prompt { role: Role::Drafting, system: include_str!("../../prompts/draft.md"), user }
}

fn about(job: &Job, link: &Link) -> String {
    let profile = &link.connector.profile;
    let mut text = String::new();
    if let prefix @ [_, ..] = profile.base_url.path().trim_end_matches('/').as_bytes() {
        text += &format!(
            "The base URL ends in {}: leave that out of paths.\n",
            String::from_utf8_lossy(prefix)
        );
    }
    if !profile.read_operations.is_empty() {
        let patterns: Vec<_> = profile.read_operations.iter().map(ToString::to_string).collect();
        text += &format!("Besides GET, these count as reads: {}.\n", patterns.join(", "));
    }
    if link.build_testing != BuildTesting::Writes {
        text += "Tests may only read. If the brief needs a write, draft it all the same.\n";
    }
    text += &prompt::notes(link);
    let excerpts = job.progress.reference.iter().filter(|excerpt| excerpt.connector == link.key());
    match excerpts.map(|excerpt| excerpt.text.trim()).collect::<Vec<_>>().join("\n\n").as_str() {
        "" => {
            text + "No documentation was found. Rely on the brief and on what you know of this API."
        }
        reference => text + reference,
    }
}

/// The brief's own, or in a rebuild the one that the tool was last tested on.
pub fn example<'a>(job: &'a Job) -> Option<&'a Value> {
    job.brief.example_input.as_ref().or_else(|| Some(&job.earlier.as_ref()?.1.cases.first()?.input))
}

async fn check(
    job: &Job<'_>,
    written: &Written,
    links: &[Link],
) -> Result<(NewAction, Vec<TestCase>)> {
    let invalid = |why: String| Error::invalid("invalid_draft", "draft", why);
    let NewAction { key, definition } =
        written.to_action(&job.progress.connectors).map_err(invalid)?;
    let mut definition = definition.checked(job.app, job.lease.workspace_id()).await?;
    // A GraphQL endpoint takes reads and writes alike. The claim is safe, because the host enforces it.
    if !written.says_it_writes() && crate::test::certain_write(&definition, links)?.is_none() {
        definition.read_only = Some(true);
    }

    let fits = |input: &Value| schema::check_input(job.app, &definition.input_schema, input);
    let mut proposed = written.tests();
    proposed.retain(|case| fits(&case.input).is_ok());
    let first = match (&job.brief.example_input, example(job)) {
        (Some(given), _) => {
            let refuse = |error: Error| invalid(format!("it must accept the example. {error}"));
            fits(given).map_err(refuse).map(|()| given.clone())?
        }
        (None, Some(earlier)) if fits(earlier).is_ok() => earlier.clone(),
        _ => match proposed.iter().find(|case| !case.fails) {
            Some(case) => case.input.clone(),
            None => fits(&json!({})).map(|()| json!({})).map_err(|_| {
                invalid("`tests` must have an input that fits the schema and should succeed".into())
            })?,
        },
    };
    proposed.retain(|case| case.input != first);
    proposed.truncate(if definition.is_read_only() { MAX_PROPOSED_CASES } else { 0 });
    proposed.insert(0, TestCase { input: first, fails: false });
    Ok((NewAction { key: job.brief.key.clone().or(key), definition }, proposed))
}

/// The last test's evidence stays, since the fault that it showed has not been mended.
fn reject(job: &mut Job, cause: &str) -> Report {
    let evidence = std::mem::take(&mut job.progress.last_evidence);
    job.progress.redraft(cause, evidence);
    Report::failed(cause)
}

fn describe(tool: &NewAction) -> String {
    let operations = tool.definition.operations.iter().flatten();
    let calls: Vec<_> =
        operations.map(|called| format!("{} {}", called.method, called.path)).collect();
    match &tool.definition.implementation {
        sandbox::Implementation::Template(_) => format!("A template for {}", calls.join(", ")),
        sandbox::Implementation::Javascript { code } => {
            format!("{} lines of JavaScript calling {}", code.lines().count(), calls.join(", "))
        }
        _ => "A tool".to_owned(),
    }
}
