//! Runs: the list with its filters, each run's record, and the calls that wait for an answer.

mod approvals;
mod record;

use axum::extract::Path;
use maud::{Markup, html};
use shared::Paging;
use shared::actions::UNSAVED;
use shared::agents::{self, Scope};
use shared::runs::{self, Filter, RunSummary, Status};

pub use record::result;

use super::ui::{self, Tone};
use super::{Form, Reply, Routes, Visit, tools};

pub const RUNS: &str = "/console/runs";

const STATUSES: [Status; 6] = [
    Status::Succeeded,
    Status::Failed,
    Status::Running,
    Status::PendingApproval,
    Status::Denied,
    Status::Expired,
];

pub fn routes() -> Routes {
    Routes::default()
        .get(RUNS, Scope::Run, list)
        .get("/console/runs/{id}", Scope::Run, show)
        .merge(approvals::routes())
}

pub fn path(id: &str) -> String {
    format!("{RUNS}/{id}")
}

async fn show(visit: Visit, Path(id): Path<String>) -> Reply {
    let run = runs::get(&visit.app, &visit.caller, &id).await?;
    let definition = runs::definition(&visit.app, &visit.caller, &run.summary).await?;
    let title = record::title(&run.summary);
    visit.page(&title, record::page(&visit, &run, &definition)).with("tools.css").reply()
}

async fn list(visit: Visit, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let (action, agent) = (form.optional("tool"), form.optional("agent"));
    let filter = Filter { action, agent, status: form.parsed("status")? };
    let is_filtered = filter.action.is_some() || filter.agent.is_some() || filter.status.is_some();
    let page = runs::list(app, caller, &filter, &form.paging()).await?;
    let agents = match caller.is_admin() {
        true => agents::list(app, caller, &Paging::widest()).await?.data,
        false => Vec::new(),
    };
    let any = |label| [(String::new(), label)].into_iter();
    let statuses = STATUSES.map(|status| (status.to_string(), appearance(status).1));
    let agent_keys = agents.iter().map(|agent| (agent.key.clone(), agent.key.as_str()));

    let body = html! {
        (ui::header("Runs").about("Every call of a tool, with what it sent and what it cost."))
        form.filters action=(RUNS) role="search" hidden[page.data.is_empty() && !is_filtered] {
            (form.field("tool", "Tool").placeholder("Any tool's key").text())
            (form.field("status", "Status").select(any("Any status").chain(statuses)))
            @if caller.is_admin() {
                (form.field("agent", "Agent").select(any("Any agent").chain(agent_keys)))
            }
            button.button { "Filter" }
            @if is_filtered { a.button.quiet href=(RUNS) { "Clear" } }
        }
        @if !page.data.is_empty() {
            (table(&page.data))
        } @else if page.next.is_some() {
            (ui::empty("None among these runs", "The next page looks further back.", ""))
        } @else if is_filtered {
            (ui::empty("No runs match", "Try fewer filters. A tool's key must be exact.", ""))
        } @else {
            (ui::empty(
                "No runs yet",
                "Calls by agents, over REST and from the playground all appear here.",
                html! { a.button.primary href="/console/playground" { "Open the playground" } },
            ))
        }
        (ui::pager(&visit, page.next.as_deref()))
    };
    visit.page("Runs", body).with("tools.css").reply()
}

pub fn table(runs: &[RunSummary]) -> Markup {
    let row = |run: &RunSummary| {
        [
            html! {
                a.lead href=(path(&run.id)) { (tool_name(run)) }
                @if let Some(failure) = &run.error {
                    .muted.small.clamp { (shared::text::clip(&failure.message, 160)) }
                }
            },
            badge(run.status),
            html! { (run.agent) },
            duration(run),
            ui::money(run.cost),
            html! { span.muted { (ui::time(run.created_at)) } },
        ]
    };
    ui::table(["Tool", "Status", "Agent", ">Duration", ">Cost", ">Started"], runs.iter().map(row))
}

fn tool_name(run: &RunSummary) -> &str {
    if run.action == UNSAVED { "Unsaved tool" } else { &run.action }
}

fn tool_link(run: &RunSummary) -> Markup {
    html! {
        @if run.action == UNSAVED {
            (tool_name(run))
        } @else {
            a href=(tools::path(&run.action)) { (tool_name(run)) }
            span.muted { " v" (run.version) }
        }
    }
}

fn duration(run: &RunSummary) -> Markup {
    html! { span.figure { (run.duration_ms.map_or("–".into(), |ms| ui::duration(ms as u64))) } }
}

fn badge(status: Status) -> Markup {
    let (tone, label) = appearance(status);
    ui::badge(tone, label)
}

fn appearance(status: Status) -> (Tone, &'static str) {
    match status {
        Status::Succeeded => (Tone::Success, "Succeeded"),
        Status::Failed => (Tone::Danger, "Failed"),
        Status::Running => (Tone::Info, "Running"),
        Status::PendingApproval => (Tone::Warning, "Needs approval"),
        Status::Denied => (Tone::Neutral, "Cancelled"),
        Status::Expired => (Tone::Neutral, "Expired"),
    }
}
