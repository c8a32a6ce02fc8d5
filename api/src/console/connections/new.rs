//! Adding a connection.

use axum::extract::Path;
use maud::html;
use shared::Error;
use shared::connections::{self, NewConnection};
use shared::connectors::{self, Connector};

use super::{ABOUT_BUILD_TESTING, build_testing_field, new_path, oauth, path_of};
use crate::console::{self, Flash, Form, Reply, Visit, credentials, ui};

pub async fn blank(visit: Visit, Path(key): Path<String>) -> Reply {
    let connector = connectors::get(&visit.app, &visit.caller, &key).await?;
    let form = Form::default().with("environment", "production").with("auth", "bearer");
    page(&visit, &connector, form.with("build_testing", "off"))
}

pub async fn create(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let connector = connectors::get(&visit.app, &visit.caller, &key).await?;
    let created = async {
        let new = NewConnection {
            connector: key,
            auth: credentials::read(&form)?,
            build_testing: form.parsed("build_testing")?.unwrap_or_default(),
            environment: form.optional("environment"),
            base_url: form.optional("base_url"),
        };
        connections::create(&visit.app, &visit.caller, new).await
    };
    let error = match created.await {
        Ok(connection) => {
            return visit.redirect(path_of(&connection), Flash::new("Connection added."));
        }
        Err(Error::Refused(_, problem)) if problem.code == "connection_exists" => {
            let message = "This environment has a connection already. Change it, or name another.";
            Error::invalid(&problem.code, "environment", message)
        }
        Err(Error::Refused(kind, mut problem)) if problem.code == "invalid_spec" => {
            problem.message += " If the spec's URL is wrong, edit the connector first.";
            Error::Refused(kind, problem)
        }
        Err(error) => error,
    };
    page(&visit, &connector, form.refused(error)?)
}

fn page(visit: &Visit, connector: &Connector, form: Form) -> Reply {
    let form = credentials::defaults(form);
    let place = html! {
        .columns {
            (form.field("environment", "Environment")
                .hint("An agent's runs use the connection of its own environment.")
                .required()
                .text())
            (form.field("base_url", "Base URL")
                .hint("Optional. In place of the connector's, such as a staging server.")
                .input("url"))
        }
    };
    let fields = html! {
        (ui::card("Credentials", credentials::fields(&form, Some(&oauth::callback_url(visit))))
            .about("They are encrypted, and never reach a tool's code, a model or a log."))
        (ui::card("Build testing", build_testing_field(&form)).about(ABOUT_BUILD_TESTING))
        (ui::card("Where it is used", place))
        (ui::submit("Add connection"))
    };
    let parent = console::connectors::path(&connector.key);
    let body = html! {
        (ui::header("Add connection").under(&connector.profile.name, &parent))
        .narrow { (form.post(visit, &new_path(&connector.key), fields)) }
    };
    visit.page("Add connection", body).with("reveal.js").status(form.status()).reply()
}
