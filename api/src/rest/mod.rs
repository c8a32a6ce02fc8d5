//! The REST API under `/v1`, and its OpenAPI document, which is generated from these handlers.

mod actions;
mod agents;
mod approvals;
mod audit_log;
mod builds;
mod checks;
mod connections;
mod connectors;
mod error;
mod external_servers;
mod extract;
mod fleet;
mod global_tools;
mod runs;
mod workspace;

use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use axum::{Json, Router};
use shared::App;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder, Schema};
use utoipa::{OpenApi, PartialSchema};
use utoipa_axum::router::OpenApiRouter;

pub(crate) use error::ApiError;
pub(crate) use extract::{Call, MAX_BODY_VALUES, identify, read_body, typed};

/// Room for a run's largest input. Only a connector, which may carry a spec, gets more.
pub(crate) const MAX_BODY_BYTES: usize = shared::actions::schema::MAX_INPUT_BYTES + 1024 * 1024;

#[derive(OpenApi)]
#[openapi(
    info(title = "Toolsmith", description = "Build tools from plain language, and run them."),
    components(schemas(error::ErrorBody)),
    security(("api_key" = [])),
)]
struct Document;

pub fn router() -> Router<App> {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .merge(connectors::routes())
        .merge(connections::routes())
        .merge(builds::routes())
        .merge(actions::routes())
        .merge(runs::routes())
        .merge(approvals::routes())
        .merge(agents::routes())
        .merge(audit_log::routes())
        .merge(global_tools::routes())
        .merge(external_servers::routes())
        .merge(workspace::routes())
        .merge(fleet::routes())
        .merge(checks::routes())
        .split_for_parts();
    add_what_all_calls_share(&mut document);
    open_combined_schemas(&mut document);
    router
        .route("/openapi.json", get(async move || Json(document)))
        .fallback(error::no_such_path)
        .method_not_allowed_fallback(error::no_such_method)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

fn add_what_all_calls_share(document: &mut utoipa::openapi::OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("api_key", bearer);
    let error = ResponseBuilder::new()
        .description("A refusal or a failure, with a fitting status")
        .content("application/json", Content::new(Some(Ref::from_schema_name("ErrorBody"))))
        .build();
    let idempotency_key = ParameterBuilder::new()
        .name("Idempotency-Key")
        .parameter_in(ParameterIn::Header)
        .description(Some("For a day, a retry with the same key gets what the first call made."))
        .schema(Some(String::schema()))
        .build();
    for path in document.paths.paths.values_mut() {
        if let Some(operation) = path.post.as_mut().filter(|operation| creates(operation)) {
            operation.parameters.get_or_insert_default().push(idempotency_key.clone().into());
        }
        let methods =
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in methods.into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), error.clone().into());
        }
    }
}

/// These stand in an `allOf` beside further fields, which a closed schema would forbid.
fn open_combined_schemas(document: &mut utoipa::openapi::OpenApi) {
    let schemas = &mut document.components.get_or_insert_default().schemas;
    for name in ["GlobalRule", "Redirect", "Template"] {
        if let Some(RefOr::T(Schema::Object(schema))) = schemas.get_mut(name) {
            schema.additional_properties = None;
        }
    }
}

fn creates(operation: &Operation) -> bool {
    let answers = |status| operation.responses.responses.contains_key(status);
    answers("201")
        || answers("202")
        || matches!(operation.operation_id.as_deref(), Some("run_action" | "roll_back_action"))
}
