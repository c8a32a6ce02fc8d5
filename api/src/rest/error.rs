use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use shared::{Error, Problem};
use utoipa::ToSchema;

use crate::refusal;

pub type Answer<T> = Result<Json<T>, ApiError>;
pub type AnswerWithStatus<T> = Result<(StatusCode, Json<T>), ApiError>;

#[derive(Serialize, ToSchema)]
pub struct ErrorBody {
    error: Problem,
}

pub struct ApiError(pub StatusCode, pub Problem);

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let (status, mut problem) = refusal::disclose(error);
        if let Some(remedy) = refusal::remedy(&problem) {
            problem.message += &format!(" Use {}.", remedy.rest_call);
        }
        Self(status, problem)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge =
            (self.0 == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let pause =
            matches!(self.0, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
                .then_some([(RETRY_AFTER, "1")]);
        (self.0, challenge, pause, Json(ErrorBody { error: self.1 })).into_response()
    }
}

pub async fn no_such_path() -> ApiError {
    let message = "There is no such path. /openapi.json lists them all.";
    ApiError(StatusCode::NOT_FOUND, Problem::new("not_found", message))
}

pub async fn no_such_method(method: Method) -> ApiError {
    let message =
        format!("This path does not take {method}. /openapi.json lists what it does take.");
    ApiError(StatusCode::METHOD_NOT_ALLOWED, Problem::new("method_not_allowed", message))
}
