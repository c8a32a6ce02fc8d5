//! Credentials for a connector, one set for each environment.

mod access;
mod auth;
mod check;
mod links;
mod oauth;

use sandbox::Target;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub(crate) use access::Access;
pub use auth::Auth;
pub use check::{Check, Verdict, check, path_to_check};
pub use links::{Link, by_ids};
pub(crate) use links::{for_run, for_testing, login};
pub use oauth::{
    Authorization, Authorized, Callback, authorize, callback_url, finish_authorization,
};

use crate::actions::commit_change;
use crate::agents::{Caller, Scope};
use crate::connectors::{self, Connector, Reading, SpecStatus};
use crate::db::{Json, Tx, sql, text_enum};
use crate::{
    App, Error, Page, Paging, Result, Timestamp, audit_log, idempotency, ids, text, workspaces,
};

const DEFAULT_ENVIRONMENT: &str = "production";

text_enum! {
    /// What the builder may do with a connection while it tests a draft.
    #[derive(Default)]
    pub enum BuildTesting {
        #[default]
        Off,
        Reads,
        Writes,
    }
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConnection {
    pub connector: String,
    pub auth: Auth,
    #[serde(default)]
    pub build_testing: BuildTesting,
    /// `production` by default.
    pub environment: Option<String>,
    /// Used in place of the connector's, such as a staging server.
    pub base_url: Option<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionChange {
    /// Replaces all of it, and drops any OAuth tokens.
    pub auth: Option<Auth>,
    pub build_testing: Option<BuildTesting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ConnectionStatus)]
pub enum Status {
    Ready,
    /// A person must visit the URL from `POST /v1/connections/{id}/authorize`.
    NeedsAuthorization,
}

/// The columns of an OAuth grant that decide the status. They are null without one.
#[derive(Debug, Clone, sqlx::FromRow)]
struct TokenSupply {
    renewable: Option<bool>,
    expires_at: Option<Timestamp>,
}

impl TokenSupply {
    fn status(&self) -> Status {
        match (self.renewable, self.expires_at) {
            (Some(false), Some(end)) if end <= Timestamp::now() => Status::NeedsAuthorization,
            _ => Status::Ready,
        }
    }
}

impl From<TokenSupply> for Status {
    fn from(supply: TokenSupply) -> Self {
        supply.status()
    }
}

/// Never holds the secret.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Connection {
    pub id: String,
    pub connector: String,
    pub environment: String,
    pub base_url: Option<String>,
    pub build_testing: BuildTesting,
    #[schema(value_type = Vec<String>)]
    pub auth_types: Json<Vec<String>>,
    #[sqlx(flatten, try_from = "TokenSupply")]
    pub status: Status,
    /// Why the last renewal of an OAuth token failed, until another is tried.
    pub token_error: Option<String>,
    pub created_at: Timestamp,
}

macro_rules! select_connections {
    ($rest:literal) => {
        concat!(
            "SELECT n.id, c.key AS connector, n.environment, n.base_url, n.build_testing,
                    n.auth_types, g.renewable, g.expires_at, g.failure AS token_error, n.created_at
             FROM connections n JOIN connectors c ON c.id = n.connector_id
             LEFT JOIN oauth_grants g ON g.connection_id = n.id
             WHERE c.workspace_id = $1 ",
            $rest
        )
    };
}

pub(crate) fn environment(given: Option<&str>) -> Result<String> {
    text::key("environment", given.unwrap_or(DEFAULT_ENVIRONMENT))
}

pub async fn create(app: &App, caller: &Caller, new: NewConnection) -> Result<Connection> {
    caller.require(Scope::Admin)?;
    let id = idempotency::once(app, caller, insert(app, caller, new)).await?;
    get(app, caller, &id).await
}

async fn insert(app: &App, caller: &Caller, new: NewConnection) -> Result<String> {
    let connector = connectors::named(app, &caller.workspace_id, &new.connector).await?;
    let environment = environment(new.environment.as_deref())?;
    let base_url = new.base_url.map(|url| connectors::base_url(app, &url)).transpose()?;
    let id = ids::new("con");
    let auth = new.auth.checked(app).await?;
    let login = auth.sendable().map(|it| links::target(&connector, base_url.as_ref(), it));
    let reading = match login {
        Some(login) => read_waiting_spec(app, &connector, &login).await?,
        None => None,
    };

    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    connector.require_unchanged(&mut tx).await?;
    let other = sql!(
        "SELECT id FROM connections WHERE connector_id = $1 AND environment = $2",
        &connector.id,
        &environment,
    );
    if let Some(other) = other.column::<String>(&mut tx).await?.pop() {
        let message = format!(
            "`{}` has a connection for `{environment}` already. Change it with \
             PATCH /v1/connections/{other}, or name another `environment`.",
            connector.key
        );
        return Err(Error::conflict("connection_exists", message));
    }
    sql!(
        "INSERT INTO connections
           (id, connector_id, environment, base_url, build_testing, auth_types, sealed_auth, created_at)
         VALUES ($1, $2, $3, $4, $5, '[]', $6, $7)",
        &id,
        &connector.id,
        &environment,
        base_url.as_ref().map(|url| url.as_str().trim_end_matches('/')),
        new.build_testing,
        Vec::new(),
        Timestamp::now(),
    )
    .run(&mut tx)
    .await?;
    auth.store(app, &mut tx, &id).await?;
    if let Some(reading) = reading {
        reading.store(&mut tx, &connector.id).await?;
    }
    let detail = json!({
        "connector": connector.key,
        "environment": environment,
        "origin": audit_log::origin(base_url.as_ref().unwrap_or(&connector.profile.base_url)),
        "build_testing": new.build_testing,
    });
    audit_log::record(&mut tx, caller, "connection.created", &id, detail).await?;
    idempotency::remember(app, &mut tx, caller, &id).await?;
    commit_change(app, tx, &caller.workspace_id).await?;
    Ok(id)
}

