//! Sitting out a database that is away, so that work which has been paid for is not lost.

use std::time::Duration;

use crate::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Whether the fault lies with the database or the way to it, and not with the statement.
pub fn is_outage(error: &Error) -> bool {
    use sqlx::Error::{Database, Io, PoolTimedOut, Protocol, Tls};
    let Error::Internal(error) = error else { return false };
    match error.downcast_ref() {
        Some(Io(_) | Tls(_) | Protocol(_) | PoolTimedOut) => true,
        Some(Database(refusal)) => refusal.code().is_some_and(|code| match &*code {
            // SQLite is busy.
            "5" => true,
            // PostgreSQL is a standby, ended an idle transaction, broke a deadlock, or is full.
            "25006" | "25P03" | "40P01" | "53300" => true,
            // The connection failed, or the server is stopping or starting.
            code => code.starts_with("08") || code.starts_with("57P"),
        }),
        _ => false,
    }
}

/// Repeats `work` until the database answers. A commit whose answer was lost may have taken effect,
/// so `work` must be safe to do twice.
pub async fn outlast<T, Work: Future<Output = Result<T>>>(work: impl Fn() -> Work) -> Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match work().await {
            Err(error) if is_outage(&error) && pause == FIRST_PAUSE => {
                tracing::warn!("waiting for the database: {error:#}");
            }
            Err(error) if is_outage(&error) => {}
            done => return done,
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
