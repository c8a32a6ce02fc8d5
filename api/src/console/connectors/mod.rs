//! The workspace's APIs, and one API with its connections, operations and notes.

mod editor;

use axum::extract::Path;
use maud::{Markup, Render, html};
use shared::agents::Scope::Admin;
use shared::connections::of_page;
use shared::connectors::{self, Connector, OperationSummary, SpecStatus};
use shared::{Page, Paging};

use super::ui::{self, Icon, Tone};
use super::{Flash, Form, Reply, Routes, Visit, connections};

pub const LIST: &str = "/console/connectors";
/// No key can stand in this address's way.
pub const NEW: &str = "/console/connectors/-/new";
const OPERATIONS_A_PAGE: u32 = 15;

pub fn routes() -> Routes {
    Routes::default()
        .get(LIST, Admin, list)
        .get(NEW, Admin, editor::blank)
        .post(NEW, Admin, editor::create)
        .get("/console/connectors/{key}", Admin, show)
        .get("/console/connectors/{key}/edit", Admin, editor::filled)
        .post("/console/connectors/{key}/edit", Admin, editor::replace)
        .post("/console/connectors/{key}/notes", Admin, set_notes)
        .post("/console/connectors/{key}/delete", Admin, delete)
}

pub fn path(key: &str) -> String {
    format!("{LIST}/{key}")
}

async fn list(visit: Visit, form: Form) -> Reply {
    let page = connectors::list(&visit.app, &visit.caller, &form.paging()).await?;
    let all = of_page(&visit.app, &visit.caller, &page.data).await?;
    let mut rows = Vec::new();
    for connector in &page.data {
        let connections = Vec::from_iter(all.iter().filter(|it| it.connector == connector.key));
        rows.push([
            html! {
                a.lead href=(path(&connector.key)) { (connector.profile.name) }
                .muted.small.clamp { (base_url(connector)) }
            },
            html! { code { (connector.key) } },
            described_by(connector),
            html! {
                @if connections.is_empty() { (ui::badge(Tone::Warning, "Not connected")) }
                @for connection in &connections { (connections::environment_badge(connection)) " " }
            },
        ]);
    }
    let add = html! { a.button.primary href=(NEW) { (Icon::Plus) "Add connector" } };
    let header = ui::header("Connectors").about("The APIs that tools are built on.");
    let body = html! {
        @if rows.is_empty() {
            (header)
            (ui::empty(
                "No connectors yet",
                "Add an API by its base URL, with its OpenAPI spec or docs page if it has one.",
                add,
            ))
        } @else {
            (header.actions(add))
            (ui::table(["Connector", "Key", "Described by", "Connections"], rows))
        }
        (ui::pager(&visit, page.next.as_deref()))
    };
    visit.page("Connectors", body).reply()
}

fn base_url(connector: &Connector) -> &str {
    connector.profile.base_url.as_str().trim_end_matches('/')
}

fn described_by(connector: &Connector) -> Markup {
    let profile = &connector.profile;
    match connector.spec.spec_status {
        SpecStatus::Ready => ui::count(connector.spec.operation_count as i64, "operation").render(),
        SpecStatus::NeedsConnection => ui::badge(Tone::Warning, "Spec needs a connection"),
        SpecStatus::None if profile.graphql_url.is_some() => html! { "GraphQL schema" },
        SpecStatus::None if profile.docs_url.is_some() => html! { "Docs page" },
        SpecStatus::None => html! { span.muted { "No spec" } },
    }
}

async fn show(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let connector = connectors::get(&visit.app, &visit.caller, &key).await?;
    detail(&visit, &connector, &form.with("notes", connector.notes.join("\n"))).await
}

