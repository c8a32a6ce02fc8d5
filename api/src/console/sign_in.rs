//! Signing in with an API key or a one-time link, and signing out.

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use maud::html;
use shared::sessions::{self, SESSION_LASTS};
use shared::{App, Result};

use super::{Form, HOME, Reply, Routes, Screen, Visit, cookies, guard, ui};

const SIGN_IN: &str = "/console/sign-in";
const MAX_FORM_BYTES: usize = 16 * 1024;

pub fn routes() -> Routes {
    Routes::default().post("/console/sign-out", None, sign_out)
}

/// The pages that need no session.
pub fn open_router() -> Router<App> {
    Router::new()
        .route(SIGN_IN, get(async |form: Form| page(&form)).post(sign_in))
        .route("/console/welcome", get(follow_link))
}

/// Leads to the sign-in page, and from there back to `uri`.
pub fn first(method: &Method, uri: &Uri) -> Response {
    let next = uri.path_and_query().filter(|next| method == Method::GET && *next != HOME);
    let url = next.map(|next| ui::url(SIGN_IN, &[("next", next.as_str())]));
    Redirect::to(url.as_deref().unwrap_or(SIGN_IN)).into_response()
}

fn page(form: &Form) -> Reply {
    let body = html! {
        form.card.form method="post" action=(SIGN_IN) {
            h1 { "Sign in" }
            (form.alert())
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
            Ok((cookie, Redirect::to(within_console(form.text("next")))).into_response())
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
