//! `toolsmith build`: state the hold, show each step as it happens, and end with the settlement.

mod connect;
mod correct;
pub mod display;
mod login;

use std::sync::Arc;

use anyhow::Context;
use serde_json::{Value, json};
use shared::builds::{NewBuild, Rebuild};
use shared::config::Settings;
use shared::pasted::Curl;
use shared::{App, Money, first_run};
use worker::{ModelSettings, Worker};

use crate::client::{Client, Refusal, text};
use crate::input;
use crate::output::{Stream, print_json};
use crate::serve::stop_signal;
use crate::session::{ServerArguments, Session};
use connect::ApiArguments;
use display::Display;

const EXAMPLES: &str = "Examples:
  toolsmith build 'List the titles of the open issues of a repository' \\
    --base-url https://gitea.example.com/api/v1 --spec https://gitea.example.com/swagger.v1.json \\
    --bearer @token.txt --example-input '{\"owner\": \"acme\", \"repo\": \"widget\"}'
  toolsmith build 'Give each issue its number too' --update list_open_issues";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// What the tool should do or, with --update, what should change
    description: String,
    /// Rebuild this tool
    #[arg(long, value_name = "KEY", conflicts_with = "key")]
    update: Option<String>,
    /// The new tool's key [default: the builder names it]
    #[arg(long)]
    key: Option<String>,
    /// What you know about the API, or @FILE
    #[arg(long, value_name = "TEXT")]
    context: Option<String>,
    /// A curl command that works, or @FILE: the API's address, its credentials and an example
    #[arg(long, value_name = "COMMAND")]
    curl: Option<String>,
    /// The JSON input to test with, or @FILE
    #[arg(long, value_name = "JSON", visible_alias = "example")]
    example_input: Option<String>,
    /// Compile this operation, such as 'GET /items/{id}', which needs no model
    #[arg(long)]
    operation: Option<String>,
    /// The most that the build may cost
    #[arg(long, value_name = "DOLLARS")]
    hold: Option<Money>,
    #[arg(from_global)]
    json: bool,
    #[command(flatten)]
    api: ApiArguments,
    #[command(flatten)]
    server: ServerArguments,
}

pub async fn run(
    settings: Settings,
    model: &ModelSettings,
    arguments: Arguments,
) -> anyhow::Result<bool> {
    let open_store = async {
        let app = App::open(settings).await?;
        if let Some(credit) = first_run::found_without_keys(&app).await? {
            Stream::Stderr.line(&format!(
                "Made a first workspace with ${credit} of credit. `toolsmith serve` opens its console."
            ));
        }
        Ok(app)
    };
    let session = Session::open(&arguments.server, open_store).await?;
    let built = build(&session, model, &arguments).await;
    session.close().await?;
    let built = built.map_err(|mut error| {
        if let Some(Refusal { problem, .. }) = error.downcast_mut()
            && let Some(advice) = advice(&problem.code)
        {
            problem.message += &format!("\n{advice}");
        }
        error
    })?;
    if arguments.json {
        print_json(&built);
    }
    Ok(built["status"] == "succeeded")
}

/// The server's messages name REST calls and fields. This names the flags that do the same.
fn advice(code: &str) -> Option<&'static str> {
    Some(match code {
        "no_test_connection" => {
            "With this command, add an API with --curl or with --base-url, --spec and --bearer, \
             or allow tests on one with --connector KEY --build-testing reads."
        }
        "connector_required" => {
            "With this command, give --connector or --base-url. `toolsmith doctor` lists the APIs."
        }
        "key_taken" => {
            "With this command, --update KEY rebuilds a tool, and --key names a new one."
        }
        "credentials_rejected" => {
            "With this command, give the right ones and add --replace-credentials."
        }
        "writes_not_allowed" => "With this command, add --connector KEY --build-testing writes.",
        _ => return None,
    })
}

async fn build(
    session: &Session,
    model: &ModelSettings,
    arguments: &Arguments,
) -> anyhow::Result<Value> {
    let Arguments { description, hold, .. } = arguments;
    let client = &session.client;
    let mut context = arguments.context.as_deref().map(input::text).transpose()?;
    let mut curl = None;
    if let Some(command) = arguments.curl.as_deref().map(input::text).transpose()? {
        curl = Some(Curl::first(&command).context("--curl holds no curl command with a URL")?);
        context = Some(format!("{}\n\n{command}", context.unwrap_or_default()));
    }
    let example_input = arguments.example_input.as_deref();
    let example_input =
        example_input.map(|json| input::json("--example-input", json)).transpose()?;
    let worker = session.unserved_app().map(|app| Worker::new(app, model)).transpose()?;
    let display = Display::new(Stream::for_progress(arguments.json));
    if worker.is_none() {
        display
            .line(&format!("Using the server at {}, with its own model and settings.", client.url));
    }
    let connector = arguments.api.connect(curl.as_ref(), client, &display).await?;

    let (path, brief) = match &arguments.update {
        Some(key) => {
            let brief = Rebuild {
                feedback: description.clone(),
                context,
                example_input,
                operation: arguments.operation.clone(),
                connector: connector.filter(|_| arguments.operation.is_some()),
                environment: None,
                hold: *hold,
            };
            (format!("/v1/actions/{}/builds", shared::text::key("--update", key)?), json!(brief))
        }
        None => {
            let brief = NewBuild {
                description: description.clone(),
                connector,
                key: arguments.key.clone(),
                context,
                example_input,
                operation: arguments.operation.clone(),
                environment: None,
                hold: *hold,
            };
            ("/v1/builds".to_owned(), json!(brief))
        }
    };
    let built = watch(client, worker, &display, &path, &brief).await?;
    if let Some(advice) = advice(text(&built["error"], "code")) {
        display.line(advice);
    }
    Ok(built)
}

/// Starts a build and shows it to its end. Ctrl-C cancels it; a second one stops watching.
pub async fn watch(
    client: &Client,
    worker: Option<Arc<Worker>>,
    display: &Display,
    path: &str,
    brief: &Value,
) -> anyhow::Result<Value> {
    let interrupted = stop_signal()?;
    let quote = client.get("/v1/builds/quote").await?;
    display.hold(brief["hold"].as_str().unwrap_or(text(&quote, "hold")), &quote);
    let accepted = client.post(path, brief).await?;
    let id = text(&accepted, "id");
    if let Some(worker) = worker {
        let id = id.to_owned();
        tokio::spawn(async move { worker.see_through(&id).await });
    }
    let cancel = async {
        interrupted.await;
        let again = stop_signal()?;
        client.post(&format!("/v1/builds/{id}/cancel"), &json!({})).await?;
        again.await;
        anyhow::bail!("stopped watching {id}, which has been asked to cancel")
    };
    let built = tokio::select! {
        built = client.follow(id, |name, data| display.event(name, data)) => built?,
        stopped = cancel => return stopped,
    };
    display.receipt(&built);
    Ok(built)
}
