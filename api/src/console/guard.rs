//! What stands before every page: the session, the scope, and the checks against forgery.

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use shared::agents::Scope;
use shared::{App, Error, Kind, Result, ids};

use super::form::TOKEN_FIELD;
use super::unsent::Unsent;
use super::{Form, Refusal, Reply, Visit, sign_in};

/// Room for a run's largest input, percent-encoded.
const MAX_FORM_BYTES: usize = 32 << 20;

const SECURITY_HEADERS: [(HeaderName, &str); 6] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub async fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn admit(app: App, scope: Option<Scope>, request: Request, next: Next) -> Response {
    let visit = match Visit::resume(&app, request.headers(), request.uri()).await {
        Ok(Some(visit)) => visit,
        Ok(None) => return sign_in::first(&app, request).await,
        Err(error) => return Refusal::from(error).into_response(),
    };
    let mut response = serve(&visit, scope, request, next).await.into_response();
    match response.extensions_mut().remove::<Refusal>() {
        Some(refusal) => refusal.within(&visit),
        None => response,
    }
}

async fn serve(visit: &Visit, scope: Option<Scope>, request: Request, next: Next) -> Reply {
    visit.caller.count_request(&visit.app)?;
    scope.map_or(Ok(()), |scope| visit.caller.require(scope))?;
    let (mut parts, body) = request.into_parts();
    if parts.method == Method::POST {
        let form = read_form(&visit.app, &parts.headers, body, MAX_FORM_BYTES).await?;
        // Comparing digests tells nothing by the time that it takes.
        if ids::digest(form.text(TOKEN_FIELD)) != ids::digest(visit.form_token()) {
            let message = "This form is from another session. Reload the page and send it again.";
            let kept = Unsent::keep(&visit.app, form, &parts)?;
            let (cookie, unsent) = kept.ok_or_else(|| Error::forbidden("forged_form", message))?;
            return unsent.offer(visit, cookie);
        }
        let form = Unsent::restore(&visit.app, form, &parts)?;
        parts.extensions.insert(form);
    }
    parts.extensions.insert(visit.clone());
    Ok(next.run(Request::from_parts(parts, Body::empty())).await)
}

/// A form that was sent from one of the console's own pages.
pub async fn read_form(
    app: &App,
    headers: &HeaderMap,
    body: Body,
    max_bytes: usize,
) -> Result<Form> {
    if !is_same_origin(app, headers) {
        return Err(Error::forbidden("forged_form", "This form was sent from another site."));
    }
    let bytes = to_bytes(body, max_bytes).await.map_err(|_| {
        let message = format!("This form is cut off, or larger than {} KiB.", max_bytes / 1024);
        Error::new(Kind::TooLarge, "too_large", message)
    })?;
    Ok(Form::parse(&bytes))
}

fn is_same_origin(app: &App, headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        // Browsers send `Sec-Fetch-Site` only over HTTPS and to the local machine.
        (None, Some(origin)) => {
            let host = origin.split_once("://").map(|(_, host)| host);
            origin == app.settings.public_url() || (host.is_some() && host == header("host"))
        }
        (None, None) => true,
    }
}
