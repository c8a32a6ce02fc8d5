//! Running a draft on the example, on a rebuilt tool's earlier cases, and on the harder inputs.

use sandbox::{Failure, Outcome};
use serde_json::Value;
use shared::Result;
use shared::actions::{Definition, TestCase, schema};

use crate::job::Job;

/// One input, tried.
pub struct Trial {
    pub case: TestCase,
    pub outcome: Outcome,
    /// In a rebuild, what the version that is being served gives for it.
    pub before: Option<Result<Value, Failure>>,
}

/// Stops after the example if that fails. Also returns what the judge should know of skipped cases.
pub async fn run(job: &Job<'_>, tool: &Definition) -> Result<(Vec<Trial>, Vec<String>)> {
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
