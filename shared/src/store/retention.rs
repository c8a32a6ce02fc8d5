//! Removing old runs and old builds' events. The ledger, builds and their steps stay.

use std::str::FromStr;
use std::time::Duration;

use tokio::time::Instant;

use crate::builds::SETTLED;
use crate::db::sql;
use crate::{App, Result, Timestamp};

const PRUNE_EVERY: Duration = Duration::from_secs(600);
const BATCH_RUNS: i64 = 200;
const BATCH_BUILDS: i64 = 20;
/// After a batch it rests this many times as long, which leaves the store to calls.
const REST_FACTOR: u32 = 4;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Retention")]
pub struct RetentionSettings {
    /// Days for which runs are kept, or `forever`. Their charges stay in the ledger
    #[arg(long, env = "TOOLSMITH_KEEP_RUNS_DAYS", global = true, value_name = "DAYS")]
    #[arg(default_value = "90")]
    keep_runs_days: KeepFor,

    /// Days for which an ended build's events are kept, or `forever`. Its steps and result stay
    #[arg(long, env = "TOOLSMITH_KEEP_EVENTS_DAYS", global = true, value_name = "DAYS")]
    #[arg(default_value = "30")]
    keep_events_days: KeepFor,
}

#[derive(Clone, Copy)]
struct KeepFor(Option<Duration>);

impl FromStr for KeepFor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().parse::<u16>() {
            Ok(days @ 1..) => Ok(Self(Some(Duration::from_secs(u64::from(days) * 86_400)))),
            _ if text.trim().eq_ignore_ascii_case("forever") => Ok(Self(None)),
            _ => Err("give a whole number of days from 1 to 65535, or `forever`"),
        }
    }
}

impl KeepFor {
    fn cutoff(self) -> Option<Timestamp> {
        self.0.map(|age| Timestamp::now() - age)
    }
}

/// Prunes until the process stops. Any number of processes may do so at once.
pub async fn keep_pruning(app: App) {
    while !app.stopping.is_cancelled() {
        let started = Instant::now();
        let rest = match prune_some(&app).await {
            Ok(true) => started.elapsed() * REST_FACTOR,
            Ok(false) => PRUNE_EVERY,
            Err(error) => {
                tracing::warn!("cannot prune old runs and events: {error:#}");
                PRUNE_EVERY
            }
        };
        app.stopping.run_until_cancelled(tokio::time::sleep(rest)).await;
    }
}

/// Whether more may be due.
async fn prune_some(app: &App) -> Result<bool> {
    let RetentionSettings { keep_runs_days, keep_events_days } = app.settings.retention;
    let mut has_more = false;
    if let Some(cutoff) = keep_runs_days.cutoff() {
        has_more |= prune_runs(app, cutoff).await?;
    }
    if let Some(cutoff) = keep_events_days.cutoff() {
        has_more |= prune_events(app, cutoff).await?;
    }
    Ok(has_more)
}

async fn prune_runs(app: &App, cutoff: Timestamp) -> Result<bool> {
    // Ids rise with time, so the primary key finds the oldest.
    let oldest = sql!(
        "DELETE FROM runs WHERE created_at < $1
           AND id IN (SELECT id FROM runs WHERE deadline IS NULL ORDER BY id LIMIT $2)",
        cutoff,
        BATCH_RUNS,
    );
    Ok(oldest.run(app.db.writer()).await? as i64 == BATCH_RUNS)
}

/// The first event and the last stay, so that the stream still begins and ends.
async fn prune_events(app: &App, cutoff: Timestamp) -> Result<bool> {
    let next: Vec<(String, Option<Timestamp>)> = sql!(
        "SELECT id, ended_at FROM builds
         WHERE id > (SELECT events_pruned_through FROM installation) ORDER BY id LIMIT $1",
        BATCH_BUILDS,
    )
    .all(&app.db)
    .await?;
    let is_old =
        |(_, ended_at): &&(String, Option<Timestamp>)| ended_at.is_some_and(|at| at < cutoff);
    let old: Vec<_> = next.iter().take_while(is_old).map(|(id, _)| id).collect();
    let (Some(&first), Some(&last)) = (old.first(), old.last()) else { return Ok(false) };
    let mut tx = app.db.begin().await?;
    sql!("UPDATE installation SET events_pruned_through = $1", last).run(&mut tx).await?;
    sql!(
        "DELETE FROM build_events WHERE build_id BETWEEN $1 AND $2 AND id > 1 AND name <> $3",
        first,
        last,
        SETTLED,
    )
    .run(&mut tx)
    .await?;
    tx.commit().await?;
    Ok(old.len() as i64 == BATCH_BUILDS)
}
