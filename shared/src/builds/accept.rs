//! Step one of a build: every free check, and then the hold.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Brief, Build, Event, MAX_ATTEMPTS, NewBuild, Rebuild, Status, backlog, stream};
use crate::actions::{self, MAX_DESCRIPTION_BYTES};
use crate::agents::Caller;
use crate::connections::{self, Link};
use crate::db::{Json, On, sql};
use crate::events::{BACKLOG, Notice};
use crate::ledger::{self, Account, EntryKind};
use crate::telemetry::traces;
use crate::{App, Error, Money, Result, Timestamp, idempotency, ids, policy, text, workspaces};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    /// The most that a build costs. What it does not use is refunded.
    pub hold: Money,
    pub max_attempts: i64,
    pub available: Money,
}

pub async fn quote(app: &App, caller: &Caller) -> Result<Quote> {
    let available = ledger::balance(app, caller).await?.available;
    Ok(Quote { hold: app.settings.build_hold, max_attempts: MAX_ATTEMPTS, available })
}

pub async fn create(app: &App, caller: &Caller, new: NewBuild) -> Result<Build> {
    let id = idempotency::once(app, caller, async {
        policy::require_tool_changes(app, caller).await?;
        let hold = new.hold;
        let mut brief = Brief::of(new)?;
        let mut links =
            pin(app, caller, brief.connector.as_deref(), brief.environment.as_deref()).await?;
        if let Some(name) = &brief.operation {
            let (link, operation) = find_operation(app, links, name).await?;
            (links, brief.operation) = (vec![link], Some(operation));
        }
        accept(app, caller, brief, &links, hold).await
    });
    super::read(app, &id.await?).await
}

pub async fn rebuild(app: &App, caller: &Caller, key: &str, asked: Rebuild) -> Result<Build> {
    let id = idempotency::once(app, caller, async {
        policy::require_tool_changes(app, caller).await?;
        let action = actions::changeable(&app.db, caller, key).await?.undeleted()?;
        let definition = &action.current.definition;
        definition.require_rebuildable(key)?;
        let moves = asked.connector.is_some();
        let mut brief = Brief::of(NewBuild {
            description: definition.description.clone(),
            connector: asked.connector.or_else(|| Some(definition.connector.clone())),
            operation: asked.operation,
            key: Some(action.key.clone()),
            context: asked.context,
            example_input: asked.example_input,
            environment: asked.environment,
            ..NewBuild::default()
        })?;
        brief.feedback = Some(text::required("feedback", &asked.feedback, MAX_DESCRIPTION_BYTES)?);
        let (mut links, environment) = (Vec::new(), brief.environment.as_deref());
        if let Some(name) = &brief.operation {
            let candidates = pin(app, caller, brief.connector.as_deref(), environment).await?;
            let (link, operation) = find_operation(app, candidates, name).await?;
            (links, brief.operation) = (vec![link], Some(operation));
        } else if moves {
            let message = "A rebuild takes `connector` only with `operation`.";
            return Err(Error::invalid("invalid_request", "connector", message));
        } else {
            for connector in definition.connectors() {
                links.extend(pin(app, caller, Some(connector), environment).await?);
            }
        }
        accept(app, caller, brief, &links, asked.hold).await
    });
    super::read(app, &id.await?).await
}

async fn pin(
    app: &App,
    caller: &Caller,
    connector: Option<&str>,
    environment: Option<&str>,
) -> Result<Vec<Link>> {
    let preferred = environment.unwrap_or(&caller.environment);
    let only = environment.is_some();
    connections::for_testing(app, &caller.workspace_id, connector, preferred, only).await
}

