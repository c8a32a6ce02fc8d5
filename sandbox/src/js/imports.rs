//! The host's side of `guest/src/host.rs`. Nothing that the guest passes is trusted: a tool can
//! change the built-ins that the prelude relies on.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::{Caller, Engine, Extern, Linker, ResourceLimiter, Result, Trap};

use super::tool_error;
use crate::session::Session;
use crate::{Failure, FailureCode, Limits, Request};

const MAX_MESSAGE_BYTES: u32 = 4096;

/// What the guest asked for in one turn.
#[derive(Default)]
pub(super) struct Turn {
    pub fetches: Vec<Fetch>,
    pub cancelled: Vec<u32>,
    pub next_timer: Option<Duration>,
    /// The output as JSON or, after compiling, the bytecode.
    pub result: Option<Result<Bytes, Failure>>,
}

pub(super) struct Fetch {
    pub id: u32,
    /// Where the tool called `fetch`, as a suffix for a message.
    pub place: String,
    pub request: Request,
    /// Counts the request's bytes against the memory limit, until it is dropped.
    pub held: OwnedSemaphorePermit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestHead {
    id: u32,
    place: String,
    connector: Option<String>,
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    has_body: bool,
    manual_redirect: bool,
}

pub(super) struct Host {
    /// The byte strings that the guest may read in this turn.
    pub arguments: [Bytes; 2],
    turn: Turn,
    limits: Limits,
    seed: Option<u64>,
    session: Option<Arc<Session>>,
    fetch_count: usize,
    /// A permit for each byte of requests that the host may hold for the guest.
    request_room: Arc<Semaphore>,
    /// The guest's clock starts at the system's and then never jumps, so that timers can use it.
    started: (SystemTime, Instant),
}

impl Host {
    pub fn new(limits: Limits, seed: Option<u64>, session: Option<Arc<Session>>) -> Self {
        let room_bytes = limits.memory_bytes.min(Semaphore::MAX_PERMITS);
        Self {
            arguments: Default::default(),
            turn: Turn::default(),
            limits,
            seed,
            session,
            fetch_count: 0,
            request_room: Arc::new(Semaphore::new(room_bytes)),
            started: (SystemTime::now(), Instant::now()),
        }
    }

    pub fn end_turn(&mut self) -> Turn {
        self.arguments = Default::default();
        std::mem::take(&mut self.turn)
    }

    fn argument(&self, index: u32) -> Bytes {
        self.arguments.get(index as usize).cloned().unwrap_or_default()
    }

    fn now_us(&self) -> f64 {
        let now = self.started.0 + self.started.1.elapsed();
        now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as f64
    }

    fn seed(&self) -> Result<[u8; 32]> {
        if let Some(seed) = self.seed {
            return Ok(Sha256::digest(seed.to_le_bytes()).into());
        }
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)?;
        Ok(seed)
    }

    fn queue_fetch(&mut self, head: &[u8], body: &[u8]) -> Result<(), Failure> {
        // The session counts requests too, but sees none from a loop that never waits.
        self.fetch_count += 1;
        if self.fetch_count > self.limits.requests {
            return Err(Failure::too_many_requests(self.limits.requests));
        }
        let bytes = u32::try_from(head.len() + body.len()).unwrap_or(u32::MAX);
        let held = self.request_room.clone().try_acquire_many_owned(bytes);
        let held = held.map_err(|_| self.out_of_memory())?;
        let RequestHead { id, place, connector, method, url, headers, has_body, manual_redirect } =
            serde_json::from_slice(head)
                .map_err(|error| tool_error(format!("fetch made a malformed request: {error}")))?;
        let body = has_body.then(|| Bytes::copy_from_slice(body));
        let request = Request { connector, method, url, headers, body, manual_redirect };
        self.turn.fetches.push(Fetch { id, place, request, held });
        Ok(())
    }

    fn cancel(&mut self, id: u32) {
        if self.turn.cancelled.len() < self.fetch_count {
            self.turn.cancelled.push(id);
        }
    }

