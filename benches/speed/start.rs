//! Starting on a store that exists, with the JavaScript engine's machine code cached.

use std::time::Instant;

use crate::table::{self, time};
use crate::timings::Timings;
use crate::workspace::{JAVASCRIPT, Workspace};

const STARTS: usize = 20;

pub async fn run() {
    let mut workspace = Workspace::new().await;
    let (mut ready, mut answered) = (Vec::new(), Vec::new());
    for _ in 0..STARTS {
        workspace.world.kill();
        let began = Instant::now();
        workspace.world.start().await;
        workspace.world.admin.get("/readyz").await.expect(200);
        ready.push((began.elapsed(), workspace.resident_megabytes()));
        workspace.call_over_rest(JAVASCRIPT, 1).await;
        answered.push((began.elapsed(), workspace.resident_megabytes()));
    }
    table::heading(
        &format!("A warm start, with {}", workspace.store_name()),
        &["Until", "Wall p50", "Slowest", "Most memory"],
    );
    for (name, starts) in [("Ready", ready), ("A JavaScript tool has answered", answered)] {
        let wall: Timings = starts.iter().map(|(wall, _)| *wall).collect();
        let megabytes = starts.iter().map(|(_, megabytes)| *megabytes).fold(0.0, f64::max);
        let (median, slowest) = (time(wall.median()), time(wall.percentile(100)));
        table::row(&[&name, &median, &slowest, &format!("{megabytes:.0} MB")]);
    }
}
