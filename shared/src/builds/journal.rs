//! Live tests, and the journal that keeps their writes from being sent twice.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use futures::future::BoxFuture;
use sandbox::{Journal, Outcome, Response, Verdict, Write};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Lease;
use crate::actions::Definition;
use crate::connections::BuildTesting;
use crate::db::{Json, Tx, outlast, sql};
use crate::runs::Call;
use crate::{Result, ids};

const MAX_WRITES: i64 = 20;

#[derive(Debug, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct TestWrite {
    pub attempt: i64,
    pub connector: String,
    pub method: String,
    pub url: String,
    /// Its beginning.
    pub body: Option<String>,
    /// Null if no answer came; the write may still have taken effect.
    pub status: Option<i64>,
}

impl Lease {
    /// Runs a draft on the pinned connections, whose flags are read afresh.
    pub async fn live_test(
        &self,
        draft: &Definition,
        input: Value,
        attempt: i64,
    ) -> Result<Outcome> {
        let links = self.links().await?;
        let writable = links.iter().filter(|link| link.build_testing == BuildTesting::Writes);
        let journal = Arc::new(TestJournal {
            lease: self.clone(),
            attempt,
            writable: writable.map(|link| link.connector.key.clone()).collect(),
            taken: Arc::default(),
        });
        // The same in every attempt, so that a write with a random part is recognised again.
        let seed = u64::from_str_radix(&ids::digest(&self.build_id)[..16], 16).unwrap_or_default();
        let call = Call::prepare(&self.app, draft, input, &links)?;
        call.for_testing(journal, seed)?.execute(&self.app).await
    }

    /// Whether the step now due is a test that had already written when its worker was lost.
    pub async fn was_cut_off_after_writing(&self) -> Result<bool> {
        sql!(
            "SELECT w.number FROM build_writes w JOIN builds b ON b.id = w.build_id
             WHERE b.id = $1 AND w.step > b.steps_done",
            &self.build_id,
        )
        .finds(&self.app.db)
        .await
    }
}

#[derive(Clone)]
struct TestJournal {
    lease: Lease,
    attempt: i64,
    writable: Vec<String>,
    /// The fingerprint and occurrence of each write of this test, for a tool may mean to send one
    /// twice. One that failed gives its place up, so that the tool's own retry counts as a repeat.
    taken: Arc<Mutex<Places>>,
}

/// With the ticket of each write that was sent or replayed.
type Places = HashMap<(String, i64), Option<i64>>;

#[derive(sqlx::FromRow)]
struct Earlier {
    number: i64,
    status: Option<i64>,
    response_headers: Option<Json<Vec<(String, String)>>>,
    response_body: Option<Vec<u8>>,
}

// Each call is a task of its own. The sandbox does not poll a request while the tool computes, and
// a request that held a lock for that long would stop every other writer.
impl Journal for TestJournal {
    fn begin<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, anyhow::Result<Verdict>> {
        let (journal, write) = (self.clone(), write.clone());
        let occurrence = self.take_occurrence(&write.fingerprint);
        let deciding = async move {
            let drawn = AtomicI64::new(0);
            let verdict = outlast(|| journal.decide(&write, occurrence, &drawn)).await?;
            let place = (write.fingerprint, occurrence);
            match verdict {
                Verdict::Send { ticket } | Verdict::Replay { ticket, .. } => {
                    journal.taken().insert(place, Some(ticket))
                }
                Verdict::Refuse(_) => journal.taken().remove(&place),
            };
            anyhow::Ok(verdict)
        };
        self.lease.app.tasks.spawn(deciding).map(|verdict| verdict?).boxed()
    }

    fn finish<'a>(
        &'a self,
        ticket: i64,
        response: &'a Response,
    ) -> BoxFuture<'a, anyhow::Result<()>> {
        let (journal, response) = (self.clone(), response.clone());
        let recording = async move { outlast(|| journal.record(ticket, &response)).await };
        self.lease.app.tasks.spawn(recording).map(|recorded| Ok(recorded??)).boxed()
    }

    fn abandon(&self, ticket: i64) {
        self.taken().retain(|_, holder| *holder != Some(ticket));
    }
}

