//! The console's pages, in a workspace with many tools and runs.

use reqwest::Method;
use serde_json::json;

use crate::harness::World;
use crate::table::{self, time};
use crate::timings::Timings;
use crate::visitor::Visitor;

const TOOLS: u32 = 1000;
const RUNS: u32 = 1_000_000;
const WAITING_CALLS: u32 = 25;
const ROUNDS: u32 = 20;

/// In the last three, each filter matches many runs and no run matches both: the worst case.
const ADDRESSES: &[&str] = &[
    "connectors/shop",
    "agents/agent/sees",
    "agents/agent/sees?show=hidden",
    "agents/admin/attachments",
    "audit-log?agent=agent",
    "audit-log?subject=tool_0",
    "tools?q=item",
    "tools/tool_0",
    "tools/tool_0/versions",
    "tools/tool_0/edit",
    "playground?tool=tool_999",
    "runs?cursor=run_0010500000",
    "runs?tool=tool_500",
    "runs?agent=agent",
    "runs?status=failed",
    "runs?status=expired",
    "runs?status=running",
    "runs?tool=tool_500&agent=admin&status=succeeded",
    "runs?tool=tool_0&agent=admin",
    "runs?tool=tool_0&status=failed",
    "runs?agent=agent&status=failed",
];

pub async fn run() {
    let world = World::with(&[("TOOLSMITH_RATE_LIMIT", "1000000")]).await;
    let waiting_id = furnish(&world).await;
    let visitor = Visitor::of(&world.admin).await;
    let routes = api::console::routes().list().into_iter();
    let plain = routes.filter(|route| route.method == Method::GET && !route.path.contains('{'));
    let others = ADDRESSES.iter().map(|address| format!("/console/{address}"));
    let run = format!("/console/runs/{waiting_id}");

    let store = if world.store.is_fleet() { "PostgreSQL" } else { "SQLite" };
    table::heading(
        &format!("Console pages with {TOOLS} tools and {RUNS} runs, on {store}"),
        &["Page", "Wall p50", "Slowest, the first included"],
    );
    for page in plain.map(|route| route.path.to_owned()).chain(others).chain([run]) {
        let load = async |_| assert!(visitor.get(&page).await.status < 400, "{page}");
        let timings = Timings::of(ROUNDS, load).await;
        table::row(&[
            &format!("`{page}`"),
            &time(timings.median()),
            &time(timings.percentile(100)),
        ]);
    }
}

/// Half of the runs are the agent's, of `tool_0`, and succeed. The rest are the admin's, of the
/// other tools, and one in ten of those fails. Gives the id of a call that waits.
async fn furnish(world: &World) -> String {
    for number in 0..TOOLS {
        let path = format!("/items/{number}");
        world.admin.save_template(&format!("tool_{number}"), "GET", &path).await.expect(201);
    }
    // The record that all the others copy.
    world.admin.run("tool_1", json!({})).await;
    let insert = format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {RUNS})
         INSERT INTO runs (id, workspace_id, agent_id, action_id, version, connection_ids, status,
                           input, output, requests, duration_ms, created_at)
         SELECT 'run_00' || (10000000 + n) || '0000000000000000000000', r.workspace_id,
                (SELECT id FROM agents WHERE workspace_id = r.workspace_id
                   AND key = CASE WHEN n % 2 = 0 THEN 'agent' ELSE 'admin' END),
                (SELECT id FROM actions WHERE workspace_id = r.workspace_id
                   AND key = 'tool_' || ((n % 2) * (1 + n / 2 % ({TOOLS} - 1)))),
                1, r.connection_ids, CASE WHEN n % 20 = 1 THEN 'failed' ELSE 'succeeded' END,
                r.input, r.output, r.requests, r.duration_ms, r.created_at
         FROM numbers, runs r"
    );
    world.store.sql(&insert).await;
    if world.store.is_fleet() {
        // As autovacuum would have done by now.
        world.store.sql("VACUUM ANALYZE").await;
    }
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    for item in 1..WAITING_CALLS {
        world.agent.run("order", json!({"item": item})).await;
    }
    world.agent.run("order", json!({})).await["id"].as_str().unwrap().to_owned()
}
