//! Builds on PostgreSQL and Redis, with a model that takes 2 s a call.
//!
//! Each build drafts new JavaScript, runs it against an API and has it judged. All are in one
//! workspace, whose lock they share, which is the worst case. A debug build does a tenth as many.

pub mod backlog;
pub mod latency;
pub mod memory;
pub mod scaling;
pub mod streams;

use std::process::Command;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::time::sleep;

use crate::harness::{
    Client, Model, Process, Role, Say, Shop, Store, TOKEN, brief_called, name_in,
};
use crate::{machine, upstream};

pub const NAME: &str = "fleet";
const MODEL_CALL: Duration = Duration::from_secs(2);
/// The clients that order builds at once.
const CLIENTS: usize = 4;

pub struct Fleet {
    apis: Vec<Process>,
    workers: Vec<Process>,
    /// One for each API.
    admins: Vec<Client>,
    store: Store,
    _upstream: Process,
}

pub fn is_at_hand() -> bool {
    std::env::var_os("TOOLSMITH_TEST_DATABASE_URL").is_some()
}

pub fn run_beside_throwaway_servers(benchmark: &str) {
    let mut again = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/with-fleet"));
    again.arg(std::env::current_exe().unwrap()).arg(benchmark);
    assert!(again.status().unwrap().success(), "`{benchmark}` failed");
}

fn scaled(count: usize) -> usize {
    if cfg!(debug_assertions) { count.div_ceil(10) } else { count }
}

impl Fleet {
    /// It has no workers yet.
    async fn start(apis: usize) -> Self {
        Self::with_model(apis, |_, _| async {}).await
    }

    /// Once a call has taken its time, the reply also waits for `hold_back` with the build's number.
    async fn with_model<Wait: Future<Output = ()> + Send + 'static>(
        apis: usize,
        hold_back: impl Fn(Role, usize) -> Wait + Clone + Send + Sync + 'static,
    ) -> Self {
        let model_url = Model::answering(move |role, prompt| {
            let (number, hold_back) = (name_in(&prompt).parse().unwrap(), hold_back.clone());
            async move {
                sleep(MODEL_CALL).await;
                hold_back(role, number).await;
                if role == Role::Judge { Say::verdict(true) } else { draft(number) }
            }
        });
        let store = Store::new(&[
            ("OPENAI_BASE_URL", &model_url.await),
            ("TOOLSMITH_MODEL", "scripted"),
            ("TOOLSMITH_MODEL_PRICE", "3,15"),
            ("TOOLSMITH_RATE_LIMIT", "1000000"),
            ("TOOLSMITH_LOG", "error,toolsmith=info"),
            ("TOKIO_WORKER_THREADS", &machine::cores().to_string()),
        ])
        .await;
        let keys = store.cli_json(&["init"]).await;
        store.says(0, &["credit", "100000"]).await;
        let apis = join_all((0..apis).map(|_| Process::start(store.command(&["api"])))).await;
        let admin = |api: &Process| Client::at(&api.url, keys["api_key"].as_str().unwrap());
        let admins: Vec<_> = apis.iter().map(admin).collect();

        let upstream = upstream::start().await;
        let connector =
            json!({"key": "shop", "base_url": upstream.url, "openapi": Shop::spec().to_string()});
        admins[0].post("/v1/connectors", connector).await.expect(201);
        let auth = json!({"type": "bearer", "token": TOKEN});
        let connection = json!({"connector": "shop", "auth": auth, "build_testing": "reads"});
        admins[0].post("/v1/connections", connection).await.expect(201);
        Self { apis, workers: Vec::new(), admins, store, _upstream: upstream }
    }

    async fn add_workers(&mut self, count: usize, concurrency: usize) {
        let start = |_| {
            let mut command = self.store.command(&["worker"]);
            command.env("TOOLSMITH_CONCURRENCY", concurrency.to_string());
            command.env("TOOLSMITH_MODEL_CONCURRENCY", concurrency.to_string());
            Process::start(command)
        };
        let workers = join_all((0..count).map(start)).await;
        self.workers.extend(workers);
    }

    fn admin(&self, number: usize) -> &Client {
        &self.admins[number % self.admins.len()]
    }

    /// Gives the build's id.
    async fn order(&self, number: usize) -> String {
        self.admin(number).start_build(brief_called(number)).await["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    async fn order_all(&self, numbers: std::ops::Range<usize>) -> Vec<String> {
        stream::iter(numbers).map(|number| self.order(number)).buffered(CLIENTS).collect().await
    }

    /// Until nothing is held any more.
    async fn drain(&self) {
        while self.admin(0).balance().await[1] != "0.00" {
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn number(&self, query: &str) -> u64 {
        self.store.sql(&format!("SELECT ({query})::text")).await[0].parse().unwrap()
    }

    async fn assert_succeeded(&self, builds: usize) {
        let first_tries = "SELECT COUNT(*) FROM builds WHERE status = 'succeeded' AND attempts = 1";
        assert_eq!(self.number(first_tries).await, builds as u64, "builds that succeeded at once");
    }
}

fn draft(number: usize) -> Say {
    let body = format!(
        "const response = await fetch(`/items/${{input.id}}`);
         if (!response.ok) throw new Error('Tool {number}: ' + await response.text());
         return {{ name: (await response.json()).name }};"
    );
    Say::draft(json!({"key": format!("tool_{number}")}), &body)
}
