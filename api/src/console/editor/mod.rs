//! The manual editor: a new tool or a new version, which can be tested before it is saved.

pub mod draft;
pub mod fields;
mod operations;
mod pairs;

use std::time::Duration;

use axum::extract::Path;
use maud::{Markup, html};
use serde_json::json;
use shared::actions::{self, Action, Definition, FromSpec};
use shared::agents::Scope;
use shared::runs::{self, Run};
use shared::{Error, Paging, Result, builds, connectors};

use super::form::TOKEN_FIELD;
use super::{Flash, Form, Reply, Routes, Visit, playground, tools, ui};

/// No key can stand in this address's way.
pub const NEW: &str = "/console/tools/-/new";

pub fn routes() -> Routes {
    Routes::default()
        .get(NEW, Scope::Build, start)
        .post(NEW, Scope::Build, submit_new)
        .get(operations::OPERATIONS, Scope::Build, operations::list)
        .get("/console/tools/{key}/edit", Scope::Build, edit)
        .post("/console/tools/{key}/edit", Scope::Build, submit_edit)
}

/// Blank, or from a failed build's draft, or from an operation in a connector's spec.
async fn start(visit: Visit, query: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    if let Some(build_id) = query.optional("draft") {
        return open_draft(&visit, &build_id).await;
    }
    let Some(operation) = query.optional("operation") else {
        return page(&visit, None, Form::default(), None).await;
    };
    let form = match FromSpec::new(query.text("connector"), &operation).compile(app, caller).await {
        Ok(new) => form_of(&visit, new.key.as_deref(), &new.definition).await?,
        Err(error) => Form::default().refused(error)?,
    };
    page(&visit, None, form, None).await
}

async fn open_draft(visit: &Visit, build_id: &str) -> Reply {
    let build = builds::get(&visit.app, &visit.caller, build_id, Duration::ZERO).await?;
    let new = build.draft.ok_or_else(|| Error::not_found("draft in the build", build_id))?;
    let example = build.summary.brief.example_input.clone().unwrap_or_else(|| json!({}));
    let form =
        draft::form_of(new.key.as_deref(), &new.definition).with("input", format!("{example:#}"));
    // A failed rebuild's draft is the next version of its tool.
    let key = build.summary.action.unwrap_or_default();
    match actions::get(&visit.app, &visit.caller, &key).await {
        Ok(tool) if build.summary.brief.feedback.is_some() => {
            page(visit, Some(&tool), form, None).await
        }
        _ => page(visit, None, form, None).await,
    }
}

async fn edit(visit: Visit, Path(key): Path<String>) -> Reply {
    let tool = actions::get_to_change(&visit.app, &visit.caller, &key).await?;
    page(&visit, Some(&tool), form_of(&visit, None, &tool.current.definition).await?, None).await
}

/// A `read_only` that was derived must follow the operations as they are edited.
async fn form_of(visit: &Visit, key: Option<&str>, checked: &Definition) -> Result<Form> {
    let read_only = checked.chosen_read_only(&visit.app, visit.caller.workspace_id()).await?;
    Ok(draft::form_of(key, &Definition { read_only, ..checked.clone() }))
}

async fn submit_new(visit: Visit, form: Form) -> Reply {
    submit(&visit, None, form).await
}

async fn submit_edit(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    match actions::get_to_change(&visit.app, &visit.caller, &key).await {
        Ok(tool) => submit(&visit, Some(&tool), form).await,
        // The tool or the right to change it has gone meanwhile, and what was typed must not.
        Err(error) => page(&visit, None, form.with("key", key).refused(error)?, None).await,
    }
}

