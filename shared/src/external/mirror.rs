//! Keeps a server's tools in `actions`, each under a key of its own.

use std::collections::HashMap;

use super::listing::{Listing, Skipped};
use super::server::Server;
use crate::actions::{self, Author, Basis, Definition, commit_change};
use crate::db::{Json, On, Tx, sql};
use crate::text::{MAX_KEY_CHARS, is_key_char};
use crate::{App, Result, Timestamp, ids};

/// Runs keep the rows of vanished tools alive, so a server may not mint names without end.
const MAX_NAMES_EVER: usize = 5000;
const SUFFIX_CHARS: usize = 6;

#[derive(sqlx::FromRow)]
pub(super) struct Mirrored {
    key: String,
    name: String,
    pub definition: Json<Definition>,
    pub is_gone: bool,
}

/// All that the server has ever listed, or only the tool with this `name`.
pub(super) async fn mirrored(
    on: impl Into<On<'_>>,
    server: &Server,
    name: Option<&str>,
) -> Result<Vec<Mirrored>> {
    sql!(
        "SELECT a.key, a.external_name AS name, v.definition, a.deleted_at IS NOT NULL AS is_gone
         FROM actions a JOIN action_versions v ON v.action_id = a.id AND v.version = a.version
         WHERE a.workspace_id = $1 AND a.external_server = $2
           AND ($3 IS NULL OR a.external_name = $3)",
        &server.workspace_id,
        &server.key,
        name,
    )
    .all(on)
    .await
}

pub(super) async fn keys(app: &App, workspace_id: &str, server_key: &str) -> Result<Vec<String>> {
    let keys = sql!(
        "SELECT key FROM actions
         WHERE workspace_id = $1 AND external_server = $2 AND deleted_at IS NULL",
        workspace_id,
        server_key,
    );
    let mut keys: Vec<String> = keys.column(&app.db).await?;
    keys.sort();
    Ok(keys)
}

/// Makes the mirror match `listing`, and commits. Needs the workspace's lock.
pub(super) async fn update(app: &App, mut tx: Tx, server: &Server, listing: Listing) -> Result<()> {
    let Listing { mut tools, mut skipped, is_vouched_for } = listing;
    let known = mirrored(&mut tx, server, None).await?;
    let mut room = MAX_NAMES_EVER.saturating_sub(known.len());
    let mut known: HashMap<_, _> = known.into_iter().map(|it| (it.name.clone(), it)).collect();
    let mut has_changed = false;
    // A name that is a valid key as it stands has first claim to that key.
    tools.sort_by_key(|(name, _)| !name.chars().all(is_key_char));
    for (name, definition) in &tools {
        let old = known.remove(name);
        let was_read_only = old.as_ref().is_some_and(|old| old.definition.is_read_only());
        let is_doubted = definition.is_read_only() && !was_read_only && !is_vouched_for;
        let key = match old {
            Some(old) if !old.is_gone && *old.definition == *definition => continue,
            Some(old) => old.key,
            None if room == 0 => {
                let reason = format!("The server has used over {MAX_NAMES_EVER} tool names.");
                skipped.push(Skipped::new(name, &reason));
                continue;
            }
            None => {
                room -= 1;
                unused_key(&mut tx, &server.workspace_id, &server.key, name).await?
            }
        };
        publish(&mut tx, server, &key, name, definition, is_doubted).await?;
        has_changed = true;
    }
    for vanished in known.values().filter(|old| !old.is_gone) {
        sql!(
            "UPDATE actions SET deleted_at = $3 WHERE workspace_id = $1 AND key = $2",
            &server.workspace_id,
            &vanished.key,
            Timestamp::now(),
        )
        .run(&mut tx)
        .await?;
        has_changed = true;
    }
    let noted = sql!(
        "UPDATE external_servers SET skipped = $2, refreshed_at = $3, error = NULL WHERE revision = $1",
        &server.revision,
        Json(skipped),
        Timestamp::now(),
    );
    match noted.run(&mut tx).await? {
        // It was replaced or removed while its list was being read, so nothing is kept.
        0 => Ok(()),
        _ if has_changed => commit_change(app, tx, &server.workspace_id).await,
        _ => tx.commit().await,
    }
}

