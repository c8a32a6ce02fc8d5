use axum::Json;
use shared::audit_log::{self, Entry as AuditEntry, Filter};
use shared::{App, Page, Paging};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::Answer;
use super::extract::{Call, Query};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_audit_log))
}

/// List who changed tools, policy, keys and connections, newest first
#[utoipa::path(get, path = "/v1/audit-log", params(Filter, Paging),
    responses((status = 200, body = Page<AuditEntry>)))]
async fn list_audit_log(
    Call(app, caller): Call,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<AuditEntry>> {
    Ok(Json(audit_log::list(&app, &caller, &filter, &paging).await?))
}
