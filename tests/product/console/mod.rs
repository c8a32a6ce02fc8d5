//! The web console. The ignored tests play a scenario of `tests/console/` in Chromium.

mod builds;
mod chromium;
mod crawl;
mod fleet;
mod frame;
mod governing;
mod overview;
mod playground;
mod tools;
mod visitor;

pub use chromium::Scenario;
pub use visitor::Visitor;
