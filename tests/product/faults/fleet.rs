//! Two APIs and four workers, and everything that can go wrong with them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use super::own_redis::OwnRedis;
use super::proxy::Proxy;
use super::script;
use crate::harness::{Client, Process, Shop, Store, until};

pub const APIS: usize = 2;
pub const PROCESSES: usize = APIS + 4;
const WORKSPACES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Api(Blow),
    Worker(Blow),
    RedisFlushed,
    RedisRestarted,
    RedisFrozen,
    RedisAway,
    DatabaseCut,
    DatabaseAway,
    SessionsEnded,
    CommitsUnanswered,
    ModelDown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blow {
    Killed,
    Frozen,
    Stopped,
}

pub struct Fleet {
    /// The APIs come first. Whoever holds one's lock is doing it harm.
    processes: Vec<tokio::sync::Mutex<Option<Process>>>,
    api_urls: Mutex<BTreeMap<usize, String>>,
    redis: tokio::sync::Mutex<OwnRedis>,
    proxy: Arc<Proxy>,
    model_outages: Arc<AtomicUsize>,
    /// An admin for each workspace.
    admins: Vec<Client>,
    pub shop: Shop,
    pub store: Store,
}

impl Fleet {
    pub async fn start(lease_seconds: &str) -> Self {
        let (redis, model_outages) = (OwnRedis::new().await, Arc::<AtomicUsize>::default());
        let store = Store::new(&[
            ("OPENAI_BASE_URL", &script::start_model(model_outages.clone()).await),
            ("TOOLSMITH_MODEL", "scripted"),
            ("TOOLSMITH_MODEL_PRICE", "3,15"),
            ("TOOLSMITH_REDIS_URL", &redis.url()),
            ("TOOLSMITH_LEASE_SECONDS", lease_seconds),
            // Fewer slots than customers, so that there is a backlog.
            ("TOOLSMITH_CONCURRENCY", &super::customers().div_ceil(5).to_string()),
        ])
        .await;
        let keys = store.cli_json(&["init"]).await;
        let mut fleet = Self {
            processes: (0..PROCESSES).map(|_| None.into()).collect(),
            api_urls: Mutex::default(),
            redis: redis.into(),
            proxy: Proxy::start(&store.env["TOOLSMITH_DATABASE_URL"]).await,
            model_outages,
            admins: Vec::new(),
            shop: Shop::start().await,
            store,
        };
        let fill = async |place: usize| {
            *fleet.processes[place].lock().await = Some(fleet.launch(place).await)
        };
        join_all((0..PROCESSES).map(fill)).await;

        let api_url = fleet.api_urls.lock().unwrap()[&0].clone();
        let operator = Client::at(&api_url, keys["api_key"].as_str().unwrap());
        for number in 0..WORKSPACES {
            let new = json!({"key": format!("tenant{number}"), "credit": "100000"});
            let admin = operator
                .with_key(&operator.post("/v1/workspaces", new).await.expect(201)["api_key"]);
            fleet.shop.connect(&admin, "shop", "writes").await;
            fleet.admins.push(admin);
        }
        fleet
    }

    /// Tries until it stays up, as a supervisor would.
    async fn launch(&self, place: usize) -> Process {
        let mut process = None;
        until("a process starts", async || {
            let mut command = self.store.command(&[if place < APIS { "api" } else { "worker" }]);
            command.env("TOOLSMITH_DATABASE_URL", &self.proxy.url);
            process = Process::try_start(command).await;
            process.is_some()
        })
        .await;
        let process = process.unwrap();
        if place < APIS {
            self.api_urls.lock().unwrap().insert(place, process.url.clone());
        }
        process
    }

    /// The owner of a build, at any API that is up, as through a load balancer.
    pub async fn client(&self, build_number: usize, random: &mut Rng) -> Client {
        let mut client = self.admins[build_number / 3 % WORKSPACES].clone();
        until("an API is up", async || {
            let urls = self.api_urls.lock().unwrap();
            random.choice(urls.values()).map(|url| client.url.clone_from(url)).is_some()
        })
        .await;
        client
    }