async fn publish(
    tx: &mut Tx,
    server: &Server,
    key: &str,
    name: &str,
    definition: &Definition,
    is_doubted: bool,
) -> Result<()> {
    let Server { workspace_id, agent_id, .. } = server;
    let basis = &Basis::default();
    let author = Author { workspace_id, agent_id, build_id: None, verified: None, basis };
    actions::publish(tx, author, key, definition).await?;
    // A server's change ends an admin's trust, but must not end an admin's distrust.
    sql!(
        "UPDATE actions SET external_server = $3, external_name = $4, deleted_at = NULL,
                            approval = CASE WHEN $5 OR approval = 'required' THEN 'required' END
         WHERE workspace_id = $1 AND key = $2",
        workspace_id,
        key,
        &server.key,
        name,
        is_doubted,
    )
    .run(tx)
    .await?;
    Ok(())
}

/// Takes a removed server's tools away, with their rules, which no later server should inherit.
pub(super) async fn withdraw(tx: &mut Tx, server: &Server) -> Result<()> {
    let Server { workspace_id, key, .. } = server;
    let withdrawn = sql!(
        "UPDATE actions SET deleted_at = COALESCE(deleted_at, $3), approval = NULL
         WHERE workspace_id = $1 AND external_server = $2 RETURNING id",
        workspace_id,
        key,
        Timestamp::now(),
    );
    for id in withdrawn.column::<String>(&mut *tx).await? {
        sql!("DELETE FROM attachments WHERE action_id = $1", &id).run(&mut *tx).await?;
        sql!("DELETE FROM global_tools WHERE action_id = $1", &id).run(&mut *tx).await?;
    }
    Ok(())
}

/// Whether a server's tool has had `key`, or one that it lists later could want it.
pub(crate) async fn claims(tx: &mut Tx, workspace_id: &str, key: &str) -> Result<bool> {
    let servers = sql!(
        "SELECT key FROM external_servers WHERE workspace_id = $1
         UNION SELECT external_server FROM actions
         WHERE workspace_id = $1 AND key = $2 AND external_server IS NOT NULL",
        workspace_id,
        key,
    );
    let servers: Vec<String> = servers.column(tx).await?;
    Ok(servers.iter().any(|server| key.starts_with(&format!("{server}__"))))
}

/// Moves a mirrored tool off `key`, which a native tool is about to take. Its attachments and
/// approval level move with it, so the newcomer inherits none. Needs the workspace's lock.
pub(crate) async fn make_way(tx: &mut Tx, workspace_id: &str, key: &str) -> Result<()> {
    let holder = sql!(
        "SELECT id, external_server, external_name FROM actions
         WHERE workspace_id = $1 AND key = $2 AND external_server IS NOT NULL",
        workspace_id,
        key,
    );
    if let Some((id, server, name)) = holder.optional::<(String, String, String)>(&mut *tx).await? {
        let other = unused_key(tx, workspace_id, &server, &name).await?;
        sql!("UPDATE actions SET key = $2 WHERE id = $1", &id, &other).run(tx).await?;
    }
    Ok(())
}

/// `<server>__<name>`, with a digest of the name at its end where that is too long or taken.
async fn unused_key(tx: &mut Tx, workspace_id: &str, server: &str, name: &str) -> Result<String> {
    let plain = format!("{server}__{}", name.replace(|character| !is_key_char(character), "_"));
    let stem = &plain[..plain.len().min(MAX_KEY_CHARS - SUFFIX_CHARS - 1)];
    let (mut key, mut digest) = (plain.clone(), name.to_owned());
    loop {
        let holder =
            sql!("SELECT id FROM actions WHERE workspace_id = $1 AND key = $2", workspace_id, &key);
        if key.len() <= MAX_KEY_CHARS
            && !holder.finds(&mut *tx).await?
            && crate::builds::working_on(tx, workspace_id, &key).await?.is_none()
        {
            return Ok(key);
        }
        digest = ids::digest(digest);
        key = format!("{stem}_{}", &digest[..SUFFIX_CHARS]);
    }
}
