//! Creating, changing and deleting connections.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::auth::CheckedAuth;
use super::{Auth, BuildTesting, Connection, environment, get, link, links, waiting_spec};
use crate::actions::commit_change;
use crate::agents::{Caller, Scope};
use crate::connectors::{self, Connector};
use crate::db::{Tx, sql};
use crate::{App, Error, Result, Timestamp, audit_log, idempotency, ids, workspaces};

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
        Some(login) => waiting_spec::read(app, &connector, &login).await?,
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
            "`{}` has a connection for `{environment}` already. Name another `environment`, or \
             change `{other}`.",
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

pub async fn change(
    app: &App,
    caller: &Caller,
    id: &str,
    change: ConnectionChange,
) -> Result<Connection> {
    let link = link(app, caller, id).await?;
    let auth = match change.auth {
        Some(auth) => Some(auth.checked(app).await?),
        None => None,
    };
    let reading = match auth.as_ref().and_then(CheckedAuth::sendable) {
        Some(it) => waiting_spec::read(app, &link.connector, &link.with_credentials(it)?).await?,
        None => None,
    };

    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    if let Some(reading) = reading {
        link.connector.require_unchanged(&mut tx).await?;
        reading.store(&mut tx, &link.connector.id).await?;
    }
    if let Some(auth) = &auth {
        auth.store(app, &mut tx, id).await?;
    }
    if let Some(build_testing) = change.build_testing {
        sql!("UPDATE connections SET build_testing = $2 WHERE id = $1", id, build_testing)
            .run(&mut tx)
            .await?;
    }
    let detail = json!({
        "connector": link.key(),
        "auth_replaced": auth.is_some(),
        "build_testing": change.build_testing.unwrap_or(link.build_testing),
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
