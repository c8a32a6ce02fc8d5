//! The first page: what is left to set up, the balance, and the latest builds.

use maud::{Markup, html};
use shared::agents::{Scope, keys};
use shared::first_run::{self, Progress};
use shared::workspaces::FIRST_AGENT;
use shared::{Paging, ledger};

use super::ui::{self, Icon, Tone};
use super::{HOME, Reply, Routes, Visit, agents, builds, connectors, settings, shown_once};

const AGENT_KEY: &str = "/console/agent-key";
const LATEST_BUILDS: u32 = 5;

pub fn routes() -> Routes {
    Routes::default().get(HOME, None, overview).post(AGENT_KEY, Scope::Admin, connect_agent)
}

async fn overview(visit: Visit) -> Reply {
    let Visit { app, caller, .. } = &visit;
    if !caller.holds(Scope::Build) {
        let tools = html! { @if caller.holds(Scope::Run) { a.button href="/console/tools" { "See the tools" } } };
        let about = "This key cannot build tools. The menu lists the pages that it may open.";
        let body =
            html! { (ui::header("Overview")) (ui::empty("You are signed in", about, tools)) };
        return visit.page("Overview", body).reply();
    }
    let balance = ledger::balance(app, caller).await?;
    let paging = Paging { cursor: None, limit: Some(LATEST_BUILDS) };
    let latest = shared::builds::list(app, caller, &paging).await?.data;
    let progress =
        if caller.is_admin() { Some(first_run::progress(app, caller).await?) } else { None };
    let body = html! {
        (ui::header("Overview").actions(builds::new_button()))
        .stats {
            (ui::stat("Available", ui::money(balance.available)))
            (ui::stat("Held by builds", ui::money(balance.held)))
            (ui::stat("Spent", ui::money(balance.spent)))
            @if let Some(progress) = &progress { (ui::stat("Tools", ui::number(progress.tools))) }
        }
        @if let Some(progress) = &progress { (checklist(&visit, progress)) }
        @if !latest.is_empty() || progress.is_none() {
            (ui::card("Latest builds", builds::table(&latest))
                .actions(html! { a href="/console/builds" { "All builds" } }))
        }
    };
    visit.page("Overview", body).with("builds.css").reply()
}

/// Gone once all of it is done.
fn checklist(visit: &Visit, progress: &Progress) -> Markup {
    let link = |label: &str, path: &str| html! { a.button href=(path) { (label) } };
    let connector = progress.first_connector.as_deref().map(connectors::path);
    let tasks = [
        (
            progress.model.is_some(),
            "Choose a model",
            "Start the server with `OPENAI_API_KEY`, or with `OPENAI_BASE_URL`, `TOOLSMITH_MODEL` \
             and `TOOLSMITH_MODEL_PRICE` for any compatible server. Until then, a build must name \
             an operation.",
            html! {},
        ),
        (
            connector.is_some(),
            "Add a connector",
            "A connector is an API: its address, and its spec or docs.",
            link("Add a connector", connectors::NEW),
        ),
        (
            progress.has_test_connection,
            "Add a connection that allows build testing",
            "A connection holds the credentials. Every tool is tested on one before it is served.",
            html! { @if let Some(path) = &connector { (link("Add a connection", path)) } },
        ),
        (
            progress.tools > 0,
            "Build your first tool",
            "Describe it in a sentence, and watch it being researched, drafted and tested.",
            html! { @if progress.has_test_connection { (link("Describe a tool", builds::NEW)) } },
        ),
        (
            progress.has_agent,
            "Connect an agent",
            "Give an MCP client its own key. This is ticked once an agent builds or runs a tool.",
            html! { (ui::post_button(visit, AGENT_KEY, "Get the MCP configuration")) },
        ),
    ];
    let done = tasks.iter().filter(|task| task.0).count();
    let list = html! {
        ol.checklist {
            @for (number, (is_done, title, about, action)) in (1..).zip(&tasks) {
                li {
                    @if *is_done {
                        span.mark.success { (Icon::Check) span.unseen { "Done:" } }
                        h3.muted { (title) }
                    } @else {
                        span.mark.neutral { (number) }
                        div { h3 { (title) } p.muted { (ui::prose(about)) } }
                        (action)
                    }
                }
            }
        }
    };
    let count = ui::badge(Tone::Info, format!("{done} of {} done", tasks.len()));
    html! { @if done < tasks.len() { (ui::card("Get started", list).actions(count)) } }
}

async fn connect_agent(visit: Visit) -> Reply {
    let Visit { app, caller, .. } = &visit;
    first_run::require_plain_agent(app, caller).await?;
    let issued = keys::issue(app, caller, FIRST_AGENT).await?;
    let cards = html! {
        (agents::mcp_card(&visit, &issued.api_key).about("Paste it into your MCP client's settings."))
        p.muted {
            "The key belongs to " (agents::link(FIRST_AGENT)) ", which cannot act as an admin. "
            a href=(settings::SETTINGS) { "Settings" } " decides when it may build tools."
        }
    };
    shown_once::page(&visit, "Connect an agent", cards, HOME)
}
