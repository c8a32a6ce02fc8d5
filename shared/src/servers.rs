//! The API processes and workers that are running on this store.

use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use crate::db::{sql, text_enum};
use crate::{App, Result, Timestamp};

const ANNOUNCE_EVERY: Duration = Duration::from_secs(10);
pub(crate) const GONE_AFTER: Duration = Duration::from_secs(30);

text_enum! {
    #[schema(as = ServerRole)]
    pub enum Role {
        Api,
        Worker,
        Both,
    }
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Server {
    /// What its `/healthz` reports, which tells it from another program at the same address.
    pub id: String,
    pub role: Role,
    pub host: String,
    /// As it is reached from its own machine.
    pub url: String,
    pub version: String,
    /// The builds that it can have in flight.
    pub slots: i64,
    /// The builds that it holds a lease on.
    #[sqlx(skip)]
    pub builds: i64,
    pub started_at: Timestamp,
    pub seen_at: Timestamp,
}

/// Oldest first. One that was killed is listed for up to half a minute.
pub(crate) async fn alive(app: &App) -> Result<Vec<Server>> {
    sql!(
        "SELECT id, role, host, url, version, slots, started_at, seen_at FROM servers
         WHERE seen_at > $1 ORDER BY id",
        Timestamp::now() - GONE_AFTER,
    )
    .all(&app.db)
    .await
}

/// Those that serve the API, newest first.
pub async fn list(app: &App) -> Result<Vec<Server>> {
    Ok(alive(app).await?.into_iter().filter(|server| server.role != Role::Worker).rev().collect())
}

/// Lists this process now, and until it stops. `model` is what it builds with.
pub async fn join(app: &App, role: Role, model: Option<String>) -> Result<()> {
    let started_at = Timestamp::now();
    sql!("DELETE FROM servers WHERE seen_at <= $1", started_at - GONE_AFTER)
        .run(app.db.writer())
        .await?;
    announce(app, role, model.as_deref(), started_at).await?;
    app.tasks.spawn(stay_listed(app.clone(), role, model, started_at));
    Ok(())
}

async fn announce(app: &App, role: Role, model: Option<&str>, started_at: Timestamp) -> Result<()> {
    sql!(
        "INSERT INTO servers (id, role, host, url, version, slots, started_at, seen_at, model)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (id) DO UPDATE SET seen_at = $8",
        &app.process_id,
        role,
        &whoami::hostname().unwrap_or_default(),
        &app.settings.listen_url(),
        env!("CARGO_PKG_VERSION"),
        if role == Role::Api { 0 } else { i64::from(app.settings.concurrency) },
        started_at,
        Timestamp::now(),
        model,
    )
    .run(app.db.writer())
    .await?;
    Ok(())
}

async fn stay_listed(
    app: App,
    role: Role,
    model: Option<String>,
    started_at: Timestamp,
) -> Result<()> {
    while app.stopping.run_until_cancelled(tokio::time::sleep(ANNOUNCE_EVERY)).await.is_some() {
        if let Err(error) = announce(&app, role, model.as_deref(), started_at).await {
            tracing::warn!("cannot list this server: {error:#}");
        }
    }
    sql!("DELETE FROM servers WHERE id = $1", &app.process_id).run(app.db.writer()).await?;
    Ok(())
}
