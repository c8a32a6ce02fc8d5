//! One run's only way out: every request is checked, journalled, sent, scrubbed and recorded here.

mod classify;
mod errand;
mod fingerprint;
mod graphql;
mod hop;
mod permit;
mod trace;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::Semaphore;

pub use errand::Errand;
pub(crate) use hop::header_map;

use crate::egress::{Hop, redirect_url};
use crate::journal::Unconfirmed;
use crate::scrub::Scrubber;
use crate::{
    Declared, Egress, Failure, FailureCode, Limits, Outcome, Request, Response, Target, Verdict,
    Writes, bulk,
};
use classify::Intent;
use permit::Arrival;
use trace::Trace;

const MAX_RETRIES: usize = 3;
/// Bounds the responses being buffered, and spares the API. Further requests wait their turn.
const MAX_IN_FLIGHT: usize = 16;

pub(crate) struct Session {
    egress: Egress,
    /// The first is the tool's own.
    targets: Vec<Arc<Target>>,
    operations: Option<Vec<Declared>>,
    writes: Writes,
    limits: Limits,
    scrubber: Scrubber,
    started: Instant,
    in_flight: Semaphore,
    trace: Mutex<Trace>,
}

impl Session {
    pub fn new(
        egress: Egress,
        targets: Vec<Arc<Target>>,
        operations: Option<Vec<Declared>>,
        writes: Writes,
        limits: Limits,
    ) -> Self {
        Self {
            scrubber: Scrubber::new(targets.iter().map(Arc::as_ref)),
            started: Instant::now(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            trace: Mutex::default(),
            egress,
            targets,
            operations,
            writes,
            limits,
        }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn is_journalled(&self) -> bool {
        matches!(self.writes, Writes::Journalled(_))
    }

    pub fn log(&self, line: String) {
        let line = self.scrubber.text(line);
        self.trace().log(line, self.limits.log_bytes);
    }

    /// Gives the answer only after `turn`. A tool that gives up before then has not seen it.
    pub async fn send(&self, request: Request, turn: impl Future) -> Result<Response, Failure> {
        let mut writes = Unconfirmed::new(&self.writes);
        let answer = self.follow(request, &mut writes).await;
        turn.await;
        if answer.as_ref().is_ok_and(|response| response.status < 400) {
            writes.confirm();
        }
        answer
    }

    /// Sends a request, with its redirects and retries. Each of those gets a record of its own.
    async fn follow(
        &self,
        request: Request,
        writes: &mut Unconfirmed<'_>,
    ) -> Result<Response, Failure> {
        let (target, mut hop) =
            self.prepare(&request).map_err(|failure| self.refuse(&request, failure))?;
        let (mut arrival, mut redirects, mut retries) = (Arrival::Asked, 0, 0);
        loop {
            let intent = bulk::process(hop.content().len(), || Intent::of(&hop, target));
            let response = self.send_recorded(target, &hop, &intent, arrival, writes).await?;
            if !intent.is_write
                && retries < MAX_RETRIES
                && let Some(wait) = self.retry_wait(&response)
            {
                retries += 1;
                tokio::time::sleep(wait).await;
            } else if !request.manual_redirect
                && let Some(url) = redirect_url(&hop, &response, redirects)?
            {
                redirects += 1;
                arrival = if target.is_own_origin(&hop.url) {
                    Arrival::RedirectedByApi
                } else {
                    Arrival::RedirectedByOther
                };
                hop = hop.redirected(response.status, target.admit(url)?);
            } else {
                return Ok(Response { redirected: redirects > 0, ..response });
            }
        }
    }

    /// Ends the run: applies the output limit, scrubs the result and hands over the records.
    pub fn conclude(&self, result: Result<Value, Failure>) -> anyhow::Result<Outcome> {
        let result = match result {
            Ok(output) => bulk::process(bulk::size_of(&output), || self.release(output)),
            Err(failure) => Err(self.scrubber.failure(failure)),
        };
        std::mem::take(&mut *self.trace()).into_outcome(result, self.started)
    }

    fn release(&self, output: Value) -> Result<Value, Failure> {
        let json = output.to_string();
        if json.len() > self.limits.output_bytes {
            return Err(Failure::too_large("the output", self.limits.output_bytes));
        }
        let holds_secret = self.scrubber.finds_secret(json.as_bytes());
        Ok(if holds_secret { self.scrubber.value(output) } else { output })
    }

    fn trace(&self) -> MutexGuard<'_, Trace> {
        self.trace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn prepare(&self, request: &Request) -> Result<(&Target, Hop), Failure> {
        let named = request.connector.as_deref();
        let Some(target) =
            self.targets.iter().find(|target| named.is_none_or(|name| name == target.connector))
        else {
            let known: Vec<_> = self.targets.iter().map(|target| &target.connector).collect();
            let named = named.unwrap_or_default();
            return Err(Failure::not_allowed(format!(
                "this tool has no connector {named:?}; it has {known:?}"
            )));
        };
        Ok((target, Hop::asked(request, target, self.limits.request_bytes)?))
    }

    /// Records a request that could not even be put together.
    fn refuse(&self, request: &Request, failure: Failure) -> Failure {
        let own = self.targets.first().map(|target| &target.connector);
        let connector = request.connector.as_ref().or(own).map_or("", String::as_str);
        let is_write =
            !["GET", "HEAD"].iter().any(|read| read.eq_ignore_ascii_case(&request.method));
        let record = trace::unanswered(
            &self.scrubber,
            connector,
            &request.method,
            &request.url,
            request.body.as_deref(),
            is_write,
        );
        let failure = self.scrubber.failure(failure);
        let mut trace = self.trace();
        match trace.open(record, self.limits.requests) {
            Ok(index) => {
                trace.close(index, Err(&failure), 0);
                failure
            }
            Err(over_limit) => over_limit,
        }
    }

    async fn send_recorded(
        &self,
        target: &Target,
        hop: &Hop,
        intent: &Intent,
        arrival: Arrival,
        writes: &mut Unconfirmed<'_>,
    ) -> Result<Response, Failure> {
        let record = trace::unanswered(
            &self.scrubber,
            &target.connector,
            hop.method.as_str(),
            hop.url.as_str(),
            hop.body.as_deref(),
            intent.is_write,
        );
        let index = self.trace().open(record, self.limits.requests)?;
        let sending = async {
            self.permit(target, hop, intent, arrival)?;
            self.deliver(target, hop, intent, index, writes).await
        };
        let result = sending.await.map_err(|failure| self.scrubber.failure(failure));
        self.trace().close(index, result.as_ref(), self.limits.recorded_response_bytes);
        result
    }

    async fn deliver(
        &self,
        target: &Target,
        hop: &Hop,
        intent: &Intent,
        index: usize,
        writes: &mut Unconfirmed<'_>,
    ) -> Result<Response, Failure> {
        let _turn = self.in_flight.acquire().await;
        let exchange =
            self.egress.exchange(hop, Some(target), &self.scrubber, self.limits.response_bytes);
        let journal = match &self.writes {
            Writes::Journalled(journal) if intent.is_write => journal,
            _ => return exchange.await,
        };
        let write =
            bulk::process(hop.content().len(), || hop.as_write(target, intent, &self.scrubber));
        match journal.begin(&write).await.map_err(|error| self.trace().interrupt(error))? {
            Verdict::Send { ticket } => {
                writes.tickets.push(ticket);
                let response = exchange.await?;
                journal
                    .finish(ticket, &response)
                    .await
                    .map_err(|error| self.trace().interrupt(error))?;
                Ok(response)
            }
            Verdict::Replay { ticket, response } => {
                writes.tickets.push(ticket);
                self.trace().mark_replayed(index);
                Ok(response)
            }
            Verdict::Refuse(reason) => Err(Failure::new(FailureCode::WriteRefused, reason)),
        }
    }

    /// How long the API asks us to wait, where the run has that time and a request to spare.
    fn retry_wait(&self, response: &Response) -> Option<Duration> {
        let asked =
            response.header("retry-after").filter(|_| matches!(response.status, 429 | 503))?;
        let wait = crate::retry_after(asked)?;
        let time_left = self.limits.wall.saturating_sub(self.started.elapsed());
        (wait < time_left && self.trace().request_count() < self.limits.requests).then_some(wait)
    }
}
