//! JavaScript tools. Each run gets a fresh WebAssembly instance of QuickJS-ng, built from `guest/`.

mod compute;
mod engine;
mod event_loop;
mod imports;
mod instance;
mod module_cache;
mod ticker;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::session::Session;
use crate::{Failure, FailureCode, Limits, bulk, json};
use engine::Engine;
use instance::{Event, Instance};

const BYTECODE_CACHE_BYTES: u64 = 32 * 1024 * 1024;
const TYPICAL_TOOL_COUNT: usize = 4096;

/// By the SHA-256 of the source.
static BYTECODE: LazyLock<Cache<[u8; 32], Bytes, ByLength>> =
    LazyLock::new(|| Cache::with_weighter(TYPICAL_TOOL_COUNT, BYTECODE_CACHE_BYTES, ByLength));

#[derive(Clone)]
struct ByLength;

impl Weighter<[u8; 32], Bytes> for ByLength {
    fn weight(&self, hash: &[u8; 32], bytecode: &Bytes) -> u64 {
        (hash.len() + bytecode.len()) as u64
    }
}

/// Why there is no result.
enum Stop {
    Tool(Failure),
    Host(anyhow::Error),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Tool(failure)
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Host(error)
    }
}

#[derive(Clone)]
pub(crate) struct Javascript {
    cache_dir: Option<PathBuf>,
}

impl Javascript {
    pub fn new(cache_dir: Option<PathBuf>) -> Self {
        Self { cache_dir }
    }

    pub async fn warm_up(&self) -> anyhow::Result<()> {
        self.engine().await.map(drop)
    }

    /// Loads the module, but neither calls the tool nor sends what the module's top level asks for.
    pub async fn check(&self, code: &str) -> anyhow::Result<Result<(), Failure>> {
        by_fault(async {
            let (engine, limits) = (self.engine().await?, Limits::default());
            let bytecode = compile(engine, code, limits).await?;
            let instance = Instance::new(engine, limits, None, None).await?;
            let (_, turn) = instance.turn(Event::Start { bytecode, input: None }).await?;
            turn.result.transpose()?;
            Ok(())
        })
        .await
    }

    pub async fn run(
        &self,
        code: &str,
        input: &Value,
        seed: Option<u64>,
        session: &Arc<Session>,
    ) -> anyhow::Result<Result<Value, Failure>> {
        by_fault(async {
            let (engine, limits) = (self.engine().await?, *session.limits());
            let bytecode = compile(engine, code, limits).await?;
            let instance = Instance::new(engine, limits, seed, Some(session.clone())).await?;
            let start = Event::Start { bytecode, input: Some(input.to_string().into()) };
            let output = event_loop::run(instance, start, session).await?;
            let read = bulk::process(output.len(), || json::read(&output));
            read.map_err(|error| {
                tool_error(format!("the result cannot be read as JSON: {error}")).into()
            })
        })
        .await
    }

    async fn engine(&self) -> anyhow::Result<&'static Engine> {
        Engine::shared(self.cache_dir.as_deref()).await
    }
}

/// Compiles in an instance of its own, where no tool's code has run, so the result can be shared.
async fn compile(engine: &'static Engine, code: &str, limits: Limits) -> Result<Bytes, Stop> {
    let hash: [u8; 32] = Sha256::digest(code).into();
    if let Some(bytecode) = BYTECODE.get(&hash) {
        return Ok(bytecode);
    }
    let instance = Instance::new(engine, limits, None, None).await?;
    let (_, turn) = instance.turn(Event::Compile { source: code.to_owned().into() }).await?;
    let bytecode = turn.result.ok_or_else(|| anyhow::anyhow!("the engine gave no bytecode"))??;
    BYTECODE.insert(hash, bytecode.clone());
    Ok(bytecode)
}

async fn by_fault<T>(
    work: impl Future<Output = Result<T, Stop>>,
) -> anyhow::Result<Result<T, Failure>> {
    match work.await {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Tool(failure)) => Ok(Err(failure)),
        Err(Stop::Host(error)) => Err(error),
    }
}

fn tool_error(message: impl Into<String>) -> Failure {
    Failure::new(FailureCode::ToolError, message)
}
