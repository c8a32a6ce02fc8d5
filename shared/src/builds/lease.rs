//! A worker's hold on a build. Every write checks the fence, so a worker that has lost its lease
//! can change nothing.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Brief, Step, StepKind, stream};
use crate::actions::{self, Basis, Definition, NewAction};
use crate::connections::{self, Link};
use crate::db::{Json, Tx, sql};
use crate::events::Notice;
use crate::{App, Error, Money, Result, Timestamp, telemetry};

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
    /// JSON that only the build loop reads.
    pub checkpoint: Option<String>,
    /// This claim included.
    pub claims_without_progress: i64,
    pub traceparent: Option<String>,
}

pub struct Finished<'a> {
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
        let now = Timestamp::now();
        let claimed: Option<Assignment> = sql!(
            "UPDATE builds SET status = 'running', fence = fence + 1, lease_until = $3, turn = -1,
                    offered_until = 0, claims_without_progress = claims_without_progress + 1,
                    claimed_by = $4, claimed_at = $2
             WHERE id = $1 AND ended_at IS NULL AND lease_until <= $2
             RETURNING workspace_id, fence, connection_ids, brief, hold, cost, checkpoint,
                       claims_without_progress, traceparent",
            build_id,
            now,
            now + app.settings.lease(),
            &app.process_id,
        )
        .optional(app.db.writer())
        .await?;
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
        connections::by_ids(&self.app, &self.workspace_id, &self.connection_ids).await
    }

    /// The tool that a rebuild starts from. It cannot change while the build has its key.
    pub async fn current_tool(&self, key: &str) -> Result<(Definition, Basis)> {
        actions::current(&self.app, &self.workspace_id, key).await
    }

    /// Extends the lease, locks the build's row, and tells whether a cancellation has been asked for.
    pub(super) async fn check(&self, tx: &mut Tx) -> Result<bool> {
        let cancel_requested = sql!(
            "UPDATE builds SET lease_until = $3, offered_until = 0
             WHERE id = $1 AND fence = $2 AND ended_at IS NULL RETURNING cancel_requested",
            &self.build_id,
            self.fence,
            Timestamp::now() + self.app.settings.lease(),
        );
        cancel_requested.column(tx).await?.pop().ok_or(Error::LeaseLost)
    }

    /// True if a cancellation has been asked for.
    pub async fn renew(&self) -> Result<bool> {
        let mut tx = self.app.db.begin().await?;
        let cancel_requested = self.check(&mut tx).await?;
        tx.commit().await?;
        Ok(cancel_requested)
    }

    /// False, with nothing started, if a cancellation has been asked for.
    pub async fn start_step(&self, kind: StepKind, attempt: i64) -> Result<bool> {
        let mut tx = self.app.db.begin().await?;
        if self.check(&mut tx).await? {
            return Ok(false);
        }
        let started = json!({"kind": kind, "attempt": attempt});
        stream::append(&mut tx, &self.build_id, "step_started", started).await?;
        self.commit(tx).await?;
        Ok(true)
    }

    /// Commits a step's result, cost and event together, so that a resumed build neither redoes nor
    /// repays it.
    pub async fn finish_step(
        &self,
        finished: Finished<'_>,
        checkpoint: &impl Serialize,
    ) -> Result<()> {
        let Finished { step, excess, detail, attempts_used, draft } = finished;
        let mut tx = self.app.db.begin().await?;
        self.check(&mut tx).await?;
        let (number, total): (i64, Money) = sql!(
            "UPDATE builds SET cost = cost + $2, attempts = $3, draft = $4, checkpoint = $5,
                    steps_done = steps_done + 1, claims_without_progress = 0
             WHERE id = $1 RETURNING steps_done, cost",
            &self.build_id,
            step.cost,
            attempts_used,
            draft.map(Json),
            Json(checkpoint),
        )
        .one(&mut tx)
        .await?;
        sql!(
            "INSERT INTO build_steps (build_id, number, kind, attempt, ok, summary, input_tokens,
                    cached_tokens, output_tokens, estimated, cost, excess, duration_ms)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
            &self.build_id,
            number,
            step.kind,
            step.attempt,
            step.ok,
            &step.summary,
            step.usage.input_tokens,
            step.usage.cached_tokens,
            step.usage.output_tokens,
            step.usage.estimated,
            step.cost,
            excess,
            step.duration_ms,
        )
        .run(&mut tx)
        .await?;
        let finished = json!({"step": step, "total": total, "detail": detail});
        stream::append(&mut tx, &self.build_id, "step_finished", finished).await?;
        self.commit(tx).await?;
        telemetry::step_finished(step, excess);
        Ok(())
    }

    /// Lets another worker have the build at once. For use between steps.
    pub async fn hand_back(&self) -> Result<()> {
        sql!(
            "UPDATE builds SET lease_until = 0, fence = fence + 1, claims_without_progress = 0
             WHERE id = $1 AND fence = $2",
            &self.build_id,
            self.fence,
        )
        .run(self.app.db.writer())
        .await?;
        self.app.bus.publish(crate::events::BACKLOG, Notice::Changed);
        Ok(())
    }

    pub(super) async fn commit(&self, tx: Tx) -> Result<()> {
        tx.commit().await?;
        self.app.bus.publish(&self.build_id, Notice::Changed);
        Ok(())
    }
}
