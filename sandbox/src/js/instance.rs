//! One fresh instance of the engine, run a turn at a time within its CPU limit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use bytes::Bytes;
use cpu_time::ThreadTime;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::SemaphorePermit;
use wasmtime::{Store, Trap};

use super::engine::Engine;
use super::imports::{Host, Turn};
use super::{Stop, tool_error};
use crate::session::Session;
use crate::{Failure, FailureCode, Limits};

/// A guest that has computed for this long leaves the async threads, at the next tick.
const LIGHT_WORK: Duration = Duration::from_micros(500);

/// What a turn is for. Each is an export of the guest.
pub(super) enum Event {
    Compile {
        source: Bytes,
    },
    /// Without an input, the module is loaded and its tool is not called.
    Start {
        bytecode: Bytes,
        input: Option<Bytes>,
    },
    Answer {
        head: Bytes,
        body: Bytes,
    },
    TimerDue,
}

pub(super) struct Instance {
    engine: &'static Engine,
    store: Store<Host>,
    guest: wasmtime::Instance,
    cpu: CpuTime,
    /// Declared after the store, so that the slot is empty by the time it is offered again.
    _slot: SemaphorePermit<'static>,
}

#[derive(Clone, Copy)]
struct CpuTime {
    limit: Duration,
    used: Duration,
}

/// A turn under way. It owns the instance, so any thread can resume it.
pub(super) struct Call {
    /// Pending only where the guest yields at a tick, so it needs no waking.
    running: BoxFuture<'static, Ended>,
    cpu: CpuTime,
}

pub(super) type Ended = Result<(Instance, Turn), Stop>;

impl Instance {
    /// Without a session, the guest's log is dropped.
    pub async fn new(
        engine: &'static Engine,
        limits: Limits,
        seed: Option<u64>,
        session: Option<Arc<Session>>,
    ) -> Result<Self, Stop> {
        let slot = engine.slots.acquire().await.map_err(anyhow::Error::from)?;
        let mut store =
            Store::new(engine.guest.module().engine(), Host::new(limits, seed, session));
        store.limiter(|host| host);
        store.epoch_deadline_async_yield_and_update(1);
        let guest = engine.guest.instantiate_async(&mut store).await?;
        let cpu = CpuTime { limit: limits.cpu, used: Duration::ZERO };
        Ok(Self { engine, store, guest, cpu, _slot: slot })
    }

    /// Runs the guest until it has nothing left to do but wait.
    pub async fn turn(self, event: Event) -> Ended {
        let engine = self.engine;
        let mut call = Call { cpu: self.cpu, running: self.call(event).boxed() };
        while call.cpu.used < LIGHT_WORK {
            if let Some(ended) = call.resume() {
                return ended;
            }
        }
        engine.compute.finish(call).await.map_err(|_| anyhow!("a JavaScript thread has ended"))?
    }

    async fn call(mut self, event: Event) -> Ended {
        let (export, arguments) = match event {
            Event::Compile { source } => ("compile", [source, Bytes::new()]),
            Event::Start { bytecode, input } => ("start", [bytecode, input.unwrap_or_default()]),
            Event::Answer { head, body } => ("answer", [head, body]),
            Event::TimerDue => ("wake", Default::default()),
        };
        self.store.data_mut().arguments = arguments;
        let _ticking = self.engine.ticker.keep_ticking();
        let function = self.guest.get_typed_func::<(), f64>(&mut self.store, export)?;
        self.store.set_epoch_deadline(1);
        let next_timer_ms = function.call_async(&mut self.store, ()).await?;
        let next_timer = Duration::try_from_secs_f64(next_timer_ms / 1000.0).ok();
        let turn = Turn { next_timer, ..self.store.data_mut().end_turn() };
        Ok((self, turn))
    }
}

impl Call {
    pub fn cpu_used(&self) -> Duration {
        self.cpu.used
    }

    /// Runs the guest until the next tick at most. The thread's own clock times it, so that a busy
    /// machine costs a tool nothing of its limit.
    pub fn resume(&mut self) -> Option<Ended> {
        let resumed = ThreadTime::now();
        // Other calls need this thread afterwards.
        let mut ended = catch_unwind(AssertUnwindSafe(|| self.running.as_mut().now_or_never()))
            .unwrap_or_else(|_| Some(Err(anyhow!("the JavaScript engine panicked").into())));
        self.cpu.used += resumed.elapsed();
        if self.cpu.used > self.cpu.limit {
            let message =
                format!("the code computed for longer than its limit of {:?}", self.cpu.limit);
            return Some(Err(Failure::new(FailureCode::CpuLimit, message).into()));
        }
        if let Some(Ok((instance, _))) = &mut ended {
            instance.cpu = self.cpu;
        }
        ended
    }
}

impl From<wasmtime::Error> for Stop {
    fn from(error: wasmtime::Error) -> Self {
        if let Some(failure) = error.downcast_ref::<Failure>() {
            return failure.clone().into();
        }
        match error.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => tool_error("the code recursed too deeply").into(),
            Some(trap) => tool_error(format!("the code crashed its engine: {trap}")).into(),
            None => anyhow!("the JavaScript engine failed: {error:#}").into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_ends_the_call_and_not_its_thread() {
        let cpu = CpuTime { limit: Duration::MAX, used: Duration::ZERO };
        let mut call = Call { running: async { panic!("on purpose") }.boxed(), cpu };
        assert!(matches!(call.resume(), Some(Err(Stop::Host(_)))));
    }
}
