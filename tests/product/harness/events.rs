//! A build's stored events, as an SSE client reads them.

use eventsource_stream::Eventsource;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, future};
use reqwest::Method;
use serde_json::Value;

use super::Client;

#[derive(Debug)]
pub struct StoredEvent {
    pub id: usize,
    pub name: String,
    pub data: Value,
}

impl Client {
    /// Those after `last_seen`, without the pieces of drafts.
    pub async fn events(
        &self,
        build_id: &str,
        last_seen: usize,
    ) -> anyhow::Result<BoxStream<'static, anyhow::Result<StoredEvent>>> {
        let request = self.request(Method::GET, &format!("/v1/builds/{build_id}/events"));
        let response =
            request.header("last-event-id", last_seen).send().await?.error_for_status()?;
        let events = response.bytes_stream().eventsource().err_into();
        let stored = events.try_filter(|event| future::ready(event.event != "draft_piece"));
        let read = stored.map_ok(|event| StoredEvent {
            id: event.id.parse().unwrap(),
            name: event.event,
            data: serde_json::from_str(&event.data).unwrap(),
        });
        Ok(read.boxed())
    }
}
