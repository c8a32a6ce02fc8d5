//! The builds that wait for a worker, served in turns so that no workspace starves another.
//!
//! Nothing here reads more rows for a longer backlog.

use std::time::Duration;

use super::{Ending, Lease};
use crate::db::{Tx, sql};
use crate::{App, Error, Kind, Problem, Result, Timestamp};

/// An id that no worker has claimed after this long was lost by the queue.
const OFFER_LASTS: Duration = Duration::from_secs(5);
/// Leaves time for the sweep's other work.
const MAX_ENDED_PER_SWEEP: i64 = 1000;

/// Changes the builds that a query picks. On PostgreSQL it passes over those that are locked, so
/// that dispatchers wait neither for each other nor for a frozen process.
macro_rules! update_picked {
    ($db:expr, $set:literal, $picked:literal) => {
        match $db.is_postgres() {
            true => concat!(
                "UPDATE builds SET ",
                $set,
                " WHERE id = ANY(ARRAY(",
                $picked,
                " FOR NO KEY UPDATE SKIP LOCKED)) RETURNING turn, id"
            ),
            false => concat!(
                "UPDATE builds SET ",
                $set,
                " WHERE id IN (",
                $picked,
                ") RETURNING turn, id"
            ),
        }
    };
}

/// Counts a new build against the queue limit, and gives it its turn. Needs the workspace's lock.
///
/// A workspace's first waiting build joins the turn now being served, and each further one the turn
/// after its last. One that has had its place in this turn joins the next, or a few that keep coming
/// back would keep the turn from ever ending. It is never put further back than that, as its
/// `last_turn` may be that of a cancelled backlog, or from before the line emptied and began anew.
pub(super) async fn join(app: &App, tx: &mut Tx, workspace_id: &str) -> Result<i64> {
    let limit = app.settings.queue_limit;
    // With MIN or MAX, PostgreSQL reads the whole of an index that it takes for empty. And SQLite
    // uses an index only where the query repeats its condition.
    let turn = sql!(
        "UPDATE workspaces SET open_builds = open_builds + 1, last_turn = COALESCE(
           (SELECT turn + 1 FROM builds WHERE workspace_id = $1 AND status = 'queued'
            ORDER BY turn DESC LIMIT 1),
           (SELECT CASE WHEN turn > workspaces.last_turn THEN turn ELSE turn + 1 END
            FROM builds WHERE turn >= 0 AND turn > 0 ORDER BY turn LIMIT 1),
           1)
         WHERE id = $1 AND open_builds < $2 RETURNING last_turn",
        workspace_id,
        limit,
    );
    turn.column(tx).await?.pop().ok_or_else(|| {
        let message = format!(
            "This workspace has {limit} builds waiting or running, which is the most that it may \
             (TOOLSMITH_QUEUE_LIMIT). Nothing was held. Try again when one has ended."
        );
        Error::new(Kind::TooManyRequests, "queue_full", message)
    })
}

/// Makes room for another build. Needs the workspace's lock.
pub(super) async fn leave(tx: &mut Tx, workspace_id: &str) -> Result<()> {
    sql!("UPDATE workspaces SET open_builds = open_builds - 1 WHERE id = $1", workspace_id)
        .run(tx)
        .await?;
    Ok(())
}

/// The next builds to push onto the queue: enough to have `wanted` on offer in all. An offer that
/// nobody takes up comes round again.
pub async fn offer(app: &App, wanted: usize) -> Result<Vec<String>> {
    let now = Timestamp::now();
    let text = update_picked!(
        app.db,
        "offered_until = $2",
        "SELECT id FROM builds WHERE turn >= 0 AND offered_until <= $1 ORDER BY turn, id
         LIMIT (SELECT $3 - COUNT(*) FROM (
           SELECT id FROM builds WHERE offered_until > 0 AND offered_until > $1
           ORDER BY offered_until LIMIT $3) AS on_offer)"
    );
    let until = now + OFFER_LASTS.min(app.settings.lease());
    let mut offered: Vec<(i64, String)> =
        sql!(text, now, until, wanted as i64).all(app.db.writer()).await?;
    offered.sort();
    Ok(offered.into_iter().map(|(_, id)| id).collect())
}

/// Puts the builds whose lease has run out at the head of the line.
pub async fn recall_lost(app: &App) -> Result<()> {
    let text = update_picked!(
        app.db,
        "turn = 0",
        "SELECT id FROM builds
         WHERE ended_at IS NULL AND status = 'running' AND turn < 0 AND lease_until <= $1"
    );
    let lost: Vec<(i64, String)> = sql!(text, Timestamp::now()).all(app.db.writer()).await?;
    if !lost.is_empty() {
        tracing::warn!(builds = lost.len(), "leases have run out; offering their builds again");
    }
    Ok(())
}

/// Fails and refunds the builds that have had no worker for too long.
pub(crate) async fn end_overdue(app: &App) -> Result<()> {
    let seconds = app.settings.queue_timeout_seconds;
    let overdue: Vec<String> = sql!(
        "SELECT id FROM builds
         WHERE ended_at IS NULL AND status IN ('queued', 'running') AND created_at < $1
           AND lease_until < $1 ORDER BY status, created_at LIMIT $2",
        Timestamp::now() - Duration::from_secs(seconds),
        MAX_ENDED_PER_SWEEP,
    )
    .column(&app.db)
    .await?;
    let message = format!(
        "No worker took this build for {seconds} seconds (TOOLSMITH_QUEUE_TIMEOUT_SECONDS). Build \
         again later, or ask the operator for more workers."
    );
    for id in overdue.iter().take_while(|_| !app.stopping.is_cancelled()) {
        let ending = Ending::Failed(Problem::new("queue_timeout", &message));
        Lease::settle_unattended(app, id, ending).await?;
    }
    Ok(())
}
