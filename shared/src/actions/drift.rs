//! Noticing that a tool has stopped working. It only flags: nothing is spent unasked.

use sandbox::{Failure, FailureCode};
use serde::Serialize;
use utoipa::ToSchema;

use crate::builds::Rebuild;
use crate::db::{Tx, sql};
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

pub(crate) async fn count_run(
    tx: &mut Tx,
    action_id: &str,
    version: i64,
    failure: Option<&Failure>,
) -> Result<()> {
    let counted = match failure {
        Some(Failure { code: FailureCode::InvalidInput, .. }) => return Ok(()),
        Some(failure) => sql!(
            "UPDATE actions SET failure_streak = failure_streak + 1, last_failure = $3
             WHERE id = $1 AND version = $2",
            action_id,
            version,
            &*text::clip(&failure.message, 1000),
        ),
        None => sql!(
            "UPDATE actions SET failure_streak = 0 WHERE id = $1 AND version = $2 AND failure_streak > 0",
            action_id,
            version,
        ),
    };
    counted.run(tx).await.map(drop)
}
