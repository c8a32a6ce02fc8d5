//! A build's state between steps. It is stored with each step, and is all that a resumed build has.

use serde::{Deserialize, Serialize};
use shared::Problem;
use shared::actions::{NewAction, TestCase};
use shared::builds::{Ending, MAX_ATTEMPTS};
use shared::text::clip;

use crate::draft::Written;
use crate::research::{Excerpt, Lookups};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    Compile,
    Research,
    LookUp(Lookups),
    Draft,
    Test,
    /// With what the test showed.
    Judge(String),
    End(Ending),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Progress {
    pub next: Next,
    /// The one under way.
    pub attempt: i64,
    pub attempts_used: i64,
    pub lookups_used: usize,
    /// Those that research chose. The drafter, which reads live responses, cannot add to them.
    pub connectors: Vec<String>,
    pub reference: Vec<Excerpt>,
    /// The last draft as the model wrote it, valid or not.
    pub written: Option<Written>,
    /// The last draft that passed the free checks.
    pub tool: Option<NewAction>,
    /// Before a test, the inputs to try; after it, those that were tried.
    pub cases: Vec<TestCase>,
    /// A line for each failed attempt, and all of the last, so that prompts hardly grow.
    pub failures: Vec<String>,
    pub last_evidence: String,
    /// The code that the judge last rejected, and why.
    pub rejected: Option<(String, String)>,
}

impl Progress {
    pub fn new(first: Next) -> Self {
        Self {
            next: first,
            attempt: 1,
            attempts_used: 0,
            lookups_used: 0,
            connectors: Vec::new(),
            reference: Vec::new(),
            written: None,
            tool: None,
            cases: Vec::new(),
            failures: Vec::new(),
            last_evidence: String::new(),
            rejected: None,
        }
    }

    pub fn fail(&mut self, code: &str, message: impl Into<String>) {
        self.next = Next::End(Ending::Failed(Problem::new(code, message)));
    }

    /// Takes a draft that has passed the free checks, to test it on `cases`.
    pub fn accept(&mut self, tool: NewAction, cases: Vec<TestCase>) {
        (self.tool, self.cases) = (Some(tool), cases);
        self.attempts_used = self.attempt;
        self.next = Next::Test;
    }

    /// Spends this attempt, and goes on to `next` if there is another.
    pub fn retry(&mut self, cause: &str, evidence: String, next: Next) {
        self.attempts_used = self.attempt;
        self.failures.push(clip(cause, 1200).into_owned());
        self.last_evidence = evidence;
        if self.attempt >= MAX_ATTEMPTS {
            let message = format!(
                "None of the {MAX_ATTEMPTS} attempts worked. The last: {} Build again with `context` \
                 that says how the API does this, and an `example_input` that exists there.",
                sentence(cause)
            );
            return self.fail("attempts_exhausted", message);
        }
        self.attempt += 1;
        self.next = next;
    }

    /// A draft that was compiled has had no research.
    pub fn redraft(&mut self, cause: &str, evidence: String) {
        let next = if self.connectors.is_empty() { Next::Research } else { Next::Draft };
        self.retry(cause, evidence, next);
    }
}

/// Bounded, and ending in a full stop, so that more can follow.
pub fn sentence(text: &str) -> String {
    format!("{}.", clip(text.trim(), 1200).trim_end_matches('.'))
}
