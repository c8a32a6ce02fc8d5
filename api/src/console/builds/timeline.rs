//! A build's steps, each with what it drafted, sent or decided.

use maud::{Markup, html};
use sandbox::{Failure, Implementation, RequestRecord};
use serde::Deserialize;
use serde_json::{Value, json};
use shared::actions::Definition;
use shared::builds::{DetailedStep, History, MAX_ATTEMPTS, Step, StepKind};

use crate::console::ui::{self, Icon, Tone};

/// One input of a live test, as its event records it.
#[derive(Deserialize)]
struct Case {
    input: Value,
    /// JSON as text, which may be abridged.
    output: Option<String>,
    error: Option<Failure>,
    requests: Vec<RequestRecord>,
    logs: Vec<String>,
}

pub fn name(kind: StepKind) -> &'static str {
    match kind {
        StepKind::Research => "Research",
        StepKind::Compile => "Compile",
        StepKind::Draft => "Draft",
        StepKind::Test => "Live test",
        StepKind::Judge => "Judge",
    }
}

pub fn doing(kind: StepKind) -> &'static str {
    match kind {
        StepKind::Research => "Researching the API",
        StepKind::Compile => "Compiling from the spec",
        StepKind::Draft => "Drafting the tool",
        StepKind::Test => "Testing on the live connection",
        StepKind::Judge => "Judging the result",
    }
}

/// The step under way. A draft streams into it.
pub fn now(history: &History) -> Markup {
    let has_ended = history.build.summary.ended_at.is_some();
    html! {
        @if let Some(step) = history.under_way.as_ref().filter(|_| !has_ended) {
            (attempt_heading(&history.steps, step.attempt))
            .step {
                span.mark.busy {}
                header { h4 { (name(step.kind)) } }
                p.muted { (doing(step.kind)) "…" }
                @if step.kind == StepKind::Draft {
                    pre.code #streaming tabindex="0" data-attempt=(step.attempt) {}
                }
            }
        } @else if history.steps.is_empty() {
            p.muted { @if has_ended { "No step was taken." } @else { "Steps appear here as they happen." } }
        }
    }
}

pub fn finished(history: &History, index: usize) -> Markup {
    let (before, DetailedStep { step, detail }) = (&history.steps[..index], &history.steps[index]);
    // Earlier attempts start folded away.
    let is_open = history.steps.last().is_some_and(|last| last.step.attempt == step.attempt);
    html! {
        (attempt_heading(before, step.attempt))
        .step {
            @if step.ok {
                span.mark.success { (Icon::Check) span.unseen { "Passed:" } }
            } @else {
                span.mark.danger { (Icon::Cross) span.unseen { "Failed:" } }
            }
            header { h4 { (name(step.kind)) } (usage(step)) }
            p.muted[step.ok] { (ui::prose(detail["reason"].as_str().unwrap_or(&step.summary))) }
            @if let Some(tool) = draft_in(detail) {
                @let last = before.iter().rev().find_map(|earlier| draft_in(&earlier.detail));
                (draft(&tool, last.as_ref().or(history.earlier.as_ref()), is_open))
            }
            @let cases = Vec::<Case>::deserialize(&detail["cases"]).unwrap_or_default();
            @for (number, case) in (1..).zip(&cases) {
                @let label = format!("Input {number}, with {}", ui::count(case.requests.len() as i64, "request"));
                (fold(&label, is_open && number == 1, test_case(case)))
            }
        }
    }
}

fn attempt_heading(before: &[DetailedStep], attempt: i64) -> Markup {
    let is_new = before.last().is_none_or(|last| last.step.attempt != attempt);
    html! { @if is_new { h3.attempt.eyebrow { "Attempt " (attempt) " of " (MAX_ATTEMPTS) } } }
}

fn usage(Step { usage, cost, duration_ms, .. }: &Step) -> Markup {
    html! {
        p.usage {
            @if usage.input_tokens + usage.output_tokens > 0 {
                span.tokens {
                    @if usage.estimated { "about " }
                    (ui::number(usage.input_tokens)) " tokens in"
                    @if usage.cached_tokens > 0 { " (" (ui::number(usage.cached_tokens)) " cached)" }
                    ", " (ui::number(usage.output_tokens)) " out"
                }
                strong { (ui::money(*cost)) }
            }
            span { (ui::duration(*duration_ms as u64)) }
        }
    }
}

fn fold(label: &str, is_open: bool, content: Markup) -> Markup {
    html! { details.more open[is_open] { summary { (label) } .stack.tight { (content) } } }
}

fn draft_in(detail: &Value) -> Option<Definition> {
    Definition::deserialize(&detail["draft"]).ok()
}

fn draft(tool: &Definition, last: Option<&Definition>, is_open: bool) -> Markup {
    html! {
        @if let Some(last) = last {
            (fold("What changed", is_open, html! {
                (ui::diff(&source(last), &source(tool)))
                @if contract(last) != contract(tool) { (ui::diff(&contract(last), &contract(tool))) }
            }))
        }
        (fold("Code", is_open && last.is_none(), ui::javascript(&source(tool))))
        (fold("Inputs and allowed operations", false, ui::javascript(&contract(tool))))
    }
}

fn source(tool: &Definition) -> String {
    match tool.implementation.source() {
        Implementation::Javascript { code } => code.clone(),
        other => format!("{:#}", json!(other)),
    }
}

fn contract(tool: &Definition) -> String {
    let operations =
        tool.operations.iter().flatten().map(|it| format!("{} {}", it.method, it.path));
    let operations: Vec<_> = operations.collect();
    format!("{:#}", json!({"input_schema": tool.input_schema, "operations": operations}))
}

fn test_case(case: &Case) -> Markup {
    html! {
        (ui::javascript(&case.input.to_string()))
        @for request in &case.requests { (ui::exchange(request)) }
        @if !case.logs.is_empty() { p.eyebrow { "Logs" } (ui::plain(&case.logs.join("\n"))) }
        @if let Some(output) = &case.output { p.eyebrow { "Output" } (ui::payload(output)) }
        @if let Some(failure) = &case.error { (ui::notice(Tone::Danger, &failure.message)) }
    }
}
