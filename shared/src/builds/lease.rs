//! A worker's hold on a build. Every write checks the fence, so a worker that has lost its lease
//! can change nothing, and every call sits out an outage of the database.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Brief, Event, Step, StepKind, stream};
use crate::actions::{self, Basis, Definition, NewAction};
use crate::connections::{self, Link};
use crate::db::{Json, On, Tx, outlast, sql};
use crate::events::{BACKLOG, Notice};
use crate::{App, Error, Money, Result, Timestamp, telemetry};

/// Changes a build's row, locks it and extends the lease. It finds no row if the fence has moved.
/// `$1` to `$3` are taken.
macro_rules! fenced {
    ($lease:expr, $set:literal, $rest:literal $(, $arg:expr)* $(,)?) => {
        $crate::db::sql!(
            concat!(
                "UPDATE builds SET lease_until = $3, offered_until = 0, turn = -1",
                $set,
                " WHERE id = $1 AND fence = $2 ",
                $rest
            ),
            &$lease.build_id,
            $lease.fence,
            $crate::Timestamp::now() + $lease.app.settings.lease(),
            $($arg),*
        )
    };
}
pub(super) use fenced;

#[derive(Clone)]
pub struct Lease {
    pub(super) app: App,
    pub(super) build_id: String,
    pub(super) workspace_id: String,
    pub(super) fence: i64,
    connection_ids: Vec<String>,
}

/// A build as its last finished step left it.
#[derive(sqlx::FromRow)]
pub struct Assignment {
    workspace_id: String,
    fence: i64,
    connection_ids: Json<Vec<String>>,
    pub brief: Json<Brief>,
    pub hold: Money,
    pub cost: Money,
    pub steps_done: i64,
    /// JSON that only the build loop reads.
    pub checkpoint: Option<String>,
    /// This claim included.
    pub claims_without_progress: i64,
    pub traceparent: Option<String>,
}

pub struct Finished<'a> {
    /// Its place among the build's steps, from 1.
    pub number: i64,
    pub step: &'a Step,
    /// What the provider billed beyond the hold.
    pub excess: Money,
    /// For the event: the draft, or the test's requests.
    pub detail: Value,
    pub attempts_used: i64,
    /// The best draft so far.
    pub draft: Option<&'a NewAction>,
}

impl Lease {
    /// `None` if the build has ended or another worker has it. A claimed build has had its turn: if
    /// it is lost or handed back, it goes before the whole backlog.
    pub async fn claim(app: &App, build_id: &str) -> Result<Option<(Self, Assignment)>> {
        let claim = || {
            let now = Timestamp::now();
            sql!(
                "UPDATE builds SET status = 'running', fence = fence + 1, lease_until = $3, turn = -1,
                        offered_until = 0, claims_without_progress = claims_without_progress + 1,
                        claimed_by = $4, claimed_at = $2
                 WHERE id = $1 AND status IN ('queued', 'running') AND (turn >= 0 OR lease_until <= $2)
                 RETURNING workspace_id, fence, connection_ids, brief, hold, cost, steps_done,
                           checkpoint, claims_without_progress, traceparent",
                build_id,
                now,
                now + app.settings.lease(),
                &app.process_id,
            )
            .optional::<Assignment>(app.db.writer())
        };
        let claimed = outlast(claim).await?;
        Ok(claimed.map(|assignment| {
            let lease = Self {
                app: app.clone(),
                build_id: build_id.to_owned(),
                workspace_id: assignment.workspace_id.clone(),
                fence: assignment.fence,
                connection_ids: assignment.connection_ids.0.clone(),
            };
            (lease, assignment)
        }))
    }

    pub fn build_id(&self) -> &str {
        &self.build_id
    }

    pub fn workspace_id(&self) -> &str {
        &self.workspace_id
    }

    /// The pinned connections as they are now.
    pub async fn links(&self) -> Result<Vec<Link>> {
        outlast(|| connections::by_ids(&self.app, &self.workspace_id, &self.connection_ids)).await
    }

    /// The tool that a rebuild starts from. It cannot change while the build has its key.
    pub async fn current_tool(&self, key: &str) -> Result<(Definition, Basis)> {
        outlast(|| actions::current(&self.app, &self.workspace_id, key)).await
    }

