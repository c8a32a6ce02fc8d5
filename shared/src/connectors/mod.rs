//! APIs: where each is, and what describes it.

mod notes;
mod portable;
mod profile;
mod specs;

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

pub(crate) use notes::learn;
pub use notes::{Note, set_notes};
pub use portable::{preview, spec_text};
pub use profile::{NewConnector, Profile};
pub(crate) use profile::{base_url, url_without_secrets};
pub(crate) use specs::{Reading, SpecCache};
pub use specs::{SpecStatus, SpecSummary};

use crate::actions::Definition;
use crate::actions::commit_change;
use crate::agents::{Caller, Scope};
use crate::db::{Json, Tx, sql};
use crate::{App, Error, Page, Paging, Result, Timestamp};
use crate::{audit_log, connections, idempotency, ids, text, workspaces};

#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
pub struct Connector {
    #[serde(skip)]
    pub(crate) id: String,
    pub key: String,
    #[serde(flatten)]
    #[schema(value_type = Profile)]
    pub profile: Json<Profile>,
    #[serde(flatten)]
    #[schema(value_type = SpecSummary)]
    pub spec: Json<SpecSummary>,
    /// What live tests have shown about this API. Later builds read them.
    #[schema(value_type = Vec<String>)]
    pub notes: Json<Vec<String>>,
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct OperationSummary {
    /// Such as `GET /repos/{owner}/{repo}`.
    pub operation: String,
    pub summary: String,
}

macro_rules! select_connectors {
    ($rest:literal) => {
        concat!(
            "SELECT id, key, profile, spec, notes, created_at FROM connectors WHERE workspace_id = $1 ",
            $rest
        )
    };
}

pub async fn create(app: &App, caller: &Caller, new: NewConnector) -> Result<Connector> {
    caller.require(Scope::Admin)?;
    let key = text::key("key", new.key.as_deref().unwrap_or_default())?;
    idempotency::once(app, caller, async {
        let profile = Profile::checked(app, &key, &new)?;
        let reading = read_spec(app, &profile, new.openapi, None).await?.unwrap_or_default();
        let id = ids::new("ctr");
        let mut tx = app.db.begin().await?;
        let inserted = sql!(
            "INSERT INTO connectors (id, workspace_id, key, profile, spec, created_at)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
            &id,
            &caller.workspace_id,
            &key,
            Json(&profile),
            Json(&reading.summary),
            Timestamp::now(),
        );
        if inserted.run(&mut tx).await? == 0 {
            return Err(Error::key_taken("connector", &key));
        }
        reading.store(&mut tx, &id).await?;
        let detail = json!({"origin": audit_log::origin(&profile.base_url)});
        audit_log::record(&mut tx, caller, "connector.created", &key, detail).await?;
        idempotency::remember(app, &mut tx, caller, &id).await?;
        tx.commit().await?;
        Ok(id)
    })
    .await?;
    get(app, caller, &key).await
}

/// Reads the spec again if one is given, and otherwise keeps it. A new origin voids the connections.
pub async fn replace(
    app: &App,
    caller: &Caller,
    key: &str,
    new: NewConnector,
) -> Result<Connector> {
    caller.require(Scope::Admin)?;
    text::same_key(key, new.key.as_deref())?;
    let old = get(app, caller, key).await?;
    let profile = Profile::checked(app, key, &new)?;
    let keeps_origin = old.profile.is_own_origin(&profile.base_url);
    let login = match keeps_origin {
        true => connections::login(app, &caller.workspace_id, &old).await?,
        false => None,
    };
    let reading = match read_spec(app, &profile, new.openapi, login.as_deref()).await? {
        None => old.kept_spec(app, &profile).await?,
        given => given,
    };

    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    old.require_unchanged(&mut tx).await?;
    sql!("UPDATE connectors SET profile = $2 WHERE id = $1", &old.id, Json(&profile))
        .run(&mut tx)
        .await?;
    let detail = json!({"origin": audit_log::origin(&profile.base_url)});
    audit_log::record(&mut tx, caller, "connector.replaced", key, detail).await?;
    if !keeps_origin {
        connections::delete_all_of(&mut tx, caller, &old).await?;
    }
    if let Some(reading) = reading {
        reading.store(&mut tx, &old.id).await?;
    }
    commit_change(app, tx, &caller.workspace_id).await?;
    get(app, caller, key).await
}

impl Connector {
    /// Under the workspace's lock: credentials meant for one origin must not land on another.
    pub(crate) async fn require_unchanged(&self, tx: &mut Tx) -> Result<()> {
        let now: Vec<Json<Profile>> =
            sql!("SELECT profile FROM connectors WHERE id = $1", &self.id).column(tx).await?;
        if now.iter().any(|now| now.base_url == self.profile.base_url) {
            return Ok(());
        }
        Err(self.just_changed())
    }

