//! Adding an external server, and replacing one.

use std::path::PathBuf;

use axum::extract::Path;
use maud::{Markup, html};
use shared::Result;
use shared::agents::Scope;
use shared::external::{self, Folders, Local, NewMcpServer, Registry, Source};

use super::{LIST, NEW, path, tool_count};
use crate::console::ui::{self, Tone};
use crate::console::{Flash, Form, Reply, Visit, credentials};

pub async fn blank(visit: Visit) -> Reply {
    page(&visit, None, Form::default().with("source", "url").with("refresh_seconds", "300"))
}

pub async fn add(visit: Visit, form: Form) -> Reply {
    match async { external::add(&visit.app, &visit.caller, read(&form)?).await }.await {
        Ok(server) => {
            let flash = Flash::new(format!("Added `{}` with {}.", server.key, tool_count(&server)));
            visit.redirect(path(&server.key), flash)
        }
        Err(error) => page(&visit, None, form.refused(error)?),
    }
}

pub async fn filled(visit: Visit, Path(key): Path<String>) -> Reply {
    let server = external::get(&visit.app, &visit.caller, &key).await?;
    let form = Form::default().with("refresh_seconds", server.refresh_seconds.to_string());
    let form = match server.source.0 {
        Source::Remote { url } => form.with("source", "url").with("url", url),
        Source::Local(Local { package, args, plain_env, folders, unconfined }) => {
            let registry = if package.registry == Registry::Npm { "npm" } else { "pypi" };
            let variables = plain_env.iter().map(|(name, value)| format!("{name}={value}\n"));
            form.with("source", registry)
                .with(registry, package.name)
                .with("version", package.version)
                .with("command", package.command.unwrap_or_default())
                .with("args", args.join("\n"))
                .with("plain_env", String::from_iter(variables))
                .with("folders.read", lines(&folders.read))
                .with("folders.write", lines(&folders.write))
                .with("unconfined", if unconfined { "on" } else { "" })
        }
    };
    page(&visit, Some(&key), form)
}

fn lines(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| format!("{}\n", path.display())).collect()
}

pub async fn replace(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    external::get(app, caller, &key).await?;
    match async { external::replace(app, caller, &key, read(&form)?).await }.await {
        Ok(_) => visit.redirect(path(&key), Flash::new("Saved.")),
        Err(error) => page(&visit, Some(&key), form.refused(error)?),
    }
}

fn read(form: &Form) -> Result<NewMcpServer> {
    let chosen = |source| (form.text("source") == source).then(|| form.text(source).trim().into());
    let paths = |name| form.lines(name).into_iter().map(PathBuf::from).collect();
    let url = chosen("url");
    Ok(NewMcpServer {
        key: form.optional("key"),
        auth: url.as_ref().map(|_| credentials::read(form)).transpose()?,
        url,
        npm: chosen("npm"),
        pypi: chosen("pypi"),
        version: form.optional("version"),
        command: form.optional("command"),
        args: form.lines("args"),
        env: form.assignments("env")?,
        plain_env: form.assignments("plain_env")?,
        folders: Folders { read: paths("folders.read"), write: paths("folders.write") },
        unconfined: form.is_checked("unconfined"),
        refresh_seconds: form.parsed("refresh_seconds")?,
    })
}

fn page(visit: &Visit, key: Option<&str>, form: Form) -> Reply {
    let form = credentials::defaults(form.without("env"));
    let title = if key.is_some() { "Edit server" } else { "Add server" };
    let (header, action) = match key {
        None => (ui::header(title).under("External servers", LIST), NEW.to_owned()),
        Some(key) => (ui::header(title).under(key, &path(key)), format!("{}/edit", path(key))),
    };
    let sources = [
        ["url", "A remote server", "Reached over streamable HTTP."],
        ["npm", "An npm package", "Installed and started on this machine."],
        ["pypi", "A PyPI package", "Installed and started on this machine."],
    ];
    let server = html! {
        @if key.is_none() {
            (form.field("key", "Key")
                .placeholder("wiki")
                .hint(ui::prose("Its tools are named `key__tool`."))
                .required()
                .text())
        } @else {
            (ui::notice(
                Tone::Info,
                "Saving replaces the server whole, so enter its secrets again.",
            ))
        }
        @if visit.caller.holds(Scope::Operator) {
            (form.field("source", "Where it runs").radios(sources))
            (ui::when(&form, "source", &["npm", "pypi"], package_fields(&form)))
        } @else {
            input type="hidden" name="source" value="url";
        }
        (ui::when(&form, "source", &["url"], html! {
            (form.field("url", "URL")
                .placeholder("https://wiki.example.com/mcp")
                .required()
                .input("url"))
            (credentials::fields(&form, None))
        }))
        (form.field("refresh_seconds", "Refresh interval in seconds").input("number"))
    };
    let fields = html! {
        (ui::card("The server", server)
            .about("Nothing is saved unless it starts and lists its tools."))
        (ui::submit(if key.is_some() { "Save" } else { "Add server" }))
    };
    let body = html! { (header) .narrow { (form.post(visit, &action, fields)) } };
    visit.page(title, body).with("reveal.js").status(form.status()).reply()
}

fn package_fields(form: &Form) -> Markup {
    let name = |registry| {
        ui::when(form, "source", &[registry], form.field(registry, "Package").required().text())
    };
    html! {
        .columns {
            (name("npm"))
            (name("pypi"))
            (form.field("version", "Exact version").placeholder("1.2.3").required().text())
        }
        (form.field("command", "Program")
            .hint("Optional. Which of the package's programs to start.")
            .text())
        (form.field("args", "Arguments").hint("One a line.").code(2))
        .columns {
            (form.field("folders.read", "Folders that it may read")
                .hint("One a line. It has the system's folders and a home of its own anyway.")
                .code(2))
            (form.field("folders.write", "Folders that it may change").hint("One a line.").code(2))
        }
        (form.field("unconfined", "Run it unconfined")
            .hint("It can then do all that Toolsmith's user can, and read the secret key.")
            .checkbox())
        (form.field("env", "Secret variables")
            .hint(ui::prose("One `NAME=value` a line. They are encrypted, and never shown again."))
            .code(2))
        (form.field("plain_env", "Other variables")
            .hint(ui::prose("One `NAME=value` a line."))
            .code(2))
    }
}
