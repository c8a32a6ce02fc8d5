//! A run's two writes: its charge before it starts, and its record before it is answered. Each is
//! durable when it returns, and shares its commit with those of other runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandbox::Failure;

use super::Status;
use crate::actions::Streaks;
use crate::db::{Batched, Many, Tx, row};
use crate::idempotency::{self, IdempotencyKey};
use crate::ledger::{self, EntryKind};
use crate::{App, Error, Money, Result, Timestamp};

/// A new run. Its JSON is text already, so that the shared commit does not wait for that.
pub(crate) struct Opening {
    pub id: String,
    pub workspace_id: String,
    pub agent_id: String,
    pub action_id: String,
    pub version: i64,
    pub connection_ids: String,
    pub status: Status,
    pub input: String,
    pub fixed: String,
    pub call_hash: Option<String>,
    pub cost: Money,
    pub deadline: Timestamp,
    pub created_at: Timestamp,
    pub idempotency: Option<IdempotencyKey>,
}

/// How a run ended.
pub(crate) struct Ending {
    pub id: String,
    pub action_id: String,
    pub version: i64,
    pub status: Status,
    pub output: String,
    pub error: Option<Failure>,
    /// For drift, which the tool's maker reads.
    pub masked_error: Option<Failure>,
    pub requests: String,
    pub logs: String,
    pub duration_ms: i64,
}

pub(crate) enum Write {
    Open(Box<Opening>),
    End(Arc<Ending>),
}

pub(crate) enum Written {
    Done,
    /// An opening that could not be paid for.
    Refused(Error),
    /// An ending, in a batch where some run had been given up for dead. The store tells which.
    Doubtful,
}

impl Write {
    pub async fn commit(self, app: &App, workspace_id: &str) -> Result<Written> {
        // SQLite has one writer anyway. In PostgreSQL, one workspace's lock must not hold up others.
        let lane = if app.db.is_postgres() { workspace_id } else { "" };
        app.run_writes.submit(app, lane, self).await
    }
}

impl Batched for Write {
    type Answer = Written;

    fn bytes(&self) -> usize {
        match self {
            Self::Open(run) => run.input.len(),
            Self::End(run) => run.output.len() + run.requests.len() + run.logs.len(),
        }
    }

    async fn all(app: &App, writes: &[Self]) -> Result<Vec<Written>> {
        let (mut openings, mut endings) = (Vec::new(), Vec::new());
        for write in writes {
            match write {
                Self::Open(opening) => openings.push(&**opening),
                Self::End(ending) => endings.push(&**ending),
            }
        }
        let mut tx = app.db.begin().await?;
        let mut refusals = charge(&mut tx, &openings).await?;
        openings.retain(|opening| !refusals.contains_key(opening.id.as_str()));
        insert(app, &mut tx, &openings).await?;
        let all_ended = end(&mut tx, &endings).await?;
        tx.commit().await?;
        let answer = |write: &Self| match write {
            Self::Open(run) => {
                refusals.remove(run.id.as_str()).map_or(Written::Done, Written::Refused)
            }
            Self::End(_) if all_ended => Written::Done,
            Self::End(_) => Written::Doubtful,
        };
        Ok(writes.iter().map(answer).collect())
    }
}

/// The refusals, by run.
async fn charge<'a>(tx: &mut Tx, openings: &[&'a Opening]) -> Result<BTreeMap<&'a str, Error>> {
    let mut bills = BTreeMap::<_, Vec<&str>>::new();
    for run in openings.iter().filter(|run| run.cost > Money::ZERO) {
        bills.entry((&run.workspace_id, &run.agent_id, run.cost)).or_default().push(&run.id);
    }
    let mut refusals = BTreeMap::new();
    for ((workspace_id, agent_id, price), ids) in bills {
        // Where the money does not cover them all, it goes to the first.
        let mut unpaid = vec![&ids[..]];
        while let Some(ids) = unpaid.pop() {
            let kind = EntryKind::RunCharge;
            match (ledger::spend_on_each(tx, workspace_id, agent_id, ids, kind, price).await, ids) {
                (Err(refusal @ Error::Refused(..)), [id]) => drop(refusals.insert(*id, refusal)),
                (Err(Error::Refused(..)), _) => unpaid.extend(ids.chunks(1).rev()),
                (paid, _) => paid?,
            }
        }
    }
    Ok(refusals)
}

pub(super) async fn insert(app: &App, tx: &mut Tx, openings: &[&Opening]) -> Result<()> {
    let values = |run: &&Opening| {
        row![
            &run.id,
            &run.workspace_id,
            &run.agent_id,
            &run.action_id,
            run.version,
            &run.connection_ids,
            run.status,
            &run.input,
            &run.fixed,
            run.call_hash.as_deref(),
            run.cost,
            run.deadline,
            run.created_at,
        ]
    };
    let before = "INSERT INTO runs (id, workspace_id, agent_id, action_id, version, connection_ids,
                                    status, input, fixed, call_hash, cost, deadline, created_at)";
    Many { before, rows: openings.iter().map(values).collect(), after: "" }.run(tx).await?;
    for run in openings {
        if let Some(retry) = &run.idempotency {
            idempotency::remember_for(app, tx, &run.agent_id, retry, &run.id).await?;
        }
    }
    Ok(())
}

/// Whether all were still running.
async fn end(tx: &mut Tx, endings: &[&Ending]) -> Result<bool> {
    let values = |run: &&Ending| {
        let error = run.error.as_ref().map(crate::Json);
        row![&run.id, run.status, &run.output, error, &run.requests, &run.logs, run.duration_ms]
    };
    let update = Many {
        before: "UPDATE runs SET status = e.column2, output = e.column3, error = e.column4,
                   requests = e.column5, logs = e.column6, duration_ms = e.column7, deadline = NULL
                 FROM (",
        rows: endings.iter().map(values).collect(),
        after: ") AS e WHERE runs.id = e.column1 AND runs.status = 'running'",
    };
    let ended = update.run(tx).await?;
    let mut streaks = Streaks::default();
    for run in endings {
        streaks.count(&run.action_id, run.version, run.masked_error.as_ref());
    }
    streaks.store(tx).await?;
    Ok(ended == endings.len() as u64)
}
