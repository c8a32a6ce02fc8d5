//! The forms that start a build or a rebuild. Each states the hold above its button.

use std::time::Duration;

use axum::extract::Path;
use maud::{Markup, html};
use shared::builds::{self, Build, NewBuild, Rebuild};
use shared::{Paging, Problem, Result, actions, connectors, first_run};

use super::{NEW, path};
use crate::console::ui::{self, Tone};
use crate::console::{self, Form, HOME, Reply, Visit, tools};

pub async fn blank(visit: Visit, form: Form) -> Reply {
    build_page(&visit, &form, None).await
}

pub async fn create(visit: Visit, form: Form) -> Reply {
    let started = async {
        let new = NewBuild {
            description: form.text("description").to_owned(),
            connector: form.optional("connector"),
            key: form.optional("key"),
            context: form.optional("context"),
            example_input: form.json("example_input")?,
            operation: form.optional("operation"),
            environment: form.optional("environment"),
            hold: form.parsed("hold")?,
        };
        builds::create(&visit.app, &visit.caller, new).await
    };
    match started.await {
        Ok(build) => watch(&visit, &build),
        Err(error) => build_page(&visit, &form.refused(error)?, None).await,
    }
}

pub async fn blank_rebuild(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    rebuild_page(&visit, &key, &form, None).await
}

pub async fn rebuild(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let started = async {
        let asked = Rebuild {
            feedback: form.text("feedback").to_owned(),
            context: form.optional("context"),
            example_input: form.json("example_input")?,
            environment: form.optional("environment"),
            hold: form.parsed("hold")?,
            ..Rebuild::default()
        };
        builds::rebuild(&visit.app, &visit.caller, &key, asked).await
    };
    match started.await {
        Ok(build) => watch(&visit, &build),
        Err(error) => rebuild_page(&visit, &key, &form.refused(error)?, None).await,
    }
}

/// The form that started a build, filled in again.
pub async fn retry(visit: Visit, Path(id): Path<String>) -> Reply {
    let build = builds::get(&visit.app, &visit.caller, &id, Duration::ZERO).await?.summary;
    let brief = build.brief.0;
    let rebuilt = brief.key.clone().filter(|_| brief.feedback.is_some());
    let values = [
        ("description", Some(brief.description)),
        ("feedback", brief.feedback),
        ("connector", brief.connector),
        ("key", brief.key.filter(|_| rebuilt.is_none())),
        ("context", brief.context),
        ("example_input", brief.example_input.map(|input| format!("{input:#}"))),
        ("operation", brief.operation),
        ("environment", brief.environment),
        ("hold", (build.hold != visit.app.settings.build_hold).then(|| build.hold.to_string())),
    ];
    let form = values
        .into_iter()
        .fold(Form::default(), |form, (name, value)| form.with(name, value.unwrap_or_default()));
    let failure = build.error.as_deref();
    match rebuilt {
        Some(key) => rebuild_page(&visit, &key, &form, failure).await,
        None => build_page(&visit, &form, failure).await,
    }
}

fn watch(visit: &Visit, build: &Build) -> Reply {
    visit.redirect(path(&build.summary.id), None)
}

