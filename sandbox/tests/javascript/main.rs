//! JavaScript tools, run through `Sandbox` against a loopback API.

mod api;
mod contract;
mod fetch;
mod json;
mod limits;
mod snapshot;
mod tool;
mod web_apis;
