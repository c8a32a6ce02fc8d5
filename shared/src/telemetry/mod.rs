//! What a process tells its operator about its work. It holds ids, counts and names from the
//! source, and never what a user or an API wrote.

pub mod metrics;
pub mod traces;

use crate::Money;
use crate::builds::{BuildSummary, Step};

/// For a step that has been committed.
pub(crate) fn step_finished(step: &Step, excess: Money) {
    metrics::count_step(step, excess);
    traces::describe_step(step);
}

/// For a settlement that has been committed.
pub(crate) fn build_settled(build: &BuildSummary) {
    metrics::count_build(build);
    traces::describe_ending(build);
}
