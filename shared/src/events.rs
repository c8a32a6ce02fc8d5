//! Wake-ups for whoever waits on something, within the process and, with Redis, across a fleet.
//!
//! A notice may be lost. The database is the truth, and every waiter also looks there on a timer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use redis::AsyncTypedCommands;
use redis::aio::ConnectionManager;
use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, mpsc};
use tokio::task::JoinSet;

use crate::ids;

/// A build has joined the backlog. A build's or a run's own topic is its id.
pub const BACKLOG: &str = "backlog";
/// Ids have been pushed onto the queue.
pub(crate) const QUEUE: &str = "queue";

/// Someone's list of tools in the workspace may have changed.
pub fn tools_topic(workspace_id: &str) -> String {
    format!("tools:{workspace_id}")
}

const LOOK_AGAIN: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Notice {
    Changed,
    CancelRequested,
    Draft(DraftPiece),
}

/// Part of a draft, as the model streams it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DraftPiece {
    pub attempt: i64,
    pub text: String,
}

#[derive(Default)]
struct Topics(Mutex<HashMap<String, broadcast::Sender<Notice>>>);

impl Topics {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, broadcast::Sender<Notice>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn deliver(&self, topic: &str, notice: Notice) {
        if let Some(listeners) = self.lock().get(topic) {
            let _ = listeners.send(notice);
        }
    }
}

#[derive(Default)]
pub struct Bus {
    topics: Arc<Topics>,
    outbox: Option<mpsc::Sender<(String, Notice)>>,
    relays: JoinSet<()>,
}

impl Bus {
    pub(crate) fn over_redis(
        client: redis::Client,
        redis: ConnectionManager,
        name: String,
    ) -> Self {
        let (outbox, outgoing) = mpsc::channel(4096);
        let mut bus = Self { outbox: Some(outbox), ..Self::default() };
        let origin = ids::new("bus");
        bus.relays.spawn(send_all(redis, name.clone(), origin.clone(), outgoing));
        bus.relays.spawn(receive_all(client, name, origin, bus.topics.clone()));
        bus
    }

    /// Never waits for a listener or for Redis.
    pub fn publish(&self, topic: &str, notice: Notice) {
        if let Some(outbox) = &self.outbox {
            let _ = outbox.try_send((topic.to_owned(), notice.clone()));
        }
        self.topics.deliver(topic, notice);
    }

    /// Subscribe before reading the database, so that no change falls between the two.
    pub fn subscribe(&self, topic: &str) -> Subscription {
        let mut topics = self.topics.lock();
        let sender = topics.entry(topic.to_owned()).or_insert_with(|| broadcast::channel(128).0);
        Subscription {
            receiver: sender.subscribe(),
            topic: topic.to_owned(),
            topics: self.topics.clone(),
        }
    }
}

pub struct Subscription {
    receiver: broadcast::Receiver<Notice>,
    topic: String,
    topics: Arc<Topics>,
}

impl Subscription {
    /// The next notice. After a quiet second, or where some were missed, it is `Changed`.
    pub async fn next(&mut self) -> Notice {
        match tokio::time::timeout(LOOK_AGAIN, self.receiver.recv()).await {
            Ok(Ok(notice)) => notice,
            _ => Notice::Changed,
        }
    }

    /// Waits until the database is worth reading again.
    pub async fn changed(&mut self) {
        while matches!(self.next().await, Notice::Draft(_)) {}
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut topics = self.topics.lock();
        // Under the lock, so that of two that end together one sees that it is the last.
        drop(std::mem::replace(&mut self.receiver, broadcast::channel(1).1));
        if topics.get(&self.topic).is_some_and(|sender| sender.receiver_count() == 0) {
            topics.remove(&self.topic);
        }
    }
}

async fn send_all(
    mut redis: ConnectionManager,
    channel: String,
    origin: String,
    mut outgoing: mpsc::Receiver<(String, Notice)>,
) {
    let mut batch = Vec::new();
    while outgoing.recv_many(&mut batch, 256).await > 0 {
        let message = serde_json::json!([origin, batch]).to_string();
        batch.clear();
        if let Err(error) = redis.publish(&channel, message).await {
            tracing::warn!(%error, "cannot publish wake-ups to Redis");
        }
    }
}

async fn receive_all(client: redis::Client, channel: String, origin: String, topics: Arc<Topics>) {
    let listen = async || -> redis::RedisResult<()> {
        let mut pubsub = client.get_async_pubsub().await?;
        pubsub.subscribe(&channel).await?;
        let mut messages = pubsub.into_on_message();
        while let Some(message) = messages.next().await {
            let read: Result<(String, Vec<(String, Notice)>), _> =
                serde_json::from_slice(message.get_payload_bytes());
            if let Some((_, notices)) = read.ok().filter(|(sender, _)| *sender != origin) {
                notices.into_iter().for_each(|(topic, notice)| topics.deliver(&topic, notice));
            }
        }
        Ok(())
    };
    loop {
        if let Err(error) = listen().await {
            tracing::warn!(%error, "cannot listen for wake-ups on Redis");
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}
