//! A build with all that its events say, for a reader who wants the whole story at once.

use std::time::Duration;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::{Build, Event, Step, StepKind};
use crate::actions::Definition;
use crate::agents::Caller;
use crate::db::{Json, sql};
use crate::{App, Result};

pub struct History {
    pub build: Build,
    pub steps: Vec<DetailedStep>,
    /// The step that has started and not finished.
    pub under_way: Option<StartedStep>,
    /// In a rebuild, the version that it began from.
    pub earlier: Option<Definition>,
    pub last_event: i64,
}

#[derive(Deserialize)]
pub struct DetailedStep {
    pub step: Step,
    /// The draft, or the test's requests.
    pub detail: Value,
}

#[derive(Deserialize)]
pub struct StartedStep {
    pub kind: StepKind,
    pub attempt: i64,
}

pub async fn history(app: &App, caller: &Caller, id: &str) -> Result<History> {
    let build = super::get(app, caller, id, Duration::ZERO).await?;
    // `settled` is left for a stream to bring, as the build may have ended since it was read.
    let events = sql!(
        "SELECT id, name, data FROM build_events WHERE build_id = $1 AND name <> $2 ORDER BY id",
        id,
        super::SETTLED,
    );
    let earlier = earlier(app, id).await?;
    let mut history = History { build, steps: Vec::new(), under_way: None, earlier, last_event: 0 };
    for Event { id, name, data } in events.all(&app.db).await? {
        history.last_event = id.unwrap_or_default();
        match name.as_str() {
            "step_started" => history.under_way = serde_json::from_str(&data).context(name)?,
            "step_finished" => {
                history.steps.push(serde_json::from_str(&data).context(name)?);
                history.under_way = None;
            }
            _ => {}
        }
    }
    if history.steps.len() < history.build.steps.len() {
        // The events have been pruned, and the details with them.
        let steps = history.build.steps.iter().cloned();
        history.steps = steps.map(|step| DetailedStep { step, detail: Value::Null }).collect();
    }
    Ok(history)
}

async fn earlier(app: &App, build_id: &str) -> Result<Option<Definition>> {
    let versions = sql!(
        "SELECT v.definition FROM builds b
         JOIN actions a ON a.workspace_id = b.workspace_id AND a.key = b.action_key
         JOIN action_versions v ON v.action_id = a.id AND v.created_at <= b.created_at
         WHERE b.id = $1 ORDER BY v.version DESC LIMIT 1",
        build_id,
    );
    Ok(versions.column::<Json<Definition>>(&app.db).await?.pop().map(|definition| definition.0))
}
