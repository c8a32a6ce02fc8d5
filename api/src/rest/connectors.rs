use axum::Json;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use shared::connectors::{self, Connector, NewConnector, OperationSummary};
use shared::spec::MAX_SPEC_BYTES;
use shared::{App, Page, Paging};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::{Answer, AnswerWithStatus};
use super::extract::{Call, CallWith, Path, Query};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_connector, list_connectors))
        .routes(routes!(get_connector, replace_connector, delete_connector))
        .layer(room_for_a_spec())
        .routes(routes!(get_spec))
        .routes(routes!(list_operations))
        .routes(routes!(set_notes))
}

/// A spec grows when it is escaped into a JSON string.
pub(super) fn room_for_a_spec() -> DefaultBodyLimit {
    DefaultBodyLimit::max(MAX_SPEC_BYTES * 3 / 2)
}

/// Add an API
#[utoipa::path(post, path = "/v1/connectors", request_body = NewConnector,
    responses((status = 201, body = Connector)))]
async fn create_connector(
    CallWith(app, caller, new): CallWith<NewConnector>,
) -> AnswerWithStatus<Connector> {
    Ok((StatusCode::CREATED, Json(connectors::create(&app, &caller, new).await?)))
}

/// List connectors
#[utoipa::path(get, path = "/v1/connectors", params(Paging), responses((status = 200, body = Page<Connector>)))]
async fn list_connectors(
    Call(app, caller): Call,
    Query(paging): Query<Paging>,
) -> Answer<Page<Connector>> {
    Ok(Json(connectors::list(&app, &caller, &paging).await?))
}

/// Read a connector
#[utoipa::path(get, path = "/v1/connectors/{key}", params(("key" = String, Path)),
    responses((status = 200, body = Connector)))]
async fn get_connector(Call(app, caller): Call, Path(key): Path<String>) -> Answer<Connector> {
    Ok(Json(connectors::get(&app, &caller, &key).await?))
}

#[derive(Serialize, ToSchema)]
struct SpecText {
    openapi: String,
}

/// Read a connector's spec, as it was given or fetched
#[utoipa::path(get, path = "/v1/connectors/{key}/spec", params(("key" = String, Path)),
    responses((status = 200, body = SpecText)))]
async fn get_spec(Call(app, caller): Call, Path(key): Path<String>) -> Answer<SpecText> {
    Ok(Json(SpecText { openapi: connectors::spec_text(&app, &caller, &key).await? }))
}

/// Replace a connector
///
/// The spec is kept unless one is given. A new origin removes the connector's connections.
#[utoipa::path(put, path = "/v1/connectors/{key}", params(("key" = String, Path)),
    request_body = NewConnector, responses((status = 200, body = Connector)))]
async fn replace_connector(
    Path(key): Path<String>,
    CallWith(app, caller, new): CallWith<NewConnector>,
) -> Answer<Connector> {
    Ok(Json(connectors::replace(&app, &caller, &key, new).await?))
}

/// Remove a connector that no tool is on, with its connections
#[utoipa::path(delete, path = "/v1/connectors/{key}", params(("key" = String, Path)),
    responses((status = 200, body = Connector)))]
async fn delete_connector(Call(app, caller): Call, Path(key): Path<String>) -> Answer<Connector> {
    Ok(Json(connectors::delete(&app, &caller, &key).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Keywords {
    /// Without it, operations come in the spec's order.
    q: Option<String>,
}

/// Search a connector's operations, best keyword match first
#[utoipa::path(get, path = "/v1/connectors/{key}/operations", params(("key" = String, Path), Keywords, Paging),
    responses((status = 200, body = Page<OperationSummary>)))]
async fn list_operations(
    Call(app, caller): Call,
    Path(key): Path<String>,
    Query(Keywords { q }): Query<Keywords>,
    Query(paging): Query<Paging>,
) -> Answer<Page<OperationSummary>> {
    Ok(Json(connectors::operations(&app, &caller, &key, &q.unwrap_or_default(), &paging).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Notes {
    notes: Vec<String>,
}

/// Replace the notes that builds read about this API
#[utoipa::path(put, path = "/v1/connectors/{key}/notes", params(("key" = String, Path)),
    request_body = Notes, responses((status = 200, body = Connector)))]
async fn set_notes(
    Path(key): Path<String>,
    CallWith(app, caller, body): CallWith<Notes>,
) -> Answer<Connector> {
    Ok(Json(connectors::set_notes(&app, &caller, &key, &body.notes).await?))
}
