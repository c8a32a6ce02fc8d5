//! Who changed what, newest first.

use maud::{Markup, html};
use serde_json::Value;
use shared::agents::Scope::Admin;
use shared::audit_log::{self, Entry, Filter};

use super::{Form, Reply, Routes, Visit, agents, ui};

pub const LIST: &str = "/console/audit-log";

pub fn routes() -> Routes {
    Routes::default().get(LIST, Admin, list)
}

async fn list(visit: Visit, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let filter = Filter { agent: form.optional("agent"), subject: form.optional("subject") };
    let is_filtered = filter.agent.is_some() || filter.subject.is_some();
    let page = audit_log::list(app, caller, &filter, &form.paging()).await?;
    let roster = shared::agents::roster(app, caller).await?;
    let authors = roster.iter().map(|agent| (agent.key.as_str(), agent.key.as_str()));
    let rows = page.data.iter().map(|entry| {
        [
            html! { strong.lead { (sentence(&entry.event)) } .muted.small { (detail(entry)) } },
            html! {
                a.mono href=(ui::url(LIST, &[("subject", &entry.subject)])) { (entry.subject) }
            },
            agents::link(&entry.agent),
            html! { span.muted { (ui::time(entry.created_at)) } },
        ]
    });
    let body = html! {
        (ui::header("Audit log")
            .about(
                "Every change to tools, policy, keys and connections, and every approval.",
            ))
        @if page.data.is_empty() && !is_filtered {
            (ui::empty(
                "No changes yet",
                "The first entry appears when someone adds a connector, a tool or an agent.",
                "",
            ))
        } @else {
            form.filters role="search" {
                (form.field("agent", "Changed by")
                    .select([("", "Anyone")].into_iter().chain(authors)))
                (form.field("subject", "Subject").placeholder("An exact key or ID").input("search"))
                button.button { "Filter" }
                @if is_filtered { a.button.quiet href=(LIST) { "Clear" } }
            }
            @if page.data.is_empty() {
                (ui::empty(
                    "No entries match",
                    "A subject is a whole key, such as that of a tool or an agent.",
                    "",
                ))
            } @else {
                (ui::table(["Change", "Subject", "By", "When"], rows))
            }
            (ui::pager(&visit, page.next.as_deref()))
        }
    };
    visit.page("Audit log", body).reply()
}

/// `tool.rolled_back` gives "Tool rolled back".
fn sentence(event: &str) -> String {
    let mut words =
        event.replace("mcp_", "MCP ").replace("global_", "global entry ").replace(['.', '_'], " ");
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

fn detail(entry: &Entry) -> Markup {
    let says_something =
        |value: &Value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty());
    let facts = entry.detail.as_object().into_iter().flatten().filter(|(_, it)| says_something(it));
    let facts = facts.map(|(name, value)| format!("{}: {}", name.replace('_', " "), plain(value)));
    html! { (Vec::from_iter(facts).join(" · ")) }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.to_owned(),
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join(", "),
        other => other.to_string(),
    }
}
