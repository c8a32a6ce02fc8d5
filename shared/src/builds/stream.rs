//! A build's events: stored with the change that they report, and streamed from the store.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Context;
use futures::Stream;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agents::Caller;
use crate::db::{Tx, sql};
use crate::events::{LOOK_AGAIN, Notice, Subscription};
use crate::{App, Error, Result};

pub const SETTLED: &str = "settled";
/// A larger event is read from the store, by those who want it.
const MAX_NOTICE_BYTES: usize = 16 * 1024;
/// While Redis relays notices, one is lost only if a process dies between its commit and sending it.
const LOOK_AGAIN_WHILE_RELAYED: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::FromRow)]
pub struct Event {
    /// Pieces of a streaming draft have none, and are not stored.
    pub id: Option<i64>,
    pub name: String,
    /// One line of JSON.
    pub data: String,
}

impl Event {
    pub(super) fn new(id: i64, name: &str, data: Value) -> Self {
        Self { id: Some(id), name: name.to_owned(), data: data.to_string() }
    }

    pub(super) fn into_notice(self) -> Notice {
        if self.data.len() <= MAX_NOTICE_BYTES { Notice::Stored(self) } else { Notice::Changed }
    }
}

/// The id comes from the build's row, which stays locked until the commit, so ids appear in order.
pub(super) async fn append(tx: &mut Tx, build_id: &str, event: &Event) -> Result<()> {
    sql!(
        "INSERT INTO build_events (build_id, id, name, data) VALUES ($1, $2, $3, $4)",
        build_id,
        event.id,
        &event.name,
        &event.data,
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
            if self.ended {
                return Ok(None);
            }
            let patience =
                if self.app.bus.is_relayed() { LOOK_AGAIN_WHILE_RELAYED } else { LOOK_AGAIN };
            match self.app.stopping.run_until_cancelled(self.notices.next_within(patience)).await {
                None => return Ok(None),
                Some(Notice::Draft(piece)) => {
                    let (name, data) = ("draft_piece".to_owned(), json!(piece).to_string());
                    self.unsent.push_back(Event { id: None, name, data });
                }
                Some(Notice::Stored(event))
                    if event.id.map(|id| id - 1) == Some(self.last_seen) =>
                {
                    self.take(event)?;
                }
                Some(_) => match self.catch_up().await {
                    Err(Error::Outage(_)) => {}
                    read => read?,
                },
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
        events.into_iter().try_for_each(|event| self.take(event))
    }

    fn take(&mut self, mut event: Event) -> Result<()> {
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
        Ok(())
    }
}
