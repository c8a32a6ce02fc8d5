//! `toolsmith mcp`: MCP on standard input and output, relayed to a server's `/mcp`.

mod legacy;
mod upstream;

use std::collections::HashMap;
use std::pin::pin;

use futures::StreamExt;
use futures::future::{AbortHandle, Abortable};
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use shared::config::Settings;
use shared::workspaces::FIRST_WORKSPACE;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use worker::ModelSettings;

use crate::output::Stream::Stdout;
use crate::serve::stop_signal;
use crate::session::Remote;
use legacy::Legacy;
use upstream::Upstream;

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const INTERNAL_ERROR: i64 = -32603;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith mcp
  toolsmith mcp --url https://tools.example.com --api-key @agent.key

With no server on the store, it starts one of its own.")]
pub struct Arguments {
    /// Whose `agent` to act as, without --api-key
    #[arg(long, default_value = FIRST_WORKSPACE)]
    workspace: String,
    /// The conversation's state, for the conditions on global tools
    #[arg(long, env = "TOOLSMITH_STATE", value_name = "JSON")]
    state: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(
    settings: Settings,
    model: &ModelSettings,
    arguments: Arguments,
) -> anyhow::Result<bool> {
    let stop = stop_signal()?;
    let upstream = Upstream::open(settings, model, arguments).await?;
    let bridge =
        Bridge { upstream: &upstream, legacy: Legacy::default(), ended: CancellationToken::new() };
    tokio::select! {
        () = bridge.serve() => {}
        () = stop => {}
        never = upstream.keep_renewing_key() => match never {},
    }
    upstream.close().await?;
    Ok(true)
}

struct Bridge<'a> {
    upstream: &'a Upstream<'a>,
    legacy: Legacy,
    /// The client has closed our input.
    ended: CancellationToken,
}

impl Bridge<'_> {
    /// Relays requests side by side, and answers those in flight before it returns.
    async fn serve(&self) {
        let mut lines = input_lines();
        let mut in_flight = FuturesUnordered::new();
        let mut cancellable: HashMap<Value, AbortHandle> = HashMap::new();
        let mut announcing = pin!(self.legacy.announce_changes(self.upstream));
        loop {
            let line = tokio::select! {
                line = lines.recv() => line,
                Some(id) = in_flight.next() => {
                    cancellable.remove(&id);
                    continue;
                }
                never = &mut announcing => match never {},
            };
            let Some(line) = line else { break };
            let Some(message) = read(&line) else { continue };
            match (message["method"].as_str(), message.get("id").cloned()) {
                (Some(_), Some(id)) => {
                    let (handle, registration) = AbortHandle::new_pair();
                    cancellable.insert(id.clone(), handle);
                    in_flight.push(async move {
                        let _ = Abortable::new(self.relay(message), registration).await;
                        id
                    });
                }
                (Some("notifications/cancelled"), None) => {
                    let request = cancellable.get(&message["params"]["requestId"]);
                    request.into_iter().for_each(AbortHandle::abort);
                }
                (None, id) if message.get("result").or(message.get("error")).is_none() => {
                    refuse(&id.unwrap_or_default(), INVALID_REQUEST, "Give `method` as a string.");
                }
                _ => self.legacy.receive(message),
            }
        }
        self.ended.cancel();
        self.legacy.stop_asking();
        while in_flight.next().await.is_some() {}
    }

    async fn relay(&self, request: Value) {
        let answering = self.legacy.relay(self.upstream, &request);
        let answer = if request["method"] == "subscriptions/listen" {
            self.ended.run_until_cancelled(answering).await
        } else {
            Some(answering.await)
        };
        match answer {
            Some(Ok(response)) => write(&response),
            Some(Err(error)) => refuse(&request["id"], INTERNAL_ERROR, &format!("{error:#}")),
            None => {}
        }
    }
}

/// On a thread of its own, because a read of standard input cannot be cancelled.
fn input_lines() -> mpsc::UnboundedReceiver<Vec<u8>> {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let input = std::io::BufRead::split(std::io::stdin().lock(), b'\n');
        input.map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}

fn read(line: &[u8]) -> Option<Value> {
    match serde_json::from_slice(line) {
        Ok(message @ Value::Object(_)) => return Some(message),
        Ok(_) => refuse(&Value::Null, INVALID_REQUEST, "Send one JSON-RPC message on each line."),
        Err(_) if line.trim_ascii().is_empty() => {}
        Err(why) => refuse(&Value::Null, PARSE_ERROR, &format!("This line is not JSON: {why}.")),
    }
    None
}

/// A client that has stopped reading closes our input too, which ends the bridge.
fn write(message: &Value) {
    Stdout.write(&format!("{message}\n"));
}

fn refuse(id: &Value, code: i64, message: &str) {
    write(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}));
}