async fn build_page(visit: &Visit, form: &Form, failure: Option<&Problem>) -> Reply {
    let Visit { app, caller, .. } = visit;
    let connectors = connectors::list(app, caller, &Paging::widest()).await?.data;
    let progress =
        if caller.is_admin() { Some(first_run::progress(app, caller).await?) } else { None };
    let lacks_model = progress.as_ref().is_some_and(|it| it.model.is_none());
    let lacks_testing = progress.is_some_and(|it| !it.has_test_connection);
    let operation = form
        .field("operation", "Operation")
        .placeholder("GET /items/{id}")
        .hint("Compiles this operation from the spec, with no drafting.")
        .text();
    let choices = connectors.iter().map(|it| (it.key.as_str(), it.profile.name.as_str()));
    let naming = html! {
        (form.field("key", "Tool key").hint("By default the builder names the tool.").text())
        @if !lacks_model { (operation) }
    };
    let fields = html! {
        @if lacks_testing {
            (ui::notice(Tone::Warning, html! {
                "No connection allows build testing yet. Turn it on for one under "
                a href=(console::connectors::LIST) { "Connectors" } "."
            }))
        }
        @if lacks_model {
            (ui::notice(Tone::Info, html! {
                "No model is running, so name the operation to build, with an example input. "
                a href=(HOME) { "The overview" } " says how to choose a model."
            }))
        }
        (form.field("description", "What should the tool do?").required()
            .placeholder("List a repository's open issues that have a given label, newest first.")
            .textarea(4))
        (form.field("connector", "Connector").select([("", "Let the builder choose")].into_iter().chain(choices)))
        @if lacks_model { (operation) }
        (last_time(failure))
        (closing_fields(visit, form, naming, "Start build").await?)
    };
    let about = "Describe a tool. Toolsmith researches the API, drafts the tool and tests it live.";
    let body = html! {
        (ui::header("New build").under("Builds", "/console/builds").about(about))
        @if connectors.is_empty() {
            @let add = html! { @if visit.caller.is_admin() {
                a.button.primary href=(console::connectors::NEW) { "Add a connector" }
            } };
            (ui::empty("First, an API to build on", "A build needs a connector, and a connection that allows build testing. An admin adds them.", add))
        } @else {
            .card.narrow { (form.post(visit, NEW, fields)) }
        }
    };
    visit.page("New build", body).status(form.status()).with("builds.css").with("quote.js").reply()
}

async fn rebuild_page(visit: &Visit, key: &str, form: &Form, failure: Option<&Problem>) -> Reply {
    // A refused form comes back as it was typed, even where its tool has gone.
    if form.status().is_success() {
        actions::get(&visit.app, &visit.caller, key).await?;
    }
    let tool = tools::path(key);
    let fields = html! {
        (form.field("feedback", "What should change?").required().textarea(4))
        (last_time(failure))
        (closing_fields(visit, form, html! {}, "Start rebuild").await?)
    };
    let about = "The version that is served now stays until the new one has passed its tests.";
    let body = html! {
        (ui::header("Rebuild with feedback").under(key, &tool).about(about))
        .card.narrow { (form.post(visit, &format!("{tool}/rebuild"), fields)) }
    };
    visit.page("Rebuild", body).status(form.status()).with("builds.css").with("quote.js").reply()
}

fn last_time(failure: Option<&Problem>) -> Markup {
    html! {
        @if let Some(Problem { message, .. }) = failure {
            (ui::notice(Tone::Warning, html! { strong { "Last time: " } (ui::prose(message)) }))
        }
    }
}

/// What both forms end with.
async fn closing_fields(visit: &Visit, form: &Form, naming: Markup, start: &str) -> Result<Markup> {
    let quote = builds::quote(&visit.app, &visit.caller).await?;
    let hold = form.parsed("hold").ok().flatten().unwrap_or(quote.hold);
    let usual_hold = quote.hold.to_string();
    let most =
        format!("The most that this build may cost, up to ${}.", visit.app.settings.max_hold);
    Ok(html! {
        (form.field("context", "Context (optional)")
            .hint("A curl command that works, a sample response, or a rule that the docs leave out. It outranks the spec.")
            .textarea(3))
        (form.field("example_input", "Example input (optional)").placeholder(r#"{"id": 7}"#)
            .hint("A JSON object for the live test. It also shapes the tool's inputs.").code(3))
        (ui::more(form, "More options", &["key", "operation", "environment", "hold"], html! {
            .columns {
                (naming)
                (form.field("environment", "Environment").hint("Whose connection the tests use.").text())
                (form.field("hold", "Hold in dollars").placeholder(&usual_hold).hint(most).text())
            }
        }))
        .quote {
            dl { dt { "Hold" } dd { span #quoted-hold { (ui::money(hold)) } ", refundable" } }
            dl { dt { "Your balance" } dd { (ui::money(quote.available)) } }
            p.hint {
                "You pay only for what the models use, in up to " (quote.max_attempts)
                " attempts. The rest comes back when the build ends."
            }
        }
        (ui::submit(start))
    })
}
