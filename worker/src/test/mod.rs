//! The live test: try the draft, look over what happened, and decide what comes next.

mod abridge;
pub mod evidence;
mod faults;
mod hopeless;
mod output_schema;
mod signs;
mod trials;

pub use faults::source;
pub use hopeless::certain_write;

use anyhow::Context;
use serde_json::{Value, json};
use shared::Result;
use shared::actions::{Definition, TestCase, Verified};
use shared::connections::{BuildTesting, Link};

use crate::job::{Job, Report, cancelled};
use crate::progress::{Next, sentence};
use faults::Asked;
use trials::Trial;

const MAX_KEPT_CASES: usize = 8;
const UNMEANT_WRITE: &str = "The tool sent a write, but its `writes` is false. If it must write, set \
    `writes` to true. A GraphQL request is a read only if its `query` parses and has no mutation";

struct Findings {
    /// What fails the attempt outright.
    fault: Option<String>,
    /// For the drafter if there is a fault, and otherwise for the judge.
    evidence: String,
    detail: Value,
}

pub async fn run(job: &mut Job<'_>) -> Result<Report> {
    let (links, tool) = (job.lease.links().await?, job.tool()?.clone());
    let read_only: Vec<_> =
        links.iter().filter(|link| link.build_testing == BuildTesting::Reads).cloned().collect();
    if let Some(write) = certain_write(&tool, &read_only)? {
        let what = format!("The tool needs {}", write.pattern);
        return Err(hopeless::writes_not_allowed(&what, &write.connector));
    }
    let trying = job.cancelled.run_until_cancelled(trials::run(job, &tool));
    let (trials, flags) = trying.await.ok_or_else(cancelled)??;

    // This parses every response, and there may be hundreds of large ones.
    let asked = Asked::of(job);
    let examining = move || (examine(&asked, &tool, &trials, flags, &links), trials);
    let (Findings { fault, evidence, detail }, trials) =
        tokio::task::spawn_blocking(examining).await.context("examining a test")?;
    if let Some(fault) = fault {
        return Ok(fail(job, &trials[0], fault, evidence, &read_only)?.with(detail));
    }

    if let Some(tool) = &mut job.progress.tool {
        output_schema::fit(job.app, &mut tool.definition, &trials);
    }
    let observed = trials.iter().map(|trial| TestCase {
        input: trial.case.input.clone(),
        fails: trial.outcome.result.is_err(),
    });
    job.progress.cases = observed.take(MAX_KEPT_CASES).collect();
    match job.worker.models {
        Some(_) => job.progress.next = Next::Judge(evidence),
        None => job.succeed(Verified::Ran, Vec::new()),
    }
    let requests = trials.iter().map(|trial| trial.outcome.requests.len()).sum();
    let summary =
        format!("Ran {} with {}", count(trials.len(), "input"), count(requests, "request"));
    Ok(Report::passed(summary).with(detail))
}

fn examine(
    asked: &Asked,
    tool: &Definition,
    trials: &[Trial],
    mut flags: Vec<String>,
    links: &[Link],
) -> Findings {
    let fault = faults::certain(asked, tool, &trials[0]);
    let evidence = if fault.is_some() {
        evidence::for_repair(tool, &trials[0], links)
    } else {
        flags.extend(faults::suspected(asked, tool, trials));
        let changes = asked.earlier.as_ref().map(|earlier| evidence::changes(earlier, tool));
        evidence::for_judge(tool, trials, &flags, links) + &changes.unwrap_or_default()
    };
    let detail = json!({"cases": trials.iter().map(evidence::record).collect::<Vec<_>>()});
    Findings { fault, evidence, detail }
}

/// Asks for a repair, or ends the build where none can help.
fn fail(
    job: &mut Job,
    example: &Trial,
    mut fault: String,
    evidence: String,
    read_only: &[Link],
) -> Result<Report> {
    let outcome = &example.outcome;
    // A mistyped GraphQL query counts as a write, so a tool that meant to read gets one more try.
    let is_first_slip = job.worker.models.is_some()
        && job.tool()?.is_read_only()
        && outcome.requests.iter().any(|request| request.write)
        && !job.progress.failures.iter().any(|cause| cause.starts_with(UNMEANT_WRITE));
    let forbidden = hopeless::forbidden_write(outcome, read_only).filter(|_| !is_first_slip);
    if is_first_slip {
        fault = format!("{UNMEANT_WRITE}. {fault}");
    }
    match forbidden.or_else(|| hopeless::api_failure(outcome)) {
        Some(error) => {
            let problem = error.into_problem()?;
            job.progress.fail(&problem.code, problem.message);
        }
        None if job.worker.models.is_none() => {
            let message = format!("{} Check `example_input` and the connector.", sentence(&fault));
            job.progress.fail("test_failed", message);
        }
        None => job.progress.redraft(&fault, evidence),
    }
    Ok(Report::failed(fault))
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
