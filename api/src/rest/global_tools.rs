use axum::Json;
use shared::actions::global::{self, GlobalTool, Rule};
use shared::{App, Page};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::Answer;
use super::extract::{Call, CallWith, Path};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_global_tools))
        .routes(routes!(set_global_tool, remove_global_tool))
}

/// List the tools that reach agents by a rule
#[utoipa::path(get, path = "/v1/global-tools", responses((status = 200, body = Page<GlobalTool>)))]
async fn list_global_tools(Call(app, caller): Call) -> Answer<Page<GlobalTool>> {
    Ok(Json(global::list(&app, &caller).await?))
}

/// Set which agents get a tool, and when
#[utoipa::path(put, path = "/v1/global-tools/{key}", params(("key" = String, Path)), request_body = Rule,
    responses((status = 200, body = GlobalTool)))]
async fn set_global_tool(
    Path(key): Path<String>,
    CallWith(app, caller, rule): CallWith<Rule>,
) -> Answer<GlobalTool> {
    Ok(Json(global::set(&app, &caller, &key, rule).await?))
}

/// Remove a tool's global entry
#[utoipa::path(delete, path = "/v1/global-tools/{key}", params(("key" = String, Path)),
    responses((status = 200, body = GlobalTool)))]
async fn remove_global_tool(
    Call(app, caller): Call,
    Path(key): Path<String>,
) -> Answer<GlobalTool> {
    Ok(Json(global::remove(&app, &caller, &key).await?))
}
