//! Telling when the database is away, and sitting that out, so that work which has been paid for is
//! not lost.

use std::time::Duration;

use crate::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// PostgreSQL's codes.
pub(super) const READ_ONLY: &str = "25006";
pub(super) const DEADLOCK: &str = "40P01";

/// Whether the fault lies with the database or the way to it, and not with the statement.
pub(crate) fn is_outage(error: &sqlx::Error) -> bool {
    use sqlx::Error::{Database, Io, PoolTimedOut, Protocol, Tls};
    match error {
        Io(_) | Tls(_) | Protocol(_) | PoolTimedOut => true,
        Database(refusal) => refusal.code().is_some_and(|code| match &*code {
            // SQLite is busy, or its disk is full.
            "5" | "13" => true,
            // PostgreSQL ended an idle transaction, or a wait for a lock.
            READ_ONLY | DEADLOCK | "25P03" | "55P03" => true,
            // The connection failed, the server lacks a resource, or its operator stepped in.
            code => code.len() == 5 && matches!(code.get(..2), Some("08" | "53" | "57")),
        }),
        _ => false,
    }
}

pub(super) fn has_code(error: &sqlx::Error, wanted: &str) -> bool {
    error.as_database_error().and_then(|it| it.code()).is_some_and(|code| code == wanted)
}

/// Repeats `work` until the database answers. A commit whose answer was lost may have taken effect,
/// so `work` must be safe to do twice.
pub async fn outlast<T, Work: Future<Output = Result<T>>>(work: impl Fn() -> Work) -> Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match work().await {
            Err(Error::Outage(error)) if pause == FIRST_PAUSE => {
                tracing::warn!("waiting for the database: {error}");
            }
            Err(Error::Outage(_)) => {}
            done => return done,
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
