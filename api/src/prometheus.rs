//! What Prometheus asks. It gets totals, and no workspace's name or id.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::http::request::Parts;
use axum::routing::get;
use metrics::{describe_gauge, gauge};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use shared::agents::Scope;
use shared::fleet::{self, Fleet};
use shared::readiness::{self, ANSWER_WITHIN, Dependency};
use shared::telemetry::metrics::{BUCKETS, declare};
use shared::{App, Money};
use tokio::sync::Mutex;
use tokio::time::timeout;
use url::Url;

use crate::rest::{ApiError, identify};

/// However often anyone scrapes, the database is asked no more often than this.
const GAUGES_LAST: Duration = Duration::from_secs(2);
const PROXY_HEADERS: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];
const UPKEEP_EVERY: Duration = Duration::from_secs(10);

static COUNTERS: LazyLock<PrometheusHandle> = LazyLock::new(install_recorder);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gauges {
    OfThisProcess,
    /// Workers leave these to the API, so that more workers do not mean more queries.
    OfTheFleetToo,
}

/// Work is counted from the first call of this on.
pub fn router(wanted: Gauges) -> Router<App> {
    LazyLock::force(&COUNTERS);
    let latest = Arc::new(Mutex::new(None::<(Instant, String)>));
    let scrape = async move |State(app): State<App>, request: Parts| {
        if came_from_outside(&app, &request.headers) {
            identify(&request, &app).await?.require(Scope::Operator)?;
        }
        let mut latest = latest.lock().await;
        latest.take_if(|(read_at, _)| read_at.elapsed() > GAUGES_LAST);
        let (_, gauges) = match &mut *latest {
            Some(fresh) => fresh,
            none => {
                let gauges = read_gauges(&app, wanted).await;
                none.insert((Instant::now(), gauges))
            }
        };
        Ok::<_, ApiError>(COUNTERS.render() + gauges)
    };
    Router::new().route("/metrics", get(scrape))
}

/// Through a proxy, or by the public name. Prometheus asks each process at its own address.
fn came_from_outside(app: &App, headers: &HeaderMap) -> bool {
    let host_of = |url: &str| Url::parse(url).ok()?.host_str().map(str::to_owned);
    let public = host_of(&app.settings.public_url());
    let asked =
        headers.get(HOST).and_then(|host| host_of(&format!("http://{}", host.to_str().ok()?)));
    let is_public_name = asked == public && public != host_of(&app.settings.listen_url());
    is_public_name || PROXY_HEADERS.iter().any(|name| headers.contains_key(*name))
}

fn install_recorder() -> PrometheusHandle {
    let builder = BUCKETS.into_iter().try_fold(PrometheusBuilder::new(), |all, (name, bounds)| {
        all.set_buckets_for_metric(Matcher::Full(name.to_owned()), bounds)
    });
    let handle = builder.and_then(PrometheusBuilder::install_recorder);
    let handle = handle.expect("the buckets are valid, and no other recorder is installed");
    declare();
    // Samples would pile up in a process that nobody scrapes.
    let upkeep = handle.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(UPKEEP_EVERY).await;
            upkeep.run_upkeep();
        }
    });
    handle
}

/// A new recorder each time leaves out what cannot be read, where a kept one would repeat itself.
async fn read_gauges(app: &App, wanted: Gauges) -> String {
    let fleet = async {
        match wanted {
            Gauges::OfThisProcess => None,
            Gauges::OfTheFleetToo => timeout(ANSWER_WITHIN, fleet::survey(app)).await.ok()?.ok(),
        }
    };
    let (dependencies, fleet) = tokio::join!(readiness::check(app, true), fleet);
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        set_process_gauges(&dependencies);
        fleet.iter().for_each(set_fleet_gauges);
    });
    recorder.handle().render()
}

fn set_process_gauges(dependencies: &[Dependency]) {
    describe_gauge!("toolsmith_info", "Always 1. Its label is this process's version.");
    gauge!("toolsmith_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
    describe_gauge!("toolsmith_dependency_up", "1 if the dependency answers this process.");
    for Dependency { name, answers } in dependencies {
        gauge!("toolsmith_dependency_up", "dependency" => *name).set(u8::from(*answers));
    }
}

fn set_fleet_gauges(fleet: &Fleet) {
    let set = |name: &'static str, help: &'static str, value: f64| {
        describe_gauge!(name, help);
        gauge!(name).set(value);
    };
    let queue = &fleet.queue;
    let longest_wait = queue.longest_wait().as_secs_f64();
    let held = fleet.held.nanos() as f64 / Money::dollars(1).nanos() as f64;
    set("toolsmith_builds_waiting", "Builds that wait for a worker.", queue.waiting as f64);
    set("toolsmith_builds_running", "Builds that a worker has.", queue.running as f64);
    set("toolsmith_builds_stuck", "Builds abandoned, crashing or slow.", queue.stuck as f64);
    set("toolsmith_queue_age_seconds", "Age of the oldest build not yet begun.", longest_wait);
    set("toolsmith_held_dollars", "Money on hold for builds under way.", held);
    set("toolsmith_workers", "Workers that are alive.", fleet.workers().count() as f64);
    set("toolsmith_worker_slots", "Builds that workers can have at once.", fleet.slots() as f64);
    set("toolsmith_apis", "API processes that are alive.", fleet.apis().count() as f64);
}
