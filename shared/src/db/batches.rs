//! Work that arrives while the store is busy goes to it together, in the next trip.
//!
//! Nothing waits for company: alone, an item goes at once. Its batch always starts after it was
//! handed in, so a read sees everything that was committed before.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context;
use tokio::sync::oneshot;

use super::outage::{DEADLOCK, has_code};
use crate::{App, Error, Result};

const GATHERING_ROUNDS: usize = 4;
const MAX_BATCH: usize = 256;
const MAX_BATCH_BYTES: usize = 4 * 1024 * 1024;
/// A batch on a connection that has gone silent holds up the next for no longer.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) trait Batched: Sized + Send + Sync + 'static {
    type Answer: Send + 'static;

    fn bytes(&self) -> usize {
        0
    }

    /// An answer for each, in order. An error must leave nothing done.
    fn all(app: &App, items: &[Self]) -> impl Future<Output = Result<Vec<Self::Answer>>> + Send;
}

type Waiter<T> = (T, oneshot::Sender<Result<<T as Batched>::Answer>>);
/// A lane is present for as long as a task works on it.
type Lanes<T> = HashMap<String, Vec<Waiter<T>>>;

pub(crate) struct Batches<T: Batched>(Arc<Mutex<Lanes<T>>>);

impl<T: Batched> Default for Batches<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Batched> Batches<T> {
    /// Lanes do not wait for each other.
    pub async fn submit(&self, app: &App, lane: &str, item: T) -> Result<T::Answer> {
        let (reply, answer) = oneshot::channel();
        {
            let mut lanes = self.lanes();
            if let Some(waiting) = lanes.get_mut(lane) {
                waiting.push((item, reply));
            } else {
                lanes.insert(lane.to_owned(), vec![(item, reply)]);
                tokio::spawn(Self(self.0.clone()).drain(app.clone(), lane.to_owned()));
            }
        }
        answer.await.context("a batch was abandoned")?
    }

    fn lanes(&self) -> MutexGuard<'_, Lanes<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn drain(self, app: App, lane: String) {
        loop {
            self.gather(&lane).await;
            let Some(batch) = self.take(&lane) else { return };
            let _ = tokio::time::timeout(PATIENCE, tokio::spawn(answer(app.clone(), batch))).await;
        }
    }

    /// Tasks that are ready to run may have something to add.
    async fn gather(&self, lane: &str) {
        let waiting = || self.lanes().get(lane).map(Vec::len);
        for _ in 0..GATHERING_ROUNDS {
            let before = waiting();
            tokio::task::yield_now().await;
            if waiting() == before {
                break;
            }
        }
    }

    fn take(&self, lane: &str) -> Option<Vec<Waiter<T>>> {
        let mut lanes = self.lanes();
        let waiting = lanes.get_mut(lane)?;
        waiting.retain(|(_, reply)| !reply.is_closed());
        if waiting.is_empty() {
            lanes.remove(lane);
            return None;
        }
        let mut bytes = 0;
        let has_room = |(item, _): &&Waiter<T>| {
            bytes += item.bytes();
            bytes <= MAX_BATCH_BYTES
        };
        let count = waiting.iter().take(MAX_BATCH).take_while(has_room).count();
        Some(waiting.drain(..count.max(1)).collect())
    }
}

async fn answer<T: Batched>(app: App, batch: Vec<Waiter<T>>) {
    let (items, mut replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    match T::all(&app, &items).await {
        Ok(answers) => {
            replies
                .into_iter()
                .zip(answers)
                .for_each(|(reply, answer)| drop(reply.send(Ok(answer))));
        }
        Err(error) if items.len() == 1 => drop(replies.remove(0).send(Err(error))),
        // A store that is away is everyone's trouble. Anything else may be one item's fault.
        Err(Error::Outage(cause)) if !has_code(&cause, DEADLOCK) => {
            let outage = || Err(Error::Outage(cause.clone()));
            replies.into_iter().for_each(|reply| drop(reply.send(outage())));
        }
        Err(_) => {
            let mut first: Vec<_> = items.into_iter().zip(replies).collect();
            let second = first.split_off(first.len() / 2);
            Box::pin(answer(app.clone(), first)).await;
            Box::pin(answer(app, second)).await;
        }
    }
}
