//! Threads for guests that compute for long, so that the async threads stay free for other calls.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;

use super::instance::{Call, Ended};

type Caller = oneshot::Sender<Ended>;

pub(super) struct Compute(Arc<Queue>);

#[derive(Default)]
struct Queue {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

#[derive(Default)]
struct Waiting {
    /// By CPU time used and then by arrival, so that short work passes any number of long ones.
    calls: BTreeMap<(Duration, u64), (Call, Caller)>,
    arrivals: u64,
}

impl Compute {
    pub fn start() -> std::io::Result<Self> {
        let queue = Arc::<Queue>::default();
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            let queue = queue.clone();
            thread::Builder::new().name("javascript".into()).spawn(move || queue.serve())?;
        }
        Ok(Self(queue))
    }

    /// Dropping the receiver abandons the call.
    pub fn finish(&self, call: Call) -> oneshot::Receiver<Ended> {
        let (sender, receiver) = oneshot::channel();
        self.0.lock().push(call, sender);
        self.0.arrived.notify_one();
        receiver
    }
}

impl Queue {
    fn serve(&self) {
        let mut waiting = self.lock();
        loop {
            let Some((_, (call, caller))) = waiting.calls.pop_first() else {
                waiting = self.arrived.wait(waiting).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            drop(waiting);
            let unfinished = advance(call, caller);
            waiting = self.lock();
            if let Some((call, caller)) = unfinished {
                waiting.push(call, caller);
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives the call back if there is more to do.
fn advance(mut call: Call, caller: Caller) -> Option<(Call, Caller)> {
    if caller.is_closed() {
        return None;
    }
    let Some(ended) = call.resume() else { return Some((call, caller)) };
    caller.send(ended).ok();
    None
}

impl Waiting {
    fn push(&mut self, call: Call, caller: Caller) {
        self.arrivals += 1;
        self.calls.insert((call.cpu_used(), self.arrivals), (call, caller));
    }
}
