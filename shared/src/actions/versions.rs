//! Publishing a version, and the keys under which that may happen.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Basis, Definition, Parameters, attachments, catalog};
use crate::agents::Caller;
use crate::db::{Json, Tx, sql, text_enum};
use crate::{App, Error, Page, Paging, Result, Timestamp, ids, text};

/// Tools are served beside these built-ins, under their own keys.
const RESERVED_KEYS: [&str; 11] = [
    "cancel_build",
    "create_action",
    "delete_action",
    "get_action",
    "get_balance",
    "get_build",
    "get_run",
    "list_connectors",
    "run_action",
    "search_actions",
    "update_action",
];

text_enum! {
    pub enum Verified {
        /// It ran on a live connection, and a model judged the result against the brief.
        Judged,
        /// It ran on a live connection, and there was no model.
        Ran,
    }
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Version {
    pub version: i64,
    #[serde(flatten)]
    #[schema(value_type = Definition)]
    pub definition: Json<Definition>,
    /// Null for a manual save.
    pub verified: Option<Verified>,
    pub build: Option<String>,
    pub saved_by: String,
    pub saved_at: Timestamp,
}

impl Version {
    pub(super) fn narrow(&mut self, parameters: &Parameters) {
        if let Some(narrowed) = parameters.narrow(&self.definition.input_schema) {
            self.definition.0.input_schema = narrowed;
        }
    }
}

/// Where a new version comes from.
pub(crate) struct Author<'a> {
    pub workspace_id: &'a str,
    pub agent_id: &'a str,
    pub build_id: Option<&'a str>,
    pub verified: Option<Verified>,
    pub basis: &'a Basis,
}

/// Makes `definition` the live version of `key`, a tool that may be new. Needs the workspace's lock.
pub(crate) async fn publish(
    tx: &mut Tx,
    author: Author<'_>,
    key: &str,
    definition: &Definition,
) -> Result<i64> {
    require_connectors(tx, author.workspace_id, definition).await?;
    if !definition.is_external() {
        crate::external::make_way(tx, author.workspace_id, key).await?;
    }
    let now = Timestamp::now();
    let (action_id, version): (String, i64) = sql!(
        "INSERT INTO actions (id, workspace_id, key, version, created_at) VALUES ($1, $2, $3, 1, $4)
         ON CONFLICT (workspace_id, key) DO UPDATE SET version = actions.version + 1, failure_streak = 0
         RETURNING id, version",
        &ids::new("act"),
        author.workspace_id,
        key,
        now,
    )
    .one(&mut *tx)
    .await?;
    sql!(
        "INSERT INTO action_versions
           (action_id, version, connector, definition, agent_id, build_id, verified, created_at, basis)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        &action_id,
        version,
        &definition.connector,
        Json(definition),
        author.agent_id,
        author.build_id,
        author.verified,
        now,
        Json(author.basis),
    )
    .run(&mut *tx)
    .await?;
    match version {
        // No agent made it, and its mirror has its own rule for approvals.
        _ if definition.is_external() => {}
        1 => {
            attachments::insert(tx, &action_id, author.agent_id, true, &Parameters::default())
                .await?
        }
        _ => reset_approval(tx, &action_id, author.agent_id, definition).await?,
    }
    catalog::mark_changed(tx, author.workspace_id).await?;
    Ok(version)
}

/// An admin's trust is in the code that they saw, so another's change ends it. And `auto` says that
/// a tool only reads, so it ends with a version that writes. `required` stays: no reset loosens.
pub(super) async fn reset_approval(
    tx: &mut Tx,
    action_id: &str,
    agent_id: &str,
    definition: &Definition,
) -> Result<()> {
    let by_admin = crate::agents::is_admin(&mut *tx, agent_id).await?;
    sql!(
        "UPDATE actions SET approval = NULL
         WHERE id = $1 AND approval <> 'required' AND (NOT $2 OR (approval = 'auto' AND NOT $3))",
        action_id,
        by_admin,
        definition.is_read_only(),
    )
    .run(tx)
    .await?;
    Ok(())
}

