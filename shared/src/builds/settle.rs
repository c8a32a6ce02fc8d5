//! The last step of every build, however it ends.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::lease::fenced;
use super::{Brief, Event, Lease, SETTLED, Status, backlog, journal};
use crate::actions::{self, Author, Basis, NewAction, Verified};
use crate::audit_log::{self, Actor};
use crate::connectors::{self, Note};
use crate::db::{Json, Tx, outlast, sql};
use crate::events::{Notice, tools_topic};
use crate::ledger::{self, Account, EntryKind};
use crate::{App, Error, Money, Problem, Result, Timestamp, telemetry, workspaces};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The last step's draft becomes the tool.
    Succeeded(Success),
    Failed(Problem),
    Cancelled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Success {
    pub verified: Verified,
    pub basis: Basis,
    pub notes: Vec<Note>,
}

#[derive(sqlx::FromRow)]
struct Open {
    status: Status,
    last_event: i64,
    agent_id: String,
    brief: Json<Brief>,
    hold: Money,
    cost: Money,
    draft: Option<Json<NewAction>>,
}

impl Lease {
    /// Settles a build that no worker has. False if one has it, or it had ended.
    pub(super) async fn settle_unattended(app: &App, id: &str, ending: Ending) -> Result<bool> {
        let Some((lease, _)) = Self::claim(app, id).await? else { return Ok(false) };
        match lease.settle(ending).await {
            Err(Error::LeaseLost) => Ok(false),
            settled => settled.map(|()| true),
        }
    }

    /// One transaction publishes the version, charges the cost, releases the rest of the hold and
    /// writes the last event. A build whose tool cannot be published fails.
    pub async fn settle(&self, ending: Ending) -> Result<()> {
        let Err(error) = outlast(|| self.try_settle(&ending)).await else { return Ok(()) };
        let failed = Ending::Failed(error.into_problem()?);
        outlast(|| self.try_settle(&failed)).await
    }

    async fn try_settle(&self, ending: &Ending) -> Result<()> {
        let Self { app, build_id, workspace_id, .. } = self;
        let (status, error) = match ending {
            Ending::Succeeded(_) => (Status::Succeeded, None),
            Ending::Failed(problem) => (Status::Failed, Some(Json(problem))),
            Ending::Cancelled => (Status::Cancelled, None),
        };
        let mut tx = workspaces::begin_change(app, workspace_id).await?;
        // Moving the fence refuses every later write, a second settlement included.
        let open: Open = fenced!(
            self,
            ", fence = fence + 1, ended_at = $6, checkpoint = NULL, last_event = last_event + 1,
               status = CASE WHEN cancel_requested THEN 'cancelled' ELSE $4 END,
               error = CASE WHEN cancel_requested THEN NULL ELSE $5 END",
            "RETURNING status, last_event, agent_id, brief, hold, cost, draft",
            status,
            error,
            Timestamp::now(),
        )
        .optional(&mut tx)
        .await?
        .ok_or(Error::LeaseLost)?;
        let status = open.status;
        if let (Status::Succeeded, Ending::Succeeded(success)) = (status, ending) {
            self.publish(&mut tx, &open, success).await?;
            connectors::learn(&mut tx, workspace_id, &success.notes).await?;
        }

        let account = Account { workspace_id, agent_id: &open.agent_id, subject: build_id };
        ledger::post(&mut tx, account, EntryKind::Settlement, open.cost).await?;
        ledger::post(&mut tx, account, EntryKind::Refund, open.hold - open.cost).await?;
        backlog::leave(&mut tx, workspace_id).await?;
        journal::forget_responses(&mut tx, build_id).await?;
        let build = super::load(app, &mut tx, build_id).await?;
        self.commit(tx, Event::new(open.last_event, SETTLED, json!(build))).await?;
        if status == Status::Succeeded {
            app.bus.publish(&tools_topic(workspace_id), Notice::Changed);
        }
        telemetry::build_settled(&build.summary);
        tracing::info!(build = build_id, %status, cost = %open.cost, "settled");
        Ok(())
    }

    async fn publish(&self, tx: &mut Tx, open: &Open, success: &Success) -> Result<()> {
        let Self { build_id, workspace_id, .. } = self;
        let draft = open.draft.as_ref().ok_or_else(|| anyhow::anyhow!("no draft to publish"))?;
        let key = match &open.brief.key {
            Some(reserved) => reserved.clone(),
            None => actions::free_key(tx, workspace_id, draft.key.as_deref().unwrap_or("")).await?,
        };
        let author = Author {
            workspace_id,
            agent_id: &open.agent_id,
            build_id: Some(build_id),
            verified: Some(success.verified),
            basis: &success.basis,
        };
        let version = actions::publish(tx, author, &key, &draft.definition).await?;
        let actor = Actor { workspace_id, agent_id: &open.agent_id };
        let detail = json!({"version": version, "build": build_id});
        audit_log::record(tx, actor, "tool.built", &key, detail).await?;
        sql!(
            "UPDATE builds SET action_key = $2, version = $3, verified = $4, draft = NULL WHERE id = $1",
            build_id,
            &key,
            version,
            success.verified,
        )
        .run(tx)
        .await?;
        Ok(())
    }
}
