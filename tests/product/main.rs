//! Drives the real binary through its public interfaces. Only the model and the API are scripted.
//!
//! With `TOOLSMITH_TEST_DATABASE_URL` and `TOOLSMITH_TEST_REDIS_URL` set, every test runs on
//! PostgreSQL and Redis, with the API and the worker as separate processes.

mod agents;
mod approvals;
mod attachments;
mod audit_log;
mod back_pressure;
mod building;
mod cli;
mod connectors;
mod console;
mod conventions;
mod corrections;
mod crowds;
mod demo;
mod doctor;
mod drafting;
mod env_file;
mod eval;
mod external;
mod faults;
mod files;
mod harness;
mod jobs;
mod keeping;
mod kinds;
mod limits;
mod manual;
mod mcp;
mod metering;
mod money;
mod monitoring;
mod named_operations;
mod oauth;
mod pasted;
mod planted;
mod refusals;
mod rest;
mod runs;
mod secrets;
mod stopping;
mod streams;
mod tenants;
mod test_writes;
mod tools;
mod visibility;
mod web_tools;
mod webhook;
