//! The thread that makes running guests yield, by advancing the engine's epoch.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

/// The longest that a guest runs before its CPU time is looked at.
const TICK: Duration = Duration::from_millis(1);

pub(super) struct Ticker {
    running_guests: Arc<AtomicUsize>,
    thread: Thread,
}

impl Ticker {
    pub fn start(engine: wasmtime::Engine) -> std::io::Result<Self> {
        let running_guests = Arc::new(AtomicUsize::new(0));
        let count = running_guests.clone();
        let handle = thread::Builder::new().name("javascript-tick".into()).spawn(move || {
            loop {
                if count.load(Ordering::Acquire) == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { running_guests, thread: handle.thread().clone() })
    }

    /// The thread sleeps whenever no guard is held.
    pub fn keep_ticking(&self) -> Ticking<'_> {
        if self.running_guests.fetch_add(1, Ordering::AcqRel) == 0 {
            self.thread.unpark();
        }
        Ticking(self)
    }
}

pub(super) struct Ticking<'a>(&'a Ticker);

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.running_guests.fetch_sub(1, Ordering::AcqRel);
    }
}
