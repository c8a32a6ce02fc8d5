//! Parsed documents, kept in memory under the hash of their content, so that none is ever stale.

use std::sync::LazyLock;

use anyhow::anyhow;
use quick_cache::sync::Cache;
use shared::documents::{Document, Shelf};
use shared::{Error, blocking};

/// A document that does not parse is remembered too.
pub struct Parsed<T>(LazyLock<Cache<String, Result<T, String>>>);

impl<T: Clone + Send + 'static> Parsed<T> {
    pub const fn new<const CAPACITY: usize>() -> Self {
        Self(LazyLock::new(|| Cache::new(CAPACITY)))
    }

    /// `setting` is whatever else the result depends on.
    pub async fn of_document(
        &self,
        shelf: &Shelf<'_>,
        document: &Document,
        setting: &str,
        parse: impl FnOnce(Vec<u8>) -> Result<T, String> + Send + 'static,
    ) -> shared::Result<Result<T, String>> {
        let key = format!("{} {setting}", document.sha256);
        let load = async {
            let body = shelf.body(document).await.map_err(Some)?.ok_or(None::<Error>)?;
            Ok(blocking::parse(move || parse(body)).await)
        };
        match self.0.get_or_insert_async(&key, load).await {
            Ok(parsed) => Ok(parsed),
            Err(None) => Ok(Err("it changed while it was being read".to_owned())),
            Err(Some(error)) => Err(error),
        }
    }

    pub async fn made(
        &self,
        key: String,
        make: impl FnOnce() -> T + Send + 'static,
    ) -> shared::Result<T> {
        let making = async { blocking::parse(move || Ok(make())).await.map(Ok) };
        let made = self.0.get_or_insert_async(&key, making).await.flatten();
        Ok(made.map_err(|why| anyhow!("cannot index a source: {why}"))?)
    }
}
