//! The build loop: run the step that is due, commit it, and repeat until there is an ending.

use std::time::Instant;

use anyhow::Context;
use serde_json::Value;
use shared::actions::{Basis, Definition, Verified};
use shared::builds::{Assignment, Brief, Ending, Finished, Lease, Step, StepKind, Success, Usage};
use shared::connectors::Note;
use shared::events::{DraftPiece, Notice};
use shared::telemetry::traces::{self, FutureExt};
use shared::text::clip;
use shared::{App, Error, Money, Problem, Result};
use tokio_util::sync::CancellationToken;

use crate::model::{Prompt, Reply, Role};
use crate::progress::{Next, Progress};
use crate::{Worker, compile, draft, judge, research, test};

/// A build that has lost this many workers without finishing a step is probably what kills them.
const MAX_CLAIMS: i64 = 4;
/// The first description and the latest feedback are enough for the next rebuild.
const KEPT_REQUESTS: usize = 6;

pub struct Job<'a> {
    pub worker: &'a Worker,
    pub app: &'a App,
    pub lease: &'a Lease,
    pub brief: Brief,
    /// In a rebuild, the version that is being served.
    pub earlier: Option<(Definition, Basis)>,
    pub progress: Progress,
    pub cancelled: &'a CancellationToken,
    hold_left: Money,
    steps_done: i64,
    /// What the step under way has used.
    billed: (Usage, Money),
}

/// What a step has to say for itself.
pub struct Report {
    pub ok: bool,
    pub summary: String,
    pub detail: Value,
}

impl Report {
    pub fn passed(summary: impl Into<String>) -> Self {
        Self { ok: true, summary: summary.into(), detail: Value::Null }
    }

    pub fn failed(summary: impl Into<String>) -> Self {
        Self { ok: false, ..Self::passed(summary) }
    }

    pub fn with(self, detail: Value) -> Self {
        Self { detail, ..self }
    }
}

pub async fn run(
    worker: &Worker,
    lease: &Lease,
    assignment: Assignment,
    cancelled: &CancellationToken,
) -> Result<()> {
    if let Some(problem) = cannot_resume(lease, &assignment).await? {
        return lease.settle(Ending::Failed(problem)).await;
    }
    let mut job = Job::resume(worker, lease, assignment, cancelled).await?;
    loop {
        let kind = match &job.progress.next {
            Next::End(ending) => return lease.settle(ending.clone()).await,
            Next::Compile => StepKind::Compile,
            Next::Research | Next::LookUp(_) => StepKind::Research,
            Next::Draft => StepKind::Draft,
            Next::Test => StepKind::Test,
            Next::Judge(_) => StepKind::Judge,
        };
        if worker.app.stopping.is_cancelled() && !cancelled.is_cancelled() {
            return lease.hand_back().await;
        }
        if !lease.start_step(kind, job.progress.attempt).await? {
            return lease.settle(Ending::Cancelled).await;
        }
        job.step(kind).with_context(traces::step(kind)).await?;
    }
}

async fn cannot_resume(lease: &Lease, assignment: &Assignment) -> Result<Option<Problem>> {
    if assignment.claims_without_progress > MAX_CLAIMS {
        let message = "Several workers in a row stopped while on this build. Only its finished steps \
                       were charged. The operator's log says more.";
        return Ok(Some(Problem::new("workers_lost", message)));
    }
    if assignment.checkpoint.is_some() && lease.was_cut_off_after_writing().await? {
        let message = "The worker stopped during a live test that had begun to write, so the test was \
                       not run again. Check the build's `writes` on the API, then build again.";
        return Ok(Some(Problem::new("test_interrupted", message)));
    }
    Ok(None)
}

impl<'a> Job<'a> {
    async fn resume(
        worker: &'a Worker,
        lease: &'a Lease,
        assignment: Assignment,
        cancelled: &'a CancellationToken,
    ) -> Result<Self> {
        let brief = assignment.brief.0;
        let earlier = match (&brief.feedback, &brief.key) {
            (Some(_), Some(key)) => Some(lease.current_tool(key).await?),
            _ => None,
        };
        let progress = match &assignment.checkpoint {
            Some(stored) => serde_json::from_str(stored).context("a build's checkpoint")?,
            None if brief.operation.is_some() => Progress::new(Next::Compile),
            None => Progress::new(Next::Research),
        };
        let (hold_left, steps_done) = (assignment.hold - assignment.cost, assignment.steps_done);
        let (app, billed) = (&worker.app, Default::default());
        Ok(Self {
            worker,
            app,
            lease,
            brief,
            earlier,
            progress,
            cancelled,
            hold_left,
            steps_done,
            billed,
        })
    }

