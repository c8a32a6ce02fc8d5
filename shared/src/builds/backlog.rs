//! The builds that wait for a worker, served in turns so that no workspace starves another.

use std::time::Duration;

use crate::db::{Tx, sql};
use crate::{App, Result, Timestamp};

/// An id that no worker has claimed after this long was lost by the queue.
const OFFER_LASTS: Duration = Duration::from_secs(5);

/// A workspace's first waiting build joins the turn now being served, and each further one the turn
/// after its last. So a newcomer waits for at most one build of each other workspace.
pub(super) async fn next_turn(tx: &mut Tx, workspace_id: &str) -> Result<i64> {
    let (turn,) = sql!(
        "SELECT COALESCE(
           (SELECT MAX(turn) + 1 FROM builds WHERE workspace_id = $1 AND status = 'queued'),
           (SELECT MIN(turn) FROM builds WHERE status = 'queued'),
           0)",
        workspace_id,
    )
    .one(tx)
    .await?;
    Ok(turn)
}

/// The next builds to push onto the queue: enough to have `wanted` on offer in all. Builds whose
/// lease has run out, and offers that nobody took up, come round again.
pub async fn offer(app: &App, wanted: usize) -> Result<Vec<String>> {
    let now = Timestamp::now();
    let (on_offer,): (i64,) =
        sql!("SELECT COUNT(*) FROM builds WHERE offered_until > 0 AND offered_until > $1", now)
            .one(&app.db)
            .await?;
    let due: Vec<String> = sql!(
        "SELECT id FROM builds WHERE ended_at IS NULL AND lease_until <= $1 AND offered_until <= $1
         ORDER BY turn, id LIMIT $2",
        now,
        (wanted as i64 - on_offer).max(0),
    )
    .column(&app.db)
    .await?;
    if due.is_empty() {
        return Ok(due);
    }

    let until = now + OFFER_LASTS.min(app.settings.lease());
    let mut by_id = due.clone();
    // Dispatchers that overlap lock their rows in one order.
    by_id.sort();
    let mut tx = app.db.begin().await?;
    let mut taken_by_another = Vec::new();
    for id in by_id {
        let offered = sql!(
            "UPDATE builds SET offered_until = $3
             WHERE id = $1 AND ended_at IS NULL AND lease_until <= $2 AND offered_until <= $2",
            &id,
            now,
            until,
        );
        if offered.run(&mut tx).await? == 0 {
            taken_by_another.push(id);
        }
    }
    tx.commit().await?;
    Ok(due.into_iter().filter(|id| !taken_by_another.contains(id)).collect())
}
