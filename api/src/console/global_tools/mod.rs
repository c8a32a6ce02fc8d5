//! Tools that reach agents by a rule.

mod editor;

use axum::extract::Path;
use maud::{Markup, html};
use shared::actions::global::{self, Audience, GlobalTool, MAX_ENTRIES, Rule};
use shared::agents::Scope::Admin;
use shared::agents::{self, Member};

use super::ui::{self, Icon, Tone};
use super::{Flash, Form, Reply, Routes, Visit, tool_picker, tools};

const LIST: &str = "/console/global-tools";
const NEW: &str = "/console/global-tools/-/new";

pub fn routes() -> Routes {
    Routes::default()
        .get(LIST, Admin, list)
        .get(NEW, Admin, choose)
        .get("/console/global-tools/{key}", Admin, editor::filled)
        .post("/console/global-tools/{key}", Admin, editor::save)
        .post("/console/global-tools/{key}/remove", Admin, remove)
}

pub fn path(key: &str) -> String {
    format!("{LIST}/{key}")
}

async fn list(visit: Visit) -> Reply {
    let entries = global::list(&visit.app, &visit.caller).await?.data;
    let roster = agents::roster(&visit.app, &visit.caller).await?;
    let rows = entries.iter().map(|GlobalTool { action, rule }| {
        let question = format!(
            "Remove the global entry of {action}? The tool stays, and agents that see all tools \
             then see it whatever this rule said."
        );
        let remove = ui::post_button(&visit, format!("{}/remove", path(action)), "Remove");
        [
            tools::link(action),
            badges(rule, &roster),
            html! {
                .actions {
                    a.button.small href=(path(action)) { "Edit" span.unseen { " " (action) } }
                    (remove.small().danger().confirm(question))
                }
            },
        ]
    });
    let add = html! { a.button.primary href=(NEW) { (Icon::Plus) "Add global tool" } };
    let header = ui::header("Global tools")
        .badges(ui::badge(Tone::Neutral, format!("{} / {MAX_ENTRIES} tools", entries.len())))
        .about("Tools that reach agents by a rule. An attachment outranks the rule.");
    let body = html! {
        @if entries.is_empty() {
            (header)
            (ui::empty(
                "No global tools yet",
                "Give a tool to every agent, to some of them, or only in certain conversations.",
                add,
            ))
        } @else {
            @if entries.len() < MAX_ENTRIES as usize {
                (header.actions(add))
            } @else {
                (header)
                (ui::notice(
                    Tone::Info,
                    "The list is full. Remove a tool, or attach further ones to their agents.",
                ))
            }
            (ui::table(["Tool", "Reach", ""], rows))
        }
    };
    visit.page("Global tools", body).reply()
}

/// A group counts as its members.
fn badges(rule: &Rule, roster: &[Member]) -> Markup {
    let selected = roster.iter().filter(|agent| rule.selects(&agent.key, &agent.groups)).count();
    let agents = ui::count(selected as i64, "agent");
    let conditions = rule.conditions.len();
    html! {
        @if !rule.enabled { (ui::badge(Tone::Neutral, "Disabled")) " " }
        @match rule.audience {
            Audience::Only => (ui::badge(Tone::Info, format!("Only on {agents}"))),
            Audience::Except => (ui::badge(Tone::Info, format!("Hidden on {agents}"))),
            Audience::Everyone => {
                @if rule.enabled && conditions == 0 { span.muted { "Every agent" } }
            }
        }
        @if conditions > 0 { " " (ui::badge(Tone::Warning, format!("Conditional ({conditions})"))) }
    }
}

async fn choose(visit: Visit, form: Form) -> Reply {
    tool_picker::page(&visit, &form, "Add global tool", "Global tools", LIST).await
}

async fn remove(visit: Visit, Path(key): Path<String>) -> Reply {
    global::remove(&visit.app, &visit.caller, &key).await?;
    visit.redirect(LIST, Flash::new(format!("`{key}` is no longer global.")))
}
