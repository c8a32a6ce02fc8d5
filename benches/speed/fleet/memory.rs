//! One worker with thousands of builds in flight. Their drafts then all arrive in the same instant.

use std::sync::Arc;

use tokio::sync::Barrier;

use super::{Fleet, scaled};
use crate::harness::{Gate, Role};
use crate::{machine, table};

pub async fn run() {
    let builds = scaled(2000);
    let (all_asked, measured) = (Arc::new(Barrier::new(builds + 1)), Gate::default());
    let gates = (all_asked.clone(), measured.clone());
    let mut fleet = Fleet::with_model(1, move |role, _| {
        let (all_asked, measured) = gates.clone();
        async move {
            if role == Role::Draft {
                all_asked.wait().await;
                measured.opened().await;
            }
        }
    })
    .await;
    fleet.add_workers(1, builds).await;
    let worker = fleet.workers[0].id();
    fleet.order_all(0..builds).await;
    all_asked.wait().await;
    let waiting = machine::resident_megabytes(worker);
    measured.open();
    fleet.drain().await;
    fleet.assert_succeeded(builds).await;

    table::heading("One worker's memory", &["Builds in flight", "All calling the model", "Peak"]);
    let [waiting, peak] =
        [waiting, machine::peak_megabytes(worker)].map(|size| format!("{size:.0} MB"));
    table::row(&[&builds, &waiting, &peak]);
}