/// The one connector whose spec has the operation, and the operation's name there.
async fn find_operation(app: &App, links: Vec<Link>, name: &str) -> Result<(Link, String)> {
    let (mut found, mut closest) = (Vec::new(), Vec::new());
    let mut has_spec = false;
    for link in links {
        let Some(spec) = link.connector.spec(app).await? else { continue };
        has_spec = true;
        match spec.find(name) {
            Some(operation) => found.push((link, operation.name())),
            None => closest.extend(spec.closest(name).await?),
        }
    }
    let message = match found.len() {
        1 => return Ok(found.remove(0)),
        0 if !has_spec => "`operation` needs a connector that has a spec.".to_owned(),
        0 if closest.is_empty() => format!("The spec has no operation `{name}`."),
        0 => format!("The spec has no operation `{name}`. The closest: {}.", closest.join(", ")),
        _ => {
            let keys = Vec::from_iter(found.iter().map(|(link, _)| link.key())).join(", ");
            let message =
                format!("Several connectors have `{name}`. Name one as `connector`: {keys}.");
            return Err(Error::invalid("connector_required", "connector", message));
        }
    };
    Err(Error::invalid("unknown_operation", "operation", message))
}

/// One transaction reserves the key, places the hold, and writes the build and its first event.
async fn accept(
    app: &App,
    caller: &Caller,
    brief: Brief,
    links: &[Link],
    hold: Option<Money>,
) -> Result<String> {
    let Caller { workspace_id, agent_id, .. } = caller;
    let hold = checked_hold(app, hold)?;
    let targets = links.iter().map(|link| link.open(app).map(Arc::unwrap_or_clone));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let brief = &brief.without_credentials(&targets);
    let example = json!(brief.example_input).to_string();
    if sandbox::scrubbed(&targets, example.clone()) != example {
        let message = "`example_input` holds the connection's credentials. Leave them out: \
                       Toolsmith adds them to every request.";
        return Err(Error::invalid("invalid_request", "example_input", message));
    }
    let connection_ids: Vec<_> = links.iter().map(|link| &link.connection_id).collect();
    let brief_hash = ids::json_digest(json!([brief, connection_ids]));

    let mut tx = workspaces::begin_change(app, workspace_id).await?;
    let id = match same_brief(&mut tx, agent_id, &brief_hash).await? {
        Some(under_way) => under_way,
        None => {
            match (&brief.key, &brief.feedback) {
                (Some(key), None) => actions::require_free(&mut tx, caller, key).await?,
                (Some(key), Some(_)) => {
                    actions::changeable(&mut tx, caller, key).await?.undeleted()?;
                    actions::require_idle(&mut tx, workspace_id, key).await?;
                }
                (None, _) => {}
            }
            let turn = backlog::join(app, &mut tx, workspace_id).await?;
            let id = ids::new("bld");
            let account = Account { workspace_id, agent_id, subject: &id };
            ledger::spend(&mut tx, account, EntryKind::Hold, hold).await?;
            sql!(
                "INSERT INTO builds (id, workspace_id, agent_id, brief, brief_hash, connection_ids,
                                     action_key, status, hold, turn, created_at, traceparent,
                                     last_event)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 1)",
                &id,
                workspace_id,
                agent_id,
                Json(brief),
                &brief_hash,
                Json(&connection_ids),
                brief.key.as_deref(),
                Status::Queued,
                hold,
                turn,
                Timestamp::now(),
                traces::traceparent().as_deref(),
            )
            .run(&mut tx)
            .await?;
            let placed = json!({"build": id, "hold": hold, "max_attempts": MAX_ATTEMPTS});
            stream::append(&mut tx, &id, &Event::new(1, "hold_placed", placed)).await?;
            id
        }
    };
    idempotency::remember(app, &mut tx, caller, &id).await?;
    tx.commit().await?;
    app.bus.publish(BACKLOG, Notice::Changed);
    Ok(id)
}

async fn same_brief(on: impl Into<On<'_>>, agent_id: &str, hash: &str) -> Result<Option<String>> {
    let open = sql!(
        "SELECT id FROM builds WHERE agent_id = $1 AND brief_hash = $2
           AND status IN ('queued', 'running') AND brief_hash <> ''",
        agent_id,
        hash,
    );
    Ok(open.column(on).await?.pop())
}

fn checked_hold(app: &App, asked: Option<Money>) -> Result<Money> {
    let (hold, most) = (asked.unwrap_or(app.settings.build_hold), app.settings.max_hold);
    if hold <= Money::ZERO || hold > most {
        let message = format!("`hold` must be above $0 and at most ${most} (TOOLSMITH_MAX_HOLD).");
        return Err(Error::invalid("invalid_hold", "hold", message));
    }
    Ok(hold)
}
