//! The API processes that are running on this store.

use std::time::Duration;

use crate::db::sql;
use crate::{App, Result, Timestamp};

const ANNOUNCE_EVERY: Duration = Duration::from_secs(20);
const GONE_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, sqlx::FromRow)]
pub struct Server {
    /// What its `/healthz` reports, which tells it from another program at the same address.
    pub id: String,
    pub url: String,
}

/// Most recently heard from first. One that was killed is listed for up to a minute.
pub async fn list(app: &App) -> Result<Vec<Server>> {
    let since = Timestamp::now() - GONE_AFTER;
    sql!("SELECT id, url FROM servers WHERE seen_at > $1 ORDER BY seen_at DESC", since)
        .all(&app.db)
        .await
}

pub async fn announce(app: &App) -> Result<()> {
    sql!(
        "INSERT INTO servers (id, url, seen_at) VALUES ($1, $2, $3)
         ON CONFLICT (id) DO UPDATE SET seen_at = $3",
        &app.process_id,
        &app.settings.listen_url(),
        Timestamp::now(),
    )
    .run(app.db.writer())
    .await?;
    Ok(())
}

/// Keeps this process listed until it stops.
pub async fn stay_listed(app: App) -> Result<()> {
    while app.stopping.run_until_cancelled(tokio::time::sleep(ANNOUNCE_EVERY)).await.is_some() {
        if let Err(error) = announce(&app).await {
            tracing::warn!("cannot list this server: {error:#}");
        }
    }
    let since = Timestamp::now() - GONE_AFTER;
    sql!("DELETE FROM servers WHERE id = $1 OR seen_at <= $2", &app.process_id, since)
        .run(app.db.writer())
        .await?;
    Ok(())
}
