//! GitHub's spec, from its upload to the answer of a first search, beside FastMCP's reading it.

use std::time::Instant;

use reqwest::Method;
use serde_json::json;

use crate::table::{self, speedup, time};
use crate::timings::Timings;
use crate::workspace::Workspace;
use crate::{load, peers};

const ROUNDS: usize = 5;

pub async fn run() {
    let path = peers::github_spec();
    let spec = std::fs::read_to_string(&path).unwrap();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        // A new one each time, so that nothing is cached.
        let workspace = Workspace::new().await;
        let (admin, base_url) = (&workspace.world.admin, &workspace.upstream.url);
        let connector = json!({"key": "github", "base_url": base_url, "openapi": spec});
        let upload = admin.request(Method::POST, "/v1/connectors").json(&connector);
        let search = admin.request(Method::GET, "/v1/connectors/github/operations?q=star+a+gist");

        let (cpu_before, began) = (workspace.cpu_time().await, Instant::now());
        load::expect(upload, "github").await;
        load::expect(search, "PUT /gists/{gist_id}/star").await;
        ours.push([began.elapsed(), workspace.cpu_time().await.saturating_sub(cpu_before)]);

        let report = peers::report(&mut peers::fastmcp("load", &path, base_url));
        assert!(report["tools"].as_u64().unwrap() > 1000, "{report}");
        theirs.push(["wall_seconds", "cpu_seconds"].map(|name| peers::seconds(&report[name])));
    }

    let megabytes = spec.len() as f64 / 1e6;
    table::heading(
        &format!("GitHub's {megabytes:.0} MB spec, from upload to searchable"),
        &["Median", "Toolsmith", "FastMCP", "Against FastMCP"],
    );
    for (index, name) in ["Wall", "CPU"].into_iter().enumerate() {
        let [ours, theirs] =
            [&ours, &theirs].map(|all| Timings::from_iter(all.iter().map(|it| it[index])).median());
        table::row(&[&name, &time(ours), &time(theirs), &speedup(ours, theirs)]);
    }
}
