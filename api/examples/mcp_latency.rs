//! Times `tools/list` and `search_actions` over HTTP, in a workspace with 1,000 tools.
//!
//! `cargo build --release --workspace --examples && target/release/examples/mcp_latency`

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::{Args, FromArgMatches};
use serde_json::{Value, json};
use shared::agents::Caller;
use shared::config::Settings;
use shared::{App, actions, connectors, workspaces};

const ROUNDS: usize = 200;
const VERBS: [&str; 10] =
    ["list", "get", "search", "count", "export", "compare", "rank", "audit", "check", "summarise"];
const KINDS: [&str; 10] =
    ["open", "closed", "late", "draft", "shared", "recent", "large", "flagged", "paid", "archived"];
const NOUNS: [&str; 10] =
    ["issues", "orders", "invoices", "users", "teams", "files", "events", "deals", "notes", "jobs"];

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    sandbox::install_tls();
    let folder = tempfile::tempdir()?;
    let flags = Settings::augment_args(clap::Command::new("mcp_latency")).get_matches();
    let app =
        App::open(Settings::from_arg_matches(&flags)?.on_own_store(folder.path().into())).await?;
    let keys = workspaces::init(&app).await?.context("a new store")?;
    fill(&app, &Caller::authenticate(&app, &keys.api_key).await?).await?;

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, api::router(&app)).into_future());
    let http = reqwest::Client::builder().no_proxy().build()?;

    let search =
        json!({"name": "search_actions", "arguments": {"query": "export my late invoices"}});
    for (label, method, params) in
        [("tools/list", "tools/list", json!({})), ("search_actions", "tools/call", search)]
    {
        let (mut times, mut bytes) = (Vec::new(), 0);
        for _ in 0..=ROUNDS {
            let request = http
                .post(&url)
                .bearer_auth(&keys.agent_key)
                .header("accept", "application/json, text/event-stream")
                .json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
            let started = Instant::now();
            let answer = request.send().await?.text().await?;
            times.push(started.elapsed());
            ensure!(answer.contains("export_late_invoices"), "{label} answered {answer}");
            bytes = answer.len();
        }
        report(label, times, bytes);
    }
    Ok(())
}

fn report(label: &str, mut times: Vec<Duration>, bytes: usize) {
    let first = times.remove(0);
    times.sort();
    let (median, p95) = (times[ROUNDS / 2], times[ROUNDS * 95 / 100]);
    println!("{label}: first {first:.1?}, median {median:.1?}, p95 {p95:.1?}, {bytes} bytes");
}

async fn fill(app: &App, admin: &Caller) -> anyhow::Result<()> {
    let connector = json!({"key": "work", "base_url": "https://work.example"});
    connectors::create(app, admin, serde_json::from_value(connector)?).await?;
    for verb in VERBS {
        for kind in KINDS {
            for noun in NOUNS {
                actions::create(app, admin, serde_json::from_value(tool(verb, kind, noun))?)
                    .await?;
            }
        }
    }
    Ok(())
}

fn tool(verb: &str, kind: &str, noun: &str) -> Value {
    let properties = json!({
        "project": {"type": "string", "description": format!("The project whose {noun} to read")},
        "since": {"type": "string", "format": "date", "description": "The first day to include"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 100},
    });
    json!({
        "key": format!("{verb}_{kind}_{noun}"),
        "connector": "work",
        "description": format!(
            "Use it to {verb} a project's {kind} {noun}. Gives each one's title, owner and date, \
             newest first, and follows every page."
        ),
        "trigger_examples": [format!("{verb} the {kind} {noun} of this week")],
        "input_schema": {"type": "object", "properties": properties, "required": ["project"]},
        "implementation": {
            "type": "template",
            "method": "GET",
            "path": format!("/projects/{{{{input.project}}}}/{noun}"),
            "query": {"state": kind, "since": "{{input.since}}", "limit": "{{input.limit}}"},
        },
    })
}
