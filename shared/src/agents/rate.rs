//! How many requests a second one key may make of one process.

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use quick_cache::sync::Cache;

use super::Caller;
use crate::{App, Error, Kind, Result};

const TRACKED_KEYS: usize = 10_000;

pub(crate) struct Rates(Cache<String, Arc<DefaultDirectRateLimiter>>);

impl Default for Rates {
    fn default() -> Self {
        Self(Cache::new(TRACKED_KEYS))
    }
}

impl Caller {
    /// A second's worth may come at once.
    pub fn count_request(&self, app: &App) -> Result<()> {
        let Some(limit) = NonZeroU32::new(app.settings.rate_limit) else { return Ok(()) };
        let fresh = || Ok::<_, Infallible>(Arc::new(RateLimiter::direct(Quota::per_second(limit))));
        let Ok(limiter) = app.rates.0.get_or_insert_with(&self.key_hash, fresh);
        limiter.check().map_err(|_| {
            let message = format!(
                "This key may make {limit} requests a second (TOOLSMITH_RATE_LIMIT). \
                 Nothing was done; try again in a second."
            );
            Error::new(Kind::TooManyRequests, "rate_limited", message)
        })
    }
}
