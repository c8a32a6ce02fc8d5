//! Calls that wait for an admin, and the three answers to one.

use axum::extract::Path;
use maud::{Markup, Render, html};
use shared::actions::Definition;
use shared::agents::Scope;
use shared::runs::{self, Filter, Run, Status};
use shared::{Paging, Result};

use super::{path, tool_link};
use crate::console::{Flash, Form, Reply, Routes, Visit, tools, ui};

const APPROVALS: &str = "/console/approvals";
const CALLS_PER_PAGE: u32 = 10;

pub fn routes() -> Routes {
    Routes::default()
        .get(APPROVALS, Scope::Admin, list)
        .post("/console/runs/{id}/allow", Scope::Admin, allow)
        .post("/console/runs/{id}/always-allow", Scope::Admin, always_allow)
        .post("/console/runs/{id}/cancel", Scope::Admin, cancel)
}

async fn list(visit: Visit, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let filter = Filter { status: Some(Status::PendingApproval), ..Filter::default() };
    let paging = Paging { limit: Some(CALLS_PER_PAGE), ..form.paging() };
    let page = runs::list(app, caller, &filter, &paging).await?;
    let mut questions = Vec::new();
    for summary in &page.data {
        let run = runs::get(app, caller, &summary.id).await?;
        let definition = runs::definition(app, caller, summary).await?;
        questions.push(question(&visit, &run, &definition, APPROVALS));
    }
    let body = html! {
        (ui::header("Approvals").about("Agents' calls that wait for your answer."))
        @if questions.is_empty() {
            (ui::empty("Nothing is waiting", "Calls that need your approval will appear here.", ""))
        }
        @for question in questions { (question) }
        (ui::pager(&visit, page.next.as_deref()))
    };
    visit.page("Approvals", body).with("tools.css").reply()
}

/// All that an approval binds, and the buttons. `page` is where they stand.
pub fn question(visit: &Visit, run: &Run, definition: &Definition, page: &str) -> Markup {
    let summary = &run.summary;
    let answer = |verb, label| {
        ui::post_button(visit, format!("{}/{verb}", path(&summary.id)), label).value("from", page)
    };
    let always = format!(
        "Allow this call, and let every agent that sees {} run it without asking?",
        summary.action
    );
    let body = html! {
        .columns {
            .stack.tight { p.eyebrow { "Input" } (ui::json(&run.input)) }
            .stack {
                .stack.tight { p.eyebrow { "What it can reach" } (tools::reach(definition)) }
                .stack.tight {
                    p.eyebrow { "Its author says" }
                    p.clamp { (definition.description) }
                }
            }
        }
        .actions {
            (answer("allow", "Allow").primary())
            (answer("cancel", "Cancel"))
            (answer("always-allow", "Always allow").confirm(always))
        }
    };
    let about = html! {
        "Asked " (ui::time(summary.created_at))
        @if let Some(deadline) = summary.expires_at { " · expires " (ui::time(deadline)) }
        " · costs " (ui::money(visit.app.settings.run_price))
    };
    let title = html! { (summary.agent) " asks to run " (tool_link(summary)) };
    ui::card(title, body).about(about).render()
}

async fn allow(visit: Visit, Path(id): Path<String>, form: Form) -> Reply {
    answered(&visit, &form, &id, runs::approve(&visit.app, &visit.caller, &id).await)
}

async fn always_allow(visit: Visit, Path(id): Path<String>, form: Form) -> Reply {
    answered(&visit, &form, &id, runs::approve_always(&visit.app, &visit.caller, &id).await)
}

async fn cancel(visit: Visit, Path(id): Path<String>, form: Form) -> Reply {
    answered(&visit, &form, &id, runs::deny(&visit.app, &visit.caller, &id).await)
}

fn answered(visit: &Visit, form: &Form, id: &str, run: Result<Run>) -> Reply {
    let flash = run.map(|Run { summary, .. }| match (summary.status, &summary.error) {
        (Status::Denied, _) => Flash::new(format!("Cancelled. `{}` did not run.", summary.action)),
        (_, Some(failure)) => {
            Flash::failure(format!("Allowed, but `{}` failed: {}", summary.action, failure.message))
        }
        _ => Flash::new(format!("Allowed. `{}` has run.", summary.action)),
    });
    let page = if form.text("from") == APPROVALS { APPROVALS.to_owned() } else { path(id) };
    visit.report(page, flash)
}
