//! One fresh instance of the engine, run a turn at a time within its CPU limit.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytes::Bytes;
use tokio::sync::SemaphorePermit;
use wasmtime::{Store, Trap, UpdateDeadline};

use super::engine::Engine;
use super::imports::{Host, Turn};
use super::{Stop, tool_error};
use crate::session::Session;
use crate::{Failure, FailureCode, Limits};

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
    cpu_limit: Duration,
    cpu_used: Duration,
    /// Declared after the store, so that the slot is empty by the time it is offered again.
    _slot: SemaphorePermit<'static>,
}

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
        // Unlike a plain yield, tokio's lets the runtime poll its sockets and timers.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        let guest = engine.guest.instantiate_async(&mut store).await?;
        Ok(Self {
            engine,
            store,
            guest,
            cpu_limit: limits.cpu,
            cpu_used: Duration::ZERO,
            _slot: slot,
        })
    }

    /// Runs the guest until it has nothing left to do but wait.
    pub async fn turn(&mut self, event: Event) -> Result<Turn, Stop> {
        let (export, arguments) = match event {
            Event::Compile { source } => ("compile", [source, Bytes::new()]),
            Event::Start { bytecode, input } => ("start", [bytecode, input.unwrap_or_default()]),
            Event::Answer { head, body } => ("answer", [head, body]),
            Event::TimerDue => ("wake", Default::default()),
        };
        self.store.data_mut().arguments = arguments;
        let next_timer_ms = self.call(export).await?;
        let next_timer = Duration::try_from_secs_f64(next_timer_ms / 1000.0).ok();
        Ok(Turn { next_timer, ..self.store.data_mut().end_turn() })
    }

    /// The guest runs only while its future is polled, so timing the polls leaves out all waiting.
    async fn call(&mut self, export: &str) -> Result<f64, Stop> {
        let _ticking = self.engine.ticker.keep_ticking();
        let function = self.guest.get_typed_func::<(), f64>(&mut self.store, export)?;
        self.store.set_epoch_deadline(1);
        let mut call = pin!(function.call_async(&mut self.store, ()));
        poll_fn(|context| {
            let resumed = Instant::now();
            let poll = call.as_mut().poll(context);
            self.cpu_used += resumed.elapsed();
            if self.cpu_used <= self.cpu_limit {
                return poll.map_err(Stop::from);
            }
            let message =
                format!("the code computed for longer than its limit of {:?}", self.cpu_limit);
            Poll::Ready(Err(Failure::new(FailureCode::CpuLimit, message).into()))
        })
        .await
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