async fn detail(visit: &Visit, connector: &Connector, form: &Form) -> Reply {
    let (key, name) = (&connector.key, &connector.profile.name);
    let here = path(key);
    let connections = of_page(&visit.app, &visit.caller, std::slice::from_ref(connector)).await?;
    let paging = Paging { limit: Some(OPERATIONS_A_PAGE), ..form.paging() };
    let found = connectors::operations(&visit.app, &visit.caller, key, form.text("q"), &paging);
    let found = found.await?;
    let question = format!("Delete {name} and its connections? This cannot be undone.");
    let actions = html! {
        (ui::post_button(visit, format!("{here}/delete"), "Delete").danger().confirm(question))
        a.button href={ (here) "/edit" } { "Edit" }
        @if !connections.is_empty() {
            a.button.primary href=(ui::url("/console/builds/new", &[("connector", key)])) {
                "Build a tool"
            }
        }
    };
    let notes = html! {
        (form.field("notes", "One note a line").textarea(4))
        .actions { button.button { "Save notes" } }
    };
    let body = html! {
        (ui::header(name).under("Connectors", LIST).about(base_url(connector)).actions(actions))
        .split {
            .stack {
                (connections::card(key, &connections))
                (operations(visit, connector, form, &found))
            }
            .stack {
                (ui::card("Details", facts(connector)))
                (ui::card("Notes", form.post(visit, &format!("{here}/notes"), notes))
                    .about("What live tests have shown about this API. Every build reads them."))
            }
        }
    };
    visit.page(name, body).status(form.status()).reply()
}

fn facts(connector: &Connector) -> Markup {
    let profile = &connector.profile;
    let urls = [
        ("Spec", &profile.openapi_url),
        ("Docs", &profile.docs_url),
        ("GraphQL", &profile.graphql_url),
    ];
    let urls =
        urls.into_iter().filter_map(|(name, url)| Some((name, url.as_ref()?.as_str().render())));
    let lists = [
        ("Also reads", Vec::from_iter(profile.read_operations.iter().map(ToString::to_string))),
        ("Redirects to", Vec::from_iter(profile.extra_origins.iter().map(ToString::to_string))),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    let lists =
        lists.map(|(name, items)| (name, html! { @for item in items { .mono { (item) } } }));
    let always = [
        ("Key", html! { code { (connector.key) } }),
        ("Described by", described_by(connector)),
        ("Added", ui::time(connector.created_at)),
    ];
    ui::facts(always.into_iter().chain(urls).chain(lists))
}

fn operations(
    visit: &Visit,
    connector: &Connector,
    form: &Form,
    found: &Page<OperationSummary>,
) -> ui::Card {
    let problems = &connector.spec.spec_problems;
    let rows = found.data.iter().map(|OperationSummary { operation, summary }| {
        let query = [("connector", connector.key.as_str()), ("operation", operation)];
        [
            html! { code.clamp { (operation) } .muted.small { (summary) } },
            html! {
                a.button.small href=(ui::url(super::editor::NEW, &query)) {
                    "Make a tool" span.unseen { " from " (operation) }
                }
            },
        ]
    });
    let body = match connector.spec.spec_status {
        SpecStatus::None => ui::empty(
            "No spec",
            "Builds work without one. An OpenAPI spec makes them faster and cheaper.",
            html! { a.button href={ (path(&connector.key)) "/edit" } { "Add a spec" } },
        ),
        SpecStatus::NeedsConnection => {
            ui::empty("The spec is behind a login", "It is read with the first connection.", "")
        }
        SpecStatus::Ready => html! {
            @if !problems.is_empty() {
                (ui::notice(Tone::Warning, html! {
                    details {
                        summary { (ui::count(problems.len() as i64, "problem")) " in the spec" }
                        ul { @for problem in problems { li { (ui::prose(problem)) } } }
                    }
                }))
            }
            (ui::search(form, &path(&connector.key), "Search operations"))
            @if found.data.is_empty() {
                (ui::empty("No operations match", "Try other words.", ""))
            } @else {
                (ui::table(["Operation", ""], rows))
            }
            @if form.status().is_success() { (ui::pager(visit, found.next.as_deref())) }
        },
    };
    ui::card("Operations", body)
}

async fn set_notes(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let connector = connectors::get(app, caller, &key).await?;
    match connectors::set_notes(app, caller, &key, &form.lines("notes")).await {
        Ok(_) => visit.redirect(path(&key), Flash::new("Notes saved.")),
        Err(error) => detail(&visit, &connector, &form.refused(error)?).await,
    }
}

async fn delete(visit: Visit, Path(key): Path<String>) -> Reply {
    connectors::get(&visit.app, &visit.caller, &key).await?;
    match connectors::delete(&visit.app, &visit.caller, &key).await {
        Ok(_) => visit.redirect(LIST, Flash::new(format!("Deleted `{key}`."))),
        Err(error) => visit.redirect(path(&key), Flash::failure(error.into_problem()?.message)),
    }
}
