use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use shared::actions::{self, Action, Approval, FromSpec, NewAction, Version};
use shared::{App, Error, Page, Paging};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::{Answer, AnswerWithStatus};
use super::extract::{Call, CallWith, Path, Query, typed};

/// What reading a tool adds to it, so that what was read can be edited and saved.
const ADDED_BY_READING: [&str; 8] =
    ["version", "verified", "build", "saved_by", "saved_at", "approval", "drift", "deleted_at"];

type Fields = Map<String, Value>;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_action, list_actions))
        .routes(routes!(get_action, replace_action, delete_action))
        .routes(routes!(restore_action))
        .routes(routes!(list_versions))
        .routes(routes!(roll_back_action))
        .routes(routes!(set_approval))
}

#[derive(Deserialize)]
struct Keyed {
    key: Option<String>,
}

/// A misspelt `operations` or `read_only` would loosen the tool, so unknown fields are refused.
pub(super) fn new_action(mut fields: Fields) -> Result<NewAction, Error> {
    if fields.contains_key("version") {
        fields.retain(|name, _| !ADDED_BY_READING.contains(&name.as_str()));
        // They were derived from the template as it was before the edit.
        let is_template =
            |it: &Value| it["type"] == "template" || it["source"]["type"] == "template";
        if fields.get("implementation").is_some_and(is_template) {
            fields.shift_remove("operations");
        }
    }
    shared::web::fill_defaults(&mut fields);
    let Keyed { key } = typed(json!({"key": fields.shift_remove("key")}))?;
    let names: Vec<_> = fields.keys().cloned().collect();
    let new = NewAction { key, definition: typed(Value::Object(fields))? };
    let known = json!(new.definition);
    match names.iter().find(|name| known.get(name).is_none()) {
        Some(name) if name == "approval" => {
            let message = "An admin sets `approval` with PUT /v1/actions/{key}/approval.";
            Err(Error::invalid("invalid_request", name, message))
        }
        Some(name) => {
            let name = shared::text::clip(name, 80);
            Err(Error::invalid("invalid_request", &name, format!("A tool has no field `{name}`.")))
        }
        None => Ok(new),
    }
}

/// A whole tool, or an operation of a spec to make one from.
#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
enum NewTool {
    Whole(Box<NewAction>),
    FromSpec(FromSpec),
}

impl NewTool {
    /// Chooses the form first, so that an error names the field at fault.
    fn read(fields: Fields) -> Result<Self, Error> {
        let has = |name: &str| fields.contains_key(name);
        Ok(match !has("implementation") && (has("openapi") || has("operation")) {
            true => Self::FromSpec(typed(fields.into())?),
            false => Self::Whole(Box::new(new_action(fields)?)),
        })
    }
}

/// Save a tool by hand: checked, live at once, and free
#[utoipa::path(post, path = "/v1/actions", request_body = NewTool, responses((status = 201, body = Action)))]
async fn create_action(
    CallWith(app, caller, fields): CallWith<Fields>,
) -> AnswerWithStatus<Action> {
    let new = match NewTool::read(fields)? {
        NewTool::Whole(new) => *new,
        NewTool::FromSpec(asked) => asked.compile(&app, &caller).await?,
    };
    Ok((StatusCode::CREATED, Json(actions::create(&app, &caller, new).await?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    /// List deleted tools instead.
    #[serde(default)]
    deleted: bool,
    /// Keywords to search live tools for. The best match comes first.
    q: Option<String>,
}

/// List the tools that the caller sees
#[utoipa::path(get, path = "/v1/actions", params(Which, Paging), responses((status = 200, body = Page<Action>)))]
async fn list_actions(
    Call(app, caller): Call,
    Query(which): Query<Which>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Action>> {
    Ok(Json(match which.q {
        Some(_) if which.deleted => {
            let message = "`q` searches only live tools. Leave out `q` or `deleted`.";
            return Err(Error::invalid("invalid_request", "q", message).into());
        }
        Some(query) => actions::matching(&app, &caller, &query, &paging).await?,
        None => actions::list(&app, &caller, which.deleted, &paging).await?,
    }))
}

/// Read a tool
#[utoipa::path(get, path = "/v1/actions/{key}", params(("key" = String, Path)),
    responses((status = 200, body = Action)))]
async fn get_action(Call(app, caller): Call, Path(key): Path<String>) -> Answer<Action> {
    Ok(Json(actions::get(&app, &caller, &key).await?))
}

/// Save a new version of a tool by hand
#[utoipa::path(put, path = "/v1/actions/{key}", params(("key" = String, Path)), request_body = NewAction,
    responses((status = 200, body = Action)))]
async fn replace_action(
    Path(key): Path<String>,
    CallWith(app, caller, fields): CallWith<Fields>,
) -> Answer<Action> {
    Ok(Json(actions::replace(&app, &caller, &key, new_action(fields)?).await?))
}

/// Delete a tool, in a way that can be undone
#[utoipa::path(delete, path = "/v1/actions/{key}", params(("key" = String, Path)),
    responses((status = 200, body = Action)))]
async fn delete_action(Call(app, caller): Call, Path(key): Path<String>) -> Answer<Action> {
    Ok(Json(actions::delete(&app, &caller, &key).await?))
}

/// Bring back a deleted tool
#[utoipa::path(post, path = "/v1/actions/{key}/restore", params(("key" = String, Path)),
    responses((status = 200, body = Action)))]
async fn restore_action(Call(app, caller): Call, Path(key): Path<String>) -> Answer<Action> {
    Ok(Json(actions::restore(&app, &caller, &key).await?))
}

/// List a tool's versions, newest first
#[utoipa::path(get, path = "/v1/actions/{key}/versions", params(("key" = String, Path), Paging),
    responses((status = 200, body = Page<Version>)))]
async fn list_versions(
    Call(app, caller): Call,
    Path(key): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Version>> {
    Ok(Json(actions::versions(&app, &caller, &key, &paging).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rollback {
    /// By default, the one before the current.
    version: Option<i64>,
}

/// Publish an earlier version again, as the newest
#[utoipa::path(post, path = "/v1/actions/{key}/rollback", params(("key" = String, Path)),
    request_body = Rollback, responses((status = 200, body = Action)))]
async fn roll_back_action(
    Path(key): Path<String>,
    CallWith(app, caller, to): CallWith<Rollback>,
) -> Answer<Action> {
    Ok(Json(actions::roll_back(&app, &caller, &key, to.version).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ApprovalLevel {
    /// Null goes back to the level that follows from the version.
    // Needed, so that a forgotten body lifts no `required`.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    approval: Option<Approval>,
}

/// Set whether agents' calls of a tool wait for an admin
#[utoipa::path(put, path = "/v1/actions/{key}/approval", params(("key" = String, Path)),
    request_body = ApprovalLevel, responses((status = 200, body = Action)))]
async fn set_approval(
    Path(key): Path<String>,
    CallWith(app, caller, level): CallWith<ApprovalLevel>,
) -> Answer<Action> {
    Ok(Json(actions::set_approval(&app, &caller, &key, level.approval, None).await?))
}
