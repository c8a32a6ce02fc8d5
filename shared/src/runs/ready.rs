//! What an agent's calls of one tool have in common, kept from one call to the next.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::pipeline::Plan;
use crate::actions::{self, Candidate};
use crate::agents::Caller;
use crate::connections::{self, Link};
use crate::{App, Json, Result};

const KEPT_TOOLS: usize = 2048;
const KEPT_BYTES: u64 = 32 * 1024 * 1024;
/// Beside its definition: the connection, and what finds its secrets.
const BYTES_PER_TOOL: u64 = 8 * 1024;

pub(super) struct Ready {
    pub tool: Candidate,
    pub plan: Plan,
    definition_bytes: u64,
    /// The workspace's, from before any of this was read.
    revision: i64,
}

/// By agent and key. An entry serves only a caller that was authenticated at its revision, so
/// a change in any process holds for the very next call, with no notice to lose.
pub(crate) struct ReadyTools(Cache<(String, String), Arc<Ready>, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<(String, String), Arc<Ready>> for BySize {
    fn weight(&self, _: &(String, String), ready: &Arc<Ready>) -> u64 {
        BYTES_PER_TOOL + ready.definition_bytes
    }
}

impl Default for ReadyTools {
    fn default() -> Self {
        Self(Cache::with_weighter(KEPT_TOOLS, KEPT_BYTES, BySize))
    }
}

impl Ready {
    pub async fn find(app: &App, caller: &Caller, key: &str) -> Result<Arc<Self>> {
        let Some(revision) = caller.revision() else {
            return Ok(Arc::new(Self::read(app, caller, key, 0).await?));
        };
        let id = (caller.agent_id.clone(), key.to_owned());
        if let Some(kept) = app.ready_tools.0.get(&id)
            && kept.revision == revision
            && kept.tool.shows_to(caller)
        {
            return Ok(kept);
        }
        // Boxed, because this large future is rarely needed.
        let ready = Arc::new(Box::pin(Self::read(app, caller, key, revision)).await?);
        // A grant changes by itself, with no new revision.
        if !ready.plan.links().iter().any(Link::uses_oauth) {
            app.ready_tools.0.insert(id, ready.clone());
        }
        Ok(ready)
    }

    async fn read(app: &App, caller: &Caller, key: &str, revision: i64) -> Result<Self> {
        Self::of(app, caller, actions::runnable(app, caller, key).await?, revision).await
    }

    pub async fn of(app: &App, caller: &Caller, tool: Candidate, revision: i64) -> Result<Self> {
        let Caller { workspace_id, environment, .. } = caller;
        let mut links = Vec::new();
        for connector in tool.offered.definition.connectors() {
            links.push(connections::for_run(app, workspace_id, connector, environment).await?);
        }
        let plan = Plan::new(app, tool.offered.definition.clone(), &links)?;
        let definition_bytes = Json(&*tool.offered.definition).text().len() as u64;
        Ok(Self { tool, plan, definition_bytes, revision })
    }
}