    /// Extends the lease, and tells whether a cancellation has been asked for.
    pub(super) async fn check(&self, on: impl Into<On<'_>>) -> Result<bool> {
        let cancel_requested = fenced!(self, "", "RETURNING cancel_requested");
        cancel_requested.column(on).await?.pop().ok_or(Error::LeaseLost)
    }

    /// True if a cancellation has been asked for.
    pub async fn renew(&self) -> Result<bool> {
        outlast(|| self.check(self.app.db.writer())).await
    }

    /// False, with nothing started, if a cancellation has been asked for.
    pub async fn start_step(&self, kind: StepKind, attempt: i64) -> Result<bool> {
        outlast(|| self.try_start_step(kind, attempt)).await
    }

    async fn try_start_step(&self, kind: StepKind, attempt: i64) -> Result<bool> {
        let mut tx = self.app.db.begin().await?;
        let next = fenced!(
            self,
            ", last_event = last_event + 1",
            "RETURNING last_event, cancel_requested"
        );
        let (event_id, cancel_requested) = next.optional(&mut tx).await?.ok_or(Error::LeaseLost)?;
        if cancel_requested {
            return Ok(false);
        }
        let started = json!({"kind": kind, "attempt": attempt});
        self.commit(tx, Event::new(event_id, "step_started", started)).await?;
        Ok(true)
    }

    /// Commits a step's result, cost and event together, so that a resumed build neither redoes nor
    /// repays it.
    pub async fn finish_step(
        &self,
        finished: Finished<'_>,
        checkpoint: &impl Serialize,
    ) -> Result<()> {
        outlast(|| self.try_finish_step(&finished, checkpoint)).await?;
        telemetry::step_finished(finished.step, finished.excess);
        Ok(())
    }

    async fn try_finish_step(
        &self,
        finished: &Finished<'_>,
        checkpoint: &impl Serialize,
    ) -> Result<()> {
        let &Finished { number, step, excess, ref detail, attempts_used, draft } = finished;
        let mut tx = self.app.db.begin().await?;
        let recorded: Option<(i64, Money)> = fenced!(
            self,
            ", steps_done = $4, cost = cost + $5, attempts = $6, draft = $7, checkpoint = $8,
               claims_without_progress = 0, last_event = last_event + 1",
            "AND steps_done < $4 RETURNING last_event, cost",
            number,
            step.cost,
            attempts_used,
            draft.map(Json),
            Json(checkpoint),
        )
        .optional(&mut tx)
        .await?;
        // Either the lease is lost, or an earlier try committed and its answer was.
        let Some((event_id, total)) = recorded else { return self.check(&mut tx).await.map(drop) };
        sql!(
            "INSERT INTO build_steps (build_id, number, kind, attempt, ok, summary, input_tokens,
                    cached_tokens, cache_write_tokens, output_tokens, estimated, cost, excess,
                    duration_ms)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
            &self.build_id,
            number,
            step.kind,
            step.attempt,
            step.ok,
            &step.summary,
            step.usage.input_tokens,
            step.usage.cached_tokens,
            step.usage.cache_write_tokens,
            step.usage.output_tokens,
            step.usage.estimated,
            step.cost,
            excess,
            step.duration_ms,
        )
        .run(&mut tx)
        .await?;
        let finished = json!({"step": step, "total": total, "detail": detail});
        self.commit(tx, Event::new(event_id, "step_finished", finished)).await
    }

    /// Lets another worker have the build at once, and counts nothing against it.
    pub async fn hand_back(&self) -> Result<()> {
        let hand_back = || {
            sql!(
                "UPDATE builds SET lease_until = $3, turn = 0, fence = fence + 1,
                        claims_without_progress = 0
                 WHERE id = $1 AND fence = $2",
                &self.build_id,
                self.fence,
                Timestamp::now(),
            )
            .run(self.app.db.writer())
        };
        outlast(hand_back).await?;
        self.app.bus.publish(BACKLOG, Notice::Changed);
        Ok(())
    }

    /// Stores the event with the change that it reports, and tells the build's readers.
    pub(super) async fn commit(&self, mut tx: Tx, event: Event) -> Result<()> {
        stream::append(&mut tx, &self.build_id, &event).await?;
        tx.commit().await?;
        self.app.bus.publish(&self.build_id, event.into_notice());
        Ok(())
    }
}
