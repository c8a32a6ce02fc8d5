//! `toolsmith run`: call one tool.

use serde_json::{Value, json};
use shared::config::Settings;

use crate::client::text;
use crate::exit::Exit;
use crate::input;
use crate::output::Stream::Stderr;
use crate::output::print_json;
use crate::session::{ServerArguments, Session, open_existing};

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  toolsmith run issue_summary '{"repo": "widget", "number": 3}'
  toolsmith run issue_summary @input.json --url https://tools.example.com --api-key @agent.key

With --json it prints the whole run, with its requests and logs."#)]
pub struct Arguments {
    /// The tool's key
    key: String,
    /// A JSON object, or @FILE
    #[arg(default_value = "{}")]
    input: String,
    #[arg(from_global)]
    json: bool,
    #[command(flatten)]
    server: ServerArguments,
}

pub async fn run(settings: Settings, arguments: Arguments) -> anyhow::Result<Exit> {
    let key = shared::text::key("KEY", &arguments.key)?;
    let input: Value = input::json("the input", &arguments.input)?;
    let session = Session::open(&arguments.server, open_existing(settings)).await?;
    let run =
        session.client.post(&format!("/v1/actions/{key}/run"), &json!({"input": input})).await;
    session.close().await?;
    let run = run?;
    match text(&run, "status") {
        _ if arguments.json => print_json(&run),
        "succeeded" => print_json(&run["output"]),
        "pending_approval" => {
            let url = text(&run, "approval_url");
            Stderr.line(&format!("The call waits for an admin to allow it at {url}"));
        }
        _ => {
            let [code, message] = ["code", "message"].map(|part| text(&run["error"], part));
            Stderr.line(&format!("The tool failed ({code}): {message}"));
        }
    }
    Ok(match text(&run, "status") {
        "succeeded" => Exit::Success,
        "pending_approval" => Exit::AwaitsApproval,
        _ => Exit::Failure,
    })
}
