use axum::Json;
use axum::extract::State;
use axum::http::header::{ACCEPT, CACHE_CONTROL, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use shared::connections::{
    self, Authorization, Callback, Connection, ConnectionChange, NewConnection,
};
use shared::{App, Page, Paging};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::{Answer, AnswerWithStatus, ApiError};
use super::extract::{Call, CallWith, Path, Query};
use crate::console;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_connection, list_connections))
        .routes(routes!(get_connection, change_connection, delete_connection))
        .routes(routes!(authorize_connection))
        .routes(routes!(finish_authorization))
}

/// Store credentials for a connector
#[utoipa::path(post, path = "/v1/connections", request_body = NewConnection,
    responses((status = 201, body = Connection)))]
async fn create_connection(
    CallWith(app, caller, new): CallWith<NewConnection>,
) -> AnswerWithStatus<Connection> {
    Ok((StatusCode::CREATED, Json(connections::create(&app, &caller, new).await?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfConnector {
    connector: Option<String>,
}

/// List connections
#[utoipa::path(get, path = "/v1/connections", params(OfConnector, Paging),
    responses((status = 200, body = Page<Connection>)))]
async fn list_connections(
    Call(app, caller): Call,
    Query(of): Query<OfConnector>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Connection>> {
    Ok(Json(connections::list(&app, &caller, of.connector.as_deref(), &paging).await?))
}

/// Read a connection, without its secret
#[utoipa::path(get, path = "/v1/connections/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Connection)))]
async fn get_connection(Call(app, caller): Call, Path(id): Path<String>) -> Answer<Connection> {
    Ok(Json(connections::get(&app, &caller, &id).await?))
}

/// Change a connection's credentials, or what builds may do with it
#[utoipa::path(patch, path = "/v1/connections/{id}", params(("id" = String, Path)),
    request_body = ConnectionChange, responses((status = 200, body = Connection)))]
async fn change_connection(
    Path(id): Path<String>,
    CallWith(app, caller, change): CallWith<ConnectionChange>,
) -> Answer<Connection> {
    Ok(Json(connections::change(&app, &caller, &id, change).await?))
}

/// Remove a connection
#[utoipa::path(delete, path = "/v1/connections/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Connection)))]
async fn delete_connection(Call(app, caller): Call, Path(id): Path<String>) -> Answer<Connection> {
    Ok(Json(connections::delete(&app, &caller, &id).await?))
}

/// Get the URL at which a person authorizes an OAuth connection
#[utoipa::path(post, path = "/v1/connections/{id}/authorize", params(("id" = String, Path)),
    responses((status = 200, body = Authorization)))]
async fn authorize_connection(
    Call(app, caller): Call,
    Path(id): Path<String>,
) -> Answer<Authorization> {
    Ok(Json(connections::authorize(&app, &caller, &id).await?))
}

/// Where an OAuth provider sends the browser back
#[utoipa::path(get, path = "/v1/oauth/callback/{provider}", security(()),
    params(("provider" = String, Path, description = "The host of the `token_url`"), Callback),
    responses((status = 200, body = String, description = "Connected"),
        (status = 400, body = String, description = "Why nothing was connected")))]
async fn finish_authorization(
    State(app): State<App>,
    Path(provider): Path<String>,
    Query(callback): Query<Callback>,
    request: HeaderMap,
) -> Result<Response, ApiError> {
    let outcome = match connections::finish_authorization(&app, provider, callback).await {
        Ok(authorized) => Ok(authorized),
        Err(error) => Err(error.into_problem()?),
    };
    // The URL holds the code.
    let headers = [
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    let is_browser = request.get(ACCEPT).is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    let answer = match outcome {
        _ if is_browser => console::oauth_landing(outcome).await,
        Ok(authorized) => (authorized.message + "\n").into_response(),
        Err(problem) => (StatusCode::BAD_REQUEST, problem.message + "\n").into_response(),
    };
    Ok((headers, answer).into_response())
}
