//! Toolsmith's HTTP interfaces: thin adapters over the domain.

pub mod console;
mod health;
mod mcp;
mod rest;

use axum::Router;
use shared::App;

/// Everything that an API process serves.
pub fn router(app: &App) -> Router {
    rest::router()
        .merge(mcp::router(app))
        .merge(console::router(app))
        .merge(health::router())
        .with_state(app.clone())
}

/// Health and metrics alone, which is all that a worker serves.
pub fn health_router(app: &App) -> Router {
    health::router().with_state(app.clone())
}