impl TestJournal {
    /// `drawn` is the ticket that an earlier try drew, whose commit may have gone through unheard.
    async fn decide(&self, write: &Write, occurrence: i64, drawn: &AtomicI64) -> Result<Verdict> {
        let Write { connector, method, url, fingerprint, body_preview } = write;
        let refuse =
            |why: &str| Ok(Verdict::Refuse(format!("{method} {url} was not sent: {why}.")));
        if !self.writable.contains(connector) {
            return refuse("its connection allows only reads in tests");
        }
        let send = |ticket| Ok(Verdict::Send { ticket });
        let build_id = &self.lease.build_id;
        let mut tx = self.lease.app.db.begin().await?;
        if self.lease.check(&mut tx).await? {
            return refuse("the build has been cancelled");
        }
        let earlier: Option<Earlier> = sql!(
            "SELECT number, status, response_headers, response_body FROM build_writes
             WHERE build_id = $1 AND fingerprint = $2 AND occurrence = $3 ORDER BY number DESC LIMIT 1",
            build_id,
            fingerprint,
            occurrence,
        )
        .optional(&mut tx)
        .await?;
        match earlier {
            Some(Earlier { number, .. }) if number == drawn.load(Relaxed) => return send(number),
            Some(Earlier {
                number,
                status: Some(status @ ..400),
                response_headers,
                response_body,
            }) => {
                let response = Response {
                    status: status as u16,
                    url: url.clone(),
                    redirected: false,
                    headers: response_headers.unwrap_or_default().0,
                    body: response_body.unwrap_or_default().into(),
                };
                return Ok(Verdict::Replay { ticket: number, response });
            }
            Some(Earlier { status: None | Some(500..), .. })
                if !matches!(&**method, "PUT" | "DELETE") =>
            {
                return refuse(
                    "this very write was sent before and got a server error or no answer, \
                     so it may have taken effect",
                );
            }
            _ => {}
        }

        let (sent,): (i64,) =
            sql!("SELECT COUNT(*) FROM build_writes WHERE build_id = $1", build_id)
                .one(&mut tx)
                .await?;
        if sent >= MAX_WRITES {
            return refuse(&format!("a build's tests may send {MAX_WRITES} writes in all"));
        }
        sql!(
            "INSERT INTO build_writes
               (build_id, number, step, attempt, fingerprint, occurrence, connector, method, url, body)
             SELECT id, $2, steps_done + 1, $3, $4, $5, $6, $7, $8, $9 FROM builds WHERE id = $1",
            build_id,
            sent + 1,
            self.attempt,
            fingerprint,
            occurrence,
            connector,
            method,
            url,
            body_preview.as_deref(),
        )
        .run(&mut tx)
        .await?;
        drawn.store(sent + 1, Relaxed);
        tx.commit().await?;
        send(sent + 1)
    }

    /// Not fenced: the answer is a fact about a write that was sent, whoever has the build now.
    async fn record(&self, ticket: i64, response: &Response) -> Result<()> {
        sql!(
            "UPDATE build_writes SET status = $3, response_headers = $4, response_body = $5
             WHERE build_id = $1 AND number = $2",
            &self.lease.build_id,
            ticket,
            i64::from(response.status),
            Json(&response.headers),
            response.body.to_vec(),
        )
        .run(self.lease.app.db.writer())
        .await?;
        Ok(())
    }

    fn take_occurrence(&self, fingerprint: &str) -> i64 {
        let (mut taken, mut occurrence) = (self.taken(), 1);
        while taken.contains_key(&(fingerprint.to_owned(), occurrence)) {
            occurrence += 1;
        }
        taken.insert((fingerprint.to_owned(), occurrence), None);
        occurrence
    }

    fn taken(&self) -> MutexGuard<'_, Places> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn list(tx: &mut Tx, build_id: &str) -> Result<Vec<TestWrite>> {
    sql!(
        "SELECT attempt, connector, method, url, body, status FROM build_writes
         WHERE build_id = $1 ORDER BY number",
        build_id,
    )
    .all(tx)
    .await
}

pub(super) async fn forget_responses(tx: &mut Tx, build_id: &str) -> Result<()> {
    sql!(
        "UPDATE build_writes SET response_headers = NULL, response_body = NULL WHERE build_id = $1",
        build_id,
    )
    .run(tx)
    .await?;
    Ok(())
}
