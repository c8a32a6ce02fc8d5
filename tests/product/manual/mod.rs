//! The README and the docs, read as they are written, so that they cannot go stale.

mod examples;
mod page;
mod reader;
mod references;
mod settings;
