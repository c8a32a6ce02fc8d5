//! Signing in with an API key or a one-time link, and signing out.

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use maud::html;
use shared::sessions::{self, SESSION_LASTS};
use shared::{App, Result};

use super::unsent::Unsent;
use super::{Form, HOME, Reply, Routes, Screen, Visit, cookies, guard, ui};

const SIGN_IN: &str = "/console/sign-in";
/// Room for the longest brief or code, percent-encoded. It is read from anyone, so it stays small.
const MAX_KEPT_FORM_BYTES: usize = 2 << 20;
/// Sealing adds a third.
const MAX_FORM_BYTES: usize = MAX_KEPT_FORM_BYTES * 3 / 2;

pub fn routes() -> Routes {
    Routes::default().post("/console/sign-out", None, sign_out)
}

/// The pages that need no session.
pub fn open_router() -> Router<App> {
    Router::new()
        .route(SIGN_IN, get(async |form: Form| page(&Unsent::dropped_from(form))).post(sign_in))
        .route("/console/welcome", get(follow_link))
}

/// Leads to the sign-in page, and from there back to what was asked for.
pub async fn first(app: &App, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let (method, uri) = (&parts.method, &parts.uri);
    if method == Method::POST
        && let Ok(form) = guard::read_form(app, &parts.headers, body, MAX_KEPT_FORM_BYTES).await
        && let Ok(Some((cookie, unsent))) = Unsent::keep(app, form, &parts)
    {
        let page = page(&Form::from(unsent).with("next", uri.path()));
        return (StatusCode::UNAUTHORIZED, cookie, page).into_response();
    }
    let next = uri.path_and_query().filter(|next| method == Method::GET && *next != HOME);
    let url = next.map(|next| ui::url(SIGN_IN, &[("next", next.as_str())]));
    Redirect::to(url.as_deref().unwrap_or(SIGN_IN)).into_response()
}

fn page(form: &Form) -> Reply {
    let body = html! {
        form.card.form method="post" action=(SIGN_IN) {
            h1 { "Sign in" }
            (form.alert())
            @if let Some(unsent) = Unsent::carried_by(form) { (unsent) }
            input type="hidden" name="next" value=(form.text("next"));
            (form.field("api_key", "API key").placeholder("tsk_…").required().autofocus().password())
            (ui::submit("Sign in"))
        }
        p.muted { "Lost your key? Run " code { "toolsmith key" } " on the server." }
    };
    Screen::new(None, "Sign in", body).status(form.status()).reply()
}

async fn sign_in(State(app): State<App>, headers: HeaderMap, body: Body) -> Reply {
    let form = guard::read_form(&app, &headers, body, MAX_FORM_BYTES).await?;
    let started = sessions::start(&app, form.text("api_key")).await;
    enter(&app, form, started)
}

async fn follow_link(State(app): State<App>, method: Method, form: Form) -> Reply {
    let form = Unsent::dropped_from(form);
    // Whatever previews a link must not use it up.
    if method == Method::HEAD {
        return page(&form);
    }
    let started = sessions::redeem(&app, form.text("token")).await;
    enter(&app, form, started)
}

fn enter(app: &App, form: Form, session_token: Result<String>) -> Reply {
    match session_token {
        Ok(token) => {
            let cookie = cookies::set(app, cookies::SESSION, &token, SESSION_LASTS);
            let next = within_console(form.text("next"));
            let onward = match Unsent::carried_by(&form) {
                // The browser posts this form there too, and the guard offers what it carries.
                Some(_) => Redirect::temporary(next),
                None => Redirect::to(next),
            };
            Ok((cookie, onward).into_response())
        }
        Err(error) => page(&form.refused(error)?),
    }
}

/// `path` if it is one of the console's, and else the overview.
fn within_console(path: &str) -> &str {
    let route = path.split('?').next().unwrap_or_default();
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/_-".contains(&byte);
    let is_local = route.starts_with("/console/") && route.bytes().all(is_plain);
    if is_local && path.bytes().all(|byte| byte.is_ascii_graphic()) { path } else { HOME }
}

async fn sign_out(visit: Visit) -> Reply {
    sessions::end(&visit.app, &visit.session_token).await?;
    Ok((cookies::clear(&visit.app, cookies::SESSION), Redirect::to(SIGN_IN)).into_response())
}
