//! What an operator sees: metrics, logs, traces, readiness and the fleet.

mod fleet;
mod logs;
mod metrics;
mod prometheus;
mod readiness;
mod traces;

use std::collections::HashMap;

use crate::harness::{Client, Process, World, until};

/// Each series, as in `name{label="value"}`, with its value.
async fn scrape(process: &Process) -> HashMap<String, f64> {
    let text = Client::at(&process.url, "").read("/metrics").await;
    let samples = text.lines().filter(|line| !line.starts_with('#'));
    let samples = samples.filter_map(|line| line.rsplit_once(' '));
    samples.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
}

async fn until_scraped(process: &Process, wanted: &[(&str, f64)]) {
    until(&format!("the metrics hold {wanted:?}"), async || {
        let scraped = scrape(process).await;
        wanted.iter().all(|(series, value)| scraped.get(*series) == Some(value))
    })
    .await;
}

fn worker(world: &World) -> &Process {
    world.processes.last().unwrap()
}

/// An API process and a worker, on SQLite too.
async fn split_world(settings: &[(&str, &str)]) -> World {
    let mut world = World::with(settings).await;
    if !world.store.is_fleet() {
        world.kill();
        world.start_only(&["api", "worker"]).await;
    }
    world
}
