//! Waits on the guest's behalf: sends its requests, sleeps for its timers, and hands it each event.

use std::collections::HashMap;

use bytes::Bytes;
use futures::StreamExt;
use futures::future::{AbortHandle, OptionFuture, abortable};
use futures::stream::FuturesUnordered;
use http::StatusCode;
use serde::Serialize;
use tokio::sync::oneshot;

use super::imports::Fetch;
use super::instance::{Event, Instance};
use super::{Stop, tool_error};
use crate::session::Session;
use crate::{Failure, FailureCode, Response};

/// `Answer` in `guest/prelude/fetch.js`.
#[derive(Serialize)]
#[serde(untagged)]
enum Head {
    Answered { id: u32, response: ResponseHead },
    Failed { id: u32, failure: Failure },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResponseHead {
    status: u16,
    status_text: &'static str,
    url: String,
    redirected: bool,
    headers: Vec<(String, String)>,
}

/// Gives the tool's output as JSON.
pub(super) async fn run(
    mut instance: Instance,
    mut event: Event,
    session: &Session,
) -> Result<Bytes, Stop> {
    let mut under_way = FuturesUnordered::new();
    let mut abort_handles = HashMap::<u32, AbortHandle>::new();
    let mut order = Order { is_kept: session.is_journalled(), last: None };
    let result = loop {
        let turn;
        (instance, turn) = instance.turn(event).await?;
        // First, so that a request has ended before the one that retries it begins.
        turn.cancelled.iter().filter_map(|id| abort_handles.get(id)).for_each(AbortHandle::abort);
        for fetch in turn.fetches.into_iter().filter(|it| !turn.cancelled.contains(&it.id)) {
            let id = fetch.id;
            let (answer, handle) = abortable(answer(fetch, session, order.next()));
            under_way.push(answer);
            abort_handles.insert(id, handle);
        }
        if let Some(result) = turn.result {
            break result;
        }

        let mut answers = under_way.by_ref().filter_map(|answer| std::future::ready(answer.ok()));
        let timer = OptionFuture::from(turn.next_timer.map(tokio::time::sleep));
        event = tokio::select! {
            biased;
            Some(answer) = answers.next() => match answer {
                Ok(event) => event,
                Err(failure) => break Err(failure),
            },
            Some(()) = timer => Event::TimerDue,
            else => break Err(tool_error("the code stopped without a result")),
        };
    };

    // Code that fails can leave requests behind, and a write must not be cut off half sent.
    drop(instance);
    while under_way.next().await.is_some() {}
    Ok(result?)
}

/// A test that writes gets its answers in the order of its requests. The same code then draws the
/// same random numbers for the same writes, which is how a repeat is recognised.
struct Order {
    is_kept: bool,
    last: Option<oneshot::Receiver<()>>,
}

/// The end of the answer before, and what marks this one's end by being dropped.
type InLine = (Option<oneshot::Receiver<()>>, Option<oneshot::Sender<()>>);

impl Order {
    fn next(&mut self) -> InLine {
        let (end, ended) = self.is_kept.then(oneshot::channel).unzip();
        (std::mem::replace(&mut self.last, ended), end)
    }
}

/// An error is a failure that the tool may not catch.
async fn answer(
    fetch: Fetch,
    session: &Session,
    (earlier, _end): InLine,
) -> Result<Event, Failure> {
    let Fetch { id, place, request, held: _held } = fetch;
    let (head, body) = match session.send(request, OptionFuture::from(earlier)).await {
        Ok(Response { status, url, redirected, headers, body }) => {
            let reason = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
            let status_text = reason.unwrap_or_default();
            let response = ResponseHead { status, status_text, url, redirected, headers };
            (Head::Answered { id, response }, body)
        }
        Err(
            failure @ Failure {
                code: FailureCode::NetworkError | FailureCode::InvalidInput, ..
            },
        ) => (Head::Failed { id, failure }, Bytes::new()),
        Err(failure) => return Err(Failure::new(failure.code, failure.message + &place)),
    };
    let head = serde_json::to_vec(&head).expect("text and numbers");
    Ok(Event::Answer { head: head.into(), body })
}
