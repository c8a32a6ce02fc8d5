//! Keeps a number of connections busy, each with one request at a time.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures::future::join_all;
use reqwest::RequestBuilder;

use crate::timings::Timings;

/// Each `call` is given a number of its own, and checks its answer. Calls under way at the end are
/// waited for, so that the count is that of all requests sent.
pub async fn sustain(connections: usize, length: Duration, call: impl AsyncFn(u64)) -> Timings {
    let (end, calls) = (Instant::now() + length, Cell::new(0));
    let connection = async |_| {
        let mut times = Vec::new();
        while let began = Instant::now()
            && began < end
        {
            call(calls.replace(calls.get() + 1)).await;
            times.push(began.elapsed());
        }
        times
    };
    join_all((0..connections).map(connection)).await.into_iter().flatten().collect()
}

/// Sends a request whose answer must be a success that holds `text`.
pub async fn expect(request: RequestBuilder, text: &str) {
    let response = request.send().await.unwrap();
    let (status, body) = (response.status(), response.bytes().await.unwrap());
    let body = String::from_utf8_lossy(&body);
    assert!(status.is_success() && body.contains(text), "no `{text}` in {status}: {body}");
}
