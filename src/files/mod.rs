//! `toolsmith export` and `import`: a workspace's tools and connectors as files to keep in git.

pub mod export;
mod folder;
pub mod import;
mod import_report;
mod item;
mod server;
