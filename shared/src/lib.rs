//! Toolsmith's domain: each noun with its types, rules and SQL.

pub mod search;
pub mod spec;
