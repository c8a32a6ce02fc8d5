//! Carries notices between a fleet's processes over Redis, and finds out when it is away.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, bail};
use futures::StreamExt;
use redis::AsyncTypedCommands;
use redis::aio::ConnectionManagerConfig;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::{Bus, Commands, LOOK_AGAIN, Notice, Topics};
use crate::ids;

/// A Redis that takes longer counts as away.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Relay {
    client: redis::Client,
    config: ConnectionManagerConfig,
    redis: Commands,
    channel: String,
    /// Tells this process's own notices from the others'.
    origin: String,
    topics: Arc<Topics>,
    is_up: Arc<AtomicBool>,
}

impl Bus {
    /// Also gives the connection, for the queue. It reconnects by itself.
    pub(crate) async fn over_redis(
        url: &str,
        installation: &str,
        may_be_away: bool,
    ) -> anyhow::Result<(Self, Commands)> {
        let client = redis::Client::open(url).context(
            "write it as redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS, with the password \
             percent-encoded",
        )?;
        // The defaults, a second or less, turn a brief stall into an error. The relay does the retrying.
        let config = ConnectionManagerConfig::new()
            .set_connection_timeout(Some(Duration::from_secs(5)))
            .set_response_timeout(Some(Duration::from_secs(10)))
            .set_number_of_retries(1);
        let redis = Commands::new(client.get_connection_manager_lazy(config.clone())?);
        if let Err(error) = redis.probe().await {
            if !may_be_away || is_fault_of_url(&error) {
                // Its source would say the same again.
                bail!("{error}");
            }
            tracing::warn!(%error, "cannot use TOOLSMITH_REDIS_URL; starting without it");
        }
        let (outbox, outgoing) = mpsc::channel(4096);
        let mut bus = Self { outbox: Some(outbox), ..Self::default() };
        let relay = Relay {
            client,
            config,
            redis: redis.clone(),
            channel: format!("toolsmith:{installation}:events"),
            origin: ids::new("bus"),
            topics: bus.topics.clone(),
            is_up: bus.is_relayed.clone(),
        };
        bus.relays.spawn(relay.clone().send_all(outgoing));
        bus.relays.spawn(relay.receive_all());
        Ok((bus, redis))
    }
}

/// The URL's password or database is wrong, or its user may do too little.
fn is_fault_of_url(error: &redis::RedisError) -> bool {
    error.kind() == redis::ErrorKind::AuthenticationFailed
        || matches!(error.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM"))
        || error.detail().is_some_and(|detail| detail.contains("DB index is out of range"))
}

impl Relay {
    async fn send_all(mut self, mut outgoing: mpsc::Receiver<(String, Notice)>) {
        let mut batch = Vec::new();
        while outgoing.recv_many(&mut batch, 256).await > 0 {
            let message = serde_json::to_string(&(&self.origin, &batch)).expect("notices are JSON");
            batch.clear();
            if let Err(error) = self.redis.publish(&self.channel, message).await
                && self.is_up.load(Relaxed)
            {
                tracing::warn!(%error, "cannot publish wake-ups to Redis");
            }
        }
    }

    async fn receive_all(self) {
        for attempt in 1_u64.. {
            let Err(error) = self.listen().await;
            if self.mark(false) || attempt == 1 {
                tracing::warn!("Redis is away, so the database is polled instead: {error:#}");
            }
            if let Ok(fresh) = self.client.get_connection_manager_lazy(self.config.clone()) {
                self.redis.replace(fresh);
            }
            sleep(LOOK_AGAIN).await;
        }
    }

    async fn listen(&self) -> anyhow::Result<Infallible> {
        let connecting = timeout(ANSWER_WITHIN, self.client.get_async_pubsub());
        let (mut subscriber, mut messages) = connecting.await??.split();
        timeout(ANSWER_WITHIN, subscriber.subscribe(&self.channel)).await??;
        let receive = async {
            loop {
                let message = messages.next().await.context("it closed the connection")?;
                self.deliver(message.get_payload_bytes());
            }
        };
        // A connection to a host that has frozen or gone stays open, and says nothing.
        let check = async {
            loop {
                timeout(ANSWER_WITHIN, subscriber.ping::<()>()).await??;
                timeout(ANSWER_WITHIN, self.redis.probe()).await??;
                if self.mark(true) {
                    tracing::info!("Redis answers");
                }
                sleep(LOOK_AGAIN).await;
            }
        };
        tokio::select! {
            broken = receive => broken,
            broken = check => broken,
        }
    }

    fn deliver(&self, message: &[u8]) {
        let read = serde_json::from_slice::<(String, Vec<(String, Notice)>)>(message);
        if let Some((_, notices)) = read.ok().filter(|(sender, _)| *sender != self.origin) {
            notices.into_iter().for_each(|(topic, notice)| self.topics.deliver(&topic, notice));
        }
    }

    /// True if that is news. Notices may then have been lost, so every waiter looks again.
    fn mark(&self, is_up: bool) -> bool {
        let is_news = self.is_up.swap(is_up, Relaxed) != is_up;
        if is_news {
            self.topics.lock().values().for_each(|waiters| drop(waiters.send(Notice::Changed)));
        }
        is_news
    }
}
