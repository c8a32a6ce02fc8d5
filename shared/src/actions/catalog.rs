//! The tools that a caller can run, cached so that a list or a search costs one small query.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde_json::Value;

use super::visibility::{Standing, select_candidates};
use super::{Approval, Definition, Parameters, require_sight};
use crate::agents::{Caller, Scope};
use crate::db::{Json, Many, Tx, row, sql};
use crate::events::{Notice, tools_topic};
use crate::search::Index;
use crate::{App, Error, Result, text};

const CACHED_DEFINITION_BYTES: u64 = 64 * 1024 * 1024;
const EXPECTED_DEFINITIONS: usize = 10_000;
const CACHED_LISTS: usize = 256;
const CACHED_INDEXES: usize = 64;
const MAX_QUERY_BYTES: usize = 2000;

/// A tool as one caller may run it.
#[derive(Debug, Clone)]
pub struct Offered {
    pub key: String,
    pub version: i64,
    pub definition: Arc<Definition>,
    /// Stands in for the definition's, where an attachment changes it.
    pub narrowed_schema: Option<Value>,
    pub approval: Approval,
}

/// A live tool that the caller sees, or may see in another conversation.
pub(crate) struct Candidate {
    pub id: String,
    pub offered: Offered,
    standing: Standing,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: String,
    key: String,
    version: i64,
    approval: Option<Approval>,
    #[sqlx(flatten)]
    standing: Standing,
}

/// A tool's id and one of its versions, which never changes.
type VersionId = (String, i64);

#[derive(Clone, PartialEq, Eq, Hash)]
struct ListId {
    agent_id: String,
    sees_all: bool,
    tools_revision: i64,
}

#[derive(Clone)]
struct Parsed {
    definition: Arc<Definition>,
    stored_bytes: u64,
}

#[derive(Clone)]
struct ByStoredBytes;

impl Weighter<VersionId, Parsed> for ByStoredBytes {
    fn weight(&self, _: &VersionId, parsed: &Parsed) -> u64 {
        parsed.stored_bytes
    }
}

/// Each key says all that its value depends on, so an entry can never be stale.
pub(crate) struct Catalog {
    definitions: Cache<VersionId, Parsed, ByStoredBytes>,
    lists: Cache<ListId, Arc<[Candidate]>>,
    indexes: Cache<Vec<VersionId>, Arc<Index>>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            definitions: Cache::with_weighter(
                EXPECTED_DEFINITIONS,
                CACHED_DEFINITION_BYTES,
                ByStoredBytes,
            ),
            lists: Cache::new(CACHED_LISTS),
            indexes: Cache::new(CACHED_INDEXES),
        }
    }
}

/// All that the caller can run now, in order of key.
pub async fn offered(app: &App, caller: &Caller) -> Result<Vec<Offered>> {
    if !caller.holds(Scope::Run) {
        return Ok(Vec::new());
    }
    let candidates = candidates(app, caller).await?;
    let seen = candidates.iter().filter(|tool| tool.standing.shows_to(caller));
    Ok(seen.map(|tool| tool.offered.clone()).collect())
}

/// Best first. Tools that the caller cannot see do not even sway the ranking.
pub async fn search(app: &App, caller: &Caller, query: &str, limit: usize) -> Result<Vec<Offered>> {
    require_sight(caller)?;
    text::within("query", query.len(), MAX_QUERY_BYTES)?;
    let candidates = candidates(app, caller).await?;
    let seen: Vec<_> = candidates.iter().filter(|tool| tool.standing.shows_to(caller)).collect();
    let versions: Vec<_> =
        seen.iter().map(|tool| (tool.id.clone(), tool.offered.version)).collect();
    let index = app.catalog.indexes.get_or_insert_async(&versions, async {
        Ok::<_, Error>(Arc::new(Index::new(seen.iter().map(|tool| tool.offered.weighted_texts()))))
    });
    let found = index.await?.search(query, limit);
    Ok(found.into_iter().map(|position| seen[position].offered.clone()).collect())
}

pub(crate) async fn runnable(app: &App, caller: &Caller, key: &str) -> Result<Candidate> {
    let row = select_candidates!(caller, "", "", "AND a.deleted_at IS NULL AND a.key = $4", key);
    let row = row.optional::<Row>(&app.db).await?.filter(|row| row.standing.shows_to(caller));
    Candidate::of(app, row.ok_or_else(|| Error::not_found("tool", key))?).await
}

