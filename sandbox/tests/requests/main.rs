//! Drives the sandbox through its public interface, against scripted APIs on loopback.

mod api;
mod auth;
mod bodies;
mod egress;
mod graphql;
mod journal;
mod limits;
mod outputs;
mod patterns;
mod placeholders;
mod redirects;
mod scrubbing;
mod tool;
mod urls;
mod writes;
