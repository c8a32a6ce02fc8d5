//! The workspace's agents. One agent's page has a tab for each side of it.

mod attachments;
mod editor;
mod keys;
mod sight;

use maud::{Markup, html};
use shared::agents::Scope::{self, Admin};
use shared::agents::{self, Agent, Sees};

pub use keys::mcp_card;

use super::ui::{self, Icon, Tone};
use super::{Form, Reply, Routes, Screen, Visit};

const LIST: &str = "/console/agents";
/// No key can stand in this address's way.
pub const NEW: &str = "/console/agents/-/new";

/// Each tab's label, and what its address adds to the agent's.
const TABS: [(&str, &str); 4] = [
    ("Overview", ""),
    ("What it sees", "/sees"),
    ("Attachments", "/attachments"),
    ("Settings", "/settings"),
];

pub fn routes() -> Routes {
    Routes::default()
        .get(LIST, Admin, list)
        .get(NEW, Admin, editor::blank)
        .post(NEW, Admin, editor::create)
        .get("/console/agents/{agent}", Admin, keys::overview)
        .post("/console/agents/{agent}/keys", Admin, keys::issue)
        .post("/console/agents/{agent}/keys/{id}/revoke", Admin, keys::revoke)
        .get("/console/agents/{agent}/settings", Admin, editor::filled)
        .post("/console/agents/{agent}/settings", Admin, editor::change)
        .get("/console/agents/{agent}/sees", Admin, sight::show)
        .get("/console/agents/{agent}/attach", Admin, attachments::choose)
        .get("/console/agents/{agent}/attachments", Admin, attachments::list)
        .get("/console/agents/{agent}/attachments/{key}", Admin, attachments::terms)
        .post("/console/agents/{agent}/attachments/{key}", Admin, attachments::attach)
        .post("/console/agents/{agent}/attachments/{key}/detach", Admin, attachments::detach)
}

pub fn path(agent: &str) -> String {
    format!("{LIST}/{agent}")
}

pub fn link(agent: &str) -> Markup {
    html! { a href=(path(agent)) { (agent) } }
}

fn scope_name(scope: Scope) -> String {
    serde_json::json!(scope).as_str().unwrap_or_default().to_owned()
}

fn scope_badges(agent: &Agent) -> Markup {
    html! {
        @for scope in agent.scopes.iter() {
            @let tone = if scope.is_for_people() { Tone::Info } else { Tone::Neutral };
            (ui::badge(tone, scope_name(*scope))) " "
        }
    }
}

fn sees(agent: &Agent) -> Markup {
    let sees_all = agent.sees == Sees::All || agent.scopes.contains(&Admin);
    html! { @if sees_all { "All tools" } @else { "Attached and global" } }
}

fn cap(agent: &Agent) -> Markup {
    html! {
        @if let Some((cap, spent)) = agent.daily_cap.zip(agent.spent_today) {
            (ui::money(spent)) span.muted { " of " (ui::money(cap)) }
        } @else {
            span.muted { "No cap" }
        }
    }
}

async fn list(visit: Visit, form: Form) -> Reply {
    let page = agents::list(&visit.app, &visit.caller, &form.paging()).await?;
    let rows = page.data.iter().map(|agent| {
        [
            html! { (link(&agent.key)) .muted.small.clamp { (agent.groups.join(", ")) } },
            scope_badges(agent),
            sees(agent),
            html! { (agent.environment) },
            cap(agent),
        ]
    });
    let header = ui::header("Agents")
        .about("Who may call this workspace, and what each may see, change and spend.")
        .actions(html! { a.button.primary href=(NEW) { (Icon::Plus) "New agent" } });
    let body = html! {
        (header)
        (ui::table(["Agent", "Scopes", "Sees", "Environment", ">Daily cap"], rows))
        (ui::pager(&visit, page.next.as_deref()))
    };
    visit.page("Agents", body).reply()
}

fn tab<'a>(visit: &'a Visit, agent: &Agent, current: &str, content: Markup) -> Screen<'a> {
    let here = path(&agent.key);
    let tabs = TABS.map(|(label, rest)| (label, format!("{here}{rest}"), label == current));
    let body = html! {
        (ui::header(&agent.key)
            .under("Agents", LIST)
            .badges(html! { div { (scope_badges(agent)) } }))
        (ui::tabs("Agent", tabs))
        (content)
    };
    visit.page(&format!("{current} · {}", agent.key), body)
}