/// Native names win, so a mirrored key is free. But only to an admin, because other agents' calls
/// of that name would reach the new tool. Needs the workspace's lock.
pub(crate) async fn require_free(tx: &mut Tx, caller: &Caller, key: &str) -> Result<()> {
    require_unused(tx, &caller.workspace_id, key).await?;
    if !caller.is_admin() && crate::external::claims(tx, &caller.workspace_id, key).await? {
        let message = format!(
            "`{key}` is among the names of an external MCP server, which only an admin can give \
             to another tool. Choose a key without `__`."
        );
        return Err(Error::conflict("key_reserved", message));
    }
    Ok(())
}

async fn require_unused(tx: &mut Tx, workspace_id: &str, key: &str) -> Result<()> {
    if RESERVED_KEYS.contains(&key) {
        let message = format!("`{key}` is the name of a built-in tool. Choose another key.");
        return Err(Error::conflict("key_reserved", message));
    }
    let existing = sql!(
        "SELECT deleted_at FROM actions
         WHERE workspace_id = $1 AND key = $2 AND external_server IS NULL",
        workspace_id,
        key
    );
    let (code, message) = match existing.column::<Option<Timestamp>>(&mut *tx).await?.pop() {
        None => return super::require_idle(tx, workspace_id, key).await,
        Some(None) => ("key_taken", format!("The tool `{key}` exists already. Update it")),
        Some(Some(_)) => {
            ("key_of_deleted_tool", format!("A deleted tool has the key `{key}`. Restore it"))
        }
    };
    Err(Error::conflict(code, message + ", or choose another key."))
}

/// `wanted` made into a valid key, and numbered if it is taken. Needs the workspace's lock.
pub(crate) async fn free_key(tx: &mut Tx, workspace_id: &str, wanted: &str) -> Result<String> {
    // Joined by single underscores, so that it is never an external server's `<server>__<tool>`.
    let words = wanted.split(|character| character == '_' || !text::is_key_char(character));
    let words = words.filter(|word| !word.is_empty());
    let stem = Some(words.collect::<Vec<_>>().join("_")).filter(|stem| !stem.is_empty());
    let stem = stem.unwrap_or_else(|| "tool".to_owned());
    let numbers = (2..=20).map(|number| format!("_{number}"));
    let random = || format!("_{}", hex::encode(ids::random_bytes::<4>()));
    let mut suffixes = [String::new()].into_iter().chain(numbers);
    loop {
        let suffix = suffixes.next().unwrap_or_else(random);
        let key =
            format!("{}{suffix}", &stem[..stem.len().min(text::MAX_KEY_CHARS - suffix.len())]);
        match require_unused(tx, workspace_id, &key).await {
            Ok(()) => return Ok(key),
            Err(error) => error.into_problem()?,
        };
    }
}

macro_rules! select_versions {
    ($rest:literal) => {
        concat!(
            "SELECT v.version, v.definition, v.verified, v.build_id AS build, g.key AS saved_by,
                    v.created_at AS saved_at
             FROM action_versions v JOIN agents g ON g.id = v.agent_id WHERE v.action_id = $1 ",
            $rest
        )
    };
}

/// Newest first.
pub async fn versions(
    app: &App,
    caller: &Caller,
    key: &str,
    paging: &Paging,
) -> Result<Page<Version>> {
    let action = super::get(app, caller, key).await?;
    let below = Some(paging.position()? as i64).filter(|version| *version > 0);
    let rows = sql!(
        select_versions!("AND v.version < $2 ORDER BY v.version DESC LIMIT $3"),
        &action.id,
        below.unwrap_or(i64::MAX),
        paging.rows(),
    );
    let mut versions: Vec<Version> = rows.all(&app.db).await?;
    versions.iter_mut().for_each(|version| version.narrow(&action.parameters));
    Ok(paging.page(versions, |version| version.version.to_string()))
}

pub(super) async fn version(tx: &mut Tx, action_id: &str, number: i64) -> Result<Option<Version>> {
    sql!(select_versions!("AND v.version = $2"), action_id, number).optional(tx).await
}

/// Only a live version keeps a connector from being deleted, so any other may have lost one.
pub(super) async fn require_connectors(
    tx: &mut Tx,
    workspace_id: &str,
    definition: &Definition,
) -> Result<()> {
    for connector in definition.connectors() {
        if !crate::connectors::exists(tx, workspace_id, connector).await? {
            let message = format!(
                "The tool calls the connector `{connector}`, which has been deleted. An admin adds \
                 a connector with that key; then try again."
            );
            return Err(Error::conflict("connector_deleted", message));
        }
    }
    Ok(())
}
