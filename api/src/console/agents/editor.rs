//! Making an agent, and changing one.

use axum::extract::Path;
use maud::{Markup, html};
use serde_json::json;
use shared::Result;
use shared::agents::{self, Agent, AgentChange, NewAgent, Scope};

use super::{LIST, NEW, keys, path, scope_name, tab};
use crate::console::{Flash, Form, Reply, Visit, ui};
use crate::rest::typed;

const SCOPES: [[&str; 3]; 4] = [
    ["actions:run", "Run tools", "It runs the tools that it sees, and reads its own runs."],
    ["actions:build", "Build tools", "It builds and changes its own tools, when Settings allow."],
    ["admin", "Administer", "Everything in the workspace, with no approval. For people only."],
    ["operator", "Operate", "Workspaces, credits, local servers and the fleet. For people only."],
];
const SEES: [[&str; 3]; 2] = [
    ["attached", "Attached and global tools", "Those that it built are attached to it."],
    ["all", "All tools", "Except where a global entry leaves it out."],
];

pub async fn blank(visit: Visit) -> Reply {
    let form = Form::default().with("scopes", "actions:run").with("sees", "attached");
    new_page(&visit, &form.with("environment", "production"))
}

pub async fn create(visit: Visit, form: Form) -> Reply {
    match async { agents::create(&visit.app, &visit.caller, read(&form)?).await }.await {
        Ok(created) => keys::reveal(&visit, &created.agent, &created.api_key),
        Err(error) => new_page(&visit, &form.refused(error)?),
    }
}

pub async fn filled(visit: Visit, Path(key): Path<String>) -> Reply {
    let agent = agents::get(&visit.app, &visit.caller, &key).await?;
    let form = Form::default()
        .with("sees", agent.sees.to_string())
        .with("environment", &agent.environment)
        .with("groups", agent.groups.join(", "))
        .with("attended", if agent.attended { "on" } else { "" })
        .with("daily_cap", agent.daily_cap.map(|cap| cap.to_string()).unwrap_or_default());
    let form =
        agent.scopes.iter().fold(form, |form, scope| form.with("scopes", scope_name(*scope)));
    settings_page(&visit, &agent, &form)
}

pub async fn change(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let agent = agents::get(&visit.app, &visit.caller, &key).await?;
    let changed = async {
        let new = read(&form)?;
        let change = AgentChange {
            scopes: Some(new.scopes),
            sees: Some(new.sees),
            environment: new.environment,
            groups: Some(new.groups),
            attended: Some(new.attended),
            daily_cap: Some(new.daily_cap),
        };
        agents::change(&visit.app, &visit.caller, &key, change).await
    };
    match changed.await {
        Ok(_) => visit.redirect(path(&key), Flash::new("Saved.")),
        Err(error) => settings_page(&visit, &agent, &form.refused(error)?),
    }
}

fn read(form: &Form) -> Result<NewAgent> {
    Ok(NewAgent {
        sees: form.parsed("sees")?.unwrap_or_default(),
        environment: form.optional("environment"),
        groups: form.items("groups"),
        attended: form.is_checked("attended"),
        daily_cap: form.parsed("daily_cap")?,
        ..typed(json!({"key": form.text("key"), "scopes": form.all("scopes")}))?
    })
}

fn new_page(visit: &Visit, form: &Form) -> Reply {
    let name = form.field("key", "Name").placeholder("support-bot").required();
    let name = name.hint("Letters, digits, _ and -. It cannot change.").text();
    let fields = html! { (settings(visit, form, name)) (ui::submit("Create agent")) };
    let body = html! {
        (ui::header("New agent").under("Agents", LIST))
        .narrow { (form.post(visit, NEW, fields)) }
    };
    visit.page("New agent", body).status(form.status()).reply()
}

fn settings_page(visit: &Visit, agent: &Agent, form: &Form) -> Reply {
    let fields = html! { (settings(visit, form, html! {})) (ui::submit("Save")) };
    let action = format!("{}/settings", path(&agent.key));
    let content = html! { .narrow { (form.post(visit, &action, fields)) } };
    tab(visit, agent, "Settings", content).status(form.status()).reply()
}

fn settings(visit: &Visit, form: &Form, name_field: Markup) -> Markup {
    let may_grant =
        |[scope, ..]: &[&str; 3]| *scope != "operator" || visit.caller.holds(Scope::Operator);
    let access = html! {
        (name_field)
        (form.field("scopes", "It may").checkboxes(SCOPES.into_iter().filter(may_grant)))
        (form.field("sees", "It sees").radios(SEES))
        .columns {
            (form.field("environment", "Environment")
                .hint("Whose connections its runs use.")
                .required()
                .text())
            (form.field("groups", "Groups")
                .hint("Separated by commas. Global tools select by them.")
                .text())
        }
    };
    let limits = html! {
        (form.field("daily_cap", "Daily cap in dollars")
            .placeholder("No cap")
            .hint("The most that its holds and runs may take in a UTC day.")
            .text())
        (form.field("attended", "A person is at this agent")
            .hint("That person may approve its calls in their MCP client.")
            .checkbox())
    };
    html! { (ui::card("Access", access)) (ui::card("Spending and approvals", limits)) }
}
