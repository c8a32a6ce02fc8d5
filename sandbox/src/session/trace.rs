//! What a run has done so far. It outlives the run's future, so a run that is cut off keeps it.

use std::time::Instant;

use serde_json::Value;

use crate::outcome::{beginning, preview};
use crate::scrub::Scrubber;
use crate::{Failure, FailureCode, Outcome, RequestRecord, Response};

/// Parts of the names of headers that explain a response.
const TELLING_HEADERS: [&str; 11] = [
    "content-type",
    "content-range",
    "link",
    "location",
    "retry-after",
    "page",
    "cursor",
    "total",
    "has-more",
    "ratelimit",
    "rate-limit",
];
const MAX_TELLING_HEADERS: usize = 20;

#[derive(Default)]
pub(super) struct Trace {
    /// Each with its start, for as long as it is under way.
    requests: Vec<(RequestRecord, Option<Instant>)>,
    logs: Vec<String>,
    log_bytes: usize,
    host_error: Option<anyhow::Error>,
}

pub(super) fn unanswered(
    scrubber: &Scrubber,
    connector: &str,
    method: &str,
    url: &str,
    body: Option<&[u8]>,
    write: bool,
) -> RequestRecord {
    RequestRecord {
        connector: scrubber.preview(connector.as_bytes()),
        method: scrubber.preview(method.as_bytes()),
        url: scrubber.preview(url.as_bytes()),
        write,
        status: None,
        error: None,
        replayed: false,
        request_body: body.map(|body| scrubber.preview(body)),
        response_body: None,
        response_headers: Vec::new(),
        response_bytes: 0,
        duration_ms: 0,
    }
}

impl Trace {
    pub fn request_count(&self) -> usize {
        self.requests.len()
    }

    /// Gives the record's index. Of the requests past the limit, only the first is kept.
    pub fn open(&mut self, record: RequestRecord, max_requests: usize) -> Result<usize, Failure> {
        let index = self.requests.len();
        if index <= max_requests {
            self.requests.push((record, Some(Instant::now())));
        }
        if index < max_requests {
            return Ok(index);
        }
        let failure = Failure::too_many_requests(max_requests);
        self.close(index, Err(&failure), 0);
        Err(failure)
    }

    pub fn close(&mut self, index: usize, result: Result<&Response, &Failure>, kept_bytes: usize) {
        let Some((record, started)) = self.requests.get_mut(index) else { return };
        record.duration_ms = started.take().map_or(0, elapsed_ms);
        match result {
            Ok(response) => {
                record.status = Some(response.status);
                record.response_bytes = response.body.len() as u64;
                record.response_body =
                    (!response.body.is_empty()).then(|| beginning(&response.body, kept_bytes));
                record.response_headers = response
                    .headers
                    .iter()
                    .filter(|(name, _)| {
                        !name.starts_with("x-content-type")
                            && TELLING_HEADERS.iter().any(|part| name.contains(part))
                    })
                    .take(MAX_TELLING_HEADERS)
                    .map(|(name, value)| (name.clone(), preview(value.as_bytes())))
                    .collect();
            }
            Err(failure) => record.error = Some(preview(failure.message.as_bytes())),
        }
    }

    pub fn mark_replayed(&mut self, index: usize) {
        if let Some((record, _)) = self.requests.get_mut(index) {
            record.replayed = true;
        }
    }

    pub fn log(&mut self, mut line: String, max_bytes: usize) {
        let Some(room) = max_bytes.checked_sub(self.log_bytes) else { return };
        // The line's end counts, so that empty lines are bounded too.
        self.log_bytes += line.len() + 1;
        if self.log_bytes <= max_bytes {
            return self.logs.push(line);
        }
        line.truncate(line.floor_char_boundary(room));
        line.shrink_to_fit();
        self.logs.extend(Some(line).filter(|line| !line.is_empty()));
        self.logs.push(format!("[the log is cut here, at its limit of {max_bytes} bytes]"));
    }

    /// Keeps the host's error for the caller, and gives the failure that ends the tool.
    pub fn interrupt(&mut self, error: anyhow::Error) -> Failure {
        self.host_error.get_or_insert(error);
        Failure::new(FailureCode::Interrupted, "the host could not journal a write")
    }

    pub fn into_outcome(
        self,
        result: Result<Value, Failure>,
        started: Instant,
    ) -> anyhow::Result<Outcome> {
        if let Some(error) = self.host_error {
            return Err(error.context("cannot journal a write"));
        }
        let requests = self.requests.into_iter().map(|(record, under_way)| match under_way {
            Some(started) => RequestRecord {
                error: Some("the run ended before an answer came".to_owned()),
                duration_ms: elapsed_ms(started),
                ..record
            },
            None => record,
        });
        Ok(Outcome {
            result,
            requests: requests.collect(),
            logs: self.logs,
            duration_ms: elapsed_ms(started),
        })
    }
}

fn elapsed_ms(since: Instant) -> u64 {
    since.elapsed().as_millis() as u64
}
