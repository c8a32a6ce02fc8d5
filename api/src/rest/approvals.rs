use axum::Json;
use serde::Deserialize;
use shared::App;
use shared::runs::{self, ApprovalPolicy};
use shared::webhooks::{self, CreatedWebhook, Webhook};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::Answer;
use super::extract::{Call, CallWith};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_approval_policy, set_approval_policy)).routes(routes!(
        get_webhook,
        set_webhook,
        remove_webhook
    ))
}

/// Read how long a call waits for approval
#[utoipa::path(get, path = "/v1/approval-policy", responses((status = 200, body = ApprovalPolicy)))]
async fn get_approval_policy(Call(app, caller): Call) -> Answer<ApprovalPolicy> {
    Ok(Json(runs::approval_policy(&app, &caller).await?))
}

/// Set how long a call waits for approval
#[utoipa::path(put, path = "/v1/approval-policy", request_body = ApprovalPolicy,
    responses((status = 200, body = ApprovalPolicy)))]
async fn set_approval_policy(
    CallWith(app, caller, policy): CallWith<ApprovalPolicy>,
) -> Answer<ApprovalPolicy> {
    Ok(Json(runs::set_approval_policy(&app, &caller, policy).await?))
}

/// Read the webhook, and how its last delivery went
#[utoipa::path(get, path = "/v1/webhook", responses((status = 200, body = Webhook)))]
async fn get_webhook(Call(app, caller): Call) -> Answer<Webhook> {
    Ok(Json(webhooks::get(&app, &caller).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWebhook {
    url: String,
}

/// Set where to announce calls that wait, and show a new signing secret once
#[utoipa::path(put, path = "/v1/webhook", request_body = NewWebhook,
    responses((status = 200, body = CreatedWebhook)))]
async fn set_webhook(CallWith(app, caller, new): CallWith<NewWebhook>) -> Answer<CreatedWebhook> {
    Ok(Json(webhooks::set(&app, &caller, &new.url).await?))
}

/// Stop announcing calls that wait
#[utoipa::path(delete, path = "/v1/webhook", responses((status = 200, body = Webhook)))]
async fn remove_webhook(Call(app, caller): Call) -> Answer<Webhook> {
    Ok(Json(webhooks::remove(&app, &caller).await?))
}
