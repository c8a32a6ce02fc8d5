//! Carries build ids to workers, through apalis.
//!
//! The queue is trusted with nothing else. It may lose an id or deliver one twice: the backlog,
//! claims and retries are all in the database. So a job always reports success, and while Redis is
//! away a worker simply hands ids to itself.

use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use apalis::prelude::*;
use apalis_core::backend::Vacuum;
use apalis_redis::{Config, RedisStorage};
use futures::channel::mpsc;
use futures::{FutureExt, SinkExt, Stream, StreamExt, stream};
use redis::AsyncTypedCommands;

use crate::events::{Commands, Notice, QUEUE};
use crate::{App, ids};

/// apalis-redis breaks for good once about 8,000 jobs wait unfetched.
const MAX_UNFETCHED: usize = 4000;
/// Past this, the worker keeps the ids for itself.
const PUSH_WITHIN: Duration = Duration::from_millis(500);
const TIDY_EVERY: Duration = Duration::from_secs(300);

pub struct Queue {
    app: App,
    sender: mpsc::UnboundedSender<Task<String>>,
    inbox: Arc<tokio::sync::Mutex<Inbox>>,
    redis: Option<(Commands, Config)>,
}

type Inbox = mpsc::UnboundedReceiver<Task<String>>;

/// Both backends take the same builder, whose bounds are too long to write out. Any backend
/// error ends an apalis worker, so the caller starts another. Gives the name of the one that ended.
macro_rules! work {
    ($backend:expr, $concurrency:expr, $handle:expr) => {{
        let handle = $handle.clone();
        // Redis refuses a name whose last heartbeat is still fresh.
        let name = ids::new("worker");
        let ended = WorkerBuilder::new(&*name)
            .backend($backend)
            .concurrency($concurrency)
            // Spawned jobs outlive a backend error.
            .parallelize(tokio::spawn)
            .build(move |build_id: String| {
                let job = handle(build_id);
                async move {
                    job.await;
                    Ok::<(), BoxDynError>(())
                }
            })
            .run()
            // Boxed, or the compiler cannot prove that the caller's future is `Send`.
            .boxed()
            .await;
        tracing::warn!(error = ?ended.err(), "the queue's consumer stopped; starting another");
        tokio::time::sleep(Duration::from_millis(250)).await;
        name
    }};
}

impl Queue {
    pub fn new(app: &App) -> Self {
        // A worker that holds prefetched jobs stops its heartbeat, hence one at a time.
        let config = Config::default()
            .queue(format!("toolsmith:{}:builds", app.installation))
            .batch_size(1)
            .heartbeat_interval(Duration::from_secs(5))
            .missed_heartbeats(6)
            .lock_tasks(false)
            .emit_events(false);
        let (sender, inbox) = mpsc::unbounded();
        let redis = app.redis.clone().map(|redis| (redis, config));
        Self { app: app.clone(), sender, inbox: Arc::new(inbox.into()), redis }
    }

    /// To Redis if it answers, and otherwise to this process.
    pub async fn push(&self, build_ids: Vec<String>) -> anyhow::Result<()> {
        if let Some((redis, config)) = self.redis.as_ref().filter(|_| self.app.bus.is_relayed()) {
            let pushed = tokio::time::timeout(PUSH_WITHIN, push(redis, config, build_ids.clone()));
            match pushed.await.unwrap_or_else(|late| Err(late.into())) {
                Ok(()) => {
                    self.app.bus.publish(QUEUE, Notice::Changed);
                    return Ok(());
                }
                Err(error) => tracing::warn!(%error, "cannot push builds to Redis; keeping them"),
            }
        }
        for build_id in build_ids {
            let id = TaskId::from_string(RandomId::default());
            self.sender.unbounded_send(TaskBuilder::new(build_id).task_id(id).build())?;
        }
        Ok(())
    }

    /// Calls `handle` with each id, until this future is dropped.
    pub async fn consume<F, Job>(&self, handle: F)
    where
        F: Fn(String) -> Job + Clone + Send + Sync + 'static,
        Job: Future<Output = ()> + Send + 'static,
    {
        let concurrency = self.app.settings.concurrency as usize;
        let from_memory = async {
            loop {
                let mut inbox = self.inbox.clone().lock_owned().await;
                let tasks = stream::poll_fn(move |context| inbox.poll_next_unpin(context));
                let sink = Box::new(self.sender.clone().sink_map_err(MemoryStorageError::from));
                let sink = MemorySink::new(Arc::new(futures::lock::Mutex::new(sink)));
                work!(MemoryStorage::new_with(sink, tasks.boxed()), concurrency, handle);
            }
        };
        let from_redis = async {
            let Some((redis, config)) = &self.redis else { return };
            let mut pushes = self.app.bus.subscribe(QUEUE);
            loop {
                while !self.app.bus.is_relayed() {
                    pushes.changed().await;
                }
                let backend = storage(redis, config).poll_with_stream(self.wake_ups());
                let ended = WorkerContext::new(&work!(backend, concurrency, handle));
                // What this misses comes round again.
                let _ = tokio::time::timeout(PUSH_WITHIN, forget(redis, config, &ended)).await;
            }
        };
        tokio::join!(from_memory, from_redis);
    }

    /// Removes finished jobs, which Redis would keep for ever, until this future is dropped.
    pub async fn keep_tidy(&self) {
        loop {
            tokio::time::sleep(TIDY_EVERY).await;
            if let Some((redis, config)) = &self.redis
                && let Err(error) = tidy(redis, config).await
            {
                tracing::warn!(%error, "cannot tidy the queue");
            }
        }
    }

    /// An idle apalis worker fetches only when it is woken.
    fn wake_ups(&self) -> impl Stream<Item = ()> + Unpin + Send + use<> {
        let mut notices = stream::unfold(self.app.bus.subscribe(QUEUE), |mut pushes| async {
            pushes.changed().await;
            Some(((), pushes))
        })
        .boxed();
        stream::poll_fn(move |context| {
            let notice = notices.poll_next_unpin(context);
            // apalis does not poll again after an item, so nothing would wait for the next one.
            if notice.is_ready() {
                context.waker().wake_by_ref();
            }
            notice
        })
    }
}

fn storage(redis: &Commands, config: &Config) -> RedisStorage<String, Commands> {
    RedisStorage::new(redis.clone()).with_config(config.clone())
}

async fn push(redis: &Commands, config: &Config, ids: Vec<String>) -> anyhow::Result<()> {
    let unfetched = redis.clone().zcard(config.scheduled_jobs_set()).await?;
    anyhow::ensure!(unfetched < MAX_UNFETCHED, "{unfetched} wait there unfetched");
    Ok(storage(redis, config).push_bulk(ids).await?)
}

/// Drops the jobs of a consumer that has ended. apalis would hand them on, and one whose data Redis
/// has evicted would end one consumer after another, for ever.
async fn forget(redis: &Commands, config: &Config, ended: &WorkerContext) -> anyhow::Result<()> {
    let (mut redis, mut removals) = (redis.clone(), redis::pipe());
    for job in redis.smembers(config.inflight_set_for(ended)).await? {
        removals.hdel(config.job_data_hash(), &job);
        removals.del(format!("{}:{job}", config.job_meta_hash()));
    }
    removals.del(&[config.inflight_set_for(ended), config.worker_metadata_key(ended)]);
    Ok(removals.exec_async(&mut redis).await?)
}

async fn tidy(redis: &Commands, config: &Config) -> anyhow::Result<()> {
    storage(redis, config).vacuum().await?;
    redis.clone().del(&[config.done_jobs_set(), config.dead_jobs_set()]).await?;
    Ok(())
}
