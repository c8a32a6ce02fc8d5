//! The MCP server and its bridge.

mod approvals;
mod bridge;
mod building;
pub mod client;
mod official;
mod protocol;
mod rules;
mod strict_clients;
