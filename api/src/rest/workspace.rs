use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use shared::ledger::{self, Balance, Entry};
use shared::policy::{self, ToolPolicy, ToolWindow};
use shared::workspaces::{self, Founded, NewWorkspace, Workspace};
use shared::{App, Money, Page, Paging};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::{Answer, AnswerWithStatus};
use super::extract::{Call, CallWith, Path, Query};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_balance))
        .routes(routes!(list_ledger))
        .routes(routes!(get_tool_window, open_tool_window, close_tool_window))
        .routes(routes!(set_tool_policy))
        .routes(routes!(create_workspace, list_workspaces))
        .routes(routes!(add_credit))
}

/// Read the workspace's balance
#[utoipa::path(get, path = "/v1/balance", responses((status = 200, body = Balance)))]
async fn get_balance(Call(app, caller): Call) -> Answer<Balance> {
    Ok(Json(ledger::balance(&app, &caller).await?))
}

/// List the ledger's entries, newest first
#[utoipa::path(get, path = "/v1/ledger", params(Paging), responses((status = 200, body = Page<Entry>)))]
async fn list_ledger(Call(app, caller): Call, Query(paging): Query<Paging>) -> Answer<Page<Entry>> {
    Ok(Json(ledger::entries(&app, &caller, &paging).await?))
}

/// Read whether agents may change tools now
#[utoipa::path(get, path = "/v1/tool-window", responses((status = 200, body = ToolWindow)))]
async fn get_tool_window(Call(app, caller): Call) -> Answer<ToolWindow> {
    Ok(Json(policy::window(&app, &caller).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWindow {
    /// At most a day.
    minutes: f64,
}

/// Let agents change tools for a while
#[utoipa::path(post, path = "/v1/tool-window", request_body = NewWindow, responses((status = 200, body = ToolWindow)))]
async fn open_tool_window(CallWith(app, caller, new): CallWith<NewWindow>) -> Answer<ToolWindow> {
    Ok(Json(policy::open_window(&app, &caller, new.minutes).await?))
}

/// Shut the tool window
#[utoipa::path(delete, path = "/v1/tool-window", responses((status = 200, body = ToolWindow)))]
async fn close_tool_window(Call(app, caller): Call) -> Answer<ToolWindow> {
    Ok(Json(policy::close_window(&app, &caller).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewPolicy {
    policy: ToolPolicy,
}

/// Set when agents may change tools
#[utoipa::path(put, path = "/v1/tool-policy", request_body = NewPolicy, responses((status = 200, body = ToolWindow)))]
async fn set_tool_policy(CallWith(app, caller, new): CallWith<NewPolicy>) -> Answer<ToolWindow> {
    Ok(Json(policy::set_policy(&app, &caller, new.policy).await?))
}

/// Add a workspace, and show its API keys once
#[utoipa::path(post, path = "/v1/workspaces", request_body = NewWorkspace, responses((status = 201, body = Founded)))]
async fn create_workspace(
    CallWith(app, caller, new): CallWith<NewWorkspace>,
) -> AnswerWithStatus<Founded> {
    Ok((StatusCode::CREATED, Json(workspaces::create(&app, &caller, new).await?)))
}

/// List workspaces
#[utoipa::path(get, path = "/v1/workspaces", params(Paging), responses((status = 200, body = Page<Workspace>)))]
async fn list_workspaces(
    Call(app, caller): Call,
    Query(paging): Query<Paging>,
) -> Answer<Page<Workspace>> {
    Ok(Json(workspaces::list(&app, &caller, &paging).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewCredit {
    amount: Money,
    note: Option<String>,
}

/// Add credit to a workspace
#[utoipa::path(post, path = "/v1/workspaces/{key}/credits", params(("key" = String, Path)),
    request_body = NewCredit, responses((status = 201, body = Balance)))]
async fn add_credit(
    Path(key): Path<String>,
    CallWith(app, caller, new): CallWith<NewCredit>,
) -> AnswerWithStatus<Balance> {
    let balance = ledger::credit(&app, &caller, &key, new.amount, new.note.as_deref()).await?;
    Ok((StatusCode::CREATED, Json(balance)))
}
