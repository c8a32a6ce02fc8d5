//! The whole installation as its operator sees it. No query here reads a build that has ended.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use crate::agents::{Caller, Scope};
use crate::db::{sql, text_enum};
use crate::servers::{self, Server};
use crate::{App, Money, Result, Timestamp};

const MAX_STUCK_LISTED: usize = 100;
/// Eight attempts with a slow model end sooner.
const SLOW_AFTER: Duration = Duration::from_secs(30 * 60);
/// One lost worker is a crash; two on the same step are a pattern.
const CRASHING_AT_CLAIM: i64 = 3;

#[derive(Debug, Serialize, ToSchema)]
pub struct Fleet {
    pub servers: Vec<Server>,
    pub queue: Queue,
    /// The holds of all builds under way.
    pub held: Money,
    /// The hundred oldest.
    pub stuck: Vec<StuckBuild>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Queue {
    /// Builds that wait for a worker, whether a first one or another.
    pub waiting: i64,
    pub running: i64,
    /// Those of the waiting and running builds that need a look.
    pub stuck: i64,
    /// When the oldest build that no worker has begun was accepted.
    pub oldest_waiting_since: Option<Timestamp>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct StuckBuild {
    pub id: String,
    pub workspace: String,
    pub reason: StuckReason,
    /// The process that claimed it last.
    pub worker: Option<String>,
    pub hold: Money,
    pub created_at: Timestamp,
}

text_enum! {
    pub enum StuckReason {
        /// It lost its worker, and a whole lease later no other has taken it.
        Abandoned,
        /// It has lost two workers or more on one step.
        Crashing,
        /// One worker has had it for over half an hour.
        Slow,
    }
}

/// A build that a worker has claimed, and that has not ended.
#[derive(sqlx::FromRow)]
struct Begun {
    id: String,
    workspace: String,
    hold: Money,
    created_at: Timestamp,
    claimed_by: Option<String>,
    claimed_at: Option<Timestamp>,
    lease_until: Timestamp,
    claims_without_progress: i64,
}

pub async fn get(app: &App, caller: &Caller) -> Result<Fleet> {
    caller.require(Scope::Operator)?;
    survey(app).await
}

/// For metrics, which give out only its totals.
pub async fn survey(app: &App) -> Result<Fleet> {
    let (queued, oldest_waiting_since): (i64, _) = sql!(
        "SELECT COUNT(*), MIN(created_at) FROM builds WHERE ended_at IS NULL AND status = 'queued'"
    )
    .one(&app.db)
    .await?;
    let begun: Vec<Begun> = sql!(
        "SELECT b.id, w.key AS workspace, b.hold, b.created_at, b.claimed_by, b.claimed_at,
                b.lease_until, b.claims_without_progress
         FROM builds b JOIN workspaces w ON w.id = b.workspace_id
         WHERE b.ended_at IS NULL AND b.status = 'running' ORDER BY b.created_at"
    )
    .all(&app.db)
    .await?;
    let (held,) =
        sql!("SELECT CAST(COALESCE(SUM(held), 0) AS BIGINT) FROM workspaces").one(&app.db).await?;
    let mut servers = servers::alive(app).await?;

    let now = Timestamp::now();
    let mut leases = HashMap::<_, i64>::new();
    for build in begun.iter().filter(|build| build.lease_until > now) {
        *leases.entry(build.claimed_by.as_deref()).or_default() += 1;
    }
    for server in &mut servers {
        server.builds = leases.get(&Some(server.id.as_str())).copied().unwrap_or(0);
    }
    let running = leases.values().sum();
    let waiting = queued + begun.len() as i64 - running;
    let lease = app.settings.lease();
    let mut stuck: Vec<_> = begun.into_iter().filter_map(|build| build.stuck(now, lease)).collect();
    let queue = Queue { waiting, running, stuck: stuck.len() as i64, oldest_waiting_since };
    stuck.truncate(MAX_STUCK_LISTED);
    Ok(Fleet { servers, queue, held, stuck })
}

impl Begun {
    fn stuck(self, now: Timestamp, lease: Duration) -> Option<StuckBuild> {
        let reason = if self.claims_without_progress >= CRASHING_AT_CLAIM {
            StuckReason::Crashing
        } else if self.lease_until + lease < now {
            StuckReason::Abandoned
        } else if self.lease_until > now && self.claimed_at? + SLOW_AFTER < now {
            StuckReason::Slow
        } else {
            return None;
        };
        let Self { id, workspace, claimed_by, hold, created_at, .. } = self;
        Some(StuckBuild { id, workspace, reason, worker: claimed_by, hold, created_at })
    }
}

impl Fleet {
    pub fn workers(&self) -> impl Iterator<Item = &Server> {
        self.servers.iter().filter(|server| server.role != servers::Role::Api)
    }

    pub fn apis(&self) -> impl Iterator<Item = &Server> {
        self.servers.iter().filter(|server| server.role != servers::Role::Worker)
    }

    pub fn slots(&self) -> i64 {
        self.servers.iter().map(|server| server.slots).sum()
    }
}

impl Queue {
    pub fn longest_wait(&self) -> Duration {
        self.oldest_waiting_since.map_or(Duration::ZERO, |since| Timestamp::now().since(since))
    }
}
