//! Tools: the list, and the changes that take one press.

mod detail;
mod versions;

use axum::extract::Path;
use maud::{Markup, html};
use shared::actions::{self, Action, Approval};
use shared::agents::Scope;
use shared::text::clip;

pub use detail::{implementation, reach};

use super::ui::{self, Icon, Tone};
use super::{Flash, Form, Reply, Routes, Visit, builds, editor};

pub const TOOLS: &str = "/console/tools";

pub fn routes() -> Routes {
    Routes::default()
        .get(TOOLS, Scope::Run, list)
        .get("/console/tools/{key}", Scope::Run, detail::show)
        .get("/console/tools/{key}/versions", Scope::Run, versions::list)
        .post("/console/tools/{key}/rollback", Scope::Build, versions::roll_back)
        .post("/console/tools/{key}/approval", Scope::Admin, set_approval)
        .post("/console/tools/{key}/delete", Scope::Build, delete)
        .post("/console/tools/{key}/restore", Scope::Build, restore)
}

pub fn path(key: &str) -> String {
    format!("{TOOLS}/{key}")
}

/// For the first cell of a row.
pub fn link(key: &str) -> Markup {
    html! { a.lead href=(path(key)) { (key) } }
}

async fn list(visit: Visit, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let (shows_deleted, query) = (form.is_checked("deleted"), form.optional("q"));
    let page = match query.as_ref().filter(|_| !shows_deleted) {
        Some(query) => actions::matching(app, caller, query, &form.paging()).await?,
        None => actions::list(app, caller, shows_deleted, &form.paging()).await?,
    };
    let may_build = caller.holds(Scope::Build);
    let ways_to_add = html! {
        @if may_build {
            a.button href=(editor::NEW) { "Write by hand" }
            a.button.primary href=(builds::NEW) { (Icon::Plus) "Build a tool" }
        }
    };
    let views = [
        ("Live", TOOLS.to_owned(), !shows_deleted),
        ("Deleted", ui::url(TOOLS, &[("deleted", "yes")]), shows_deleted),
    ];
    let is_bare = page.data.is_empty() && query.is_none() && !shows_deleted;
    let header = ui::header("Tools").about("What agents can call, over MCP and REST.");
    let body = html! {
        (if is_bare { header } else { header.actions(&ways_to_add) })
        @if may_build { (ui::tabs("Which tools", views)) }
        @if !shows_deleted && !is_bare {
            (ui::search(&form, TOOLS, "Search tools"))
        }
        @match (page.data.is_empty(), shows_deleted) {
            (false, false) => (live_table(&page.data)),
            (false, true) => (deleted_table(&visit, &page.data)),
            (true, true) => (ui::empty("No deleted tools", "One can be restored from here.", "")),
            _ if !is_bare => (ui::empty("No tools match", "Try other words, written in full.", "")),
            _ => (ui::empty(
                "No tools yet",
                "Describe one in plain language, or write one by hand.",
                html! { .actions { (ways_to_add) } },
            )),
        }
        (ui::pager(&visit, page.next.as_deref()))
    };
    visit.page("Tools", body).with("tools.css").reply()
}

fn live_table(tools: &[Action]) -> Markup {
    let row = |tool: &Action| {
        [
            html! { (link(&tool.key)) (summary(tool)) },
            html! { span.figure { (tool.current.definition.connector) } },
            html! { .row { (badges(tool)) } },
            html! { span.figure { "v" (tool.current.version) } },
            html! { span.muted { (ui::time(tool.current.saved_at)) } },
        ]
    };
    ui::table(["Tool", "Connector", "Access", ">Version", ">Saved"], tools.iter().map(row))
}

fn deleted_table(visit: &Visit, tools: &[Action]) -> Markup {
    let row = |tool: &Action| {
        let restore = ui::post_button(visit, format!("{}/restore", path(&tool.key)), "Restore");
        [
            html! { strong.lead { (tool.key) } (summary(tool)) },
            html! { @if let Some(at) = tool.deleted_at { span.muted { (ui::time(at)) } } },
            html! { @if tool.is_changeable() { (restore.small()) } },
        ]
    };
    ui::table(["Tool", "Deleted", ""], tools.iter().map(row))
}

fn summary(tool: &Action) -> Markup {
    html! { .muted.small.clamp { (clip(&tool.current.definition.description, 240)) } }
}

fn badges(tool: &Action) -> Markup {
    html! {
        @match (tool.approval, tool.current.definition.is_read_only()) {
            (Approval::Required, _) => (ui::badge(Tone::Warning, "Needs approval")),
            (_, true) => (ui::badge(Tone::Neutral, "Read-only")),
            (_, false) => (ui::badge(Tone::Info, "Always allowed")),
        }
        @if tool.drift.is_some() { (ui::badge(Tone::Danger, "Failing")) }
    }
}

async fn set_approval(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let (level, seen_version) = (form.parsed("approval")?, form.parsed("version")?);
    let set = actions::set_approval(&visit.app, &visit.caller, &key, level, seen_version).await;
    visit.report(path(&key), set.map(|_| Flash::new("The approval level is saved.")))
}

async fn delete(visit: Visit, Path(key): Path<String>) -> Reply {
    let deleted = actions::delete(&visit.app, &visit.caller, &key).await;
    let undo = format!("{}/restore", path(&key));
    let flash = Flash::new(format!("`{key}` is deleted.")).with_action("Undo", undo);
    visit.report(TOOLS, deleted.map(|_| flash))
}

async fn restore(visit: Visit, Path(key): Path<String>) -> Reply {
    let restored = actions::restore(&visit.app, &visit.caller, &key).await;
    let page = if restored.is_ok() { path(&key) } else { ui::url(TOOLS, &[("deleted", "yes")]) };
    visit.report(page, restored.map(|_| Flash::new(format!("`{key}` is restored."))))
}
