//! Toolsmith's domain: a module for each noun, with its types, rules and SQL.

pub mod actions;
pub mod agents;
mod app;
pub mod builds;
pub mod config;
pub mod connections;
pub mod connectors;
mod db;
pub mod documents;
mod error;
pub mod events;
pub mod external;
pub mod idempotency;
pub mod ids;
pub mod json;
pub mod ledger;
mod money;
mod page;
pub mod pasted;
pub mod policy;
pub mod queue;
pub mod runs;
pub mod search;
pub mod servers;
pub mod spec;
pub mod text;
mod time;
mod vault;
pub mod webhooks;
pub mod workspaces;

pub use app::App;
pub use db::Json;
pub use error::{Error, Kind, Problem, Result};
pub use money::Money;
pub use page::{Page, Paging};
pub use time::Timestamp;
