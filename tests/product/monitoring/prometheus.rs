//! What `deploy/` asks of Prometheus, asked of a real one that scrapes a running Toolsmith.

use std::process::Command;

use serde_json::{Value, json};

use super::split_world;
use crate::harness::{Client, Terminal, World, brief, until};

const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/monitoring/alerts.yaml");
const DASHBOARD: &str = include_str!("../../../deploy/monitoring/dashboard.json");
const AUTOSCALER: &str = include_str!("../../../deploy/kubernetes/autoscaler.yaml");

async fn start_prometheus(world: &World) -> (Terminal, Client) {
    let targets = world.processes.iter().map(|process| process.url.trim_start_matches("http://"));
    let targets: Vec<_> = targets.collect();
    let config = json!({
        "global": {"scrape_interval": "3s", "evaluation_interval": "1s"},
        "rule_files": [ALERTS],
        "scrape_configs": [{"job_name": "toolsmith", "static_configs": [{"targets": targets}]}],
    });
    let config = world.store.file("prometheus.yaml", &config.to_string());
    let mut command = Command::new("prometheus");
    command.current_dir(world.store.folder.path());
    command.args(["--config.file", &config, "--storage.tsdb.path", "series"]);
    command.args(["--web.listen-address", "127.0.0.1:0"]);
    let mut prometheus = Terminal::start(command);
    let address = prometheus.after(r#"msg="Listening on" "#).await;
    let (_, address) = address.rsplit_once("address=").unwrap();
    let client = Client::at(&format!("http://{address}"), "");
    until("it is ready", async || client.read("/-/ready").await.contains("is Ready")).await;
    (prometheus, client)
}

async fn until_found(prometheus: &Client, query: &str) {
    let encoded: String = url::form_urlencoded::byte_serialize(query.as_bytes()).collect();
    until(&format!("`{query}` finds something"), async || {
        let answer = prometheus.get(&format!("/api/v1/query?query={encoded}")).await.expect(200);
        answer["data"]["result"] != json!([])
    })
    .await;
}

fn metrics_in(query: &str) -> impl Iterator<Item = &str> {
    let words = query.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with("toolsmith_"))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[tokio::test]
#[ignore = "needs Prometheus; .ci/run includes it"]
async fn every_alert_panel_and_scaling_query_works_on_a_real_prometheus() {
    let mut world = split_world(&[]).await;
    let (_running, prometheus) = start_prometheus(&world).await;
    until_found(&prometheus, "count(up == 1) == 2").await;
    world.build(brief()).await;
    until_found(&prometheus, r#"increase(toolsmith_builds_total{status="succeeded"}[5m]) > 0"#)
        .await;

    let groups = prometheus.get("/api/v1/rules").await.expect(200);
    let rules: Vec<_> =
        list(&groups["data"]["groups"]).flat_map(|group| list(&group["rules"])).collect();
    assert_eq!(rules.len(), std::fs::read_to_string(ALERTS).unwrap().matches("- alert:").count());
    for rule in rules {
        assert_eq!(rule["health"], "ok", "{rule}");
        assert_ne!(rule["state"], "firing", "{rule}");
        for metric in metrics_in(rule["query"].as_str().unwrap()) {
            until_found(&prometheus, metric).await;
        }
    }

    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let targets = list(&dashboard["panels"]).flat_map(|panel| list(&panel["targets"]));
    let mut queries: Vec<_> = targets.map(|target| target["expr"].as_str().unwrap()).collect();
    assert_eq!(queries.len(), DASHBOARD.matches(r#""expr""#).count());
    queries.push(AUTOSCALER.lines().find_map(|line| line.trim().strip_prefix("query: ")).unwrap());
    for query in queries {
        let query = query.replace("$__rate_interval", "1m").replace("$__range", "1h");
        until_found(&prometheus, &query).await;
    }

    world.processes.pop();
    until_found(&prometheus, r#"ALERTS{alertname="ToolsmithProcessDown"}"#).await;
}
