use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use shared::runs::{self, Filter, Run, RunSummary};
use shared::{App, Page, Paging};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::Answer;
use super::extract::{Call, CallWith, Path, Query, Wait};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(run_action))
        .routes(routes!(list_runs))
        .routes(routes!(get_run))
        .routes(routes!(approve_run))
        .routes(routes!(deny_run))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRun {
    #[schema(value_type = Option<Object>)]
    input: Option<Value>,
}

/// Run a tool
///
/// The answer is 200 also where the tool failed, or where the call waits for approval.
#[utoipa::path(post, path = "/v1/actions/{key}/run", params(("key" = String, Path)), request_body = NewRun,
    responses((status = 200, body = Run)))]
async fn run_action(
    Path(key): Path<String>,
    CallWith(app, caller, new): CallWith<NewRun>,
) -> Answer<Run> {
    Ok(Json(runs::run(&app, &caller, &key, new.input.unwrap_or_else(|| json!({}))).await?))
}

/// List runs, newest first
#[utoipa::path(get, path = "/v1/runs", params(Filter, Paging), responses((status = 200, body = Page<RunSummary>)))]
async fn list_runs(
    Call(app, caller): Call,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<RunSummary>> {
    Ok(Json(runs::list(&app, &caller, &filter, &paging).await?))
}

/// Read a run, or wait for its end
#[utoipa::path(get, path = "/v1/runs/{id}", params(("id" = String, Path), Wait),
    responses((status = 200, body = Run)))]
async fn get_run(
    Call(app, caller): Call,
    Path(id): Path<String>,
    Query(wait): Query<Wait>,
) -> Answer<Run> {
    Ok(Json(runs::wait(&app, &caller, &id, wait.patience()).await?))
}

/// Allow a call that waits, which runs it once
#[utoipa::path(post, path = "/v1/runs/{id}/approve", params(("id" = String, Path)),
    responses((status = 200, body = Run)))]
async fn approve_run(Call(app, caller): Call, Path(id): Path<String>) -> Answer<Run> {
    Ok(Json(runs::approve(&app, &caller, &id).await?))
}

/// Refuse a call that waits
#[utoipa::path(post, path = "/v1/runs/{id}/deny", params(("id" = String, Path)),
    responses((status = 200, body = Run)))]
async fn deny_run(Call(app, caller): Call, Path(id): Path<String>) -> Answer<Run> {
    Ok(Json(runs::deny(&app, &caller, &id).await?))
}
