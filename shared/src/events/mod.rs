//! Wake-ups for whoever waits on something, within the process and, with Redis, across a fleet.
//!
//! A notice may be lost. The database is the truth, and every waiter also looks there on a timer.

mod commands;
mod relay;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, mpsc};
use tokio::task::JoinSet;

pub(crate) use commands::Commands;

use crate::builds::Event;

/// A build has joined the backlog. A build's or a run's own topic is its id.
pub const BACKLOG: &str = "backlog";
/// Ids have been pushed onto the queue.
pub(crate) const QUEUE: &str = "queue";

/// Someone's list of tools in the workspace may have changed.
pub fn tools_topic(workspace_id: &str) -> String {
    format!("tools:{workspace_id}")
}

pub(crate) const LOOK_AGAIN: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Notice {
    Changed,
    CancelRequested,
    Draft(DraftPiece),
    /// A build's event that has been committed, so that its readers need not ask the database.
    Stored(Event),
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
    is_relayed: Arc<AtomicBool>,
    relays: JoinSet<()>,
}

impl Bus {
    /// Whether there is a Redis, and it answered a moment ago.
    pub fn is_relayed(&self) -> bool {
        self.is_relayed.load(Relaxed)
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
        self.next_within(LOOK_AGAIN).await
    }

    pub(crate) async fn next_within(&mut self, patience: Duration) -> Notice {
        match tokio::time::timeout(patience, self.receiver.recv()).await {
            Ok(Ok(notice)) => notice,
            _ => Notice::Changed,
        }
    }

    /// Waits until the database is worth reading again.
    pub async fn changed(&mut self) {
        while matches!(self.next().await, Notice::Draft(_)) {}
        // That one read answers every notice so far.
        self.receiver = self.receiver.resubscribe();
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
