//! Toolsmith's HTTP interfaces: thin adapters over the domain.

pub mod console;
mod health;
mod mcp;
mod prometheus;
mod refusal;
mod rest;
mod trace;

use axum::Router;
use shared::App;

use prometheus::Gauges;

/// Everything that an API process serves.
pub fn router(app: &App) -> Router {
    trace::requests(rest::router().merge(mcp::router(app)).merge(console::router(app)))
        .merge(health::router())
        .merge(prometheus::router(Gauges::OfTheFleetToo))
        .with_state(app.clone())
}

/// Health and metrics alone, which is all that a worker serves.
pub fn health_router(app: &App) -> Router {
    health::router().merge(prometheus::router(Gauges::OfThisProcess)).with_state(app.clone())
}
