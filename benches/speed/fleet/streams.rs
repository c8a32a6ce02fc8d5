//! How soon an event reaches its readers, with a thousand streams open on one API.
//!
//! The clock starts when the model sends a draft, and stops when a reader has its `step_finished`.
//! So it includes the worker's checks and its commit.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Barrier;

use super::{CLIENTS, Fleet, scaled};
use crate::harness::Role;
use crate::table::{self, time};
use crate::timings::Timings;

/// Between one build's draft and the next's: four times the pace of a million builds a day.
const SPACING: Duration = Duration::from_millis(20);

pub async fn run() {
    table::heading("From a model's reply to each reader", &["Streams", "Builds", "p50", "p99"]);
    let streams = scaled(1000);
    for builds in [streams, 1] {
        let delays = measure(builds, streams).await;
        table::row(&[&streams, &builds, &time(delays.median()), &time(delays.percentile(99))]);
    }
}

async fn measure(builds: usize, streams: usize) -> Timings {
    let all_open = Arc::new(Barrier::new(builds + 1));
    let replied: Arc<[OnceLock<Instant>]> = (0..builds).map(|_| OnceLock::new()).collect();
    let shared = (all_open.clone(), replied.clone());
    let mut fleet = Fleet::with_model(1, move |role, number| {
        let (all_open, replied) = shared.clone();
        async move {
            // No verdict comes, so that every stream stays open.
            if role == Role::Judge {
                return std::future::pending().await;
            }
            all_open.wait().await;
            tokio::time::sleep(SPACING * number as u32).await;
            replied[number].set(Instant::now()).unwrap();
        }
    })
    .await;
    fleet.add_workers(1, builds).await;
    let ids = fleet.order_all(0..builds).await;
    let open = async |reader: usize| fleet.admin(0).events(&ids[reader % builds], 0).await.unwrap();
    let mut readers: Vec<_> = stream::iter(0..streams).map(open).buffered(CLIENTS).collect().await;

    let replied = &replied;
    let delays = readers.iter_mut().enumerate().map(|(reader, events)| async move {
        while events.try_next().await.unwrap().unwrap().data["step"]["kind"] != "draft" {}
        replied[reader % builds].get().unwrap().elapsed()
    });
    let (delays, _) = tokio::join!(join_all(delays), all_open.wait());
    delays.into_iter().collect()
}
