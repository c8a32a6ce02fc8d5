//! Work that may keep a processor busy for long, moved off the runtime's threads.

use anyhow::Context;

use crate::Result;

pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.context("blocking work did not finish")?)
}

/// A parser that panics has met a document that it cannot read.
pub async fn parse<T: Send + 'static>(
    parser: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    run(parser).await.unwrap_or_else(|_| Err("it is malformed".to_owned()))
}
