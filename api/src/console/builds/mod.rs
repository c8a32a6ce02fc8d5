//! Starting builds, listing them, and watching one live.

mod list;
mod live;
mod start;
mod status;
mod timeline;

use shared::agents::Scope;

pub use list::{new_button, table};

use super::Routes;

pub const NEW: &str = "/console/builds/new";

pub fn routes() -> Routes {
    Routes::default()
        .get("/console/builds", Scope::Build, list::page)
        .get(NEW, Scope::Build, start::blank)
        .post(NEW, Scope::Build, start::create)
        .get("/console/builds/{id}", Scope::Build, live::page)
        .get("/console/builds/{id}/live", Scope::Build, live::stream)
        .get("/console/builds/{id}/retry", Scope::Build, start::retry)
        .post("/console/builds/{id}/cancel", Scope::Build, live::cancel)
        .get("/console/tools/{key}/rebuild", Scope::Build, start::blank_rebuild)
        .post("/console/tools/{key}/rebuild", Scope::Build, start::rebuild)
}

pub fn path(id: &str) -> String {
    format!("/console/builds/{id}")
}
