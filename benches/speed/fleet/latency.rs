//! From accepting a build to its first step, on an idle fleet.

use std::time::{Duration, Instant};

use futures::TryStreamExt;
use serde_json::json;

use super::{Fleet, scaled};
use crate::table::{self, time};
use crate::timings::Timings;

/// These open the connections, and are not counted.
const WARM_UPS: usize = 50;
/// Lets the last build's cancellation die down.
const REST: Duration = Duration::from_millis(20);

pub async fn run() {
    let mut fleet = Fleet::start(2).await;
    fleet.add_workers(4, 64).await;
    let mut samples = Vec::new();
    for number in 0..scaled(WARM_UPS + 500) {
        let sent = Instant::now();
        let id = fleet.order(number).await;
        let accepted = Instant::now();
        // From the other API.
        let mut events = fleet.admin(number + 1).events(&id, 1).await.unwrap();
        assert_eq!(events.try_next().await.unwrap().unwrap().name, "step_started");
        samples.push([accepted.elapsed(), sent.elapsed()]);
        let cancel = format!("/v1/builds/{id}/cancel");
        fleet.admin(number).post(&cancel, json!({})).await.expect(200);
        tokio::time::sleep(REST).await;
    }

    table::heading(
        "Until a reader sees the first step, with 2 APIs and 4 idle workers",
        &["From", "p50", "p99"],
    );
    for (column, from) in ["The answer that accepts it", "Sending the request"].iter().enumerate() {
        let waits: Timings =
            samples[scaled(WARM_UPS)..].iter().map(|sample| sample[column]).collect();
        table::row(&[from, &time(waits.median()), &time(waits.percentile(99))]);
    }
}
