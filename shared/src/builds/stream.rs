//! A build's events: stored with the change that they report, and streamed from the store.

use std::collections::VecDeque;

use anyhow::Context;
use futures::Stream;
use serde_json::{Value, json};

use crate::agents::Caller;
use crate::db::{Json, Tx, sql};
use crate::events::{Notice, Subscription};
use crate::{App, Result};

pub const SETTLED: &str = "settled";

#[derive(Debug, sqlx::FromRow)]
pub struct Event {
    /// Pieces of a streaming draft have none, and are not stored.
    pub id: Option<i64>,
    pub name: String,
    /// One line of JSON.
    pub data: String,
}

pub(super) async fn append(tx: &mut Tx, build_id: &str, name: &str, data: Value) -> Result<()> {
    // The build's row stays locked until the commit, so ids become visible in order.
    let (id,): (i64,) = sql!(
        "UPDATE builds SET last_event = last_event + 1 WHERE id = $1 RETURNING last_event",
        build_id
    )
    .one(&mut *tx)
    .await?;
    sql!(
        "INSERT INTO build_events (build_id, id, name, data) VALUES ($1, $2, $3, $4)",
        build_id,
        id,
        name,
        Json(data),
    )
    .run(tx)
    .await?;
    Ok(())
}

/// Every event after `last_seen`, once and in order. It ends after `settled`, or if the process stops.
pub async fn stream(
    app: &App,
    caller: &Caller,
    build_id: &str,
    last_seen: i64,
) -> Result<impl Stream<Item = Result<Event>> + use<>> {
    super::require_readable(app, caller, build_id).await?;
    let mut reader = Reader {
        notices: app.bus.subscribe(build_id),
        app: app.clone(),
        build_id: build_id.to_owned(),
        last_seen,
        unsent: VecDeque::new(),
        ended: false,
    };
    reader.catch_up().await?;
    Ok(futures::stream::try_unfold(reader, Reader::next))
}

struct Reader {
    app: App,
    build_id: String,
    notices: Subscription,
    last_seen: i64,
    unsent: VecDeque<Event>,
    ended: bool,
}

impl Reader {
    async fn next(mut self) -> Result<Option<(Event, Self)>> {
        loop {
            if let Some(event) = self.unsent.pop_front() {
                return Ok(Some((event, self)));
            }
            if self.ended || self.app.stopping.is_cancelled() {
                return Ok(None);
            }
            match self.notices.next().await {
                Notice::Draft(piece) => {
                    let (name, data) = ("draft_piece".to_owned(), json!(piece).to_string());
                    self.unsent.push_back(Event { id: None, name, data });
                }
                _ => self.catch_up().await?,
            }
        }
    }

    async fn catch_up(&mut self) -> Result<()> {
        // `settled` is read even by one who has seen it, so that their stream ends too.
        let events: Vec<Event> = sql!(
            "SELECT id, name, data FROM build_events
             WHERE build_id = $1 AND (id > $2 OR name = $3) ORDER BY id",
            &self.build_id,
            self.last_seen,
            SETTLED,
        )
        .all(&self.app.db)
        .await?;
        for mut event in events {
            if event.name == SETTLED {
                self.ended = true;
                // The worker that stored it may not know the API's address.
                let mut build: Value = serde_json::from_str(&event.data).context("an event")?;
                build["url"] = super::url(&self.app, &self.build_id).into();
                event.data = build.to_string();
            }
            if let Some(id) = event.id.filter(|id| *id > self.last_seen) {
                self.last_seen = id;
                self.unsent.push_back(event);
            }
        }
        Ok(())
    }
}
