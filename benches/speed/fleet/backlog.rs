//! What a build costs each part of the fleet, and whether that grows with the backlog.

use std::time::{Duration, Instant};

use super::{Fleet, scaled};
use crate::harness::Process;
use crate::machine;
use crate::table::{self, time};

pub async fn run(backlogs: &[usize]) {
    let columns =
        ["Backlog", "Drained a second", "API", "Workers", "PostgreSQL", "Redis", "All", "Stored"];
    table::heading(
        "CPU time and bytes for each build, with 2 workers of 500 builds each",
        &columns,
    );
    for builds in backlogs.iter().copied().map(scaled) {
        let mut fleet = Fleet::start(1).await;
        let size = "pg_database_size(current_database())";
        let (cpu_before, bytes_before) = (cpu_times(&fleet).await, fleet.number(size).await);
        fleet.order_all(0..builds).await;
        let began = Instant::now();
        fleet.add_workers(2, scaled(500)).await;
        fleet.drain().await;
        let rate = builds as f64 / began.elapsed().as_secs_f64();

        let cpu = cpu_times(&fleet).await.into_iter().zip(cpu_before);
        let each: Vec<_> = cpu.map(|(after, before)| (after - before) / builds as u32).collect();
        let all = time(each.iter().sum());
        let [api, workers, postgres, redis] = [0, 1, 2, 3].map(|part| time(each[part]));
        let kilobytes = (fleet.number(size).await - bytes_before) as f64 / builds as f64 / 1e3;
        fleet.assert_succeeded(builds).await;
        let (rate, stored) = (format!("{rate:.0}"), format!("{kilobytes:.1} KB"));
        table::row(&[&builds, &rate, &api, &workers, &postgres, &redis, &all, &stored]);
    }
}

/// Of the APIs, the workers, PostgreSQL and Redis, which are taken to run on this machine.
async fn cpu_times(fleet: &Fleet) -> [Duration; 4] {
    let of = |processes: &[Process]| processes.iter().map(Process::id).map(machine::cpu_time).sum();
    let checkpointer = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'";
    let postgres = machine::parent(fleet.number(checkpointer).await as u32);

    let redis = redis::Client::open(&*fleet.store.env["TOOLSMITH_REDIS_URL"]).unwrap();
    let info: redis::InfoDict =
        redis::cmd("INFO").query(&mut redis.get_connection().unwrap()).unwrap();
    let redis = machine::cpu_time(info.get("process_id").unwrap());
    [of(&fleet.apis), of(&fleet.workers), machine::family_cpu_time(postgres), redis]
}
