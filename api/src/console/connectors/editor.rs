//! Adding a connector, and changing one.

use axum::extract::Path;
use maud::html;
use shared::connectors::{self, Connector, NewConnector, SpecStatus};
use shared::{Error, Result};
use url::Url;

use super::{LIST, NEW, base_url, path};
use crate::console::{Flash, Form, Reply, Visit, connections, ui};

pub async fn blank(visit: Visit) -> Reply {
    page(&visit, None, &Form::default().with("spec", "url"))
}

pub async fn create(visit: Visit, form: Form) -> Reply {
    match async { connectors::create(&visit.app, &visit.caller, read(&form)?).await }.await {
        Ok(Connector { key, .. }) => {
            let flash = Flash::new(format!("Added `{key}`. Next, give it credentials."));
            visit.redirect(connections::new_path(&key), flash)
        }
        Err(error) => page(&visit, None, &form.refused(error)?),
    }
}

pub async fn filled(visit: Visit, Path(key): Path<String>) -> Reply {
    let connector = connectors::get(&visit.app, &visit.caller, &key).await?;
    let profile = &connector.profile;
    let text = |url: &Option<Url>| url.as_ref().map(Url::to_string).unwrap_or_default();
    let reads = Vec::from_iter(profile.read_operations.iter().map(ToString::to_string));
    let origins = Vec::from_iter(profile.extra_origins.iter().map(Url::as_str));
    let form = Form::default()
        .with("name", &profile.name)
        .with("base_url", base_url(&connector))
        .with("spec", if profile.openapi_url.is_some() { "url" } else { "none" })
        .with("openapi_url", text(&profile.openapi_url))
        .with("docs_url", text(&profile.docs_url))
        .with("graphql_url", text(&profile.graphql_url))
        .with("read_operations", reads.join("\n"))
        .with("extra_origins", origins.join("\n"));
    page(&visit, Some(&connector), &form)
}

pub async fn replace(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let old = connectors::get(app, caller, &key).await?;
    match async { connectors::replace(app, caller, &key, read(&form)?).await }.await {
        Ok(new) if old.profile.is_own_origin(&new.profile.base_url) => {
            visit.redirect(path(&key), Flash::new("Saved."))
        }
        Ok(_) => {
            let message = "Saved. The API has a new origin, so it needs new connections.";
            visit.redirect(path(&key), Flash::new(message))
        }
        Err(error) => page(&visit, Some(&old), &form.refused(error)?),
    }
}

fn read(form: &Form) -> Result<NewConnector> {
    let spec = |choice: &str, field: &str, message: &str| {
        let missing = || Error::invalid("invalid_request", field, message);
        (form.text("spec") == choice).then(|| form.optional(field).ok_or_else(missing)).transpose()
    };
    Ok(NewConnector {
        key: form.optional("key"),
        base_url: form.text("base_url").to_owned(),
        name: form.optional("name"),
        openapi_url: spec("url", "openapi_url", "Give the spec's address.")?,
        openapi: spec("text", "openapi", "Choose a file, or paste the spec.")?,
        docs_url: form.optional("docs_url"),
        graphql_url: form.optional("graphql_url"),
        read_operations: Some(form.lines("read_operations")),
        extra_origins: Some(form.lines("extra_origins")),
    })
}

fn page(visit: &Visit, old: Option<&Connector>, form: &Form) -> Reply {
    let (title, header, action) = match old {
        None => {
            ("Add connector", ui::header("Add connector").under("Connectors", LIST), NEW.into())
        }
        Some(Connector { key, profile, .. }) => {
            let header = ui::header("Edit connector").under(&profile.name, &path(key));
            ("Edit connector", header, format!("{}/edit", path(key)))
        }
    };
    let base_url_hint = match old {
        None => "Paths are appended to it, and credentials go nowhere else.",
        Some(_) => "Changing its scheme, host or port deletes the connector's connections.",
    };
    let sources = [
        ["url", "From a URL", "It is read again from time to time."],
        ["text", "From a file, or pasted", "Swagger 2 or OpenAPI 3, as JSON or YAML."],
        match old.map(|old| old.spec.spec_status) {
            Some(SpecStatus::Ready) => ["none", "Keep the stored copy", "It is not read again."],
            _ => ["none", "No spec", "Builds go by the docs page, or by what you tell them."],
        },
    ];
    let api = html! {
        .columns {
            @if old.is_none() {
                (form.field("key", "Key")
                    .placeholder("github")
                    .hint("How tools and agents name it. It cannot change.")
                    .required()
                    .text())
            }
            (form.field("name", "Name").placeholder("GitHub").hint("Optional.").text())
        }
        (form.field("base_url", "Base URL")
            .placeholder("https://api.example.com/v1")
            .hint(base_url_hint)
            .required()
            .input("url"))
    };
    let rarely_needed = ["graphql_url", "read_operations", "extra_origins"];
    let description = html! {
        (form.field("spec", "OpenAPI spec").radios(sources))
        (ui::when(
            form,
            "spec",
            &["url"],
            form.field("openapi_url", "Spec URL")
                .placeholder("https://api.example.com/openapi.json")
                .required()
                .input("url"),
        ))
        (ui::when(form, "spec", &["text"], html! {
            .field {
                label for="spec-file" { "Spec file" }
                input #spec-file type="file" accept=".json,.yaml,.yml";
            }
            (form.field("openapi", "Or paste it").code(8))
        }))
        (form.field("docs_url", "Docs page")
            .hint("Optional. Builds read it, and the pages that it links to.")
            .input("url"))
        (ui::more(form, "GraphQL, reads and redirects", &rarely_needed, html! {
            (form.field("graphql_url", "GraphQL endpoint")
                .hint("On the same origin as the base URL.")
                .input("url"))
            (form.field("read_operations", "Requests that only read")
                .placeholder("POST /search")
                .hint("One a line. They need no approval, although they are not GET.")
                .code(3))
            (form.field("extra_origins", "Origins that reads may be redirected to")
                .placeholder("https://files.example.com")
                .hint("One a line. They never get the credentials.")
                .code(2))
        }))
    };
    let fields = html! {
        (ui::card("The API", api))
        (ui::card("What describes it", description))
        (ui::submit(if old.is_some() { "Save" } else { "Add connector" }))
    };
    let body = html! { (header) .narrow { (form.post(visit, &action, fields)) } };
    visit.page(title, body).with("reveal.js").with("spec-file.js").status(form.status()).reply()
}
