//! An agent's overview: its keys, and how to connect with one.

use axum::extract::Path;
use maud::{Markup, html};
use shared::agents::keys::{self, ApiKey};
use shared::agents::{self, Agent};
use shared::{Timestamp, first_run};

use super::{cap, path, sees, tab};
use crate::console::ui::{self, Tone};
use crate::console::{Flash, Reply, Visit, audit_log, shown_once};

pub async fn overview(visit: Visit, Path(key): Path<String>) -> Reply {
    let agent = agents::get(&visit.app, &visit.caller, &key).await?;
    let keys = keys::list(&visit.app, &visit.caller, &key).await?.data;
    let here = path(&key);
    let rows = keys.iter().rev().map(|key| row(&visit, &here, key));
    let keys = ui::card("API keys", ui::table(["Key", "Status", "Issued", ""], rows))
        .about("A key is shown once, when it is issued.")
        .actions(ui::post_button(&visit, format!("{here}/keys"), "Issue a key").small());
    let facts = ui::facts([
        ("Sees", sees(&agent)),
        ("Environment", html! { (agent.environment) }),
        (
            "Groups",
            html! {
                @if agent.groups.is_empty() { span.muted { "None" } } (agent.groups.join(", "))
            },
        ),
        ("Daily cap", cap(&agent)),
        (
            "Approvals",
            html! { @if agent.attended { "Its user, or an admin" } @else { "An admin" } },
        ),
        ("Created", ui::time(agent.created_at)),
        (
            "Audit log",
            html! {
                a href=(ui::url(audit_log::LIST, &[("agent", &key)])) { "Its changes" }
            },
        ),
    ]);
    let content = html! {
        .split {
            .stack { (keys) (configuration(&visit, &agent, "YOUR_API_KEY")) }
            (ui::card("Details", facts))
        }
    };
    tab(&visit, &agent, "Overview", content).reply()
}

fn row(visit: &Visit, agent_path: &str, key: &ApiKey) -> [Markup; 4] {
    let has_expired = key.expires_at.is_some_and(|end| end <= Timestamp::now());
    let question = format!("Revoke the key that ends in {}? It stops working at once.", key.hint);
    let revoke = ui::post_button(visit, format!("{agent_path}/keys/{}/revoke", key.id), "Revoke");
    [
        html! { code { "tsk_…" (key.hint) } },
        match (key.revoked_at, key.expires_at) {
            (Some(_), _) => ui::badge(Tone::Neutral, "Revoked"),
            _ if has_expired => ui::badge(Tone::Neutral, "Expired"),
            (None, Some(_)) => ui::badge(Tone::Info, "Temporary"),
            (None, None) => ui::badge(Tone::Success, "Active"),
        },
        ui::time(key.created_at),
        html! {
            @if key.revoked_at.is_none() && !has_expired {
                (revoke.small().danger().confirm(question))
            }
        },
    ]
}

/// Nothing for a person's agent, whose key a model must not get.
fn configuration(visit: &Visit, agent: &Agent, api_key: &str) -> Markup {
    html! {
        @if agent.scopes.iter().any(|scope| scope.is_for_people()) {
            (ui::notice(
                Tone::Info,
                "This agent's keys are for people. To connect a model, make another agent.",
            ))
        } @else {
            (mcp_card(visit, api_key)
                .about("For the agent's MCP client. It needs one of the agent's keys."))
        }
    }
}

pub fn mcp_card(visit: &Visit, api_key: &str) -> ui::Card {
    let configuration = first_run::mcp_configuration(&visit.app, api_key);
    ui::card("MCP configuration", ui::json(&configuration))
        .actions(ui::copy_button(&format!("{configuration:#}")))
}

pub fn reveal(visit: &Visit, agent: &Agent, api_key: &str) -> Reply {
    let cards = html! {
        (ui::card("API key", ui::plain(api_key)).actions(ui::copy_button(api_key)))
        (configuration(visit, agent, api_key))
    };
    shown_once::page(visit, &format!("A key for {}", agent.key), cards, &path(&agent.key))
}

pub async fn issue(visit: Visit, Path(key): Path<String>) -> Reply {
    let agent = agents::get(&visit.app, &visit.caller, &key).await?;
    let issued = keys::issue(&visit.app, &visit.caller, &key).await?;
    reveal(&visit, &agent, &issued.api_key)
}

pub async fn revoke(visit: Visit, Path((agent, id)): Path<(String, String)>) -> Reply {
    let ApiKey { hint, .. } = keys::revoke(&visit.app, &visit.caller, &agent, &id).await?;
    visit.redirect(path(&agent), Flash::new(format!("Revoked the key that ends in `{hint}`.")))
}
