//! Noticing that a tool has stopped working. It only flags: nothing is spent unasked.

use std::collections::BTreeMap;

use sandbox::{Failure, FailureCode};
use serde::Serialize;
use utoipa::ToSchema;

use crate::builds::Rebuild;
use crate::db::{Many, Tx, row};
use crate::{Result, text};

/// Fewer in a row are usually just callers asking for things that do not exist.
const FAILURES_IN_A_ROW: i64 = 5;

#[derive(Debug, Serialize, ToSchema)]
pub struct Drift {
    pub failed_runs: i64,
    /// The body for `POST /v1/actions/{key}/builds`.
    pub rebuild: Rebuild,
}

impl Drift {
    pub(super) fn of(failed_runs: i64, last_failure: Option<String>) -> Option<Self> {
        let failure = last_failure.filter(|_| failed_runs >= FAILURES_IN_A_ROW)?;
        let feedback =
            format!("The tool's runs keep failing. Make it work again. The last error: {failure}");
        Some(Self { failed_runs, rebuild: Rebuild { feedback, ..Rebuild::default() } })
    }
}

/// What some runs, in the order in which they ended, do to their versions' failures in a row.
#[derive(Default)]
pub(crate) struct Streaks<'a>(BTreeMap<(&'a str, i64), Streak<'a>>);

#[derive(Default)]
struct Streak<'a> {
    was_broken: bool,
    failures: i64,
    last_failure: Option<&'a str>,
}

impl<'a> Streaks<'a> {
    pub fn count(&mut self, action_id: &'a str, version: i64, failure: Option<&'a Failure>) {
        if failure.is_some_and(|failure| failure.code == FailureCode::InvalidInput) {
            return;
        }
        let streak = self.0.entry((action_id, version)).or_default();
        *streak = match failure {
            Some(failure) => Streak {
                failures: streak.failures + 1,
                last_failure: Some(&failure.message),
                ..*streak
            },
            None => Streak { was_broken: true, ..Streak::default() },
        };
    }

    /// One pass in order of id, so that two processes take the rows' locks in the same order.
    pub async fn store(self, tx: &mut Tx) -> Result<()> {
        let values = |((id, version), streak): ((&str, i64), Streak)| {
            let last_failure = streak.last_failure.map(|message| text::clip(message, 1000));
            row![id, version, streak.was_broken, streak.failures, last_failure.as_deref()]
        };
        let update = Many {
            before: "UPDATE actions SET last_failure = COALESCE(s.column5, last_failure),
                       failure_streak = s.column4 + CASE WHEN s.column3 THEN 0 ELSE failure_streak END
                     FROM (",
            rows: self.0.into_iter().map(values).collect(),
            after: ") AS s WHERE id = s.column1 AND version = s.column2
                      AND (s.column4 > 0 OR failure_streak > 0)",
        };
        update.run(tx).await.map(drop)
    }
}
