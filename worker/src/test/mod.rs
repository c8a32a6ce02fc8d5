//! The live test: the example, the drafter's harder inputs, and a rebuilt tool's earlier cases.

mod abridge;
pub mod evidence;
mod faults;

pub use faults::source;

use sandbox::{Declared, Failure, FailureCode, Outcome};
use serde_json::{Value, json};
use shared::Result;
use shared::actions::{Definition, TestCase, Verified, schema};
use shared::connections::{BuildTesting, Link};

use crate::job::{Job, Report, cancelled, stop};
use crate::progress::{Next, sentence};

const MAX_KEPT_CASES: usize = 8;

/// One input, tried.
pub struct Trial {
    pub case: TestCase,
    pub outcome: Outcome,
    /// In a rebuild, what the version that is being served gives for it.
    pub before: Option<Result<Value, Failure>>,
}

pub async fn run(job: &mut Job<'_>) -> Result<Report> {
    let (links, tool) = (job.lease.links().await?, job.tool()?.clone());
    let read_only: Vec<_> =
        links.iter().filter(|link| link.build_testing == BuildTesting::Reads).cloned().collect();
    if let Some(write) = certain_write(&tool, &read_only)? {
        return Err(writes_not_allowed(
            &format!("The tool needs {}", write.pattern),
            &write.connector,
        ));
    }
    let trying = job.cancelled.run_until_cancelled(try_cases(job, &tool));
    let (trials, mut flags) = trying.await.ok_or_else(cancelled)??;
    let detail = json!({"cases": trials.iter().map(evidence::record).collect::<Vec<_>>()});
    let example = &trials[0];

    if let Some(fault) = faults::certain(job, &tool, example) {
        let report = Report::failed(&fault).with(detail);
        match hopeless(&example.outcome, &read_only) {
            Some(error) => {
                let problem = error.into_problem()?;
                job.progress.fail(&problem.code, problem.message);
            }
            None if job.worker.models.is_none() => {
                let message =
                    format!("{} Check `example_input` and the connector.", sentence(&fault));
                job.progress.fail("test_failed", message);
            }
            None => job.progress.redraft(&fault, evidence::for_repair(&tool, example, &links)),
        }
        return Ok(report);
    }

    fit_output_schema(job, &trials);
    let observed = trials.iter().map(|trial| TestCase {
        input: trial.case.input.clone(),
        fails: trial.outcome.result.is_err(),
    });
    job.progress.cases = observed.take(MAX_KEPT_CASES).collect();
    flags.extend(faults::suspected(job, &tool, &trials));
    match job.worker.models {
        Some(_) => {
            job.progress.next = Next::Judge(evidence::for_judge(&tool, &trials, &flags, &links))
        }
        None => job.succeed(Verified::Ran, Vec::new()),
    }
    let requests = trials.iter().map(|trial| trial.outcome.requests.len()).sum();
    let summary =
        format!("Ran {} with {}", count(trials.len(), "input"), count(requests, "request"));
    Ok(Report::passed(summary).with(detail))
}

/// Stops after the example if that fails. Also returns what the judge should know of skipped cases.
async fn try_cases(job: &Job<'_>, tool: &Definition) -> Result<(Vec<Trial>, Vec<String>)> {
    let earlier = job.earlier.as_ref().filter(|(old, _)| old.is_read_only() && tool.is_read_only());
    let earlier_cases = earlier.map_or(&[][..], |(_, basis)| &basis.cases);
    let (example, proposed) = job.progress.cases.split_at(job.progress.cases.len().min(1));
    let (mut trials, mut flags) = (Vec::<Trial>::new(), Vec::new());
    for case in example.iter().chain(earlier_cases).chain(proposed) {
        if trials.iter().any(|trial| trial.case.input == case.input) {
            continue;
        }
        if let Some(why) = schema::mismatch(job.app, &tool.input_schema, &case.input)? {
            flags.extend(
                (!case.fails)
                    .then(|| format!("The earlier input {} is now refused: {why}", case.input)),
            );
            continue;
        }
        let run = |tool| job.lease.live_test(tool, case.input.clone(), job.progress.attempt);
        let outcome = run(tool).await?;
        // Compared live, because the data may have changed since the case was stored.
        let before =
            match earlier.filter(|_| earlier_cases.iter().any(|old| old.input == case.input)) {
                Some((old, _)) => match run(old).await {
                    Ok(outcome) => Some(outcome.result),
                    Err(error) => error.into_problem().map(|_| None)?,
                },
                None => None,
            };
        let example_failed = trials.is_empty() && outcome.result.is_err();
        trials.push(Trial { case: case.clone(), outcome, before });
        if example_failed {
            break;
        }
    }
    Ok((trials, flags))
}

