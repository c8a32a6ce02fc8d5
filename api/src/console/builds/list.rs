//! The list of builds.

use maud::{Markup, html};
use shared::builds::{self, BuildSummary};
use shared::text::clip;

use super::{NEW, path, status};
use crate::console::ui::{self, Icon};
use crate::console::{Form, Reply, Visit};

pub async fn page(visit: Visit, query: Form) -> Reply {
    let builds = builds::list(&visit.app, &visit.caller, &query.paging()).await?;
    let about = "Each build holds a little credit, and refunds what its models do not use.";
    let header = ui::header("Builds").about(about);
    let body = html! {
        (if builds.data.is_empty() { header } else { header.actions(new_button()) })
        (table(&builds.data))
        (ui::pager(&visit, builds.next.as_deref()))
    };
    visit.page("Builds", body).reply()
}

pub fn new_button() -> Markup {
    html! { a.button.primary href=(NEW) { (Icon::Plus) "New build" } }
}

pub fn table(builds: &[BuildSummary]) -> Markup {
    if builds.is_empty() {
        let about = "Describe a tool in plain language. It is researched, drafted and tested live.";
        return ui::empty("No builds yet", about, new_button());
    }
    let rows = builds.iter().map(|build| {
        let asked = build.brief.feedback.as_ref().unwrap_or(&build.brief.description);
        [
            html! {
                a.lead.clamp href=(path(&build.id)) { (clip(asked, 240)) }
                p.hint {
                    @if build.brief.feedback.is_some() { "Rebuild of " }
                    @if let Some(key) = &build.action { span.mono { (key) } " · " }
                    "by " (build.agent)
                }
            },
            status::badge(build.status),
            html! { span.figure { (ui::count(build.attempts, "attempt")) } },
            ui::money(build.cost),
            html! { span.muted { (ui::time(build.created_at)) } },
        ]
    });
    ui::table(["Brief", "Status", ">Took", ">Cost", ">Started"], rows)
}
