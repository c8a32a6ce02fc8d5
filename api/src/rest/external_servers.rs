use axum::Json;
use axum::http::StatusCode;
use shared::external::{self, McpServer, NewMcpServer};
use shared::{Page, Paging};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::{Answer, AnswerWithStatus};
use super::extract::{Call, CallWith, Path, Query};

pub fn routes() -> OpenApiRouter<shared::App> {
    OpenApiRouter::new()
        .routes(routes!(add_mcp_server, list_mcp_servers))
        .routes(routes!(get_mcp_server, replace_mcp_server, remove_mcp_server))
        .routes(routes!(refresh_mcp_server))
}

/// Add an external MCP server, and with it its tools
#[utoipa::path(post, path = "/v1/mcp-servers", request_body = NewMcpServer,
    responses((status = 201, body = McpServer)))]
async fn add_mcp_server(
    CallWith(app, caller, new): CallWith<NewMcpServer>,
) -> AnswerWithStatus<McpServer> {
    Ok((StatusCode::CREATED, Json(external::add(&app, &caller, new).await?)))
}

/// List external MCP servers
#[utoipa::path(get, path = "/v1/mcp-servers", params(Paging),
    responses((status = 200, body = Page<McpServer>)))]
async fn list_mcp_servers(
    Call(app, caller): Call,
    Query(paging): Query<Paging>,
) -> Answer<Page<McpServer>> {
    Ok(Json(external::list(&app, &caller, &paging).await?))
}

/// Read an external MCP server, without its secrets
#[utoipa::path(get, path = "/v1/mcp-servers/{key}", params(("key" = String, Path)),
    responses((status = 200, body = McpServer)))]
async fn get_mcp_server(Call(app, caller): Call, Path(key): Path<String>) -> Answer<McpServer> {
    Ok(Json(external::get(&app, &caller, &key).await?))
}

/// Replace an external MCP server's address, version or secrets, keeping its tools' attachments
#[utoipa::path(put, path = "/v1/mcp-servers/{key}", params(("key" = String, Path)),
    request_body = NewMcpServer, responses((status = 200, body = McpServer)))]
async fn replace_mcp_server(
    Path(key): Path<String>,
    CallWith(app, caller, new): CallWith<NewMcpServer>,
) -> Answer<McpServer> {
    Ok(Json(external::replace(&app, &caller, &key, new).await?))
}

/// Remove an external MCP server and its tools
#[utoipa::path(delete, path = "/v1/mcp-servers/{key}", params(("key" = String, Path)),
    responses((status = 200, body = McpServer)))]
async fn remove_mcp_server(Call(app, caller): Call, Path(key): Path<String>) -> Answer<McpServer> {
    Ok(Json(external::remove(&app, &caller, &key).await?))
}

/// Read an external MCP server's tools again
#[utoipa::path(post, path = "/v1/mcp-servers/{key}/refresh", params(("key" = String, Path)),
    responses((status = 200, body = McpServer, description = "Its `error` says if that failed")))]
async fn refresh_mcp_server(Call(app, caller): Call, Path(key): Path<String>) -> Answer<McpServer> {
    Ok(Json(external::refresh(&app, &caller, &key).await?))
}
