//! An installation that charges for runs, with tools on the upstream.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Process, Shop, TOKEN, World, script, with};
use crate::mcp::Mcp;
use crate::{load, machine, upstream};

/// Two tools that make the same one request.
pub const TEMPLATE: &str = "getItem";
pub const JAVASCRIPT: &str = "getItemByScript";

const RUNS_PER_DOLLAR: f64 = 1e7;

pub struct Workspace {
    pub world: World,
    pub upstream: Process,
}

impl Workspace {
    /// It has run one script, so the JavaScript engine is ready.
    pub async fn new() -> Self {
        let (price, threads) = ((1.0 / RUNS_PER_DOLLAR).to_string(), machine::cores().to_string());
        let settings = [
            ("TOOLSMITH_RUN_PRICE", price.as_str()),
            ("TOOLSMITH_RATE_LIMIT", "1000000"),
            ("TOKIO_WORKER_THREADS", &threads),
        ];
        let workspace =
            Self { world: World::unconnected(&settings).await, upstream: upstream::start().await };
        workspace.connect("shop", &Shop::spec().to_string()).await;

        let template = json!({"type": "template", "method": "GET", "path": "/items/{{input.id}}"});
        workspace.save(with(script(TEMPLATE, ""), json!({"implementation": template}))).await;
        let code = script(JAVASCRIPT, "return (await fetch(`/items/${input.id}`)).json();");
        workspace.save(with(code, json!({"operations": ["GET /items/{id}"]}))).await;
        workspace.call_over_rest(JAVASCRIPT, 0).await;
        workspace
    }

    /// Adds a connector to the upstream, and its connection.
    pub async fn connect(&self, key: &str, spec: &str) {
        let connector = json!({"key": key, "base_url": self.upstream.url, "openapi": spec});
        self.world.admin.post("/v1/connectors", connector).await.expect(201);
        let auth = json!({"type": "bearer", "token": TOKEN});
        let connection = json!({"connector": key, "auth": auth, "build_testing": "reads"});
        self.world.admin.post("/v1/connections", connection).await.expect(201);
    }

    /// Saves a read-only tool that takes an `id`.
    pub async fn save(&self, tool: Value) {
        let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]});
        let tool = with(tool, json!({"input_schema": schema, "read_only": true}));
        self.world.admin.post("/v1/actions", tool).await.expect(201);
    }

    pub async fn call_over_rest(&self, tool: &str, id: u64) {
        let request = self.world.agent.request(Method::POST, &format!("/v1/actions/{tool}/run"));
        load::expect(request.json(&json!({"input": {"id": id}})), &upstream::item_name(id)).await;
    }

    pub fn store_name(&self) -> &'static str {
        if self.world.store.is_fleet() { "PostgreSQL" } else { "SQLite" }
    }

    /// Of Toolsmith's processes, and of PostgreSQL's, which is taken to run on this machine.
    pub async fn cpu_time(&self) -> Duration {
        let mut ids: Vec<_> = self.world.processes.iter().map(Process::id).collect();
        if self.world.store.is_fleet() {
            let backends = self.world.store.sql("SELECT pid::text FROM pg_stat_activity").await;
            ids.extend(backends.iter().map(|id| id.parse::<u32>().unwrap()));
        }
        ids.into_iter().map(machine::cpu_time).sum()
    }

    pub fn resident_megabytes(&self) -> f64 {
        self.world.processes.iter().map(Process::id).map(machine::resident_megabytes).sum()
    }

    pub async fn assert_recorded_and_charged(&self, runs: u32) {
        let count = "SELECT CAST(COUNT(*) AS TEXT) FROM runs WHERE status = 'succeeded'";
        assert_eq!(self.world.store.sql(count).await, [runs.to_string()], "runs recorded");
        let [_, _, spent] = self.world.admin.balance().await;
        let charged = (spent.parse::<f64>().unwrap() * RUNS_PER_DOLLAR).round();
        assert_eq!(charged, f64::from(runs), "runs charged");
    }
}

pub async fn call_over_mcp(mcp: &Mcp, tool: &str, id: u64) {
    let request = mcp.post("tools/call", json!({"name": tool, "arguments": {"id": id}}));
    load::expect(request, &upstream::item_name(id)).await;
}
