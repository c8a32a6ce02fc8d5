//! Reading a request, with every refusal in the API's own form.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use shared::agents::{Caller, STATE_HEADER};
use shared::idempotency::IdempotencyKey;
use shared::json::{MAX_DEPTH, has_more_values};
use shared::text::clip;
use shared::{App, Error, Kind};
use utoipa::IntoParams;

use super::error::ApiError;

pub const MAX_BODY_VALUES: usize = 2_000_000;
const MAX_WAIT: Duration = Duration::from_secs(600);

/// An authenticated call.
pub struct Call(pub App, pub Caller);

impl FromRequestParts<App> for Call {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let caller = identify(parts, app).await?;
        caller.count_request(app)?;
        Ok(Self(app.clone(), caller))
    }
}

pub async fn identify(parts: &Parts, app: &App) -> Result<Caller, Error> {
    let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let api_key = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let (_, api_key) = api_key.ok_or_else(|| {
        let message = "Send an API key in the header `Authorization: Bearer KEY`.";
        Error::new(Kind::Unauthenticated, "missing_api_key", message)
    })?;
    let caller = Caller::authenticate(app, api_key).await?;
    let state = parts.headers.get(STATE_HEADER).map(|value| value.as_bytes());
    let state = String::from_utf8_lossy(state.unwrap_or_default());
    caller.with_state(&state)
}

/// An authenticated call with a JSON body, and perhaps an `Idempotency-Key`. No body is `{}`.
pub struct CallWith<T>(pub App, pub Caller, pub T);

impl<T: DeserializeOwned> FromRequest<App> for CallWith<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let (mut parts, body) = request.into_parts();
        let Call(app, mut caller) = Call::from_request_parts(&mut parts, app).await?;
        let retry = parts.headers.get("idempotency-key").cloned();
        let target = format!("{} {}", parts.method, parts.uri.path());
        let body = read_json(Request::from_parts(parts, body)).await?;
        if let Some(key) = retry {
            let key = String::from_utf8_lossy(key.as_bytes());
            caller.idempotency = Some(IdempotencyKey::new(&key, json!([target, body]))?);
        }
        Ok(Self(app, caller, typed(body)?))
    }
}

/// Refuses a body that is too large, as bytes or as JSON. Drops a byte-order mark.
pub async fn read_body(request: Request) -> Result<Bytes, Error> {
    let too_large = |message| Error::new(Kind::TooLarge, "too_large", message);
    let bytes =
        Bytes::from_request(request, &()).await.map_err(|refusal| match refusal.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(
                "The body is too large: a spec may be 64 MiB, and anything else 10 MiB.".to_owned(),
            ),
            _ => malformed(refusal.body_text()),
        })?;
    if str::from_utf8(&bytes).is_ok_and(|text| has_more_values(text, MAX_BODY_VALUES)) {
        return Err(too_large(format!("The body holds more than {MAX_BODY_VALUES} JSON values.")));
    }
    Ok(bytes.slice_ref(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)))
}

fn malformed(why: String) -> Error {
    Error::new(Kind::Invalid, "invalid_json", why)
}

async fn read_json(request: Request) -> Result<Value, Error> {
    let bytes = read_body(request).await?;
    if bytes.trim_ascii().is_empty() {
        return Ok(json!({}));
    }
    let text = str::from_utf8(&bytes)
        .map_err(|why| malformed(format!("The body is not UTF-8: {why}.")))?;
    match serde_json::from_str(text) {
        Ok(body @ Value::Object(_)) => Ok(body),
        Ok(_) => Err(malformed("The body must be a JSON object.".to_owned())),
        Err(why) if why.to_string().starts_with("recursion limit") => {
            Err(malformed(format!("The body is nested more than {MAX_DEPTH} levels deep.")))
        }
        Err(why) => Err(malformed(format!("The body is not JSON: {why}."))),
    }
}

pub fn typed<T: DeserializeOwned>(body: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(body).map_err(|error| {
        let (path, why) = (error.path().to_string(), error.inner().to_string());
        let (path, why) = (clip(&path, 200), clip(&why, 600));
        match &*path {
            "." => Error::new(Kind::Invalid, "invalid_request", format!("The body: {why}.")),
            field => Error::invalid("invalid_request", field, format!("`{field}`: {why}.")),
        }
    })
}

macro_rules! with_own_refusal {
    ($name:ident) => {
        pub struct $name<T>(pub T);

        impl<T: DeserializeOwned + Send> FromRequestParts<App> for $name<T> {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
                match axum::extract::$name::from_request_parts(parts, app).await {
                    Ok(axum::extract::$name(value)) => Ok(Self(value)),
                    Err(why) => {
                        Err(Error::new(Kind::Invalid, "invalid_request", why.body_text()).into())
                    }
                }
            }
        }
    };
}
with_own_refusal!(Path);
with_own_refusal!(Query);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Seconds to wait for the end, at most 600.
    wait: Option<f64>,
}

impl Wait {
    pub fn patience(&self) -> Duration {
        let seconds = self.wait.unwrap_or(0.0).clamp(0.0, MAX_WAIT.as_secs_f64());
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }
}