async fn submit(visit: &Visit, tool: Option<&Action>, form: Form) -> Reply {
    let done = match form.text("intent") {
        "test" => test(visit, &form).await.map(Some),
        "save" => match save(visit, tool, &form).await {
            Ok(Action { key, current, .. }) => {
                let message = format!("`{key}` is saved, and version {} is live.", current.version);
                return visit.redirect(tools::path(&key), Flash::new(message));
            }
            Err(error) => Err(error),
        },
        // From the request bench.
        _ => Ok(None),
    };
    match done {
        Ok(run) => page(visit, tool, form, run).await,
        Err(error) => page(visit, tool, draft::refused(form, error)?, None).await,
    }
}

async fn test(visit: &Visit, form: &Form) -> Result<Run> {
    let definition = draft::read_for_trial(form)?;
    let input = form.json("input")?.unwrap_or_else(|| json!({}));
    runs::run_unsaved(&visit.app, &visit.caller, definition, input).await
}

async fn save(visit: &Visit, tool: Option<&Action>, form: &Form) -> Result<Action> {
    let new = draft::read(form)?;
    let Some(Action { key, current, .. }) = tool else {
        return actions::create(&visit.app, &visit.caller, new).await;
    };
    if form.parsed("version")? != Some(current.version) {
        let message = format!(
            "{} saved version {} while you were editing. Save again to replace it with yours.",
            current.saved_by, current.version
        );
        return Err(Error::conflict("tool_changed", message));
    }
    actions::replace(&visit.app, &visit.caller, key, new).await
}

async fn page(visit: &Visit, tool: Option<&Action>, form: Form, run: Option<Run>) -> Reply {
    let connectors = connectors::list(&visit.app, &visit.caller, &Paging::widest()).await?.data;
    let was_sent = form.optional(TOKEN_FIELD).is_some();
    let first_connector = connectors.first().map_or("", |connector| &connector.key);
    let form = draft::with_defaults(form).with("connector", first_connector);
    let (title, action, header) = match tool {
        None => ("New tool".to_owned(), NEW.to_owned(), header(false)),
        Some(Action { key, .. }) => {
            let (title, page) = (format!("Edit {key}"), tools::path(key));
            let header = html! { (ui::header(&title).under(key, &page)) };
            (title, format!("{page}/edit"), header)
        }
    };
    // Only a refused save moves on to the newest version: a test must not hide another's change.
    let seen_version = form.optional("version").filter(|_| form.text("intent") != "save");
    let seen_version = seen_version.or(tool.map(|tool| tool.current.version.to_string()));
    let fields = html! {
        // As the default button, it keeps Enter from running or saving a tool that is half written.
        button hidden disabled {}
        input type="hidden" name="version" value=[seen_version] data-sent[was_sent];
        .workbench.editor {
            .stack {
                (ui::card("Interface", fields::naming(&form, &connectors, tool.is_none())))
                (ui::card("Implementation", fields::implementation(&form)))
                (ui::card("Options", fields::options(&form)))
            }
            .stack.beside {
                (ui::card("Test and save", html! {
                    (form.field("input", "Test input").code(3))
                    (playground::price(visit, "A test is a real run, writes included."))
                    .actions {
                        button.button name="intent" value="test" { "Test" }
                        button.button.primary name="intent" value="save" { "Save" }
                    }
                    p.error #unanswered role="status" hidden {
                        "No result came back. The Runs page shows whether the test ran."
                    }
                    #tested { @if let Some(run) = &run { (super::runs::result(run)) } }
                }))
            }
        }
    };
    let body = html! { (header) (form.post(visit, &action, fields)) };
    let page = visit.page(&title, body).with("tools.css").with("reveal.js").with("editor.js");
    page.status(form.status()).reply()
}

fn header(shows_operations: bool) -> Markup {
    let views = [
        ("Write it", NEW.to_owned(), !shows_operations),
        ("Start from an operation", operations::OPERATIONS.to_owned(), shows_operations),
    ];
    let about = "Saving by hand is free, and makes the tool live at once.";
    html! {
        (ui::header("New tool").under("Tools", tools::TOOLS).about(about))
        (ui::tabs("How to start", views))
    }
}
