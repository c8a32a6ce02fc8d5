//! Requests that the host makes in a tool's place, recorded as a tool's own are.

use std::time::Instant;

use serde_json::Value;

use super::trace::{Trace, unanswered};
use crate::outcome::PREVIEW_BYTES;
use crate::scrub::Scrubber;
use crate::{Egress, Failure, Fetch, Limits, Outcome, Response, Target};

pub struct Errand {
    egress: Egress,
    trace: Trace,
    started: Instant,
}

impl Errand {
    pub fn new(egress: &Egress) -> Self {
        Self { egress: egress.clone(), trace: Trace::default(), started: Instant::now() }
    }

    /// [`Egress::fetch`], as one record however often it is redirected.
    pub async fn fetch(
        &mut self,
        fetch: &Fetch,
        target: Option<&Target>,
        max_bytes: usize,
    ) -> Result<Response, Failure> {
        let connector = target.map_or("web", |target| &target.connector);
        let body = fetch.json.as_ref().map(|json| json.to_string().into_bytes());
        let (method, url) = (if body.is_some() { "POST" } else { "GET" }, fetch.url.as_str());
        let record =
            unanswered(&Scrubber::new(target), connector, method, url, body.as_deref(), false);
        let index = self.trace.open(record, Limits::default().requests)?;
        let result = self.egress.fetch(fetch, target, max_bytes).await;
        self.trace.close(index, result.as_ref(), PREVIEW_BYTES);
        result
    }

    pub fn conclude(self, result: Result<Value, Failure>) -> anyhow::Result<Outcome> {
        self.trace.into_outcome(result, self.started)
    }
}
