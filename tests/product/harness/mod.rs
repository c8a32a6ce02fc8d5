mod client;
mod events;
mod library;
mod model;
mod process;
mod shop;
mod terminal;
mod usage;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use axum::serve::ListenerExt;
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;

pub use client::{Answer, Client};
pub use events::StoredEvent;
pub use model::{Gate, Model, Role, Say};
pub use process::Process;
pub use shop::{Shop, TOKEN};
pub use terminal::Terminal;
pub use usage::{NO_MODEL, column, mentions, script, with};

/// An installation with a scripted model and a scripted API. Dropping it audits the ledger.
pub struct World {
    pub model: Model,
    pub shop: Shop,
    /// Holds every scope.
    pub admin: Client,
    /// Holds `actions:*`, and sees all.
    pub agent: Client,
    pub store: Store,
    /// The first serves the API, and the last works on builds.
    pub processes: Vec<Process>,
}

/// Settings and a place for data, with nothing running.
pub struct Store {
    pub folder: TempDir,
    pub env: BTreeMap<String, String>,
}

impl Store {
    pub async fn new(settings: &[(&str, &str)]) -> Self {
        sandbox::install_tls();
        let folder = tempfile::tempdir().unwrap();
        // One compiled JavaScript engine serves every test.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("engine");
        let defaults = [
            ("TOOLSMITH_DATA_DIR", folder.path().to_str().unwrap()),
            ("TOOLSMITH_CACHE_DIR", cache.to_str().unwrap()),
            ("TOOLSMITH_LISTEN", "127.0.0.1:0"),
            ("TOOLSMITH_ALLOW_PRIVATE", "127.0.0.1/32"),
            ("TOOLSMITH_RATE_LIMIT", "0"),
            ("TOKIO_WORKER_THREADS", "2"),
        ];
        let mut env = fleet_settings().await;
        env.extend(
            defaults
                .iter()
                .chain(settings)
                .map(|(name, value)| (name.to_string(), value.to_string())),
        );
        Self { folder, env }
    }

    pub fn is_fleet(&self) -> bool {
        self.env.contains_key("TOOLSMITH_DATABASE_URL")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolsmith"));
        command.args(arguments).env_clear().envs(&self.env);
        command
    }

    pub async fn cli(&self, arguments: &[&str]) -> Output {
        tokio::process::Command::from(self.command(arguments)).output().await.unwrap()
    }

    /// Reaches behind the product, to tamper or to let time pass. Gives the first column, of text.
    pub async fn sql(&self, statement: &str) -> Vec<String> {
        let statement = AssertSqlSafe(statement.to_owned());
        if let Some(url) = self.env.get("TOOLSMITH_DATABASE_URL") {
            let mut connection = PgConnection::connect(url).await.unwrap();
            return sqlx::query_scalar(statement).fetch_all(&mut connection).await.unwrap();
        }
        let mut connection = self.sqlite().await;
        let column = sqlx::query_scalar(statement).fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        column
    }

    async fn sqlite(&self) -> SqliteConnection {
        let file = SqliteConnectOptions::new().filename(self.folder.path().join("toolsmith.db"));
        SqliteConnection::connect_with(&file.busy_timeout(Duration::from_secs(60))).await.unwrap()
    }

    /// Stops `process` at a moment when it does not hold SQLite's one lock for writing.
    pub async fn freeze(&self, process: &Process) {
        if self.is_fleet() {
            return process.signal("STOP");
        }
        let mut connection = self.sqlite().await;
        sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut connection).await.unwrap();
        process.signal("STOP");
        connection.close().await.unwrap();
    }

    /// What a command that must succeed prints.
    pub async fn cli_json(&self, arguments: &[&str]) -> Value {
        let output = self.cli(arguments).await;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let was_used = self.is_fleet() || self.folder.path().join("toolsmith.db").exists();
        if was_used && !std::thread::panicking() {
            let audit = self.command(&["audit"]).output().unwrap();
            let said = String::from_utf8_lossy(&[audit.stdout, audit.stderr].concat()).into_owned();
            let is_sound = audit.status.success() || said.contains("there is no store");
            assert!(is_sound, "the ledger does not add up: {said}");
        }
    }
}