/// A declared operation on one of `links` that is a write whatever it carries.
pub fn certain_write(tool: &Definition, links: &[Link]) -> Result<Option<Declared>> {
    let is_write = |Declared { connector, pattern }: &Declared| {
        let profile =
            links.iter().find(|link| link.key() == connector).map(|link| &link.connector.profile);
        profile.is_some_and(|profile| profile.is_write(pattern) && !profile.is_graphql(pattern))
    };
    Ok(tool.declared()?.into_iter().flatten().find(is_write))
}

/// A failure that no other draft would avoid.
fn hopeless(outcome: &Outcome, read_only: &[Link]) -> Option<shared::Error> {
    let last = outcome.requests.last()?;
    let connector = &last.connector;
    let mut to_it = outcome.requests.iter().filter(|request| request.connector == *connector);
    let failure = outcome.result.as_ref().err()?;
    let why = sentence(last.error.as_ref().unwrap_or(&failure.message));
    match failure.code {
        FailureCode::AddressNotAllowed => Some(stop("address_not_allowed", why)),
        FailureCode::WritesNotAllowed | FailureCode::WriteRefused
            if read_only.iter().any(|link| link.key() == connector) =>
        {
            Some(writes_not_allowed(&format!("{} {} is a write", last.method, last.url), connector))
        }
        FailureCode::NetworkError
            if !last.write && to_it.all(|request| request.status.is_none()) =>
        {
            Some(stop(
                "api_unreachable",
                format!("{why} Check the base URL of `{connector}`, and build again."),
            ))
        }
        _ if last.status == Some(401) && to_it.all(|request| request.status == Some(401)) => {
            let message = format!(
                "`{connector}` refused the connection's credentials with 401. {why} An admin corrects \
                 them with PATCH /v1/connections/{{id}}; then build again."
            );
            Some(stop("credentials_rejected", message))
        }
        _ => None,
    }
}

fn writes_not_allowed(what: &str, connector: &str) -> shared::Error {
    let message = format!(
        "{what}, and the connection of `{connector}` allows only reads in tests. An admin can set its \
         `build_testing` to \"writes\" or, if the request changes nothing, list it in the connector's \
         `read_operations`."
    );
    stop("writes_not_allowed", message)
}

/// Clients validate outputs, so a schema that is missing or that the live outputs contradict gives
/// way to one that says only what was seen.
fn fit_output_schema(job: &mut Job, trials: &[Trial]) {
    let Some(tool) = job.progress.tool.as_mut().map(|tool| &mut tool.definition) else { return };
    let outputs: Vec<_> =
        trials.iter().filter_map(|trial| trial.outcome.result.as_ref().ok()).collect();
    let holds = |schema: &Value| {
        let fits = |output: &&Value| matches!(schema::mismatch(job.app, schema, output), Ok(None));
        *schema != json!({}) && outputs.iter().all(fits)
    };
    if tool.output_schema.as_ref().is_some_and(holds) {
        return;
    }
    let names =
        outputs.iter().filter_map(|output| output.as_object()).flat_map(|fields| fields.keys());
    let properties: serde_json::Map<_, _> =
        names.take(50).map(|name| (name.clone(), json!({}))).collect();
    let shapes = [json!({"type": "object", "properties": properties}), json!({"type": "array"})];
    tool.output_schema = Some(shapes.into_iter().find(holds).unwrap_or_else(|| json!({})));
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
