//! Whether more workers finish more builds, at the same concurrency each.

use std::time::Instant;

use super::{Fleet, scaled};
use crate::table;

/// How many builds each slot works through.
const ROUNDS: usize = 6;

pub async fn run() {
    let concurrency = scaled(24);
    let columns = ["Workers", "Builds", "Builds a second", "Against one worker"];
    table::heading(&format!("Workers with {concurrency} builds in flight each"), &columns);
    let mut rate_of_one = None;
    for workers in [1, 4] {
        let mut fleet = Fleet::start(1).await;
        fleet.add_workers(workers, concurrency).await;
        let (builds, began) = (workers * concurrency * ROUNDS, Instant::now());
        fleet.order_all(0..builds).await;
        fleet.drain().await;
        let rate = builds as f64 / began.elapsed().as_secs_f64();
        fleet.assert_succeeded(builds).await;
        let times = rate / *rate_of_one.get_or_insert(rate);
        table::row(&[&workers, &builds, &format!("{rate:.2}"), &format!("{times:.2}×")]);
    }
}