/// A database of this test's own, if a fleet is asked for.
async fn fleet_settings() -> BTreeMap<String, String> {
    let Ok(server) = std::env::var("TOOLSMITH_TEST_DATABASE_URL") else { return BTreeMap::new() };
    let name = shared::ids::new("test");
    let mut connection = PgConnection::connect(&server).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .execute(&mut connection)
        .await
        .unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    BTreeMap::from([
        ("TOOLSMITH_DATABASE_URL".to_owned(), url.into()),
        ("TOOLSMITH_REDIS_URL".to_owned(), std::env::var("TOOLSMITH_TEST_REDIS_URL").unwrap()),
        ("TOOLSMITH_SECRET_KEY".to_owned(), format!("{}=", "A".repeat(43))),
    ])
}

impl World {
    /// With the connector `shop`, whose connection allows writes in tests.
    pub async fn new() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        let world = Self::unconnected(settings).await;
        world.shop.connect(&world.admin, "shop", "writes").await;
        world
    }

    /// The model costs $3, $15 and, cached, $0.30 a million tokens. A blank `OPENAI_BASE_URL`
    /// takes it away.
    pub async fn unconnected(settings: &[(&str, &str)]) -> Self {
        let (model, shop) = (Model::start().await, Shop::start().await);
        let model_settings = [
            ("OPENAI_BASE_URL", model.url.as_str()),
            ("TOOLSMITH_MODEL", "scripted"),
            ("TOOLSMITH_MODEL_PRICE", "3,15,0.3"),
        ];
        let store = Store::new(&[&model_settings, settings].concat()).await;
        let keys = store.cli_json(&["init"]).await;
        let client = |key: &str| Client::new(keys[key].as_str().unwrap());
        let (admin, agent) = (client("api_key"), client("agent_key"));
        let mut world = Self { model, shop, admin, agent, store, processes: Vec::new() };
        world.start().await;
        world
    }

    pub async fn start(&mut self) {
        let commands = if self.store.is_fleet() { &["api", "worker"][..] } else { &["serve"] };
        self.start_only(commands).await;
    }

    pub async fn start_only(&mut self, commands: &[&str]) {
        let starting =
            commands.iter().map(|command| Process::start(self.store.command(&[command])));
        self.processes = futures::future::join_all(starting).await;
        self.admin.url.clone_from(&self.processes[0].url);
        self.agent.url.clone_from(&self.processes[0].url);
    }

    /// Without warning, as a crash would.
    pub fn kill(&mut self) {
        self.processes.clear();
    }

    /// Crashes, and starts again once every lease and every run's deadline has passed.
    pub async fn crash_and_recover(&mut self) {
        self.kill();
        self.store.sql("UPDATE builds SET lease_until = 0, offered_until = 0").await;
        self.store.sql("UPDATE runs SET deadline = 0 WHERE status = 'running'").await;
        self.start().await;
    }

    /// Starts a build as the admin, and waits for its end.
    pub async fn build(&self, brief: Value) -> Value {
        self.admin.settled(&self.admin.start_build(brief).await).await
    }
}

/// A brief that [`Say::good_draft`] fulfils.
pub fn brief() -> Value {
    json!({"description": "Give the name of an item.", "connector": "shop", "example_input": {"id": 1}})
}

/// The same brief in other words, so that it is another build.
pub fn brief_called(name: impl std::fmt::Display) -> Value {
    let mut brief = brief();
    brief["description"] = json!(format!("Give the name of an item ({name})."));
    brief
}

/// The name of the [`brief_called`] that a prompt is about.
pub fn name_in(prompt: &str) -> &str {
    let (_, rest) = prompt.split_once("name of an item (").unwrap();
    rest.split_once(')').unwrap().0
}

/// Checks how a build ended: its error's code if it has one, and otherwise its status.
#[track_caller]
pub fn assert_ended(build: &Value, ending: &str, cost: &str) {
    let found = build["error"]["code"].as_str().or(build["status"].as_str());
    assert_eq!((found, build["cost"].as_str()), (Some(ending), Some(cost)), "{build}");
}

pub async fn until(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if has_happened().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("waited in vain until {what}");
}

/// Serves `router` on a loopback port until the test ends, and gives its URL.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}
