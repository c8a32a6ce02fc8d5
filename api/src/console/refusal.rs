//! A domain error as a page.

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use shared::{Error, Problem};

use super::{HOME, Screen, Visit, ui};
use crate::refusal;

pub type Reply = Result<Response, Refusal>;

#[derive(Clone)]
pub struct Refusal {
    pub(super) status: StatusCode,
    pub(super) problem: Problem,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let (status, mut problem) = refusal::disclose(error);
        if let Some(remedy) = refusal::remedy(&problem) {
            problem.message += &format!(" See the {} page.", remedy.console_page);
        }
        Self { status, problem }
    }
}

impl Refusal {
    fn title(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::PAYMENT_REQUIRED => "Not enough credit",
            status if status.is_server_error() => "Something went wrong",
            _ => "That did not work",
        }
    }

    fn body(&self) -> Markup {
        html! {
            .empty.refusal {
                p.eyebrow { "Error " (self.status.as_u16()) }
                h1 { (self.title()) }
                p { (ui::prose(&self.problem.message)) }
                a.button href=(HOME) { "Go to the overview" }
            }
        }
    }

    /// The page with the navigation around it.
    pub(super) fn within(self, visit: &Visit) -> Response {
        visit.page(self.title(), self.body()).status(self.status).into_response()
    }
}

impl IntoResponse for Refusal {
    /// The guard knows who is signed in, so it finds the refusal and renders it again.
    fn into_response(self) -> Response {
        let screen = Screen::new(None, self.title(), self.body()).status(self.status);
        (Extension(self), screen).into_response()
    }
}
