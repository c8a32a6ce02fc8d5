//! A form whose session ended while it was being filled in. It waits in the page, sealed because it
//! may hold a credential, until its author has signed in and sends it again.

use axum::http::{StatusCode, Uri};
use maud::{Markup, Render, html};
use shared::{App, Result, sessions};

use super::form::TOKEN_FIELD;
use super::{Form, Reply, Visit, ui};

const FIELD: &str = "unsent_form";

pub struct Unsent(String);

impl Unsent {
    /// `None` for a bare button, which has nothing to lose.
    pub fn keep(app: &App, form: &Form, target: &Uri) -> Option<Self> {
        let typed: Vec<_> = form.pairs().filter(|(name, _)| *name != TOKEN_FIELD).collect();
        let seal = || {
            let mut encoded = url::form_urlencoded::Serializer::new(String::new());
            Self(sessions::seal_form(app, target.path(), &encoded.extend_pairs(&typed).finish()))
        };
        Self::carried_by(form).or_else(|| (!typed.is_empty()).then(seal))
    }

    pub fn carried_by(form: &Form) -> Option<Self> {
        form.optional(FIELD).map(Self)
    }

    pub fn open(self, app: &App, target: &Uri) -> Result<Form> {
        Ok(Form::parse(&sessions::unseal_form(app, target.path(), &self.0)?))
    }

    /// It asks first, because this session may be another agent's, or in another workspace.
    pub fn offer(self, visit: &Visit) -> Reply {
        let title = "Not sent yet";
        let about = format!(
            "This form is from another session, and what you typed is kept. You are now signed in \
             as `{}` in the workspace `{}`.",
            visit.agent, visit.workspace
        );
        let send = ui::post_button(visit, visit.uri.path(), "Send it now").value(FIELD, self.0);
        let body = html! { .empty { h1 { (title) } p { (ui::prose(&about)) } (send.primary()) } };
        visit.page(title, body).status(StatusCode::FORBIDDEN).reply()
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
