//! A worker: it feeds the queue from the backlog, and takes builds off the queue under a lease.

use std::sync::Arc;
use std::time::Duration;

use shared::builds::{self, Lease, backlog};
use shared::events::{BACKLOG, Notice, Subscription};
use shared::queue::Queue;
use shared::telemetry::traces::{self, FutureExt};
use shared::{App, Error, Result};
use tokio::sync::{Notify, Semaphore};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::job;
use crate::model::{ModelSettings, Models};

/// Keeps the queue short however many slots are free.
const MAX_ON_OFFER: usize = 256;
/// The part of the time to stop that is kept for handing back builds whose step has not ended.
const HANDING_BACK: Duration = Duration::from_secs(3);

pub struct Worker {
    pub(crate) app: App,
    pub(crate) models: Option<Models>,
    /// apalis forgets its running jobs when it restarts, so the limit is kept here too.
    slots: Semaphore,
    slots_changed: Notify,
}

impl Worker {
    pub fn new(app: &App, settings: &ModelSettings) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            app: app.clone(),
            models: Models::new(settings)?,
            slots: Semaphore::new(app.settings.concurrency as usize),
            slots_changed: Notify::new(),
        }))
    }

    pub fn model_name(&self) -> Option<&str> {
        self.models.as_ref().map(Models::name)
    }

    /// Takes builds until the process stops. Those in flight are then handed back between steps.
    pub async fn run(self: Arc<Self>) {
        let queue = Queue::new(&self.app);
        let worker = self.clone();
        let consume = queue.consume(move |build_id| {
            let worker = worker.clone();
            worker.app.tasks.clone().track_future(async move { worker.take(&build_id).await })
        });
        let work = async { tokio::join!(consume, self.dispatch(&queue), queue.keep_tidy()) };
        self.app.stopping.run_until_cancelled(work).await;
    }

    /// Works on this one build, and no other, until it ends.
    pub async fn see_through(&self, build_id: &str) -> Result<()> {
        let mut changes = self.app.bus.subscribe(build_id);
        while !self.app.stopping.is_cancelled() {
            self.take(build_id).await;
            if builds::has_ended(&self.app, build_id).await? {
                break;
            }
            changes.changed().await;
        }
        Ok(())
    }

    async fn dispatch(&self, queue: &Queue) {
        let mut arrivals = self.app.bus.subscribe(BACKLOG);
        let lease = self.app.settings.lease();
        let mut next_recall = Instant::now();
        loop {
            if let Err(error) = self.offer(queue, &mut next_recall).await {
                tracing::warn!("cannot dispatch builds: {error:#}");
                tokio::time::sleep(Duration::from_secs(1)).await;
                // Leases run out while the database is away. Their workers get to renew them first.
                next_recall = Instant::now() + lease / 2;
            }
            tokio::select! {
                () = arrivals.changed() => {}
                () = self.slots_changed.notified() => {}
            }
        }
    }

    async fn offer(&self, queue: &Queue, next_recall: &mut Instant) -> anyhow::Result<()> {
        if Instant::now() >= *next_recall {
            backlog::recall_lost(&self.app).await?;
            *next_recall = Instant::now() + self.app.settings.lease() / 6;
        }
        let build_ids = match self.slots.available_permits().min(MAX_ON_OFFER) {
            0 => return Ok(()),
            free => backlog::offer(&self.app, free).await?,
        };
        if build_ids.is_empty() { Ok(()) } else { queue.push(build_ids).await }
    }

    /// The job handler, for either queue. A failure here leaves the build to the next claim.
    async fn take(&self, build_id: &str) {
        let slot = self.slots.acquire().await;
        if self.app.stopping.is_cancelled() {
            return;
        }
        // At this level, no filter takes the id off a line that it lets through.
        let span = tracing::error_span!("job", build = build_id);
        match self.work_on(build_id).instrument(span).await {
            Ok(()) => {}
            Err(Error::LeaseLost) => {
                tracing::warn!(build = build_id, "another worker has taken over")
            }
            Err(error) => tracing::error!(build = build_id, "cannot go on: {error:#}"),
        }
        drop(slot);
        self.slots_changed.notify_one();
    }

    async fn work_on(&self, build_id: &str) -> Result<()> {
        let notices = self.app.bus.subscribe(build_id);
        let Some((lease, assignment)) = Lease::claim(&self.app, build_id).await? else {
            return Ok(());
        };
        // There is room for another offer, which a full worker leaves to the others to make.
        match self.slots.available_permits() {
            0 => self.app.bus.publish(BACKLOG, Notice::Changed),
            _ => self.slots_changed.notify_one(),
        }
        let cancelled = CancellationToken::new();
        let trace = traces::claim(build_id, assignment.traceparent.as_deref());
        let job = Box::pin(job::run(self, &lease, assignment, &cancelled).with_context(trace));
        tokio::select! {
            biased;
            done = job => match done {
                Err(Error::Outage(error)) => tracing::warn!("a step lost the database: {error}"),
                done => return done,
            },
            lost = self.keep(&lease, notices, &cancelled) => return lost,
            () = self.out_of_time() => tracing::warn!("stopping in the middle of a step"),
        }
        lease.hand_back().await
    }

    async fn out_of_time(&self) {
        self.app.stopping.cancelled().await;
        let time_to_stop = self.app.settings.time_to_stop();
        tokio::time::sleep(time_to_stop - HANDING_BACK.min(time_to_stop / 2)).await;
    }

    /// Renews the lease, and passes on a request to cancel. It returns only if the lease is lost.
    async fn keep(
        &self,
        lease: &Lease,
        mut notices: Subscription,
        cancelled: &CancellationToken,
    ) -> Result<()> {
        loop {
            let asked = async { while !matches!(notices.next().await, Notice::CancelRequested) {} };
            let _ = tokio::time::timeout_at(Instant::now() + self.app.settings.lease() / 3, asked)
                .await;
            match lease.renew().await {
                Ok(true) => cancelled.cancel(),
                Ok(false) => {}
                // The job may just have settled, and be about to say so.
                Err(Error::LeaseLost) => {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    return Err(Error::LeaseLost);
                }
                Err(error) => tracing::warn!("cannot renew the lease: {error:#}"),
            }
        }
    }
}
