//! Memory under a mixed load, for `TOOLSMITH_BENCH_SECONDS`, by default ten minutes.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;

use crate::harness::{brief_called, script, with};
use crate::mcp::Mcp;
use crate::upstream::MANY_ISSUES;
use crate::workspace::{JAVASCRIPT, TEMPLATE, Workspace, call_over_mcp};
use crate::{load, table};

const CONNECTIONS: usize = 16;
const READINGS: u32 = 10;
/// After each call, so that ten minutes of records fit on a small disk.
const PAUSE: Duration = Duration::from_millis(10);

pub async fn run() {
    let seconds = std::env::var("TOOLSMITH_BENCH_SECONDS").map_or(600, |it| it.parse().unwrap());
    let interval = Duration::from_secs(seconds) / READINGS;
    let workspace = Workspace::new().await;
    let large = format!("return (await (await fetch('/issues/{MANY_ISSUES}')).json()).length;");
    workspace.save(script("large", &large)).await;
    workspace.save(script("throws", "throw new Error('as asked');")).await;

    table::heading("Memory under a mixed load", &["After", "Requests", "Resident memory"]);
    let mut requests = 0;
    for reading in 1..=READINGS {
        let call = async |number| {
            mixed_call(&workspace, u64::from(requests) + number).await;
            tokio::time::sleep(PAUSE).await;
        };
        requests += load::sustain(CONNECTIONS, interval, call).await.count();
        let memory = format!("{:.0} MB", workspace.resident_megabytes());
        table::row(&[&format!("{:.0?}", interval * reading), &requests, &memory]);
    }
}

async fn mixed_call(workspace: &Workspace, number: u64) {
    let (agent, input) = (&workspace.world.agent, json!({"id": 1}));
    let (mcp, tool) = (Mcp::of(agent), [TEMPLATE, JAVASCRIPT][number as usize % 2]);
    match number % 5000 {
        0 => {
            let brief = with(brief_called(number), json!({"key": format!("built_{number}")}));
            assert_eq!(workspace.world.build(brief).await["status"], "succeeded");
        }
        _ => match number % 1000 {
            1 => assert_eq!(agent.run("large", input).await["output"], MANY_ISSUES),
            2..12 => load::expect(mcp.post("tools/list", json!({})), tool).await,
            12..22 => load::expect(agent.request(Method::GET, "/v1/runs"), "data").await,
            22..72 => assert_eq!(agent.run("throws", input).await["status"], "failed"),
            72..400 => workspace.call_over_rest(tool, number).await,
            _ => call_over_mcp(&mcp, tool, number).await,
        },
    }
}
