//! The counters and histograms of one process's work.

use metrics::{counter, describe_counter, describe_histogram, histogram};
use strum::VariantArray;

use crate::builds::{BuildSummary, Status, Step, StepKind};
use crate::{Money, Timestamp, runs};

const BUILDS: &str = "toolsmith_builds_total";
const BUILD_FAILURES: &str = "toolsmith_build_failures_total";
const BUILD_SECONDS: &str = "toolsmith_build_duration_seconds";
const BUILD_ATTEMPTS: &str = "toolsmith_build_attempts";
const STEP_SECONDS: &str = "toolsmith_step_duration_seconds";
const MODEL_CALLS: &str = "toolsmith_model_calls_total";
const TOKENS: &str = "toolsmith_model_tokens_total";
const COST: &str = "toolsmith_model_cost_nanodollars_total";
const EXCESS: &str = "toolsmith_model_excess_nanodollars_total";
const RUNS: &str = "toolsmith_runs_total";
const INTERNAL_ERRORS: &str = "toolsmith_internal_errors_total";

/// Each histogram's upper bounds.
pub const BUCKETS: [(&str, &[f64]); 3] = [
    (BUILD_SECONDS, &[1., 2.5, 5., 10., 20., 30., 60., 120., 300., 600., 1800., 3600.]),
    (BUILD_ATTEMPTS, &[1., 2., 3., 4., 5., 6., 7., 8.]),
    (STEP_SECONDS, &[0.01, 0.05, 0.25, 0.5, 1., 2.5, 5., 10., 20., 30., 60., 120., 300.]),
];

/// The failures that are the operator's to mend. Others appear when they first occur.
const OPERATORS_FAILURES: [&str; 5] =
    ["model_rejected", "model_unavailable", "queue_timeout", "test_interrupted", "workers_lost"];

/// How one request to the model ended.
#[derive(Clone, Copy, strum::Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum ModelCall {
    Answered,
    RateLimited,
    /// For its key, its model or its form, which no retry mends.
    Rejected,
    /// A server error, no connection, or a stream that broke off.
    Failed,
}

/// Describes each metric and starts its series at zero: Prometheus sees no increase in a series
/// that first appears at one.
pub fn declare() {
    describe_counter!(BUILDS, "Builds that have settled, by how they ended.");
    describe_counter!(BUILD_FAILURES, "Builds that have failed, by error code.");
    describe_histogram!(BUILD_SECONDS, "Time from accepting a build to settling it.");
    describe_histogram!(BUILD_ATTEMPTS, "Attempts that a settled build used.");
    describe_histogram!(STEP_SECONDS, "Time that a step of a build took, by kind.");
    describe_counter!(MODEL_CALLS, "Requests to the model, retries included, by outcome.");
    describe_counter!(TOKENS, "Tokens that the model used. Input excludes cached input.");
    describe_counter!(COST, "Model cost that builds were charged, in billionths of a dollar.");
    describe_counter!(EXCESS, "Model cost beyond builds' holds, which the operator bears.");
    describe_counter!(RUNS, "Runs of tools that have finished, by how they ended.");
    describe_counter!(INTERNAL_ERRORS, "REST and MCP requests that failed inside Toolsmith.");

    for status in [Status::Succeeded, Status::Failed, Status::Cancelled] {
        counter!(BUILDS, "status" => status.to_string()).increment(0);
        let _ = histogram!(BUILD_SECONDS, "status" => status.to_string());
        let _ = histogram!(BUILD_ATTEMPTS, "status" => status.to_string());
    }
    for code in OPERATORS_FAILURES {
        counter!(BUILD_FAILURES, "code" => code).increment(0);
    }
    for kind in StepKind::VARIANTS {
        let _ = histogram!(STEP_SECONDS, "kind" => kind.to_string());
    }
    for outcome in ModelCall::VARIANTS {
        counter!(MODEL_CALLS, "outcome" => outcome.to_string()).increment(0);
    }
    for status in [runs::Status::Succeeded, runs::Status::Failed] {
        counter!(RUNS, "status" => status.to_string()).increment(0);
    }
    count_tokens(0, 0, 0);
    for name in [COST, EXCESS, INTERNAL_ERRORS] {
        counter!(name).increment(0);
    }
}

pub fn count_model_call(outcome: ModelCall) {
    counter!(MODEL_CALLS, "outcome" => outcome.to_string()).increment(1);
}

pub(crate) fn count_run(succeeded: bool) {
    // Literal labels are not allocated for each call.
    match succeeded {
        true => counter!(RUNS, "status" => "succeeded").increment(1),
        false => counter!(RUNS, "status" => "failed").increment(1),
    }
}

pub fn count_internal_error() {
    counter!(INTERNAL_ERRORS).increment(1);
}

pub(super) fn count_step(step: &Step, excess: Money) {
    let Step { kind, usage, cost, duration_ms, .. } = step;
    histogram!(STEP_SECONDS, "kind" => kind.to_string()).record(*duration_ms as f64 / 1000.);
    let uncached = usage.input_tokens - usage.cached_tokens;
    count_tokens(uncached, usage.cached_tokens, usage.output_tokens);
    counter!(COST).increment(cost.nanos() as u64);
    counter!(EXCESS).increment(excess.nanos() as u64);
}

fn count_tokens(input: i64, cached: i64, output: i64) {
    for (kind, tokens) in [("input", input), ("cached", cached), ("output", output)] {
        counter!(TOKENS, "kind" => kind).increment(tokens.try_into().unwrap_or(0));
    }
}

pub(super) fn count_build(build: &BuildSummary) {
    let status = [("status", build.status.to_string())];
    counter!(BUILDS, &status).increment(1);
    histogram!(BUILD_ATTEMPTS, &status).record(build.attempts as f64);
    histogram!(BUILD_SECONDS, &status).record(Timestamp::now().since(build.created_at));
    if let Some(problem) = &build.error {
        counter!(BUILD_FAILURES, "code" => problem.code.clone()).increment(1);
    }
}
