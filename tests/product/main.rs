//! Drives the real binary through its public interfaces. Only the model and the API are scripted.
//!
//! With `TOOLSMITH_TEST_DATABASE_URL` and `TOOLSMITH_TEST_REDIS_URL` set, every test runs on
//! PostgreSQL and Redis, with the API and the worker as separate processes.

mod agents;
mod approvals;
mod attachments;
mod building;
mod drafting;
mod harness;
mod jobs;
mod metering;
mod money;
mod planted;
mod streams;
mod test_writes;
mod tools;
mod visibility;
mod webhook;
