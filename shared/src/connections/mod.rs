//! Credentials for a connector, one set for each environment.

mod access;
mod auth;
mod changes;
mod check;
mod links;
mod oauth;
mod waiting_spec;

use serde::Serialize;
use utoipa::ToSchema;

pub(crate) use access::Access;
pub use auth::Auth;
pub(crate) use changes::delete_all_of;
pub use changes::{ConnectionChange, NewConnection, change, create, delete};
pub use check::{Check, Verdict, check, holds, path_to_check};
pub use links::{Link, by_ids};
pub(crate) use links::{for_run, for_testing, login};
pub use oauth::{
    Authorization, Authorized, Callback, authorize, callback_url, finish_authorization,
};

use crate::agents::{Caller, Scope};
use crate::connectors::Connector;
use crate::db::{Json, sql, text_enum};
use crate::{App, Error, Page, Paging, Result, Timestamp, text};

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
