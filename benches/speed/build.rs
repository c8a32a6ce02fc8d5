//! A build that succeeds at its first try, with a model and an API that answer at once.

use serde_json::json;

use crate::harness::{Role, Say, brief_called, with};
use crate::peers;
use crate::table::{self, time};
use crate::timings::Timings;
use crate::workspace::Workspace;

const BUILDS: u32 = 50;

pub async fn run() {
    let workspace = Workspace::new().await;
    workspace.connect("github", &std::fs::read_to_string(peers::github_spec()).unwrap()).await;
    table::heading(
        &format!("A first-try build, from request to settlement, with {}", workspace.store_name()),
        &["API", "First", "Wall p50", "Wall p90", "CPU"],
    );
    let world = &workspace.world;
    for (name, connector, path) in
        [("Three operations", "shop", "items"), ("GitHub", "github", "gists")]
    {
        let choice = json!({"use": {connector: [format!("GET /{path}/{{}}")]}});
        world.model.says(Role::Research, [Say::json(choice)]);
        let build = async |number| {
            // Each is new code, which has to be compiled.
            let key = format!("{connector}_{number}");
            let fields = json!({"key": key, "operations": [format!("GET /{path}/{{id}}")]});
            let body = format!(
                "const response = await fetch(`/{path}/${{input.id}}`);
                 if (!response.ok) throw new Error('{key}: ' + await response.text());
                 return {{ name: (await response.json()).name }};"
            );
            world.model.says(Role::Draft, [Say::draft(fields, &body)]);
            let build = world.build(with(brief_called(key), json!({"connector": connector}))).await;
            assert!(build["status"] == "succeeded" && build["attempts"] == 1, "{build}");
        };
        let first = Timings::of(1, async |_| build(BUILDS).await).await;
        let cpu_before = workspace.cpu_time().await;
        let wall = Timings::of(BUILDS, build).await;
        let cpu = workspace.cpu_time().await.saturating_sub(cpu_before) / BUILDS;
        let times = [first.median(), wall.median(), wall.percentile(90), cpu].map(time);
        table::row(&[&name, &times[0], &times[1], &times[2], &times[3]]);
    }
}
