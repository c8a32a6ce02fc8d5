//! Checks through the REST API: the server, the balance, the queue and each connection.

use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use shared::{Money, Timestamp};

use super::finding::{Finding, Findings};
use crate::client::{Client, refusal_code, text};
use crate::output::count;

const CONNECTIONS_AT_ONCE: usize = 8;
const LONG_WAIT: Duration = Duration::from_secs(60);

pub async fn check(client: &Client, is_remote: bool, findings: &mut Findings) {
    if is_remote {
        if let Err(why) = client.get("/readyz").await {
            let fix = "Check --url, and the server's log.";
            return findings.add(Finding::failed("server", &format!("{why:#}"), fix));
        }
        let message = format!("{} is ready, so its store and queue answer.", client.url);
        findings.add(Finding::ok("server", &message));
    }
    match client.get("/v1/builds/quote").await {
        Ok(quote) => findings.add(credit(&quote)),
        Err(why) => {
            let fix = "Give an admin's key in --api-key or TOOLSMITH_API_KEY.";
            return findings.add(Finding::failed("key", &format!("{why:#}"), fix));
        }
    }
    findings.add(match client.get("/v1/fleet").await {
        Ok(fleet) => queue(&fleet),
        Err(why) => unchecked("queue", &why),
    });
    let connections = match client.list("/v1/connections").await {
        Ok(connections) => connections,
        Err(why) => return findings.add(unchecked("connection", &why)),
    };
    let checks = stream::iter(&connections).map(|one| connection(client, one));
    let mut checks = checks.buffered(CONNECTIONS_AT_ONCE);
    while let Some(finding) = checks.next().await {
        findings.add(finding);
    }
    for connector in client.list("/v1/connectors").await.unwrap_or_default() {
        if connections.iter().all(|one| one["connector"] != connector["key"]) {
            let message =
                format!("`{}` has none, so its tools cannot run.", text(&connector, "key"));
            let fix = "Add its credentials in the console, or with POST /v1/connections.";
            findings.add(Finding::warning("connection", &message, fix));
        }
    }
}

fn unchecked(check: &'static str, why: &anyhow::Error) -> Finding {
    match refusal_code(why) {
        Some("missing_scope") => {
            Finding::skipped(check, &why.to_string(), "Use a key that has the scope.")
        }
        _ => Finding::failed(check, &format!("{why:#}"), "Read the server's log."),
    }
}

fn credit(quote: &Value) -> Finding {
    let [available, hold] = ["available", "hold"].map(|amount| text(quote, amount));
    let message = format!("${available} is available, and a build holds ${hold}.");
    match available.parse::<Money>().ok() < hold.parse().ok() {
        true => Finding::warning("credit", &message, "Add some with `toolsmith credit`."),
        false => Finding::ok("credit", &message),
    }
}

fn queue(fleet: &Value) -> Finding {
    let servers = fleet["servers"].as_array().into_iter().flatten();
    let workers = servers.filter(|server| server["role"] != "api").count();
    let [waiting, running, stuck] = ["waiting", "running", "stuck"].map(|it| &fleet["queue"][it]);
    let message = format!(
        "{}; builds: {waiting} waiting, {running} running, {stuck} stuck.",
        count(workers, "worker")
    );
    // Times in this form sort as text.
    let long_ago = (Timestamp::now() - LONG_WAIT).to_string();
    let is_behind =
        fleet["queue"]["oldest_waiting_since"].as_str().is_some_and(|at| *at < *long_ago);
    let start = "Start `toolsmith serve` or, in a fleet, `toolsmith worker`.";
    match workers {
        0 if waiting != 0 => Finding::failed("queue", &message, start),
        0 => Finding::warning("queue", &message, start),
        _ if stuck != 0 => {
            let fix =
                "GET /v1/fleet lists the stuck builds, and their workers' logs have the cause.";
            Finding::warning("queue", &message, fix)
        }
        _ if is_behind => {
            let fix = "One has waited over a minute. Add workers, or raise TOOLSMITH_CONCURRENCY.";
            Finding::warning("queue", &message, fix)
        }
        _ => Finding::ok("queue", &message),
    }
}

async fn connection(client: &Client, connection: &Value) -> Finding {
    const CHECK: &str = "connection";
    let id = text(connection, "id");
    let name = format!("`{}` ({})", text(connection, "connector"), text(connection, "environment"));
    let check = match client.post("/v1/checks/connection", &json!({"connection": id})).await {
        Ok(check) => check,
        Err(why) => {
            let fix = match refusal_code(&why) {
                Some("missing_scope") => return unchecked(CHECK, &why),
                Some("address_not_allowed") => {
                    "Set TOOLSMITH_ALLOW_PRIVATE for every process, and restart those that run."
                }
                Some("no_answer") => "Check the base URL, and that the API is up.",
                _ => "Authorize it again in the console, or give it new credentials there.",
            };
            return Finding::failed(CHECK, &format!("{name}: {why:#}"), fix);
        }
    };
    let answer = format!("{name}: GET {} answers {}", text(&check, "url"), check["status"]);
    let try_another = "Test it in the console, on a path that needs credentials.";
    match text(&check, "verdict") {
        "works" => Finding::ok(CHECK, &format!("{answer}.")),
        "rejected" => {
            let fix = format!(
                "Give it new credentials in the console, or with PATCH /v1/connections/{id}."
            );
            Finding::failed(CHECK, &format!("{answer}."), &fix)
        }
        _ => Finding::warning(
            CHECK,
            &format!("{answer}, which does not prove the credentials."),
            try_another,
        ),
    }
}
