//! The build loop: research, draft, live-test, judge.

mod compile;
mod draft;
mod job;
mod judge;
mod model;
mod progress;
mod prompt;
pub mod reply;
mod research;
mod service;
pub mod sources;
mod test;

pub use model::{ModelCheck, ModelSettings, Models};
pub use research::find_operations;
pub use service::Worker;
