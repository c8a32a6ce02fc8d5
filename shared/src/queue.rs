//! Carries build ids to workers, through apalis.
//!
//! The queue is trusted with nothing else. It may lose an id or deliver one twice: the backlog,
//! claims and retries are all in the database. So a job always reports success.

use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use apalis::prelude::*;
use apalis_core::backend::Vacuum;
use apalis_redis::{Config, RedisStorage};
use futures::channel::mpsc;
use futures::{FutureExt, SinkExt, Stream, StreamExt, stream};
use redis::AsyncTypedCommands;
use redis::aio::ConnectionManager;

use crate::events::{Notice, QUEUE};
use crate::{App, ids};

/// apalis-redis breaks for good once about 8,000 jobs wait unfetched.
const MAX_UNFETCHED: usize = 4000;
const TIDY_EVERY: Duration = Duration::from_secs(300);

pub struct Queue {
    app: App,
    transport: Transport,
}

enum Transport {
    Memory(mpsc::UnboundedSender<Task<String>>, Arc<tokio::sync::Mutex<Inbox>>),
    Redis(ConnectionManager, Config),
}

type Inbox = mpsc::UnboundedReceiver<Task<String>>;

/// Both backends take the same builder, whose bounds are too long to write out.
macro_rules! work {
    ($backend:expr, $concurrency:expr, $handle:expr) => {{
        let handle = $handle.clone();
        // Redis refuses a name whose last heartbeat is still fresh.
        WorkerBuilder::new(ids::new("worker"))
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
            .await
    }};
}

impl Queue {
    pub fn new(app: &App) -> Self {
        let transport = match &app.redis {
            Some(redis) => {
                // A worker that holds prefetched jobs stops its heartbeat, hence one at a time.
                let config = Config::default()
                    .queue(format!("toolsmith:{}:builds", app.installation))
                    .batch_size(1)
                    .heartbeat_interval(Duration::from_secs(5))
                    .missed_heartbeats(6);
                Transport::Redis(redis.clone(), config)
            }
            None => {
                let (sender, inbox) = mpsc::unbounded();
                Transport::Memory(sender, Arc::new(inbox.into()))
            }
        };
        Self { app: app.clone(), transport }
    }

    pub async fn push(&self, build_ids: Vec<String>) -> anyhow::Result<()> {
        match &self.transport {
            Transport::Memory(sender, _) => {
                for build_id in build_ids {
                    let id = TaskId::from_string(RandomId::default());
                    sender.unbounded_send(TaskBuilder::new(build_id).task_id(id).build())?;
                }
            }
            Transport::Redis(redis, config) => {
                if redis.clone().zcard(config.scheduled_jobs_set()).await? < MAX_UNFETCHED {
                    storage(redis, config).push_bulk(build_ids).await?;
                }
                self.app.bus.publish(QUEUE, Notice::Changed);
            }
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
        loop {
            let ended = match &self.transport {
                Transport::Memory(sender, inbox) => {
                    let mut inbox = inbox.clone().lock_owned().await;
                    let tasks = stream::poll_fn(move |context| inbox.poll_next_unpin(context));
                    let sink = Box::new(sender.clone().sink_map_err(MemoryStorageError::from));
                    let sink = MemorySink::new(Arc::new(futures::lock::Mutex::new(sink)));
                    work!(MemoryStorage::new_with(sink, tasks.boxed()), concurrency, handle)
                }
                Transport::Redis(redis, config) => {
                    let backend = storage(redis, config).poll_with_stream(self.wake_ups());
                    work!(backend, concurrency, handle)
                }
            };
            // Any backend error ends an apalis worker.
            tracing::warn!(error = ?ended.err(), "the queue's consumer stopped; starting another");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Removes finished jobs, which Redis would keep for ever, until this future is dropped.
    pub async fn keep_tidy(&self) {
        loop {
            tokio::time::sleep(TIDY_EVERY).await;
            if let Transport::Redis(redis, config) = &self.transport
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

fn storage(redis: &ConnectionManager, config: &Config) -> RedisStorage<String> {
    RedisStorage::new(redis.clone()).with_config(config.clone())
}

async fn tidy(redis: &ConnectionManager, config: &Config) -> anyhow::Result<()> {
    storage(redis, config).vacuum().await?;
    redis.clone().del(&[config.done_jobs_set(), config.dead_jobs_set()]).await?;
    Ok(())
}
