//! The web console at `/console`: pages rendered on the server, over the same domain as REST.
//!
//! # Adding a page
//!
//! Write a module with a `routes()`, and add it to [`routes`]. Each route names the scope that it
//! needs. The guard checks the session, that scope and, for a POST, forgery, before a handler runs.
//!
//! ```text
//! pub fn routes() -> Routes {
//!     Routes::default()
//!         .get("/console/pets/new", Scope::Admin, blank)
//!         .post("/console/pets/new", Scope::Admin, create)
//! }
//!
//! async fn blank(visit: Visit, form: Form) -> Reply {
//!     editor(&visit, &form)
//! }
//!
//! async fn create(visit: Visit, form: Form) -> Reply {
//!     match pets::create(&visit.app, &visit.caller, form.text("name")).await {
//!         Ok(_) => visit.redirect("/console/pets", Flash::new("Saved.")),
//!         Err(error) => editor(&visit, &form.refused(error)?),
//!     }
//! }
//!
//! fn editor(visit: &Visit, form: &Form) -> Reply {
//!     let fields = html! { (form.field("name", "Name").required().text()) (ui::submit("Save")) };
//!     let body = html! { (ui::header("New pet")) (form.post(visit, "/console/pets/new", fields)) };
//!     visit.page("New pet", body).status(form.status()).reply()
//! }
//! ```
//!
//! `?` turns a domain error into an error page. [`ui`] has the components, and
//! `assets/components.css` the classes. A page's own style or script is a file in `assets/`, listed
//! in `assets.rs` and named with [`Screen::with`]. The content security policy allows no inline
//! script and no `style` attribute, and lets a form lead only to this origin.

mod agents;
mod assets;
mod audit_log;
mod billing;
mod builds;
mod connections;
mod connectors;
mod cookies;
mod credentials;
mod editor;
mod flash;
mod fleet;
mod form;
mod global_tools;
mod guard;
mod layout;
mod overview;
mod playground;
mod refusal;
mod routing;
mod runs;
mod servers;
mod settings;
mod shown_once;
mod sign_in;
mod tool_picker;
mod tools;
mod typed_json;
mod typed_value;
pub mod ui;
mod unsent;
mod visit;

use axum::Router;
use axum::middleware::map_response;
use axum::response::Redirect;
use axum::routing::get;
use shared::App;

pub(crate) use connections::oauth::landing as oauth_landing;
pub use flash::Flash;
pub use form::Form;
pub use layout::Screen;
pub use refusal::{Refusal, Reply};
pub use routing::{Route, Routes};
pub use visit::Visit;

const HOME: &str = "/console";

/// Everything that needs a session.
pub fn routes() -> Routes {
    let sections = [
        overview::routes(),
        fleet::routes(),
        tools::routes(),
        editor::routes(),
        playground::routes(),
        runs::routes(),
        builds::routes(),
        connectors::routes(),
        connections::routes(),
        servers::routes(),
        agents::routes(),
        global_tools::routes(),
        billing::routes(),
        settings::routes(),
        audit_log::routes(),
        // Ends the session.
        sign_in::routes(),
    ];
    sections.into_iter().fold(Routes::default(), Routes::merge)
}

pub(crate) fn router(app: &App) -> Router<App> {
    routes()
        .into_router(app)
        .merge(sign_in::open_router())
        .route("/", get(Redirect::to(HOME)))
        .route("/console/", get(Redirect::to(HOME)))
        .route("/console/assets/{hash}/{name}", get(assets::serve))
        .layer(map_response(guard::add_security_headers))
}
