//! Everything that a process opens once and shares.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use sandbox::{Egress, Sandbox};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::actions::{Catalog, Validators};
use crate::config::{Settings, given};
use crate::connectors::SpecCache;
use crate::db::{Batches, Db, sql};
use crate::events::{Bus, Commands};
use crate::external::Supervisors;
use crate::store::Presence;
use crate::store::installation::Installation;
use crate::vault::Vault;
use crate::web::SearchEngine;
use crate::{Result, agents, builds, idempotency, ids, runs, webhooks};

const SWEEP_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct App(Arc<Parts>);

pub struct Parts {
    pub settings: Settings,
    pub bus: Bus,
    pub sandbox: Sandbox,
    pub search_engine: Option<SearchEngine>,
    /// Cancelled when the process begins to shut down.
    pub stopping: CancellationToken,
    /// Work that shutting down waits for.
    pub tasks: TaskTracker,
    pub process_id: String,
    pub(crate) installation: String,
    pub(crate) db: Db,
    pub(crate) redis: Option<Commands>,
    pub(crate) vault: Vault,
    _presence: Presence,
    pub(crate) specs: SpecCache,
    pub(crate) validators: Validators,
    pub(crate) catalog: Catalog,
    pub(crate) external: Supervisors,
    pub(crate) key_lookups: Batches<agents::KeyLookup>,
    pub(crate) rates: agents::Rates,
    pub(crate) ready_tools: runs::ReadyTools,
    pub(crate) run_writes: Batches<runs::Write>,
}

impl Deref for App {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl App {
    pub async fn open(settings: Settings) -> anyhow::Result<Self> {
        settings.check()?;
        let egress = Egress::new(settings.allowed_addresses()?)?;
        let search_engine = SearchEngine::new(&settings.search)?;
        let presence = Presence::default();
        let db = Db::open(&settings, &presence).await?;
        let (installation, vault) = Installation::open(&db, &settings, &presence).await?;
        let (redis, bus) = match given(&settings.redis_url) {
            Some(url) => {
                // A wrong address is caught at the outset. Later, an outage must not stop a restart.
                let is_in_use = sql!("SELECT id FROM workspaces LIMIT 1").finds(&db).await?;
                let connected = Bus::over_redis(url, &installation, is_in_use).await;
                let (bus, redis) = connected.context("cannot use TOOLSMITH_REDIS_URL")?;
                (Some(redis), bus)
            }
            None => (None, Bus::default()),
        };
        Ok(Self(Arc::new(Parts {
            sandbox: Sandbox::new(egress, settings.cache_dir()),
            search_engine,
            settings,
            bus,
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            process_id: ids::new("prc"),
            installation,
            db,
            redis,
            vault,
            _presence: presence,
            specs: SpecCache::default(),
            validators: Validators::default(),
            catalog: Catalog::default(),
            external: Supervisors::default(),
            key_lookups: Batches::default(),
            rates: agents::Rates::default(),
            ready_tools: runs::ReadyTools::default(),
            run_writes: Batches::default(),
        })))
    }

    /// Reads something again at each change to it, until it is `done` or `patience` runs out.
    pub(crate) async fn watch<T, Reading: Future<Output = Result<T>>>(
        &self,
        id: &str,
        patience: Duration,
        read: impl Fn() -> Reading,
        done: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let deadline = Instant::now() + patience;
        let mut changes = self.bus.subscribe(id);
        loop {
            let value = read().await?;
            if done(&value) || Instant::now() >= deadline || self.stopping.is_cancelled() {
                return Ok(value);
            }
            let _ = tokio::time::timeout_at(deadline, changes.changed()).await;
        }
    }

    /// Ends whatever has outlived its deadline.
    pub async fn sweep(&self) -> Result<()> {
        runs::end_overdue(self).await?;
        webhooks::send_due(self).await?;
        builds::backlog::end_overdue(self).await?;
        idempotency::forget_old(self).await?;
        agents::keys::forget_expired(self).await
    }

    /// Sweeps until the process stops. Any number of processes may do so at once.
    pub async fn keep_sweeping(self) {
        while !self.stopping.is_cancelled() {
            if let Err(error) = self.sweep().await {
                tracing::warn!("cannot sweep: {error:#}");
            }
            self.stopping.run_until_cancelled(tokio::time::sleep(SWEEP_EVERY)).await;
        }
    }

    /// Waits for the work in flight, and closes the store.
    pub async fn close(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.db.close().await;
    }
}