    /// Returns once it has been put right, or with `None` if another fault has hold of its victim.
    /// `lasting` is for the faults that do last.
    pub async fn suffer(&self, fault: Fault, lasting: Duration, random: &mut Rng) -> Option<()> {
        match fault {
            Fault::Api(blow) => self.strike(random.usize(..APIS), blow, lasting).await?,
            Fault::Worker(blow) => {
                self.strike(random.usize(APIS..PROCESSES), blow, lasting).await?
            }
            Fault::RedisFlushed => {
                drop(self.redis.try_lock().ok()?.ask(&["FLUSHALL"]).await.unwrap())
            }
            Fault::RedisRestarted => self.restart_redis(Duration::ZERO).await?,
            Fault::RedisAway => self.restart_redis(lasting).await?,
            Fault::RedisFrozen => {
                freeze(self.redis.try_lock().ok()?.process.as_ref()?, lasting).await
            }
            Fault::DatabaseCut => self.cut_database(Duration::ZERO).await,
            Fault::DatabaseAway => self.cut_database(lasting).await,
            Fault::SessionsEnded => {
                let end = "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity
                           WHERE datname = current_database() AND pid <> pg_backend_pid()
                             AND backend_type = 'client backend' AND query NOT LIKE '%pg_terminate%'
                             AND backend_start < now() - interval '1 second'";
                self.store.sql(end).await;
            }
            Fault::CommitsUnanswered => {
                self.proxy.lose_answers(true);
                sleep(lasting / 4).await;
                self.proxy.lose_answers(false);
            }
            Fault::ModelDown => {
                self.model_outages.fetch_add(1, Relaxed);
                sleep(lasting / 3).await;
                self.model_outages.fetch_sub(1, Relaxed);
            }
        }
        Some(())
    }

    pub async fn strike(&self, place: usize, blow: Blow, lasting: Duration) -> Option<()> {
        let mut slot = self.processes[place].try_lock().ok()?;
        if blow == Blow::Frozen {
            freeze(slot.as_ref()?, lasting).await;
            return Some(());
        }
        self.api_urls.lock().unwrap().remove(&place);
        let process = slot.take()?;
        assert_sound(&process);
        match blow {
            Blow::Stopped => {
                process.signal("TERM");
                process.until_ended_well().await;
            }
            _ => drop(process),
        }
        *slot = Some(self.launch(place).await);
        Some(())
    }

    async fn restart_redis(&self, after: Duration) -> Option<()> {
        let mut redis = self.redis.try_lock().ok()?;
        redis.process = None;
        sleep(after).await;
        redis.start().await;
        Some(())
    }

    async fn cut_database(&self, lasting: Duration) {
        self.proxy.close();
        sleep(lasting).await;
        self.proxy.open();
    }

    /// Every process has found its database and its Redis again, by itself.
    pub async fn assert_recovered(&self) {
        for slot in &self.processes {
            let slot = slot.lock().await;
            let process = slot.as_ref().unwrap();
            assert_sound(process);
            let client = Client::at(&process.url, "");
            until("a process is ready", async || client.get("/readyz").await.status == 200).await;
        }
        let channel =
            self.store.sql("SELECT 'toolsmith:' || id || ':events' FROM installation").await;
        let redis = self.redis.lock().await;
        until("every process listens to Redis", async || {
            let answer = redis.ask(&["PUBSUB", "NUMSUB", &channel[0]]).await.unwrap();
            redis::from_redis_value::<(String, usize)>(answer).unwrap().1 == PROCESSES
        })
        .await;
    }
}

async fn freeze(process: &Process, lasting: Duration) {
    process.signal("STOP");
    sleep(lasting).await;
    process.signal("CONT");
}

fn assert_sound(process: &Process) {
    assert!(!process.log().contains("panicked"), "a process has panicked");
}
