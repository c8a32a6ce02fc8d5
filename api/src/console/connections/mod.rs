//! A connector's credentials, and what builds may do with them.

mod check;
mod new;
pub mod oauth;

use axum::extract::Path;
use maud::{Markup, html};
use shared::agents::Scope::Admin;
use shared::connections::{self, BuildTesting, Check, Connection, ConnectionChange, Status};
use shared::{Error, Result};

use super::ui::{self, Tone};
use super::{Flash, Form, Reply, Routes, Visit, audit_log, connectors, credentials};

/// A connector's key, and the id of one of its connections.
type Address = Path<(String, String)>;

const BUILD_TESTING: [[&str; 3]; 3] = [
    ["off", "Off", "Builds never use this connection. Finished tools still run on it."],
    ["reads", "Reads only", "Tests may fetch real data. A tool that writes cannot be built."],
    [
        "writes",
        "Reads and writes",
        "Tests may create, change and delete real data, without approval. Each write is listed \
         with its build. Best for a test account.",
    ],
];
const ABOUT_BUILD_TESTING: &str =
    "A tool is built only with a live test, and the model reads what the API answers.";

pub fn routes() -> Routes {
    Routes::default()
        .get("/console/connectors/{key}/connections/new", Admin, new::blank)
        .post("/console/connectors/{key}/connections/new", Admin, new::create)
        .get("/console/connectors/{key}/connections/{id}", Admin, show)
        .post("/console/connectors/{key}/connections/{id}/testing", Admin, set_build_testing)
        .post("/console/connectors/{key}/connections/{id}/credentials", Admin, replace_auth)
        .post("/console/connectors/{key}/connections/{id}/check", Admin, check::run)
        .post("/console/connectors/{key}/connections/{id}/authorize", Admin, oauth::begin)
        .post("/console/connectors/{key}/connections/{id}/delete", Admin, delete)
}

pub fn new_path(connector: &str) -> String {
    path(connector, "new")
}

pub fn path(connector: &str, id: &str) -> String {
    format!("{}/connections/{id}", connectors::path(connector))
}

fn path_of(connection: &Connection) -> String {
    path(&connection.connector, &connection.id)
}

async fn find(visit: &Visit, Path((connector, id)): Address) -> Result<Connection> {
    let found = connections::get(&visit.app, &visit.caller, &id).await?;
    if found.connector == connector { Ok(found) } else { Err(Error::not_found("connection", &id)) }
}

fn status(connection: &Connection) -> (Tone, &'static str) {
    match connection.status {
        Status::NeedsAuthorization => (Tone::Warning, "Needs authorization"),
        Status::Ready if connection.token_error.is_some() => (Tone::Danger, "Renewal failed"),
        Status::Ready => (Tone::Success, "Ready"),
    }
}

fn status_badge(connection: &Connection) -> Markup {
    let (tone, label) = status(connection);
    ui::badge(tone, label)
}

pub fn environment_badge(connection: &Connection) -> Markup {
    match status(connection) {
        (Tone::Success, _) => ui::badge(Tone::Neutral, &connection.environment),
        (tone, label) => ui::badge(tone, format!("{}: {label}", connection.environment)),
    }
}

fn auth_label(connection: &Connection) -> String {
    let labels = Vec::from_iter(connection.auth_types.iter().map(|kind| credentials::label(kind)));
    if labels.is_empty() { "None".to_owned() } else { labels.join(", ") }
}

/// For the connector's page.
pub fn card(connector: &str, connections: &[Connection]) -> ui::Card {
    let new = new_path(connector);
    if connections.is_empty() {
        let add = html! { a.button.primary href=(new) { "Add connection" } };
        let why = "Tools need a connection to run, even where the API takes no credentials.";
        return ui::card("Connections", ui::empty("Not connected yet", why, add));
    }
    let rows = connections.iter().map(|connection| {
        [
            html! { a href=(path_of(connection)) { (connection.environment) } },
            html! { (auth_label(connection)) },
            match connection.build_testing {
                BuildTesting::Off => ui::badge(Tone::Neutral, "Off"),
                BuildTesting::Reads => ui::badge(Tone::Info, "Reads only"),
                BuildTesting::Writes => ui::badge(Tone::Warning, "Reads and writes"),
            },
            status_badge(connection),
        ]
    });
    let body = html! {
        @if connections.iter().all(|connection| connection.build_testing == BuildTesting::Off) {
            (ui::notice(
                Tone::Info,
                "No tool can be built on this API until a connection allows build testing.",
            ))
        }
        (ui::table(["Environment", "Authentication", "Build testing", "Status"], rows))
    };
    ui::card("Connections", body).actions(html! { a.button.small href=(new) { "Add connection" } })
}

