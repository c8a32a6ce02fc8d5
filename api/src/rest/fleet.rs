use axum::Json;
use shared::App;
use shared::fleet::{self, Fleet};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::Answer;
use super::extract::Call;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_fleet))
}

/// Show the processes, the queue and stuck builds, across all workspaces
#[utoipa::path(get, path = "/v1/fleet", responses((status = 200, body = Fleet)))]
async fn get_fleet(Call(app, caller): Call) -> Answer<Fleet> {
    Ok(Json(fleet::get(&app, &caller).await?))
}
