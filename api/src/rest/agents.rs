use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use shared::actions::{self, Action, Attachment, Explanation, Parameters};
use shared::agents::keys::{self, ApiKey, IssuedKey};
use shared::agents::{self, Agent, AgentChange, CreatedAgent, NewAgent};
use shared::{App, Page, Paging};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::{Answer, AnswerWithStatus};
use super::extract::{Call, CallWith, Path, Query};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_agent, list_agents))
        .routes(routes!(get_agent, change_agent))
        .routes(routes!(issue_key, list_keys))
        .routes(routes!(revoke_key))
        .routes(routes!(list_attachments))
        .routes(routes!(attach_action, detach_action))
        .routes(routes!(explain_action))
}

/// Add an agent, and show its API key once
#[utoipa::path(post, path = "/v1/agents", request_body = NewAgent, responses((status = 201, body = CreatedAgent)))]
async fn create_agent(
    CallWith(app, caller, new): CallWith<NewAgent>,
) -> AnswerWithStatus<CreatedAgent> {
    Ok((StatusCode::CREATED, Json(agents::create(&app, &caller, new).await?)))
}

/// List agents
#[utoipa::path(get, path = "/v1/agents", params(Paging), responses((status = 200, body = Page<Agent>)))]
async fn list_agents(Call(app, caller): Call, Query(paging): Query<Paging>) -> Answer<Page<Agent>> {
    Ok(Json(agents::list(&app, &caller, &paging).await?))
}

/// Read an agent
#[utoipa::path(get, path = "/v1/agents/{agent}", params(("agent" = String, Path)),
    responses((status = 200, body = Agent)))]
async fn get_agent(Call(app, caller): Call, Path(agent): Path<String>) -> Answer<Agent> {
    Ok(Json(agents::get(&app, &caller, &agent).await?))
}

/// Change an agent
#[utoipa::path(patch, path = "/v1/agents/{agent}", params(("agent" = String, Path)),
    request_body = AgentChange, responses((status = 200, body = Agent)))]
async fn change_agent(
    Path(agent): Path<String>,
    CallWith(app, caller, change): CallWith<AgentChange>,
) -> Answer<Agent> {
    Ok(Json(agents::change(&app, &caller, &agent, change).await?))
}

/// Issue another API key for an agent
#[utoipa::path(post, path = "/v1/agents/{agent}/keys", params(("agent" = String, Path)),
    responses((status = 201, body = IssuedKey)))]
async fn issue_key(
    Path(agent): Path<String>,
    CallWith(app, caller, _): CallWith<IgnoredAny>,
) -> AnswerWithStatus<IssuedKey> {
    Ok((StatusCode::CREATED, Json(keys::issue(&app, &caller, &agent).await?)))
}

/// List an agent's API keys
#[utoipa::path(get, path = "/v1/agents/{agent}/keys", params(("agent" = String, Path)),
    responses((status = 200, body = Page<ApiKey>)))]
async fn list_keys(Call(app, caller): Call, Path(agent): Path<String>) -> Answer<Page<ApiKey>> {
    Ok(Json(keys::list(&app, &caller, &agent).await?))
}

/// Revoke an API key, at once
#[utoipa::path(delete, path = "/v1/agents/{agent}/keys/{id}",
    params(("agent" = String, Path), ("id" = String, Path)), responses((status = 200, body = ApiKey)))]
async fn revoke_key(
    Call(app, caller): Call,
    Path((agent, id)): Path<(String, String)>,
) -> Answer<ApiKey> {
    Ok(Json(keys::revoke(&app, &caller, &agent, &id).await?))
}

/// List the tools attached to an agent
#[utoipa::path(get, path = "/v1/agents/{agent}/actions", params(("agent" = String, Path), Paging),
    responses((status = 200, body = Page<Attachment>)))]
async fn list_attachments(
    Call(app, caller): Call,
    Path(agent): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Attachment>> {
    Ok(Json(actions::attachments(&app, &caller, &agent, &paging).await?))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct NewAttachment {
    /// The agent may also rebuild, save, roll back and delete the tool. Not with `fixed`.
    may_change: bool,
    /// Values that every call gets. The agent neither sees nor sets them.
    #[schema(value_type = Object)]
    fixed: Map<String, Value>,
    /// Names that become required, and that the agent is told to ask its user for.
    user_supplied: Vec<String>,
}

/// Let an agent see a tool
#[utoipa::path(put, path = "/v1/agents/{agent}/actions/{key}",
    params(("agent" = String, Path), ("key" = String, Path)), request_body = NewAttachment,
    responses((status = 200, body = Action)))]
async fn attach_action(
    Path((agent, key)): Path<(String, String)>,
    CallWith(app, caller, new): CallWith<NewAttachment>,
) -> Answer<Action> {
    let parameters = Parameters { fixed: new.fixed, user_supplied: new.user_supplied };
    Ok(Json(actions::attach(&app, &caller, &agent, &key, new.may_change, &parameters).await?))
}

/// Take a tool away from an agent
#[utoipa::path(delete, path = "/v1/agents/{agent}/actions/{key}",
    params(("agent" = String, Path), ("key" = String, Path)), responses((status = 200, body = Action)))]
async fn detach_action(
    Call(app, caller): Call,
    Path((agent, key)): Path<(String, String)>,
) -> Answer<Action> {
    Ok(Json(actions::detach(&app, &caller, &agent, &key).await?))
}

/// Say why an agent does or does not see a tool
#[utoipa::path(get, path = "/v1/agents/{agent}/actions/{key}/explain",
    params(("agent" = String, Path), ("key" = String, Path), ("Toolsmith-State" = Option<String>, Header)),
    responses((status = 200, body = Explanation)))]
async fn explain_action(
    Call(app, caller): Call,
    Path((agent, key)): Path<(String, String)>,
) -> Answer<Explanation> {
    Ok(Json(actions::explain(&app, &caller, &agent, &key).await?))
}