    fn log(&self, line: &[u8]) {
        if let Some(session) = &self.session {
            let kept = &line[..line.len().min(self.limits.log_bytes)];
            session.log(String::from_utf8_lossy(kept).into_owned());
        }
    }

    fn fail(&mut self, code: &[u8], message: &[u8]) {
        let failure = |code| Failure::new(code, String::from_utf8_lossy(message));
        self.turn.result.get_or_insert(Err(match code {
            b"invalid_implementation" => failure(FailureCode::InvalidImplementation),
            b"invalid_input" => failure(FailureCode::InvalidInput),
            b"network_error" => failure(FailureCode::NetworkError),
            b"memory_limit" => self.out_of_memory(),
            _ => failure(FailureCode::ToolError),
        }));
    }

    fn out_of_memory(&self) -> Failure {
        let limit = self.limits.memory_bytes;
        let message = format!("the code needs more memory than its limit of {limit} bytes");
        Failure::new(FailureCode::MemoryLimit, message)
    }
}

impl ResourceLimiter for Host {
    /// Traps instead of refusing: after a refusal, QuickJS throws a bare `null` that code can catch.
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        if desired > self.limits.memory_bytes {
            return Err(self.out_of_memory().into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> Result<bool> {
        Ok(true)
    }
}

type Call<'a> = Caller<'a, Host>;

pub(super) fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    linker
        .func_wrap("env", "__rquickjs_host_now_us", |call: Call| call.data().now_us())?
        .func_wrap("host", "argument_length", |call: Call, index: u32| {
            u32::try_from(call.data().argument(index).len()).unwrap_or(u32::MAX)
        })?
        .func_wrap("host", "copy_argument", |mut call: Call, index: u32, at: u32| {
            let (mut memory, host) = split(&mut call)?;
            memory.write(at, &host.argument(index))
        })?
        .func_wrap("host", "copy_seed", |mut call: Call, at: u32| {
            let (mut memory, host) = split(&mut call)?;
            memory.write(at, &host.seed()?)
        })?
        .func_wrap("host", "send", |mut call: Call, head, head_length, body, body_length| {
            let (memory, host) = split(&mut call)?;
            Ok(host.queue_fetch(memory.read(head, head_length)?, memory.read(body, body_length)?)?)
        })?
        .func_wrap("host", "cancel", |mut call: Call, id: u32| call.data_mut().cancel(id))?
        .func_wrap("host", "log", |mut call: Call, line, length| {
            let (memory, host) = split(&mut call)?;
            memory.read(line, length).map(|line| host.log(line))
        })?
        .func_wrap("host", "succeed", |mut call: Call, output, length| {
            let (memory, host) = split(&mut call)?;
            host.turn
                .result
                .get_or_insert(Ok(Bytes::copy_from_slice(memory.read(output, length)?)));
            Ok(())
        })?
        .func_wrap("host", "fail", |mut call: Call, code, code_length, message, length: u32| {
            let (memory, host) = split(&mut call)?;
            let message = memory.read(message, length.min(MAX_MESSAGE_BYTES))?;
            memory.read(code, code_length).map(|code| host.fail(code, message))
        })?;
    Ok(linker)
}

struct Memory<'a>(&'a mut [u8]);

impl Memory<'_> {
    fn read(&self, at: u32, length: u32) -> Result<&[u8]> {
        let bytes = self.0.get(at as usize..).and_then(|rest| rest.get(..length as usize));
        Ok(bytes.ok_or(Trap::MemoryOutOfBounds)?)
    }

    fn write(&mut self, at: u32, bytes: &[u8]) -> Result<()> {
        let room = self.0.get_mut(at as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
        room.ok_or(Trap::MemoryOutOfBounds)?.copy_from_slice(bytes);
        Ok(())
    }
}

fn split<'a>(call: &'a mut Call) -> Result<(Memory<'a>, &'a mut Host)> {
    let Some(Extern::Memory(memory)) = call.get_export("memory") else {
        wasmtime::bail!("the guest exports no memory");
    };
    let (bytes, host) = memory.data_and_store_mut(call);
    Ok((Memory(bytes), host))
}