/// Reads a spec that was behind a login, if these credentials are for its origin.
async fn read_waiting_spec(
    app: &App,
    connector: &Connector,
    login: &Target,
) -> Result<Option<Reading>> {
    let waiting = connector.spec.spec_status == SpecStatus::NeedsConnection;
    match &connector.profile.openapi_url {
        Some(url) if waiting && url.origin() == login.base_url.origin() => {
            Reading::of_url(app, &connector.profile, url, Some(login)).await.map(Some)
        }
        _ => Ok(None),
    }
}

/// Reads and stores a spec that was waiting for this connection to be authorized.
async fn catch_up_on_spec(app: &App, workspace_id: &str, id: String) -> Result<()> {
    let Some(link) = by_ids(app, workspace_id, &[id]).await?.pop() else { return Ok(()) };
    if link.connector.spec.spec_status != SpecStatus::NeedsConnection {
        return Ok(());
    }
    let login = link.access(app).await?.target;
    let Some(reading) = read_waiting_spec(app, &link.connector, &login).await? else {
        return Ok(());
    };
    let mut tx = workspaces::begin_change(app, workspace_id).await?;
    link.connector.require_unchanged(&mut tx).await?;
    reading.store(&mut tx, &link.connector.id).await?;
    tx.commit().await
}

pub async fn change(
    app: &App,
    caller: &Caller,
    id: &str,
    change: ConnectionChange,
) -> Result<Connection> {
    let connection = get(app, caller, id).await?;
    let auth = match change.auth {
        Some(auth) => Some(auth.checked(app).await?),
        None => None,
    };
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    if let Some(auth) = &auth {
        auth.store(app, &mut tx, id).await?;
    }
    if let Some(build_testing) = change.build_testing {
        sql!("UPDATE connections SET build_testing = $2 WHERE id = $1", id, build_testing)
            .run(&mut tx)
            .await?;
    }
    let detail = json!({
        "connector": connection.connector,
        "auth_replaced": auth.is_some(),
        "build_testing": change.build_testing.unwrap_or(connection.build_testing),
    });
    audit_log::record(&mut tx, caller, "connection.changed", id, detail).await?;
    commit_change(app, tx, &caller.workspace_id).await?;
    get(app, caller, id).await
}

pub async fn delete(app: &App, caller: &Caller, id: &str) -> Result<Connection> {
    let connection = get(app, caller, id).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    remove(&mut tx, caller, &connection.connector, id).await?;
    commit_change(app, tx, &caller.workspace_id).await?;
    Ok(connection)
}

pub(crate) async fn delete_all_of(
    tx: &mut Tx,
    caller: &Caller,
    connector: &Connector,
) -> Result<()> {
    let ids = sql!("SELECT id FROM connections WHERE connector_id = $1", &connector.id);
    for id in ids.column::<String>(&mut *tx).await? {
        remove(tx, caller, &connector.key, &id).await?;
    }
    Ok(())
}

async fn remove(tx: &mut Tx, caller: &Caller, connector: &str, id: &str) -> Result<()> {
    if sql!("DELETE FROM connections WHERE id = $1", id).run(&mut *tx).await? > 0 {
        let detail = json!({"connector": connector});
        audit_log::record(tx, caller, "connection.deleted", id, detail).await?;
    }
    Ok(())
}

pub async fn get(app: &App, caller: &Caller, id: &str) -> Result<Connection> {
    caller.require(Scope::Admin)?;
    let connection = sql!(select_connections!("AND n.id = $2"), &caller.workspace_id, id);
    connection.optional(&app.db).await?.ok_or_else(|| Error::not_found("connection", id))
}

/// The connection with its connector, ready for research.
pub async fn link(app: &App, caller: &Caller, id: &str) -> Result<Link> {
    caller.require(Scope::Admin)?;
    let mut links = by_ids(app, &caller.workspace_id, &[id.to_owned()]).await?;
    links.pop().ok_or_else(|| Error::not_found("connection", id))
}

pub async fn list(
    app: &App,
    caller: &Caller,
    connector: Option<&str>,
    paging: &Paging,
) -> Result<Page<Connection>> {
    caller.require(Scope::Admin)?;
    let rows = sql!(
        select_connections!("AND ($2 IS NULL OR c.key = $2) AND n.id > $3 ORDER BY n.id LIMIT $4"),
        &caller.workspace_id,
        connector,
        paging.after(),
        paging.rows(),
    );
    Ok(paging.page(rows.all(&app.db).await?, |connection: &Connection| connection.id.clone()))
}

/// Those of a page of connectors, which is in order of key.
pub async fn of_page(app: &App, caller: &Caller, page: &[Connector]) -> Result<Vec<Connection>> {
    caller.require(Scope::Admin)?;
    let Some((first, last)) = page.first().zip(page.last()) else { return Ok(Vec::new()) };
    let connections = sql!(
        select_connections!("AND c.key BETWEEN $2 AND $3 ORDER BY c.key, n.environment"),
        &caller.workspace_id,
        &first.key,
        &last.key,
    );
    connections.all(&app.db).await
}