async fn candidates(app: &App, caller: &Caller) -> Result<Arc<[Candidate]>> {
    // Read before the rows, so that a list is never older than the revision that it is kept under.
    let revision =
        sql!("SELECT tools_revision FROM workspaces WHERE id = $1", &caller.workspace_id);
    let (tools_revision,) = revision.one(&app.db).await?;
    let id =
        ListId { agent_id: caller.agent_id.clone(), sees_all: caller.sees_all(), tools_revision };
    let load = async {
        let rows = select_candidates!(caller, "", "", "AND a.deleted_at IS NULL");
        let rows: Vec<Row> = rows.all(&app.db).await?;
        read_missing_definitions(app, &rows).await?;
        let mut candidates = Vec::new();
        for row in rows {
            candidates.push(Candidate::of(app, row).await?);
        }
        candidates.sort_by(|a, b| a.offered.key.cmp(&b.offered.key));
        Ok(candidates.into())
    };
    app.catalog.lists.get_or_insert_async(&id, load).await
}

/// Together, because a thousand reads of one would make a process's first list slow.
async fn read_missing_definitions(app: &App, tools: &[Row]) -> Result<()> {
    let kept = &app.catalog.definitions;
    let missing = tools.iter().filter(|tool| !kept.contains_key(&(tool.id.clone(), tool.version)));
    let stored = Many {
        before: "SELECT v.action_id, v.version, v.definition, CAST(octet_length(v.definition) AS BIGINT) FROM (",
        rows: missing.map(|tool| row![&tool.id, tool.version]).collect(),
        after: ") AS wanted JOIN action_versions v
                ON v.action_id = wanted.column1 AND v.version = wanted.column2",
    };
    for (id, version, definition, bytes) in stored.all(&app.db).await? {
        kept.insert((id, version), Parsed::new(definition, bytes));
    }
    Ok(())
}

impl Parsed {
    fn new(Json(definition): Json<Definition>, stored_bytes: i64) -> Self {
        Self { definition: Arc::new(definition), stored_bytes: stored_bytes as u64 }
    }
}

impl Candidate {
    async fn of(app: &App, row: Row) -> Result<Self> {
        let Row { id, key, version, approval, standing } = row;
        let definition = definition(app, &id, version).await?;
        let offered = Offered {
            key,
            version,
            narrowed_schema: standing.parameters().narrow(&definition.input_schema),
            approval: Approval::of(&definition, approval),
            definition,
        };
        Ok(Self { id, offered, standing })
    }

    pub fn shows_to(&self, caller: &Caller) -> bool {
        self.standing.shows_to(caller)
    }

    /// A version to which no attachment, global entry or approval level applies.
    pub(super) async fn unlisted(app: &App, id: String, key: &str, version: i64) -> Result<Self> {
        let standing = Standing::default();
        Self::of(app, Row { id, key: key.to_owned(), version, approval: None, standing }).await
    }

    pub fn parameters(&self) -> &Parameters {
        self.standing.parameters()
    }
}

impl Offered {
    /// As this caller gets it.
    pub fn input_schema(&self) -> &Value {
        self.narrowed_schema.as_ref().unwrap_or(&self.definition.input_schema)
    }

    fn weighted_texts(&self) -> impl Iterator<Item = (&str, f32)> {
        let Definition { title, description, trigger_examples, .. } = &*self.definition;
        let names = [&self.key].into_iter().chain(title).map(|name| (name.as_str(), 2.0));
        let prose = [description].into_iter().chain(trigger_examples);
        names.chain(prose.map(|text| (text.as_str(), 1.0)))
    }
}

pub(crate) async fn definition(app: &App, id: &str, version: i64) -> Result<Arc<Definition>> {
    let load = async {
        let stored = sql!(
            "SELECT definition, CAST(octet_length(definition) AS BIGINT) FROM action_versions
             WHERE action_id = $1 AND version = $2",
            id,
            version,
        );
        let (definition, bytes) = stored.one(&app.db).await?;
        Ok::<_, Error>(Parsed::new(definition, bytes))
    };
    let parsed = app.catalog.definitions.get_or_insert_async(&(id.to_owned(), version), load).await;
    Ok(parsed?.definition)
}

/// Retires every process's cached lists. Each write that may change someone's list needs it.
pub(super) async fn mark_changed(tx: &mut Tx, workspace_id: &str) -> Result<()> {
    sql!("UPDATE workspaces SET tools_revision = tools_revision + 1 WHERE id = $1", workspace_id)
        .run(tx)
        .await?;
    Ok(())
}

/// Commits what may change someone's list or what a run uses, such as a connection, and wakes those who watch theirs.
pub(crate) async fn commit_change(app: &App, mut tx: Tx, workspace_id: &str) -> Result<()> {
    mark_changed(&mut tx, workspace_id).await?;
    tx.commit().await?;
    app.bus.publish(&tools_topic(workspace_id), Notice::Changed);
    Ok(())
}
