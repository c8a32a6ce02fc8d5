//! Changes by hand: saving, rolling back, deleting, restoring and trusting.

use serde_json::json;

use super::versions::{self, Author};
use super::{Action, Approval, Basis, NewAction, basis, commit_change, visible};
use crate::agents::{Caller, Scope};
use crate::builds::Reservation;
use crate::db::{On, Tx, sql};
use crate::{
    App, Error, Result, Timestamp, audit_log, builds, idempotency, policy, text, web, workspaces,
};

pub async fn create(app: &App, caller: &Caller, new: NewAction) -> Result<Action> {
    let key = idempotency::once(app, caller, async {
        policy::require_tool_changes(app, caller).await?;
        let default_key = web::Tool::of(&new.definition.implementation).map(web::Tool::default_key);
        let key = text::key("key", new.key.as_deref().or(default_key).unwrap_or_default())?;
        let definition = new.definition.checked_for(app, caller).await?;
        let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
        versions::require_free(&mut tx, caller, &key).await?;
        let version =
            versions::publish(&mut tx, by_hand(caller, &Basis::default()), &key, &definition)
                .await?;
        audit_log::record(&mut tx, caller, "tool.saved", &key, json!({"version": version})).await?;
        idempotency::remember(app, &mut tx, caller, &key).await?;
        commit_change(app, tx, &caller.workspace_id).await?;
        Ok(key)
    });
    visible(&app.db, caller, &key.await?).await
}

pub async fn replace(app: &App, caller: &Caller, key: &str, new: NewAction) -> Result<Action> {
    policy::require_tool_changes(app, caller).await?;
    changeable(&app.db, caller, key).await?.undeleted()?;
    text::same_key(key, new.key.as_deref())?;
    let definition = new.definition.checked_for(app, caller).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let action = changeable(&mut tx, caller, key).await?.undeleted()?;
    require_idle(&mut tx, &caller.workspace_id, key).await?;
    // The old brief no longer describes the tool, but its test inputs still serve.
    let cases = basis::of(&mut tx, &action.id, action.current.version).await?.cases;
    let basis = Basis { cases, ..Basis::default() };
    let version = versions::publish(&mut tx, by_hand(caller, &basis), key, &definition).await?;
    audit_log::record(&mut tx, caller, "tool.saved", key, json!({"version": version})).await?;
    finish(app, tx, caller, key).await
}

/// Publishes an earlier version again as the newest, so that the history only grows. By default it
/// is the one before the current.
pub async fn roll_back(app: &App, caller: &Caller, key: &str, to: Option<i64>) -> Result<Action> {
    idempotency::once(app, caller, publish_again(app, caller, key, to)).await?;
    visible(&app.db, caller, key).await
}

async fn publish_again(app: &App, caller: &Caller, key: &str, to: Option<i64>) -> Result<String> {
    policy::require_tool_changes(app, caller).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let action = changeable(&mut tx, caller, key).await?.undeleted()?;
    require_idle(&mut tx, &caller.workspace_id, key).await?;
    let newest = action.current.version;
    let number = to.unwrap_or(newest - 1);
    let old = versions::version(&mut tx, &action.id, number).await?.ok_or_else(|| {
        let message = format!("`{key}` has no version {number}; its newest is {newest}.");
        Error::invalid("unknown_version", "version", message)
    })?;
    old.definition.require_admin_if_web(caller)?;
    let basis = basis::of(&mut tx, &action.id, number).await?;
    let author = Author {
        build_id: old.build.as_deref(),
        verified: old.verified,
        ..by_hand(caller, &basis)
    };
    let version = versions::publish(&mut tx, author, key, &old.definition).await?;
    let detail = json!({"version": version, "to": number});
    audit_log::record(&mut tx, caller, "tool.rolled_back", key, detail).await?;
    idempotency::remember(app, &mut tx, caller, key).await?;
    Ok(finish(app, tx, caller, key).await?.key)
}

/// Keeps the tool's key and versions for [`restore`], and cancels a rebuild of it.
pub async fn delete(app: &App, caller: &Caller, key: &str) -> Result<Action> {
    policy::require_tool_changes(app, caller).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let action = changeable(&mut tx, caller, key).await?.undeleted()?;
    set_deleted(&mut tx, caller, &action, Some(Timestamp::now())).await?;
    audit_log::record(&mut tx, caller, "tool.deleted", key, json!({})).await?;
    let rebuild = builds::working_on(&mut tx, &caller.workspace_id, key).await?;
    let deleted = visible(&mut tx, caller, key).await?;
    commit_and_cancel(app, tx, &caller.workspace_id, rebuild).await?;
    Ok(deleted)
}