    async fn step(&mut self, kind: StepKind) -> Result<()> {
        let (began, attempt) = (Instant::now(), self.progress.attempt);
        let done = match self.progress.next.clone() {
            Next::Compile => compile::run(self).await,
            Next::Research => research::run(self).await,
            Next::LookUp(lookups) => research::look_up(self, &lookups).await,
            Next::Draft => draft::run(self).await,
            Next::Test => test::run(self).await,
            Next::Judge(evidence) => judge::run(self, evidence).await,
            Next::End(_) => return Ok(()),
        };
        // A refusal is something that no further attempt can mend.
        let report = done.or_else(|error| {
            let problem = error.into_problem()?;
            self.progress.fail(&problem.code, &problem.message);
            Ok::<_, Error>(Report::failed(problem.message))
        })?;

        let (usage, billed) = std::mem::take(&mut self.billed);
        let cost = billed.min(self.hold_left);
        self.hold_left = self.hold_left - cost;
        self.steps_done += 1;
        let step = Step {
            kind,
            attempt,
            ok: report.ok,
            summary: clip(&report.summary, 600).into_owned(),
            usage,
            cost,
            duration_ms: began.elapsed().as_millis() as i64,
        };
        let finished = Finished {
            number: self.steps_done,
            step: &step,
            excess: billed - cost,
            detail: report.detail,
            attempts_used: self.progress.attempts_used,
            draft: self.progress.tool.as_ref(),
        };
        if finished.excess > Money::ZERO {
            let (build, excess) = (self.lease.build_id(), finished.excess);
            tracing::warn!(build, %excess, "the provider billed more than the hold; the operator bears it");
        }
        self.lease.finish_step(finished, &self.progress).await
    }

    /// The step's one model call.
    pub async fn ask(&mut self, prompt: Prompt) -> Result<Reply> {
        let models = self.worker.models.as_ref().ok_or_else(|| compile::model_required(""))?;
        let (bus, build_id, attempt) =
            (&self.app.bus, self.lease.build_id(), self.progress.attempt);
        let on_text = |text: &str| {
            if prompt.role == Role::Drafting && !text.is_empty() {
                bus.publish(build_id, Notice::Draft(DraftPiece { attempt, text: text.to_owned() }));
            }
        };
        let reply = models.ask(&prompt, self.hold_left, self.cancelled, on_text).await;
        let reply = reply.map_err(|problem| stop(&problem.code, problem.message))?;
        self.billed = (reply.usage, reply.cost);
        if self.cancelled.is_cancelled() {
            return Err(cancelled());
        }
        Ok(reply)
    }

    /// All that the tool has been asked to do, oldest first.
    pub fn requests(&self) -> Vec<String> {
        let earlier = self.earlier.iter().flat_map(|(_, basis)| basis.requests.iter().cloned());
        let mut requests: Vec<_> = earlier.collect();
        if requests.is_empty() {
            requests.push(self.brief.description.clone());
        }
        requests.extend(self.brief.feedback.clone());
        requests.drain(1..requests.len().saturating_sub(KEPT_REQUESTS - 1).max(1));
        requests
    }

    /// A rebuild keeps the earlier context unless it brings its own.
    pub fn context(&self) -> Option<&str> {
        self.brief.context.as_deref().or_else(|| self.earlier.as_ref()?.1.context.as_deref())
    }

    pub fn succeed(&mut self, verified: Verified, notes: Vec<Note>) {
        let basis = Basis {
            requests: self.requests(),
            context: self.context().map(str::to_owned),
            cases: self.progress.cases.clone(),
        };
        self.progress.next = Next::End(Ending::Succeeded(Success { verified, basis, notes }));
    }

    pub fn tool(&self) -> Result<&Definition> {
        Ok(&self
            .progress
            .tool
            .as_ref()
            .context("a step needs a draft, and there is none")?
            .definition)
    }
}

/// Ends the build with this failure, once the step under way is recorded.
pub fn stop(code: &str, message: impl Into<String>) -> Error {
    Error::conflict(code, message)
}

/// Settling sees the request to cancel, which outranks any other ending.
pub fn cancelled() -> Error {
    stop("cancelled", "Cancelled.")
}
