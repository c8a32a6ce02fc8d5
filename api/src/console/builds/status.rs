//! Where a build stands: its headline, what can be done next, its money, its brief and its writes.

use maud::{Markup, Render, html};
use shared::Money;
use shared::actions::Verified;
use shared::agents::Scope;
use shared::builds::{Build, BuildSummary, History, MAX_ATTEMPTS, Status, StepKind};

use super::{path, timeline};
use crate::console::ui::{self, Icon, Tone};
use crate::console::{Visit, editor, playground, tools};

/// The steps that call a model.
const PAID_KINDS: [StepKind; 3] = [StepKind::Research, StepKind::Draft, StepKind::Judge];

pub fn badge(status: Status) -> Markup {
    match status {
        Status::Queued => ui::badge(Tone::Neutral, "Queued"),
        Status::Running => ui::badge(Tone::Info, "Running"),
        Status::Succeeded => ui::badge(Tone::Success, "Succeeded"),
        Status::Failed => ui::badge(Tone::Danger, "Failed"),
        Status::Cancelled => ui::badge(Tone::Neutral, "Cancelled"),
    }
}

pub fn headline(history: &History) -> Markup {
    let build = &history.build.summary;
    let (mark, title, about) = match build.status {
        Status::Queued | Status::Running => {
            let last = history.steps.last().map(|last| (last.step.kind, last.step.attempt));
            let (title, about) =
                match history.under_way.as_ref().map(|it| (it.kind, it.attempt)).or(last) {
                    Some((kind, attempt)) => {
                        (timeline::doing(kind), format!("Attempt {attempt} of {MAX_ATTEMPTS}"))
                    }
                    None => (
                        "Waiting for a worker",
                        "The hold is placed, and nothing is spent yet.".to_owned(),
                    ),
                };
            (html! { span.mark.busy {} }, title, about)
        }
        Status::Succeeded => {
            let checked = match build.verified {
                Some(Verified::Judged) => "was tested live and judged against the brief",
                _ => "ran on the live connection, with no model to judge it",
            };
            let (key, version) =
                (build.action.as_deref().unwrap_or_default(), build.version.unwrap_or(1));
            let about = format!("Version {version} of `{key}` {checked}.");
            (html! { span.mark.success { (Icon::Check) } }, "The tool is ready", about)
        }
        Status::Failed => {
            let cause = build.error.as_ref().map(|problem| problem.message.clone());
            (
                html! { span.mark.danger { (Icon::Cross) } },
                "The build failed",
                cause.unwrap_or_default(),
            )
        }
        Status::Cancelled => {
            let about = "Only the work done until then was charged.".to_owned();
            (html! { span.mark.neutral { (Icon::Cross) } }, "The build was cancelled", about)
        }
    };
    html! { .headline { (mark) div { h2 { (title) } p.muted { (ui::prose(&about)) } } } }
}

pub fn controls(visit: &Visit, build: &Build) -> Markup {
    let BuildSummary { id, status, action, .. } = &build.summary;
    let key = action.as_deref().unwrap_or_default();
    html! {
        .actions {
            @match status {
                Status::Queued | Status::Running => {
                    (ui::post_button(visit, path(id) + "/cancel", "Cancel build")
                        .confirm("Cancel this build? You pay for what it has used, and the rest of the hold is refunded."))
                }
                Status::Succeeded => @if visit.caller.holds(Scope::Run) {
                    a.button href=(tools::path(key)) { "View tool" }
                    a.button.primary href=(ui::url(playground::PLAYGROUND, &[("tool", key)])) { (Icon::Play) "Try it" }
                },
                Status::Failed | Status::Cancelled => {
                    @if build.draft.is_some() {
                        a.button href=(ui::url(editor::NEW, &[("draft", id)])) { "Edit the last draft" }
                    }
                    a.button.primary href={ (path(id)) "/retry" } { "Retry with more context" }
                }
            }
        }
    }
}

/// The cost against the hold, which becomes the receipt when the build ends.
pub fn receipt(history: &History) -> Markup {
    let Build { summary, steps, .. } = &history.build;
    let has_ended = summary.ended_at.is_some();
    let cost_of = |kind| steps.iter().filter(|it| it.kind == kind).map(|it| it.cost).sum::<Money>();
    let share = |amount: Money| {
        format!("{:.3}%", amount.nanos() as f64 / summary.hold.nanos() as f64 * 100.0)
    };
    let costs = PAID_KINDS.map(|kind| (kind, cost_of(kind)));
    let tokens = steps.iter().map(|step| step.usage.input_tokens + step.usage.output_tokens).sum();
    let worked_ms: i64 = steps.iter().map(|step| step.duration_ms).sum();
    html! {
        section.receipt aria-label=(if has_ended { "Receipt" } else { "Cost so far" }) {
            .amounts {
                (ui::stat("Held", ui::money(summary.hold)))
                (ui::stat("Used", ui::money(summary.cost)))
                (ui::stat(if has_ended { "Refunded" } else { "Refundable" }, ui::money(summary.hold - summary.cost)))
            }
            svg.meter role="img" aria-label={ "$" (summary.cost) " used of $" (summary.hold) } {
                @for (index, (kind, cost)) in costs.iter().enumerate() {
                    @let before = costs[..index].iter().map(|it| it.1).sum();
                    rect class=(kind) x=(share(before)) width=(share(*cost)) height="100%" {}
                }
            }
            .row.between.hint {
                .legend {
                    @for (kind, cost) in costs {
                        span class=(kind) { (timeline::name(kind)) " " (ui::money(cost)) }
                    }
                }
                span.figure { (ui::count(tokens, "token")) " · " (ui::duration(worked_ms as u64)) }
            }
        }
    }
}

pub fn brief(build: &BuildSummary) -> Markup {
    let brief = &build.brief;
    let code = |text: &String| html! { code { (text) } };
    let facts = [
        ("Connector", brief.connector.as_ref().map(code)),
        ("Operation", brief.operation.as_ref().map(code)),
        ("Asked by", Some(html! { (build.agent) })),
        ("Started", Some(ui::time(build.created_at))),
    ];
    let labelled =
        |label: &str, content: Markup| html! { .stack.tight { p.eyebrow { (label) } (content) } };
    let body = html! {
        p.written { (brief.description) }
        @if let Some(feedback) = &brief.feedback { (labelled("Feedback", html! { p.written { (feedback) } })) }
        @if let Some(context) = &brief.context { (labelled("Context", ui::plain(context))) }
        @if let Some(input) = &brief.example_input { (labelled("Example input", ui::json(input))) }
        (ui::facts(facts.into_iter().filter_map(|(name, value)| Some((name, value?)))))
    };
    ui::card("Brief", body).render()
}

pub fn writes(build: &Build) -> Markup {
    let body = html! {
        @if build.writes.is_empty() { p.muted { "None. No test has changed anything on the API." } }
        @for write in &build.writes {
            .stack.tight {
                .row.between {
                    span.hint { "Attempt " (write.attempt) }
                    @match write.status {
                        Some(status) => (ui::http_status(status as u16)),
                        None => (ui::badge(Tone::Warning, "No answer, so it may have happened")),
                    }
                }
                code { strong { (write.method) } " " (write.url) }
                @if let Some(body) = &write.body { (ui::plain(body)) }
            }
        }
    };
    ui::card("Writes made", body).render()
}