/// What the page shows besides the connection: at most one form as it was sent.
#[derive(Default)]
struct Sent {
    credentials: Option<Form>,
    check: Option<Form>,
    checked: Option<Check>,
}

async fn show(visit: Visit, address: Address) -> Reply {
    page(&visit, &find(&visit, address).await?, Sent::default()).await
}

async fn page(visit: &Visit, connection: &Connection, sent: Sent) -> Reply {
    let link = connections::link(&visit.app, &visit.caller, &connection.id).await?;
    let (here, name) = (path_of(connection), &link.connector.profile.name);
    let title = format!("{name} in {}", connection.environment);
    let status = sent.credentials.iter().chain(&sent.check).map(Form::status).next();

    let testing = Form::default().with("build_testing", connection.build_testing.to_string());
    let testing = testing.post(
        visit,
        &format!("{here}/testing"),
        html! {
            (build_testing_field(&testing))
            .actions { button.button { "Save" } }
        },
    );
    let is_replacing = sent.credentials.is_some();
    let auth = sent.credentials.unwrap_or_else(|| credentials::like(&connection.auth_types));
    let auth = credentials::defaults(auth);
    let auth = auth.post(
        visit,
        &format!("{here}/credentials"),
        html! {
            (credentials::fields(&auth, Some(&oauth::callback_url(visit))))
            .actions { button.button { "Replace credentials" } }
        },
    );
    let auth = html! {
        details.more open[is_replacing] { summary { "Enter new credentials" } (auth) }
    };
    let check = check::card(visit, &here, &link, sent.check, sent.checked.as_ref()).await?;
    let history = ui::url(audit_log::LIST, &[("subject", &connection.id)]);
    let facts = ui::facts([
        ("Environment", html! { (connection.environment) }),
        ("Authentication", html! { (auth_label(connection)) }),
        ("Added", ui::time(connection.created_at)),
        ("Audit log", html! { a href=(history) { "Its changes" } }),
    ]);
    let question = "Delete this connection? Tools that run on it fail until there is another.";
    let header = ui::header(&title)
        .under(name, &connectors::path(&connection.connector))
        .badges(status_badge(connection))
        .about(link.base_url().trim_end_matches('/'))
        .actions(
            ui::post_button(visit, format!("{here}/delete"), "Delete").danger().confirm(question),
        );
    let body = html! {
        (header)
        @if let Some(error) = &connection.token_error {
            (ui::notice(Tone::Danger, ui::prose(error)))
        }
        .split {
            .stack {
                @if link.takes_consent(&visit.app)? { (oauth::card(visit, connection)) }
                @if connection.status == Status::Ready { (check) }
                (ui::card("Build testing", testing).about(ABOUT_BUILD_TESTING))
                (ui::card("Credentials", auth)
                    .about(
                        "They are encrypted, and never shown again. New ones replace all of them.",
                    ))
            }
            (ui::card("Details", facts))
        }
    };
    visit.page(&title, body).with("reveal.js").status(status.unwrap_or_default()).reply()
}

fn build_testing_field(form: &Form) -> Markup {
    form.field("build_testing", "What tests may do").radios(BUILD_TESTING)
}

async fn set_build_testing(visit: Visit, address: Address, form: Form) -> Reply {
    let connection = find(&visit, address).await?;
    let change = ConnectionChange { auth: None, build_testing: form.parsed("build_testing")? };
    connections::change(&visit.app, &visit.caller, &connection.id, change).await?;
    visit.redirect(path_of(&connection), Flash::new("Saved."))
}

async fn replace_auth(visit: Visit, address: Address, form: Form) -> Reply {
    let connection = find(&visit, address).await?;
    let replaced = async {
        let change =
            ConnectionChange { auth: Some(credentials::read(&form)?), build_testing: None };
        connections::change(&visit.app, &visit.caller, &connection.id, change).await
    };
    match replaced.await {
        Ok(_) => visit.redirect(path_of(&connection), Flash::new("Credentials replaced.")),
        Err(error) => {
            let sent = Sent { credentials: Some(form.refused(error)?), ..Sent::default() };
            page(&visit, &connection, sent).await
        }
    }
}

async fn delete(visit: Visit, address: Address) -> Reply {
    let Connection { id, connector, environment, .. } = find(&visit, address).await?;
    connections::delete(&visit.app, &visit.caller, &id).await?;
    let flash = Flash::new(format!("Deleted the connection for `{environment}`."));
    visit.redirect(connectors::path(&connector), flash)
}
