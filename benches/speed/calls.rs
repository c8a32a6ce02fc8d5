//! Calls of a one-request tool, beside FastMCP, which checks no key and records and charges nothing.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{Client, Process, Shop, with};
use crate::mcp::{Mcp, NEWEST};
use crate::table::{self, speedup, time};
use crate::workspace::{JAVASCRIPT, TEMPLATE, Workspace, call_over_mcp};
use crate::{load, machine, peers};

const CONNECTIONS: usize = 32;
const WARM_UP: Duration = Duration::from_secs(1);
const LENGTH: Duration = Duration::from_secs(4);
const REVISIONS: [&str; 2] = [NEWEST, "2025-11-25"];

#[derive(Default)]
struct Rows {
    /// FastMCP's least CPU time for a call.
    to_beat: Option<Duration>,
    answers: u32,
}

pub async fn run() {
    let workspace = Workspace::new().await;
    let spec = with(Shop::spec(), json!({"info": {"title": "Shop", "version": "1"}}));
    let spec = workspace.world.store.file("spec.json", &spec.to_string());
    let peer = peers::fastmcp("serve", Path::new(&spec), &workspace.upstream.url);
    let peer = Process::start(peer).await;
    table::heading(
        &format!("Tool calls on {CONNECTIONS} connections, with {}", workspace.store_name()),
        &["Call", "Calls/s", "Calls per CPU s", "CPU per call", "p50", "p99", "Against FastMCP"],
    );

    let mut costs = Vec::new();
    for revision in REVISIONS {
        let mcp = Mcp { revision, ..Mcp::of(&Client::at(&peer.url, "none")) };
        let cpu_time = async || machine::cpu_time(peer.id());
        let call = async |id| call_over_mcp(&mcp, TEMPLATE, id).await;
        costs.push(Rows::default().add(&format!("FastMCP, MCP {revision}"), cpu_time, call).await);
    }
    drop(peer);

    // A new workspace has made one call.
    let mut rows = Rows { to_beat: costs.into_iter().min(), answers: 1 };
    let cpu_time = async || workspace.cpu_time().await;
    for (kind, tool) in [("Template", TEMPLATE), ("JavaScript", JAVASCRIPT)] {
        for revision in REVISIONS {
            let mcp = Mcp { revision, ..Mcp::of(&workspace.world.agent) };
            let call = async |id| call_over_mcp(&mcp, tool, id).await;
            rows.add(&format!("{kind}, MCP {revision}"), cpu_time, call).await;
        }
        let call = async |id| workspace.call_over_rest(tool, id).await;
        rows.add(&format!("{kind}, REST"), cpu_time, call).await;
    }
    workspace.assert_recorded_and_charged(rows.answers).await;
    println!("\nAll {} of Toolsmith's calls were recorded and charged.", rows.answers);
}

impl Rows {
    /// Gives the CPU time of a call.
    async fn add(
        &mut self,
        name: &str,
        cpu_time: impl AsyncFn() -> Duration,
        call: impl AsyncFn(u64),
    ) -> Duration {
        let warm_up = load::sustain(CONNECTIONS, WARM_UP, &call).await;
        let (cpu_before, began) = (cpu_time().await, Instant::now());
        let timings = load::sustain(CONNECTIONS, LENGTH, &call).await;
        let per_second = f64::from(timings.count()) / began.elapsed().as_secs_f64();
        let cost = cpu_time().await.saturating_sub(cpu_before) / timings.count();
        self.answers += warm_up.count() + timings.count();
        table::row(&[
            &name,
            &per_second.round(),
            &cost.as_secs_f64().recip().round(),
            &time(cost),
            &time(timings.median()),
            &time(timings.percentile(99)),
            &self.to_beat.map(|peers| speedup(cost, peers)).unwrap_or_default(),
        ]);
        cost
    }
}
