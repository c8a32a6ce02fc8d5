use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures::TryStreamExt;
use shared::builds::{self, Build, BuildSummary, NewBuild, Quote, Rebuild};
use shared::{App, Error, Page, Paging};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::{Answer, AnswerWithStatus, ApiError};
use super::extract::{Call, CallWith, Path, Query, Wait};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(quote_build))
        .routes(routes!(create_build, list_builds))
        .routes(routes!(rebuild_action))
        .routes(routes!(get_build))
        .routes(routes!(cancel_build))
        .routes(routes!(stream_build))
}

/// State the hold that a build would place
#[utoipa::path(get, path = "/v1/builds/quote", responses((status = 200, body = Quote)))]
async fn quote_build(Call(app, caller): Call) -> Answer<Quote> {
    Ok(Json(builds::quote(&app, &caller).await?))
}

/// Place a hold and build a tool
#[utoipa::path(post, path = "/v1/builds", request_body = NewBuild, responses((status = 202, body = Build)))]
async fn create_build(CallWith(app, caller, new): CallWith<NewBuild>) -> AnswerWithStatus<Build> {
    Ok((StatusCode::ACCEPTED, Json(builds::create(&app, &caller, new).await?)))
}

/// Place a hold and rebuild a tool from feedback
#[utoipa::path(post, path = "/v1/actions/{key}/builds", params(("key" = String, Path)),
    request_body = Rebuild, responses((status = 202, body = Build)))]
async fn rebuild_action(
    Path(key): Path<String>,
    CallWith(app, caller, asked): CallWith<Rebuild>,
) -> AnswerWithStatus<Build> {
    Ok((StatusCode::ACCEPTED, Json(builds::rebuild(&app, &caller, &key, asked).await?)))
}

/// List builds, newest first
#[utoipa::path(get, path = "/v1/builds", params(Paging), responses((status = 200, body = Page<BuildSummary>)))]
async fn list_builds(
    Call(app, caller): Call,
    Query(paging): Query<Paging>,
) -> Answer<Page<BuildSummary>> {
    Ok(Json(builds::list(&app, &caller, &paging).await?))
}

/// Read a build, or wait for its end
#[utoipa::path(get, path = "/v1/builds/{id}", params(("id" = String, Path), Wait),
    responses((status = 200, body = Build)))]
async fn get_build(
    Call(app, caller): Call,
    Path(id): Path<String>,
    Query(wait): Query<Wait>,
) -> Answer<Build> {
    Ok(Json(builds::get(&app, &caller, &id, wait.patience()).await?))
}

/// Cancel a build, and settle it at what it has used
#[utoipa::path(post, path = "/v1/builds/{id}/cancel", params(("id" = String, Path)),
    responses((status = 200, body = Build)))]
async fn cancel_build(Call(app, caller): Call, Path(id): Path<String>) -> Answer<Build> {
    Ok(Json(builds::cancel(&app, &caller, &id).await?))
}

/// Stream a build's events, up to `settled`
#[utoipa::path(get, path = "/v1/builds/{id}/events",
    params(("id" = String, Path), ("Last-Event-ID" = Option<i64>, Header)),
    responses((status = 200, content_type = "text/event-stream", body = Object)))]
async fn stream_build(
    Call(app, caller): Call,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let events = builds::stream(&app, &caller, &id, last_event_id(&headers)?).await?;
    let events = events.map_ok(|event| {
        let numbered =
            event.id.iter().fold(sse::Event::default(), |sent, id| sent.id(id.to_string()));
        numbered.event(event.name).data(event.data)
    });
    // nginx would otherwise hold events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}

fn last_event_id(headers: &HeaderMap) -> Result<i64, Error> {
    let Some(header) = headers.get("last-event-id").filter(|value| !value.is_empty()) else {
        return Ok(0);
    };
    header.to_str().ok().and_then(|id| id.parse().ok()).ok_or_else(|| {
        Error::invalid("invalid_request", "Last-Event-ID", "`Last-Event-ID` must be an event's id.")
    })
}
