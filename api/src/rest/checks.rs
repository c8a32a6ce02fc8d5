//! Calls that check something and change nothing.

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shared::App;
use shared::actions::{self, Definition, NewAction};
use shared::agents::Scope;
use shared::connections::{self, Auth, Verdict};
use shared::connectors::{self, NewConnector, Profile};
use shared::ledger::{self, Audit};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::Answer;
use super::extract::{Call, CallWith};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(check_connector))
        .layer(super::connectors::room_for_a_spec())
        .routes(routes!(check_action))
        .routes(routes!(check_connection))
        .routes(routes!(check_auth))
        .routes(routes!(check_ledger))
}

/// Check a tool, and give it as a save would store it
#[utoipa::path(post, path = "/v1/checks/action", request_body = NewAction,
    responses((status = 200, body = Definition)))]
async fn check_action(
    CallWith(app, caller, fields): CallWith<Map<String, Value>>,
) -> Answer<Definition> {
    Ok(Json(actions::preview(&app, &caller, super::actions::new_action(fields)?).await?))
}

/// Check a connector, and give it as a save would store it
///
/// An `openapi_url` is not fetched.
#[utoipa::path(post, path = "/v1/checks/connector", request_body = NewConnector,
    responses((status = 200, body = Profile)))]
async fn check_connector(CallWith(app, caller, new): CallWith<NewConnector>) -> Answer<Profile> {
    Ok(Json(connectors::preview(&app, &caller, new).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewConnectionCheck {
    /// Its id.
    connection: String,
    /// By default a GET in the spec that has no path parameter, or else the base URL.
    path: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ConnectionCheck {
    verdict: Verdict,
    url: String,
    status: u16,
}

/// Try a connection's credentials with a GET
#[utoipa::path(post, path = "/v1/checks/connection", request_body = NewConnectionCheck,
    responses((status = 200, body = ConnectionCheck)))]
async fn check_connection(
    CallWith(app, caller, new): CallWith<NewConnectionCheck>,
) -> Answer<ConnectionCheck> {
    let connector = connections::get(&app, &caller, &new.connection).await?.connector;
    let path = match new.path {
        None => {
            connections::path_to_check(&app, &connectors::get(&app, &caller, &connector).await?)
                .await?
        }
        given => given,
    };
    let check =
        connections::check(&app, &caller, &new.connection, &path.unwrap_or_default()).await?;
    Ok(Json(ConnectionCheck { verdict: check.verdict, url: check.url, status: check.status }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewAuthCheck {
    /// Its id.
    connection: String,
    auth: Auth,
}

#[derive(Serialize, ToSchema)]
struct AuthCheck {
    same: bool,
}

/// Compare credentials with those that a connection has
#[utoipa::path(post, path = "/v1/checks/auth", request_body = NewAuthCheck,
    responses((status = 200, body = AuthCheck)))]
async fn check_auth(CallWith(app, caller, new): CallWith<NewAuthCheck>) -> Answer<AuthCheck> {
    let same = connections::holds(&app, &caller, &new.connection, &new.auth).await?;
    Ok(Json(AuthCheck { same }))
}

/// Check that every workspace's ledger adds up
#[utoipa::path(get, path = "/v1/checks/ledger", responses((status = 200, body = Audit)))]
async fn check_ledger(Call(app, caller): Call) -> Answer<Audit> {
    caller.require(Scope::Operator)?;
    Ok(Json(ledger::audit(&app).await?))
}
