//! What an evaluation found, for each task and in all.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shared::Money;
use shared::builds::Step;

use crate::output::Stream;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    BuiltButWrong,
    NotBuilt,
}

#[derive(Serialize)]
pub struct TaskResult {
    id: String,
    verdict: Verdict,
    first_try: bool,
    why: String,
    attempts: i64,
    first_prompt_tokens: i64,
    input_tokens: i64,
    output_tokens: i64,
    cost: Money,
    seconds: f64,
    build: Value,
}

pub fn heading(width: usize) -> String {
    format!("{:width$}  result           attempts  tokens in    out  cost        seconds", "task")
}

impl TaskResult {
    pub fn new(
        id: &str,
        verdict: Verdict,
        why: String,
        build: Value,
        took: Duration,
    ) -> anyhow::Result<Self> {
        let steps = Vec::<Step>::deserialize(&build["steps"])?;
        let attempts = i64::deserialize(&build["attempts"])?;
        let inputs = || steps.iter().map(|step| step.usage.input_tokens);
        Ok(Self {
            id: id.to_owned(),
            verdict,
            first_try: verdict == Verdict::Passed && attempts <= 1,
            why,
            attempts,
            first_prompt_tokens: inputs().find(|tokens| *tokens > 0).unwrap_or(0),
            input_tokens: inputs().sum(),
            output_tokens: steps.iter().map(|step| step.usage.output_tokens).sum(),
            cost: steps.iter().map(|step| step.cost).sum(),
            seconds: took.as_secs_f64(),
            build,
        })
    }

    pub fn show(&self, stream: Stream, width: usize) {
        let Self { id, attempts, input_tokens, output_tokens, cost, seconds, .. } = self;
        let verdict = match self.verdict {
            Verdict::Passed => "passed",
            Verdict::BuiltButWrong => "built but wrong",
            Verdict::NotBuilt => "not built",
        };
        stream.line(&format!(
            "{id:width$}  {verdict:15}  {attempts:8}  {input_tokens:9} {output_tokens:6}  ${cost:10} {seconds:7.1}"
        ));
        if !self.why.is_empty() {
            stream.line(&format!("    {}", self.why));
        }
    }
}

#[derive(Serialize)]
pub struct Totals {
    pub tasks: usize,
    pub passed: usize,
    first_try: usize,
    built_but_wrong: usize,
    attempts: i64,
    input_tokens: i64,
    output_tokens: i64,
    median_first_try_input_tokens: Option<i64>,
    cost: Money,
    seconds: f64,
}

impl Totals {
    pub fn of(results: &[TaskResult]) -> Self {
        let count = |verdict| results.iter().filter(|result| result.verdict == verdict).count();
        let first_tries = results.iter().filter(|result| result.first_try);
        let mut first_tries: Vec<_> = first_tries.map(|result| result.input_tokens).collect();
        first_tries.sort_unstable();
        Self {
            tasks: results.len(),
            passed: count(Verdict::Passed),
            first_try: first_tries.len(),
            built_but_wrong: count(Verdict::BuiltButWrong),
            attempts: results.iter().map(|result| result.attempts).sum(),
            input_tokens: results.iter().map(|result| result.input_tokens).sum(),
            output_tokens: results.iter().map(|result| result.output_tokens).sum(),
            median_first_try_input_tokens: first_tries.get(first_tries.len() / 2).copied(),
            cost: results.iter().map(|result| result.cost).sum(),
            seconds: results.iter().map(|result| result.seconds).sum(),
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            tasks,
            passed,
            first_try,
            built_but_wrong,
            attempts,
            input_tokens,
            output_tokens,
            cost,
            seconds,
            ..
        } = self;
        writeln!(
            formatter,
            "\n{passed} of {tasks} passed, {first_try} on the first try; {built_but_wrong} built but wrong."
        )?;
        write!(
            formatter,
            "{attempts} attempts, {input_tokens} tokens in, {output_tokens} out, ${cost}, {seconds:.0} s of building."
        )?;
        self.median_first_try_input_tokens.map_or(Ok(()), |median| {
            write!(formatter, "\nThe median first try took {median} tokens in.")
        })
    }
}
