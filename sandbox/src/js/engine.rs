//! The compiled engine and its pool of instances, of which a process has one.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::anyhow;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use tokio::sync::Semaphore;
use wasmtime::{Config, Enabled, InstancePre, PoolingAllocationConfig};

use super::compute::Compute;
use super::imports::{self, Host};
use super::module_cache;
use super::ticker::Ticker;

const SNAPSHOT: &[u8] = include_bytes!("../../engine/engine.wasm");

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Further runs wait for one of these to end.
const MAX_INSTANCES: u32 = 1000;

/// 32 times the guest's own limit, so that deep recursion throws in JavaScript before it traps.
const WASM_STACK_BYTES: usize = 8 * MIB;

type Started = Result<&'static Engine, String>;

pub(super) struct Engine {
    pub guest: InstancePre<Host>,
    /// A full pool fails instead of queueing, so instances queue here.
    pub slots: Semaphore,
    pub ticker: Ticker,
    pub compute: Compute,
}

impl Engine {
    /// The first caller's `cache_dir` is the one used. The work is done on a plain thread, so it
    /// outlives a caller that gives up, and that caller's runtime.
    pub async fn shared(cache_dir: Option<&Path>) -> anyhow::Result<&'static Self> {
        static ENGINE: OnceLock<Shared<oneshot::Receiver<Started>>> = OnceLock::new();
        let starting = ENGINE.get_or_init(|| {
            let (sender, receiver) = oneshot::channel();
            let cache_dir = cache_dir.map(Path::to_owned);
            std::thread::spawn(move || {
                let engine = Self::new(cache_dir.as_deref()).map_err(|error| format!("{error:#}"));
                sender.send(engine.map(|engine| &*Box::leak(Box::new(engine)))).ok();
            });
            receiver.shared()
        });
        let started = starting.clone().await?;
        started.map_err(|error| anyhow!("cannot start the JavaScript engine: {error}"))
    }

    fn new(cache_dir: Option<&Path>) -> wasmtime::Result<Self> {
        let engine = match pooled_engine() {
            Some(engine) => engine,
            None => wasmtime::Engine::new(&config())?,
        };
        let module = module_cache::load_or_compile(&engine, SNAPSHOT, cache_dir)?;
        Ok(Self {
            guest: imports::linker(&engine)?.instantiate_pre(&module)?,
            slots: Semaphore::new(MAX_INSTANCES as usize),
            ticker: Ticker::start(engine)?,
            compute: Compute::start()?,
        })
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(WASM_STACK_BYTES)
        .async_stack_size(WASM_STACK_BYTES + MIB)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    config
}

/// A pool pays off only where the kernel can say which pages a run wrote to (Linux 6.7 and later).
/// Without that, keeping pages resident holds on to gigabytes.
fn pooled_engine() -> Option<wasmtime::Engine> {
    if !PoolingAllocationConfig::is_pagemap_scan_available() {
        return None;
    }
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(MAX_INSTANCES)
        .total_memories(MAX_INSTANCES)
        .total_tables(MAX_INSTANCES)
        .total_stacks(MAX_INSTANCES)
        .pagemap_scan(Enabled::Yes)
        .linear_memory_keep_resident(2 * MIB)
        .table_keep_resident(64 * KIB)
        .async_stack_keep_resident(64 * KIB);
    // Zeroing gives back the pages of a stack that deep recursion has touched.
    wasmtime::Engine::new(config().allocation_strategy(pool).async_stack_zeroing(true))
        .inspect_err(|error| tracing::info!("JavaScript runs without an instance pool: {error:#}"))
        .ok()
}
