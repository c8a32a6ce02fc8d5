//! Sending a person to an OAuth provider, and the page that they come back to.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;
use shared::Problem;
use shared::connections::{self, Authorized, Connection, Status};

use super::{Address, find, path, path_of};
use crate::console::{Reply, Screen, Visit, connectors, guard, ui};

/// The redirect URI, up to the provider's host.
pub(super) fn callback_url(visit: &Visit) -> String {
    connections::callback_url(&visit.app, "")
}

pub(super) fn card(visit: &Visit, connection: &Connection) -> ui::Card {
    let button =
        |label| ui::post_button(visit, format!("{}/authorize", path_of(connection)), label);
    let (about, button) = match connection.status {
        Status::NeedsAuthorization => (
            "A person must consent at the provider before tools can use this connection.",
            button("Authorize").primary(),
        ),
        Status::Ready => (
            "A person has consented. Authorize again to switch accounts.",
            button("Authorize again"),
        ),
    };
    ui::card("Authorization", "").about(about).actions(button)
}

/// A page with a link, because the content security policy lets no form lead to another site.
pub(super) async fn begin(visit: Visit, address: Address) -> Reply {
    let connection = find(&visit, address).await?;
    let consent = connections::authorize(&visit.app, &visit.caller, &connection.id).await?;
    let (url, provider) = (consent.url.as_str(), consent.url.host_str().unwrap_or_default());
    let go = html! {
        p { "The link works once and expires " (ui::time(consent.expires_at)) ". It connects the \
             account of whoever consents, so share it only with that person." }
        .actions {
            a.button.primary href=(url) rel="noreferrer" { "Continue to " (provider) }
            (ui::copy_button(url))
        }
    };
    let body = html! {
        (ui::header("Authorize").under("Connection", &path_of(&connection)))
        .stack.narrow {
            (ui::card("Consent at the provider", go))
            (ui::card("Redirect URI", ui::plain(&consent.redirect_uri))
                .about("The provider must know this as your application's redirect URI.")
                .actions(ui::copy_button(&consent.redirect_uri)))
        }
    };
    visit.page("Authorize", body).reply()
}

/// Whoever consented may have no session, so this page stands alone and needs none.
pub async fn landing(outcome: Result<Authorized, Problem>) -> Response {
    let (status, title, message, onward) = match outcome {
        Ok(Authorized { connector, connection_id, message }) => {
            (StatusCode::OK, "Connected", message, path(&connector, &connection_id))
        }
        Err(Problem { message, .. }) => {
            (StatusCode::BAD_REQUEST, "Not connected", message, connectors::LIST.to_owned())
        }
    };
    let body = html! {
        .card {
            h1 { (title) }
            p { (ui::prose(&message)) }
            .actions { a.button.primary href=(onward) { "Back to the console" } }
        }
    };
    guard::add_security_headers(Screen::new(None, title, body).status(status).into_response()).await
}
