//! The documents that describe a connector's API: fetched once for all workers, then revalidated.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use quick_cache::sync::Cache;
use sandbox::{Fetch, Response, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell, OwnedMutexGuard};
use tokio::time::Instant;
use url::Url;

use crate::connections::{Access, Link};
use crate::db::{Json, Tx, sql};
use crate::{App, Result, Timestamp, ids, text};

pub(crate) const FRESH_FOR: Duration = Duration::from_secs(10 * 60);
/// For all the requests of one [`Shelf`] together.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// A page that nothing has asked for in this long is no longer linked.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
pub const MAX_DOCUMENT_BYTES: usize = 16 << 20;

/// One for each connection, so that builds that start together fetch once.
static TURNS: LazyLock<Cache<String, Arc<Mutex<()>>>> = LazyLock::new(|| Cache::new(1024));

/// The headers that ask whether a document has changed.
pub(crate) type Conditions = Vec<(String, String)>;

/// A stored document, without its body.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Document {
    /// After redirects.
    pub url: Url,
    pub content_type: String,
    pub sha256: String,
    request: String,
    conditions: Conditions,
}

/// A document, or why it could not be had.
pub type Outcome = Result<Document, String>;

/// By request.
type Entries = HashMap<String, (Timestamp, Outcome)>;

/// One look at a connection's documents. It makes one query if all that it is asked for is fresh.
pub struct Shelf<'a> {
    app: &'a App,
    link: &'a Link,
    target: Arc<Target>,
    edition: String,
    entries: Entries,
    turn: OnceCell<Turn>,
}

struct Turn {
    _guard: OwnedMutexGuard<()>,
    /// Read again after waiting, since whoever went first has filled them.
    entries: Entries,
    access: Access,
    deadline: Instant,
}

impl<'a> Shelf<'a> {
    pub async fn open(app: &'a App, link: &'a Link) -> Result<Self> {
        let target = link.open(app)?;
        let urls = (&target.base_url, &target.graphql_url, &link.connector.profile.docs_url);
        let mut shelf = Self {
            app,
            link,
            edition: ids::digest(json!(urls).to_string()),
            target,
            entries: Entries::new(),
            turn: OnceCell::new(),
        };
        shelf.entries = shelf.stored().await?;
        Ok(shelf)
    }

    /// The connection's own, where it has one.
    pub fn base_url(&self) -> &Url {
        &self.target.base_url
    }

    pub fn graphql_url(&self) -> Option<&Url> {
        self.target.graphql_url.as_ref()
    }

    /// Credentials go along only to the base URL's origin.
    pub async fn get(&self, url: &Url) -> Result<Outcome> {
        self.obtain(format!("GET {url}"), Fetch::get(url)).await
    }

    /// The answer to an introspection query. One without a schema counts as a failure.
    pub async fn introspect(&self, url: &Url, query: &'static str) -> Result<Outcome> {
        let fetch = Fetch { json: Some(json!({ "query": query })), ..Fetch::get(url) };
        self.obtain(format!("POST {url}"), fetch).await
    }

    /// None if another worker has just replaced the document.
    pub async fn body(&self, document: &Document) -> Result<Option<Vec<u8>>> {
        let stored: Option<(Json<Outcome>, Vec<u8>)> = sql!(
            "SELECT outcome, body FROM documents WHERE connection_id = $1 AND request = $2",
            &self.link.connection_id,
            &document.request,
        )
        .optional(&self.app.db)
        .await?;
        let is_same = |now: &Outcome| now.as_ref().is_ok_and(|now| now.sha256 == document.sha256);
        Ok(stored.filter(|(now, _)| is_same(now)).map(|(_, body)| body))
    }

