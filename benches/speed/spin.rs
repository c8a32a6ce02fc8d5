//! Other calls, beside tools that spin the CPU until a limit stops them.

use std::time::Duration;

use serde_json::json;

use crate::harness::script;
use crate::load;
use crate::table::{self, time};
use crate::workspace::{JAVASCRIPT, TEMPLATE, Workspace};

const CONNECTIONS: usize = 8;
/// Longer than the CPU limit, so that a spinner's end and next start are in it.
const LENGTH: Duration = Duration::from_secs(7);

pub async fn run() {
    table::heading(
        &format!(
            "Template and JavaScript calls on {CONNECTIONS} connections, beside spinning tools"
        ),
        &["Spinning", "Calls/s", "p50", "p99", "Slowest"],
    );
    for spinners in [0, 1, 100] {
        let workspace = Workspace::new().await;
        workspace.save(script("spin", "for (;;);")).await;
        let spin = async |_| {
            let run = workspace.world.agent.run("spin", json!({"id": 1})).await;
            let code = &run["error"]["code"];
            assert!(code == "cpu_limit" || code == "time_limit", "{run}");
        };
        let call = async |id| {
            workspace.call_over_rest([TEMPLATE, JAVASCRIPT][id as usize % 2], id).await;
        };
        let spinning = async {
            load::sustain(spinners, 2 * LENGTH, spin).await;
            std::future::pending().await
        };
        let timings = tokio::select! {
            timings = load::sustain(CONNECTIONS, LENGTH, call) => timings,
            never = spinning => never,
        };
        let [p50, p99, slowest] = [50, 99, 100].map(|percent| time(timings.percentile(percent)));
        let per_second = u64::from(timings.count()) / LENGTH.as_secs();
        table::row(&[&spinners, &per_second, &p50, &p99, &slowest]);
    }
}
