//! One tool: what it does, what it may reach, and how it has been doing.

use axum::extract::Path;
use maud::{Markup, html};
use sandbox::Implementation;
use shared::actions::{self, Action, Approval, Definition, Verified, Version};
use shared::agents::Scope;
use shared::runs::{self, Filter};
use shared::{Paging, Result, builds};

use super::{TOOLS, badges, path};
use crate::console::ui::{self, Icon, Tone};
use crate::console::{self, Form, Reply, Visit, playground};

const RECENT_RUNS: u32 = 5;

pub async fn show(visit: Visit, Path(key): Path<String>) -> Reply {
    let tool = actions::get(&visit.app, &visit.caller, &key).await?;
    let definition = &tool.current.definition;
    let may_rebuild = tool.is_rebuildable() && visit.caller.holds(Scope::Build);
    let body = html! {
        (header(&visit, &tool, false))
        @if let Some(drift) = &tool.drift {
            (ui::notice(Tone::Danger, html! {
                "The last " (drift.failed_runs) " runs have failed, so the API may have changed. "
                @if may_rebuild { a href="#field-feedback" { "Rebuild it from the error" } "." }
            }))
        }
        .split {
            .stack {
                (ui::card("Description", description(definition)))
                (ui::card("Implementation", implementation(definition)))
                (ui::card("Input schema", ui::json(&definition.input_schema)))
                @if let Some(schema) = &definition.output_schema {
                    (ui::card("Output schema", ui::json(schema)))
                }
                @if may_rebuild {
                    (ui::card("Rebuild with feedback", rebuild_form(&visit, &tool).await?))
                }
            }
            .stack {
                (ui::card("Details", facts(&visit, &tool)))
                (ui::card("Allowed operations", reach(definition)))
                @if visit.caller.is_admin() { (ui::card("Approval", approval_form(&visit, &tool))) }
            }
        }
        (recent_runs(&visit, &key).await?)
    };
    visit.page(&key, body).with("tools.css").reply()
}

pub fn header(visit: &Visit, tool: &Action, shows_versions: bool) -> Markup {
    let page = path(&tool.key);
    let actions = html! {
        @if tool.is_changeable() && visit.caller.holds(Scope::Build) {
            (ui::post_button(visit, format!("{page}/delete"), "Delete").danger())
            a.button href={ (page) "/edit" } { "Edit" }
        }
        a.button.primary href=(ui::url(playground::PLAYGROUND, &[("tool", &tool.key)])) {
            (Icon::Play) "Try it"
        }
    };
    let views = [
        ("Overview", page.clone(), !shows_versions),
        ("Versions", format!("{page}/versions"), shows_versions),
    ];
    html! {
        (ui::header(&tool.key).under("Tools", TOOLS).badges(badges(tool)).actions(actions))
        (ui::tabs("This tool", views))
    }
}

fn description(definition: &Definition) -> Markup {
    html! {
        .stack.tight {
            @if let Some(title) = &definition.title { p { strong { (title) } } }
            p.written { (definition.description) }
            @for example in &definition.trigger_examples { p.muted { "“" (example) "”" } }
        }
    }
}

pub fn implementation(definition: &Definition) -> Markup {
    match &definition.implementation {
        Implementation::Javascript { code } => ui::javascript(code),
        other => ui::json(other),
    }
}

/// What the host lets a run send, whatever the description says.
pub fn reach(definition: &Definition) -> Markup {
    html! {
        @if let Some(operations) = &definition.operations {
            ul.operations {
                @for operation in operations {
                    @let connector = operation.connector.as_ref().unwrap_or(&definition.connector);
                    li {
                        span.mono { strong { (operation.method) } " " (operation.path) }
                        span.muted.small { " on " (connector) }
                    }
                }
            }
        } @else {
            p { (ui::prose(&definition.reach())) }
        }
    }
}

fn facts(visit: &Visit, tool: &Action) -> Markup {
    let version = &tool.current;
    let connector = Some(&version.definition.connector).filter(|key| !key.is_empty());
    let approval = match tool.approval {
        Approval::Auto | Approval::Always => "Run at once",
        Approval::Required => "Wait for an admin",
    };
    let has_page = !version.definition.connectors().is_empty();
    let linked = |key: &String| match visit.caller.is_admin() && has_page {
        true => html! { a href=(console::connectors::path(key)) { (key) } },
        false => html! { (key) },
    };
    ui::facts(connector.map(|key| ("Connector", linked(key))).into_iter().chain([
        ("Version", html! { (version.version) }),
        ("Origin", origin(visit, version)),
        ("Saved", html! { (ui::time(version.saved_at)) " by " (version.saved_by) }),
        ("Calls", html! { (approval) }),
    ]))
}

pub fn origin(visit: &Visit, version: &Version) -> Markup {
    let label = match version.verified {
        Some(Verified::Judged) => "Built, tested and judged",
        Some(Verified::Ran) => "Built and tested",
        None if version.definition.is_external() => "An external server",
        None => "Saved by hand",
    };
    let is_own = version.saved_by == visit.agent && visit.caller.holds(Scope::Build);
    html! {
        @match version.build.as_ref().filter(|_| is_own || visit.caller.is_admin()) {
            Some(id) => a href=(console::builds::path(id)) { (label) },
            None => (label),
        }
    }
}

fn approval_form(visit: &Visit, tool: &Action) -> Markup {
    let default = Approval::default_for(&tool.current.definition);
    // Blank is the level that follows from the version.
    let levels = match default == Approval::Auto {
        true => [
            ["", "Run at once", "It only reads."],
            ["required", "Ask every time", "Each call waits for an admin."],
        ],
        false => [
            ["", "Ask every time", "Each call waits for an admin."],
            ["always", "Always allow", "Until an agent changes the tool."],
        ],
    };
    let is_default = (tool.approval == Approval::Required) == (default == Approval::Required);
    let form = Form::default().with("approval", levels[usize::from(!is_default)][0]);
    let fields = html! {
        input type="hidden" name="version" value=(tool.current.version);
        (form.field("approval", "When an agent calls it").radios(levels))
        .actions { button.button { "Save approval" } }
    };
    form.post(visit, &format!("{}/approval", path(&tool.key)), fields)
}

async fn rebuild_form(visit: &Visit, tool: &Action) -> Result<Markup> {
    let quote = builds::quote(&visit.app, &visit.caller).await?;
    let suggested = tool.drift.as_ref().map_or("", |drift| &drift.rebuild.feedback);
    let form = Form::default().with("feedback", suggested);
    let hint = html! {
        "Holds " (ui::money(quote.hold)) ", refundable, of your " (ui::money(quote.available))
        ". This version serves until the new one passes."
    };
    let fields = html! {
        (form.field("feedback", "What should change?").hint(hint).required().textarea(3))
        .actions { button.button { "Rebuild" } }
    };
    Ok(form.post(visit, &format!("{}/rebuild", path(&tool.key)), fields))
}

async fn recent_runs(visit: &Visit, key: &str) -> Result<ui::Card> {
    let filter = Filter { action: Some(key.to_owned()), ..Filter::default() };
    let paging = Paging { cursor: None, limit: Some(RECENT_RUNS) };
    let recent = runs::list(&visit.app, &visit.caller, &filter, &paging).await?.data;
    if recent.is_empty() {
        return Ok(ui::card("Recent runs", html! { p.muted { "No recent runs." } }));
    }
    let all = html! { a href=(ui::url(console::runs::RUNS, &[("tool", key)])) { "All its runs" } };
    Ok(ui::card("Recent runs", console::runs::table(&recent)).actions(all))
}
