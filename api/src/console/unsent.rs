//! A form whose session ended while it was being filled in. It waits in the page, sealed because it
//! may hold a credential, until its author has signed in and sends it again. Anyone can have a form
//! sealed, so it opens only in the browser that sent it.

use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use maud::{Markup, Render, html};
use shared::sessions::{self, FORM_LASTS};
use shared::{App, Result, ids};

use super::cookies::{self, SetCookie};
use super::form::TOKEN_FIELD;
use super::{Form, Reply, Visit, ui};

const FIELD: &str = "unsent_form";

pub struct Unsent(String);

impl Unsent {
    /// With the cookie that opens it. `None` for a bare button, which has nothing to lose.
    pub fn keep(app: &App, form: Form, request: &Parts) -> Result<Option<(SetCookie, Self)>> {
        let form = Self::restore(app, form, request)?;
        let typed: Vec<_> = form.pairs().filter(|(name, _)| *name != TOKEN_FIELD).collect();
        if typed.is_empty() {
            return Ok(None);
        }
        let browser = cookies::read(&request.headers, cookies::BROWSER)
            .filter(|secret| !secret.is_empty())
            .unwrap_or_else(|| ids::digest(ids::random_bytes::<32>()));
        let typed =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(typed).finish();
        let sealed = sessions::seal_form(app, &browser, request.uri.path(), &typed);
        Ok(Some((cookies::set(app, cookies::BROWSER, &browser, FORM_LASTS), Self(sealed))))
    }

    pub fn carried_by(form: &Form) -> Option<Self> {
        form.optional(FIELD).map(Self)
    }

    /// Anyone can write a link, so its query carries none.
    pub fn dropped_from(query: Form) -> Form {
        query.without(FIELD)
    }

    /// The form that `form` carries, or else itself.
    pub fn restore(app: &App, form: Form, request: &Parts) -> Result<Form> {
        let Some(Self(sealed)) = Self::carried_by(&form) else { return Ok(form) };
        let browser = cookies::read(&request.headers, cookies::BROWSER).unwrap_or_default();
        let typed = sessions::unseal_form(app, &browser, request.uri.path(), &sealed)?;
        Ok(Form::parse(typed.as_bytes()))
    }

    /// It asks first, because this session may be another agent's, or in another workspace.
    pub fn offer(self, visit: &Visit, cookie: SetCookie) -> Reply {
        let (title, path) = ("Not sent yet", visit.uri.path());
        let about = format!(
            "This form is from another session, and what you typed is kept. You are now signed in \
             as `{}` in the workspace `{}`.",
            visit.agent, visit.workspace
        );
        let send = ui::post_button(visit, path, "Send it now").value(FIELD, self.0);
        let body = html! {
            .empty {
                h1 { (title) }
                p { (ui::prose(&about)) }
                p { "Its action is " code { (path) } "." }
                (send.primary())
            }
        };
        Ok((cookie, visit.page(title, body).status(StatusCode::FORBIDDEN).reply()).into_response())
    }
}

impl From<Unsent> for Form {
    fn from(unsent: Unsent) -> Self {
        Self::default().with(FIELD, unsent.0)
    }
}

impl Render for Unsent {
    fn render(&self) -> Markup {
        html! {
            p { "Your session has ended. What you typed is kept: sign in to send it." }
            input type="hidden" name=(FIELD) value=(self.0);
        }
    }
}
