//! External MCP servers, and the tools that each brings.

mod editor;

use axum::extract::Path;
use maud::{Markup, html};
use shared::agents::Scope::{Admin, Operator};
use shared::external::{self, Local, McpServer, Package, Registry, Source};

use super::ui::{self, Icon, Tone};
use super::{Flash, Form, Reply, Routes, Visit};

const LIST: &str = "/console/servers";
const NEW: &str = "/console/servers/-/new";

pub fn routes() -> Routes {
    Routes::default()
        .get(LIST, Admin, list)
        .get(NEW, Admin, editor::blank)
        .post(NEW, Admin, editor::add)
        .get("/console/servers/{key}", Admin, show)
        .get("/console/servers/{key}/edit", Admin, editor::filled)
        .post("/console/servers/{key}/edit", Admin, editor::replace)
        .post("/console/servers/{key}/refresh", Admin, refresh)
        .post("/console/servers/{key}/remove", Admin, remove)
}

fn path(key: &str) -> String {
    format!("{LIST}/{key}")
}

fn origin(source: &Source) -> String {
    match source {
        Source::Remote { url } => url.to_string(),
        Source::Local(Local { package: Package { registry, name, version, .. }, .. }) => {
            match registry {
                Registry::Npm => format!("{name} {version}, from npm"),
                Registry::Pypi => format!("{name} {version}, from PyPI"),
            }
        }
    }
}

fn status(server: &McpServer) -> Markup {
    match server.error {
        Some(_) => ui::badge(Tone::Danger, "Failing"),
        None => ui::badge(Tone::Success, "Working"),
    }
}

fn tool_count(server: &McpServer) -> String {
    ui::count(server.tools.len() as i64, "tool")
}

async fn list(visit: Visit, form: Form) -> Reply {
    let page = external::list(&visit.app, &visit.caller, &form.paging()).await?;
    let rows = page.data.iter().map(|server| {
        [
            html! {
                a.lead href=(path(&server.key)) { (server.key) }
                .muted.small.clamp { (origin(&server.source)) }
            },
            status(server),
            html! { (tool_count(server)) },
            html! { span.muted { (ui::time(server.refreshed_at)) } },
        ]
    });
    let add = html! { a.button.primary href=(NEW) { (Icon::Plus) "Add server" } };
    let header = ui::header("External servers")
        .about("Other MCP servers. Their tools are attached, approved and billed like your own.");
    let body = html! {
        @if page.data.is_empty() {
            (header)
            (ui::empty(
                "No external servers yet",
                "Add one to give agents its tools, such as files, a shell or a browser.",
                add,
            ))
        } @else {
            (header.actions(add))
            (ui::table(["Server", "Status", "Tools", "Last read"], rows))
        }
        (ui::pager(&visit, page.next.as_deref()))
    };
    visit.page("External servers", body).reply()
}

async fn show(visit: Visit, Path(key): Path<String>) -> Reply {
    let server = external::get(&visit.app, &visit.caller, &key).await?;
    let here = path(&key);
    let is_remote = matches!(*server.source, Source::Remote { .. });
    let question = format!(
        "Remove {key} and its {}, with their attachments and global entries?",
        tool_count(&server)
    );
    let actions = html! {
        @if is_remote || visit.caller.holds(Operator) {
            (ui::post_button(&visit, format!("{here}/remove"), "Remove").danger().confirm(question))
            a.button href={ (here) "/edit" } { "Edit" }
        }
        (ui::post_button(&visit, format!("{here}/refresh"), "Read tools now"))
    };
    let tools = server.tools.iter().map(|tool| [super::tools::link(tool)]);
    let tools = match server.tools.is_empty() {
        true => ui::empty("No tools", "The server lists none that can be served.", ""),
        false => ui::table(["Key"], tools),
    };
    let skipped =
        server.skipped.iter().map(|it| [html! { code.lead { (it.name) } }, ui::prose(&it.reason)]);
    let place = match &*server.source {
        Source::Remote { .. } => "Remotely",
        Source::Local(Local { unconfined: false, .. }) => "On this machine, confined",
        Source::Local(Local { unconfined: true, .. }) => "On this machine, unconfined",
    };
    let mut facts = vec![
        ("Runs", html! { (place) }),
        ("Last read", ui::time(server.refreshed_at)),
        ("Read every", html! { (ui::count(server.refresh_seconds, "second")) }),
    ];
    if let Source::Local(Local { args, folders, .. }) = &*server.source {
        facts
            .extend((!args.is_empty()).then(|| ("Arguments", html! { code { (args.join(" ")) } })));
        for (label, paths) in [("May read", &folders.read), ("May change", &folders.write)] {
            let list = html! { @for path in paths { div { code { (path.display()) } } } };
            facts.extend((!paths.is_empty()).then_some((label, list)));
        }
    }
    let body = html! {
        (ui::header(&key)
            .under("External servers", LIST)
            .badges(status(&server))
            .about(origin(&server.source))
            .actions(actions))
        @if let Some(error) = &server.error {
            (ui::notice(Tone::Danger, html! { .written { (error) } }))
        }
        .split {
            .stack {
                (ui::card(tool_count(&server), tools))
                @if !server.skipped.is_empty() {
                    (ui::card("Left out", ui::table(["Name", "Why"], skipped))
                        .about("The server lists these, but they cannot be served."))
                }
            }
            (ui::card("Details", ui::facts(facts)))
        }
    };
    visit.page(&key, body).reply()
}

async fn refresh(visit: Visit, Path(key): Path<String>) -> Reply {
    let server = external::refresh(&visit.app, &visit.caller, &key).await?;
    let read = || Flash::new(format!("Read {}.", tool_count(&server)));
    visit.redirect(path(&key), server.error.is_none().then(read))
}

async fn remove(visit: Visit, Path(key): Path<String>) -> Reply {
    external::remove(&visit.app, &visit.caller, &key).await?;
    visit.redirect(LIST, Flash::new(format!("Removed `{key}`.")))
}
