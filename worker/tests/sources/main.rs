//! Research sources, opened through a real store against loopback servers.

mod caching;
mod docs;
mod graphql;
mod pasted;
mod specs;
mod web;
mod world;
