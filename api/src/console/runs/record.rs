//! What one run was given, did and returned.

use maud::{Markup, html};
use shared::actions::{Definition, UNSAVED};
use shared::runs::{Run, RunSummary, Status};

use super::{RUNS, approvals, badge, duration, path, tool_link};
use crate::console::ui::{self, Tone};
use crate::console::{Visit, playground, tools};

pub fn title(run: &RunSummary) -> String {
    format!("Run of {}", if run.action == UNSAVED { "an unsaved tool" } else { &run.action })
}

pub fn page(visit: &Visit, run: &Run, definition: &Definition) -> Markup {
    let summary = &run.summary;
    let is_saved = summary.action != UNSAVED;
    let is_answerable = summary.status == Status::PendingApproval && visit.caller.is_admin();
    let again = ui::url(playground::PLAYGROUND, &[("tool", &summary.action), ("run", &summary.id)]);
    let header = ui::header(title(summary))
        .under("Runs", RUNS)
        .badges(badge(summary.status))
        .actions(html! { @if is_saved { a.button href=(again) { "Open in the playground" } } });
    let facts = [
        ("Tool", tool_link(summary)),
        ("Agent", html! { (summary.agent) }),
        ("Started", ui::time(summary.created_at)),
        ("Duration", duration(summary)),
        ("Cost", ui::money(summary.cost)),
        ("ID", html! { span.mono { (summary.id) } }),
    ];
    html! {
        (header)
        .split {
            .stack {
                @if is_answerable {
                    (approvals::question(visit, run, definition, &path(&summary.id)))
                } @else {
                    (ui::card("Result", ending(run)))
                    (ui::card("Input", ui::json(&run.input)))
                }
                @if !run.requests.is_empty() { (ui::card("Requests", requests(run))) }
                @if !run.logs.is_empty() { (ui::card("Logs", ui::plain(&run.logs.join("\n")))) }
                @if !is_saved { (ui::card("What ran", tools::implementation(definition))) }
            }
            .stack { (ui::card("Details", ui::facts(facts))) }
        }
    }
}

/// A run that has just been made from a form, which takes the focus.
pub fn result(run: &Run) -> Markup {
    let summary = &run.summary;
    html! {
        .stack #result tabindex="-1" autofocus role="group" aria-label="Result of the run" {
            .row.between {
                .row { (badge(summary.status)) (duration(summary)) "·" (ui::money(summary.cost)) }
                a href=(path(&summary.id)) { "Full record" }
            }
            (ending(run))
            @if !run.requests.is_empty() {
                .stack.tight { p.eyebrow { "Requests" } (requests(run)) }
            }
            @if !run.logs.is_empty() {
                .stack.tight { p.eyebrow { "Logs" } (ui::plain(&run.logs.join("\n"))) }
            }
        }
    }
}

fn ending(run: &Run) -> Markup {
    if let Some(failure) = &run.summary.error {
        let code = serde_json::json!(failure.code);
        let message =
            html! { code { (code.as_str().unwrap_or_default()) } p.written { (failure.message) } };
        return ui::notice(Tone::Danger, message);
    }
    match run.summary.status {
        Status::Succeeded | Status::Failed => ui::json(&run.output),
        Status::Running => ui::notice(Tone::Info, "It is still running. Reload to see its end."),
        Status::PendingApproval => {
            ui::notice(Tone::Warning, "Nothing has run or been charged. An admin must allow it.")
        }
        Status::Denied => ui::notice(Tone::Neutral, "The call was cancelled, and never ran."),
        Status::Expired => ui::notice(Tone::Neutral, "Nobody answered in time, so it never ran."),
    }
}

fn requests(run: &Run) -> Markup {
    html! { .stack.tight { @for request in run.requests.iter() { (ui::exchange(request)) } } }
}