    fn just_changed(&self) -> Error {
        let message = format!("The connector `{}` has just changed. Try again.", self.key);
        Error::conflict("connector_changed", message)
    }
}

async fn read_spec(
    app: &App,
    profile: &Profile,
    text: Option<String>,
    login: Option<&sandbox::Target>,
) -> Result<Option<Reading>> {
    match (text, &profile.openapi_url) {
        (Some(_), Some(_)) => {
            let message = "Give the spec as `openapi` or as `openapi_url`, not both.";
            Err(Error::invalid("invalid_request", "openapi", message))
        }
        (Some(text), None) => Reading::of_text(app, profile, "openapi", text).await.map(Some),
        (None, Some(url)) => Reading::of_url(app, profile, url, login).await.map(Some),
        (None, None) => Ok(None),
    }
}

/// Removes the connector with its connections, once no tool is on it.
pub async fn delete(app: &App, caller: &Caller, key: &str) -> Result<Connector> {
    caller.require(Scope::Admin)?;
    let connector = get(app, caller, key).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let tools = some_tools_on(&mut tx, &caller.workspace_id, key).await?;
    if !tools.is_empty() {
        let message = format!("These tools use `{key}`; delete them first: {}.", tools.join(", "));
        return Err(Error::conflict("connector_in_use", message));
    }
    connections::delete_all_of(&mut tx, caller, &connector).await?;
    sql!("DELETE FROM connectors WHERE id = $1", &connector.id).run(&mut tx).await?;
    audit_log::record(&mut tx, caller, "connector.deleted", key, json!({})).await?;
    tx.commit().await?;
    Ok(connector)
}

/// The answer holds for as long as the workspace's lock does.
pub(crate) async fn exists(tx: &mut Tx, workspace_id: &str, key: &str) -> Result<bool> {
    sql!("SELECT 1 FROM connectors WHERE workspace_id = $1 AND key = $2", workspace_id, key)
        .finds(tx)
        .await
}

/// Up to ten live tools that call the connector, as their own or through their `operations`.
async fn some_tools_on(tx: &mut Tx, workspace_id: &str, key: &str) -> Result<Vec<String>> {
    // The pattern only spares reading the definitions that never mention the key.
    let candidates = sql!(
        "SELECT a.key, v.definition FROM actions a
         JOIN action_versions v ON v.action_id = a.id AND v.version = a.version
         WHERE a.workspace_id = $1 AND a.deleted_at IS NULL AND v.definition LIKE $2
         ORDER BY a.key",
        workspace_id,
        &format!("%\"{key}\"%"),
    );
    let mut tools: Vec<(String, Json<Definition>)> = candidates.all(tx).await?;
    tools.retain(|(_, definition)| definition.connectors().contains(&key));
    Ok(tools.into_iter().map(|(tool, _)| tool).take(10).collect())
}

pub async fn get(app: &App, caller: &Caller, key: &str) -> Result<Connector> {
    caller.require(Scope::Build)?;
    find(app, &caller.workspace_id, key).await?.ok_or_else(|| Error::not_found("connector", key))
}

pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<Connector>> {
    caller.require(Scope::Build)?;
    let rows = sql!(
        select_connectors!("AND key > $2 ORDER BY key LIMIT $3"),
        &caller.workspace_id,
        paging.after(),
        paging.rows(),
    );
    Ok(paging.page(rows.all(&app.db).await?, |connector: &Connector| connector.key.clone()))
}

/// Best keyword match first. The cursor is a position in that order.
pub async fn operations(
    app: &App,
    caller: &Caller,
    key: &str,
    query: &str,
    paging: &Paging,
) -> Result<Page<OperationSummary>> {
    let Some(spec) = get(app, caller, key).await?.spec(app).await? else {
        return Ok(Page::whole(Vec::new()));
    };
    let skipped = paging.position()?;
    let (query, limit) = (query.to_owned(), skipped.saturating_add(paging.size() + 1));
    let rows = crate::blocking::run(move || {
        let found = spec.search(&query, limit).into_iter().skip(skipped);
        let row = |it: &crate::spec::Operation| OperationSummary {
            operation: it.name(),
            summary: it.summary.clone(),
        };
        found.map(row).collect()
    });
    Ok(paging.page(rows.await?, |_| (limit - 1).to_string()))
}

async fn find(app: &App, workspace_id: &str, key: &str) -> Result<Option<Connector>> {
    sql!(select_connectors!("AND key = $2"), workspace_id, key).optional(&app.db).await
}

/// A connector that a request's body names. The error lists those that exist.
pub(crate) async fn named(app: &App, workspace_id: &str, key: &str) -> Result<Connector> {
    if let Some(connector) = find(app, workspace_id, key.trim()).await? {
        return Ok(connector);
    }
    let known: Vec<String> = sql!(
        "SELECT key FROM connectors WHERE workspace_id = $1 ORDER BY key LIMIT 20",
        workspace_id
    )
    .column(&app.db)
    .await?;
    let fix = match known.as_slice() {
        [] => "An admin adds one.".to_owned(),
        known => format!("This workspace has: {}.", known.join(", ")),
    };
    let message = format!("There is no connector `{}`. {fix}", text::clip(key, 80));
    Err(Error::invalid("unknown_connector", "connector", message))
}