/// From the commit on, `rebuild` can only end as cancelled.
pub(super) async fn commit_and_cancel(
    app: &App,
    mut tx: Tx,
    workspace_id: &str,
    rebuild: Option<Reservation>,
) -> Result<()> {
    let Some(Reservation { build_id, .. }) = rebuild else {
        return commit_change(app, tx, workspace_id).await;
    };
    builds::request_cancel(&mut tx, &build_id).await?;
    commit_change(app, tx, workspace_id).await?;
    builds::deliver_cancel(app, &build_id).await
}

pub async fn restore(app: &App, caller: &Caller, key: &str) -> Result<Action> {
    policy::require_tool_changes(app, caller).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let action = changeable(&mut tx, caller, key).await?;
    if action.deleted_at.is_some() {
        versions::require_connectors(&mut tx, &caller.workspace_id, &action.current.definition)
            .await?;
        set_deleted(&mut tx, caller, &action, None).await?;
        audit_log::record(&mut tx, caller, "tool.restored", key, json!({})).await?;
    }
    finish(app, tx, caller, key).await
}

async fn set_deleted(
    tx: &mut Tx,
    caller: &Caller,
    action: &Action,
    at: Option<Timestamp>,
) -> Result<()> {
    sql!("UPDATE actions SET deleted_at = $2 WHERE id = $1", &action.id, at).run(&mut *tx).await?;
    versions::reset_approval(tx, &action.id, &caller.agent_id, &action.current.definition).await
}

/// `None` goes back to the level that follows from the version. With `seen_version`, no code is
/// trusted that was saved after the admin looked.
pub async fn set_approval(
    app: &App,
    caller: &Caller,
    key: &str,
    level: Option<Approval>,
    seen_version: Option<i64>,
) -> Result<Action> {
    caller.require(Scope::Admin)?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let action = visible(&mut tx, caller, key).await?.undeleted()?;
    let newest = action.current.version;
    if let Some(seen) = seen_version.filter(|seen| *seen != newest) {
        let message = format!(
            "`{key}` has changed from version {seen} to {newest}. Read the new one, then set its \
             approval."
        );
        return Err(Error::conflict("tool_changed", message));
    }
    if level == Some(Approval::Auto) && !action.current.definition.is_read_only() {
        let message = "`auto` is for tools that only read. To trust this one, set `always`.";
        return Err(Error::invalid("invalid_request", "approval", message));
    }
    sql!("UPDATE actions SET approval = $2 WHERE id = $1", &action.id, level).run(&mut tx).await?;
    audit_log::record(&mut tx, caller, "tool.approval_set", key, json!({"approval": level}))
        .await?;
    finish(app, tx, caller, key).await
}

/// A tool that the caller made or was granted. It may be a deleted one.
pub(crate) async fn changeable(
    on: impl Into<On<'_>>,
    caller: &Caller,
    key: &str,
) -> Result<Action> {
    let action = visible(on, caller, key).await?;
    if action.current.definition.is_external() {
        let message = format!(
            "`{key}` belongs to an external MCP server, so it cannot be edited, rolled back, \
             rebuilt, deleted or restored. An admin can hide it with a disabled global entry, or \
             change the server."
        );
        return Err(Error::conflict("external_tool", message));
    }
    action.current.definition.require_admin_if_web(caller)?;
    if !action.may_change {
        let cause = match action.parameters.fixed.is_empty() {
            true => "another made it, or an admin has taken the right away. An admin can grant it",
            false => "an admin has fixed one of its values. An admin can grant it without that",
        };
        let message = format!("This agent may not change `{key}`: {cause}.");
        return Err(Error::forbidden("not_your_tool", message));
    }
    Ok(action)
}

/// A build publishes over whatever is there, so nothing else may change its tool meanwhile.
pub(crate) async fn require_idle(tx: &mut Tx, workspace_id: &str, key: &str) -> Result<()> {
    builds::working_on(tx, workspace_id, key).await?.map_or(
        Ok(()),
        |Reservation { build_id, .. }| {
            let message =
                format!("The build {build_id} has reserved `{key}`. Wait for it, or cancel it.");
            Err(Error::conflict("build_under_way", message))
        },
    )
}

fn by_hand<'a>(caller: &'a Caller, basis: &'a Basis) -> Author<'a> {
    let Caller { workspace_id, agent_id, .. } = caller;
    Author { workspace_id, agent_id, build_id: None, verified: None, basis }
}

async fn finish(app: &App, mut tx: Tx, caller: &Caller, key: &str) -> Result<Action> {
    let action = visible(&mut tx, caller, key).await?;
    commit_change(app, tx, &caller.workspace_id).await?;
    Ok(action)
}