    async fn stored(&self) -> Result<Entries> {
        let rows: Vec<(String, Timestamp, Json<Outcome>)> = sql!(
            "SELECT request, fresh_until, outcome FROM documents
             WHERE connection_id = $1 AND edition = $2",
            &self.link.connection_id,
            &self.edition,
        )
        .all(&self.app.db)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(request, until, outcome)| (request, (until, outcome.0)))
            .collect())
    }

    async fn take_turn(&self) -> Result<Turn> {
        let access = self.link.access(self.app).await?;
        let lock: Result<_> =
            TURNS.get_or_insert_with(&self.link.connection_id, || Ok(Arc::default()));
        let guard = lock?.lock_owned().await;
        let entries = self.stored().await?;
        Ok(Turn { _guard: guard, entries, access, deadline: Instant::now() + PATIENCE })
    }

    async fn obtain(&self, request: String, mut fetch: Fetch) -> Result<Outcome> {
        let fresh = |entries: &Entries| {
            let (fresh_until, outcome) = entries.get(&request)?;
            (*fresh_until > Timestamp::now()).then(|| outcome.clone())
        };
        if let Some(outcome) = fresh(&self.entries) {
            return Ok(outcome);
        }
        let turn = self.turn.get_or_try_init(|| self.take_turn()).await?;
        if let Some(outcome) = fresh(&turn.entries) {
            return Ok(outcome);
        }
        let kept = turn.entries.get(&request).and_then(|(_, outcome)| outcome.clone().ok());
        if let (Some(kept), None) = (&kept, &fetch.json) {
            fetch.headers.clone_from(&kept.conditions);
        }

        let asking =
            self.app.sandbox.egress().fetch(&fetch, Some(&turn.access.target), MAX_DOCUMENT_BYTES);
        let answer = match tokio::time::timeout_at(turn.deadline, asking).await {
            Ok(answer) => answer.map_err(|failure| failure.message),
            Err(_) => Err(format!("there was no answer within {} s", PATIENCE.as_secs())),
        };
        let is_settled = match &answer {
            Ok(Response { url, status, .. }) => {
                let needs_new_token = turn.access.note_answer(self.app, url, *status).await;
                !needs_new_token && !matches!(status, 408 | 429 | 500..)
            }
            Err(_) => false,
        };
        let fresh_until = Timestamp::now() + if is_settled { FRESH_FOR } else { RETRY_AFTER };
        match (answer.and_then(|response| usable(response, &fetch)), kept) {
            (Ok(response), _) => {
                let document = Document {
                    url: response.url.parse().unwrap_or(fetch.url),
                    content_type: response.header("content-type").unwrap_or_default().to_owned(),
                    sha256: ids::digest(&response.body),
                    request: request.clone(),
                    conditions: conditions(&response),
                };
                self.store(&request, fresh_until, Ok(document), response.body.into()).await
            }
            // Unchanged or out of reach: the stored copy serves either way.
            (Err(_), Some(kept)) => {
                let renew = sql!(
                    "UPDATE documents SET fresh_until = $3 WHERE connection_id = $1 AND request = $2",
                    &self.link.connection_id,
                    &request,
                    fresh_until,
                );
                renew.run(self.app.db.writer()).await?;
                Ok(Ok(kept))
            }
            (Err(why), None) => self.store(&request, fresh_until, Err(why), Vec::new()).await,
        }
    }

    async fn store(
        &self,
        request: &str,
        fresh_until: Timestamp,
        outcome: Outcome,
        body: Vec<u8>,
    ) -> Result<Outcome> {
        let mut tx = self.app.db.begin().await?;
        sql!(
            "DELETE FROM documents WHERE connection_id = $1 AND (edition <> $2 OR fresh_until < $3)",
            &self.link.connection_id,
            &self.edition,
            Timestamp::now() - KEPT_FOR,
        )
        .run(&mut tx)
        .await?;
        sql!(
            "INSERT INTO documents (connection_id, request, edition, fresh_until, outcome, body)
             SELECT id, $2, $3, $4, $5, $6 FROM connections WHERE id = $1
             ON CONFLICT (connection_id, request) DO UPDATE
             SET edition = $3, fresh_until = $4, outcome = $5, body = $6",
            &self.link.connection_id,
            request,
            &self.edition,
            fresh_until,
            Json(&outcome),
            body,
        )
        .run(&mut tx)
        .await?;
        tx.commit().await?;
        Ok(outcome)
    }
}

fn usable(response: Response, fetch: &Fetch) -> Result<Response, String> {
    if !(200..300).contains(&response.status) {
        return Err(format!("the server answered {}", response.status));
    }
    if fetch.json.is_some() {
        let answer: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        if !answer["data"]["__schema"].is_object() {
            let message = answer["errors"][0]["message"].as_str().unwrap_or("no reason given");
            return Err(format!("the answer holds no schema ({})", text::clip(message, 200)));
        }
    }
    Ok(response)
}

pub(crate) fn conditions(response: &Response) -> Conditions {
    [("if-none-match", "etag"), ("if-modified-since", "last-modified")]
        .into_iter()
        .filter_map(|(ask, told)| Some((ask.to_owned(), response.header(told)?.to_owned())))
        .collect()
}

/// For when the credentials change, since what a server shows depends on them.
pub(crate) async fn forget(tx: &mut Tx, connection_id: &str) -> Result<()> {
    sql!("DELETE FROM documents WHERE connection_id = $1", connection_id).run(tx).await.map(drop)
}

/// Makes the next look revalidate everything, as when the API is known to have changed.
pub async fn expire(app: &App, link: &Link) -> Result<()> {
    let past = Timestamp::now() - Duration::from_secs(1);
    let (connection_id, connector_id) = (&link.connection_id, &link.connector.id);
    sql!("UPDATE documents SET fresh_until = $2 WHERE connection_id = $1", connection_id, past)
        .run(app.db.writer())
        .await?;
    sql!("UPDATE spec_checks SET fresh_until = $2 WHERE connector_id = $1", connector_id, past)
        .run(app.db.writer())
        .await?;
    Ok(())
}
