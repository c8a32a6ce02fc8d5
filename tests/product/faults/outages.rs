//! One outage at a time, each at the moment where it would do most harm.

use std::sync::Arc;

use futures::TryStreamExt;
use futures::future::join_all;
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tokio::net::TcpListener;

use super::own_redis::OwnRedis;
use super::proxy::Proxy;
use crate::harness::{Client, Gate, Process, Role, Say, Store, World};
use crate::harness::{assert_ended, brief, brief_called, mentions, until};

/// The worker alone reaches PostgreSQL through the proxy. No lease runs out during the test.
async fn world_behind_proxy() -> (World, Arc<Proxy>) {
    behind_proxy("TOOLSMITH_DATABASE_URL", "3600").await
}

async fn behind_proxy(setting: &str, lease_seconds: &str) -> (World, Arc<Proxy>) {
    let mut world = World::with(&[("TOOLSMITH_LEASE_SECONDS", lease_seconds)]).await;
    let proxy = Proxy::start(&world.store.env[setting]).await;
    let mut worker = world.store.command(&["worker"]);
    worker.env(setting, &proxy.url);
    world.processes[1] = Process::start(worker).await;
    (world, proxy)
}

#[tokio::test]
#[ignore = "needs PostgreSQL; .ci/run includes it"]
async fn a_step_that_ends_while_the_database_is_away_is_kept() {
    let (world, proxy) = world_behind_proxy().await;
    let (drafting, judging) = (Gate::default(), Gate::default());
    world.model.says(Role::Judge, [Say::verdict(true).after(&judging)]);
    world.model.says(Role::Draft, [Say::good_draft().after(&drafting)]);
    let accepted = world.admin.start_build(brief()).await;
    for (role, gate) in [(Role::Draft, &drafting), (Role::Judge, &judging)] {
        world.model.until_asked(role, 1).await;
        proxy.close();
        gate.open();
        let before = proxy.turned_away();
        until("the worker has tried again and again", async || proxy.turned_away() > before + 8)
            .await;
        proxy.open();
    }

    assert_ended(&world.admin.settled(&accepted).await, "succeeded", "0.009");
    assert_eq!([Role::Draft, Role::Judge].map(|role| world.model.requests(role).len()), [1, 1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; .ci/run includes it"]
async fn a_commit_whose_answer_is_lost_counts_once() {
    let (world, proxy) = world_behind_proxy().await;
    let order = "return (await fetch('/orders', {method: 'POST', body: '1'})).json();";
    world.model.says(Role::Draft, [Say::writing(&["POST /orders"], order)]);
    proxy.lose_answers(true);
    let build = world.build(brief()).await;

    assert_ended(&build, "succeeded", "0.009");
    assert_eq!((build["steps"].as_array().unwrap().len(), &build["version"]), (4, &json!(1)));
    assert_eq!(world.shop.requests(), ["POST /orders 1"]);
    // Four steps, the write and the settlement.
    until("every answer has been lost", async || proxy.lost_answers() >= 6).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; .ci/run includes it"]
async fn silent_connections_to_the_database_are_given_up() {
    let (world, proxy) = behind_proxy("TOOLSMITH_DATABASE_URL", "30").await;
    proxy.hush_at_commit();

    assert_ended(&world.build(brief()).await, "succeeded", "0.009");
    world.processes[1].until_logged("PostgreSQL did not answer in time").await;
}

/// A connection keeps the setting that it began with.
async fn begin_connections_read_only(store: &Store, on: bool) {
    let name = &store.sql("SELECT current_database()::text").await[0];
    let alter = format!("ALTER DATABASE {name} SET default_transaction_read_only = {on}");
    let mut connection = PgConnection::connect(&store.env["TOOLSMITH_DATABASE_URL"]).await.unwrap();
    connection.execute("SET default_transaction_read_only = off").await.unwrap();
    connection.execute(AssertSqlSafe(alter)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL; .ci/run includes it"]
async fn a_failover_answers_503_and_not_once_for_each_connection() {
    const CONNECTIONS: usize = 10;
    let mut world = World::with(&[("TOOLSMITH_LEASE_SECONDS", "3600")]).await;
    world.admin.save_template("item", "GET", "/items/1").await.expect(201);
    world.processes.truncate(1);
    let (store, admin) = (&world.store, &world.admin);
    let run = async || admin.post("/v1/actions/item/run", json!({"input": {}})).await;
    let others =
        "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    let mut locker = PgConnection::connect(&store.env["TOOLSMITH_DATABASE_URL"]).await.unwrap();
    begin_connections_read_only(store, true).await;
    let cut = format!("SELECT pg_terminate_backend(pid, 60000) {others}");
    until("a run is refused", async || {
        locker.execute(AssertSqlSafe(cut.clone())).await.unwrap();
        run().await.status != 200
    })
    .await;
    run().await.refused(503, "unavailable");

    // Readers that wait for a lock each take a connection of their own.
    locker.execute("BEGIN; LOCK TABLE ledger").await.unwrap();
    let release = async {
        let waiting = format!("SELECT pid::text {others} AND wait_event_type = 'Lock'");
        until("all wait", async || store.sql(&waiting).await.len() >= CONNECTIONS).await;
        begin_connections_read_only(store, false).await;
        locker.execute("COMMIT").await.unwrap();
    };
    tokio::join!(join_all((0..CONNECTIONS).map(|_| admin.get("/v1/ledger"))), release);

    let mut refused = 0;
    for _ in 0..CONNECTIONS {
        refused += usize::from(run().await.status != 200);
    }
    assert!(refused <= 2, "{refused} runs were refused");
}

#[tokio::test]
#[ignore = "needs PostgreSQL; .ci/run includes it"]
async fn connections_that_a_failover_leaves_read_only_are_given_up() {
    let (world, proxy) = world_behind_proxy().await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::good_draft().after(&gate)]);
    let accepted = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 1).await;

    begin_connections_read_only(&world.store, true).await;
    proxy.close();
    proxy.open();
    gate.open();
    world.processes[1].until_logged("read-only transaction").await;
    begin_connections_read_only(&world.store, false).await;

    assert_ended(&world.admin.settled(&accepted).await, "succeeded", "0.009");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis; .ci/run includes it"]
async fn a_silent_connection_to_redis_is_replaced() {
    let (world, proxy) = behind_proxy("TOOLSMITH_REDIS_URL", "30").await;
    let worker = &world.processes[1];
    worker.until_logged("Redis answers").await;
    proxy.hush();
    worker.until_logged("Redis is away").await;

    let client = Client::at(&worker.url, "");
    until("the worker is ready", async || client.get("/readyz").await.status == 200).await;
    assert_ended(&world.build(brief()).await, "succeeded", "0.009");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis; .ci/run includes it"]
async fn a_redis_that_takes_no_writes_counts_as_away() {
    let redis = OwnRedis::new().await;
    let world = World::with(&[("TOOLSMITH_REDIS_URL", &*redis.url())]).await;
    let worker = &world.processes[1];
    let probe = Client::at(&worker.url, "");
    let primary = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = primary.local_addr().unwrap().port().to_string();
    let replica = (["REPLICAOF", "127.0.0.1", &port], ["REPLICAOF", "NO", "ONE"]);
    let full = (["CONFIG", "SET", "maxmemory", "1"], ["CONFIG", "SET", "maxmemory", "0"]);

    for (fault, repair) in [(&replica.0[..], &replica.1[..]), (&full.0, &full.1)] {
        let latest = |text| worker.log().rfind(text);
        until("it is in use", async || latest("Redis answers") > latest("Redis is away")).await;
        redis.ask(fault).await.unwrap();
        until("it is away", async || latest("Redis answers") < latest("Redis is away")).await;

        mentions(&probe.get("/readyz").await.refused(503, "not_ready"), &["redis"]);
        assert_ended(&world.build(brief_called(fault[0])).await, "succeeded", "0.009");
        redis.ask(repair).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis; .ci/run includes it"]
async fn a_job_whose_data_redis_has_evicted_is_dropped() {
    let redis = OwnRedis::new().await;
    let world = World::with(&[("TOOLSMITH_REDIS_URL", &*redis.url())]).await;
    let installation = &world.store.sql("SELECT id FROM installation").await[0];
    let queue = format!("toolsmith:{installation}:builds");
    redis.ask(&["RPUSH", &format!("{queue}:active"), "01MBBH9NQYK2WPES66WBPYMNFX"]).await.unwrap();

    let active_or_inflight = format!("{queue}:[ai]*");
    until("the job is gone", async || {
        redis.ask(&["KEYS", &active_or_inflight]).await.unwrap() == redis::Value::Array(Vec::new())
    })
    .await;
    assert_ended(&world.build(brief()).await, "succeeded", "0.009");
}

#[tokio::test]
#[ignore = "needs Redis; .ci/run includes it"]
async fn a_redis_url_that_cannot_work_stops_the_start() {
    let redis = OwnRedis::new().await;
    redis.ask(&["CONFIG", "SET", "requirepass", "p@ss"]).await.unwrap();
    let url = |query| format!("{}?{query}", redis.url());
    let store = Store::new(&[("TOOLSMITH_REDIS_URL", &url("pass=p%40ss&db=3"))]).await;
    store.cli_json(&["init"]).await;

    for (wrong, cause) in [
        (redis.url(), "NOAUTH"),
        (url("pass=other"), "WRONGPASS"),
        (url("pass=p%40ss&db=99"), "DB index"),
        ("localhost:6379".to_owned(), "write it as redis://"),
    ] {
        let said = store.says(1, &["audit", "--redis-url", &wrong]).await;
        mentions(&said, &["TOOLSMITH_REDIS_URL", cause]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis; .ci/run includes it"]
async fn everything_works_without_redis_and_returns_to_it() {
    let mut redis = OwnRedis::new().await;
    let settings = [("TOOLSMITH_REDIS_URL", &*redis.url()), ("TOOLSMITH_LEASE_SECONDS", "6")];
    let mut world = World::with(&settings).await;
    let use_everything = async |world: &World, name: &str| {
        let accepted = world.admin.start_build(brief_called(name)).await;
        let stream = world.admin.events(accepted["id"].as_str().unwrap(), 0).await.unwrap();
        let build = stream.try_collect::<Vec<_>>().await.unwrap().pop().unwrap().data;
        assert_ended(&build, "succeeded", "0.009");
        let run = world.admin.run(build["action"].as_str().unwrap(), json!({"id": 2})).await;
        assert_eq!(run["output"]["name"], "bellows");

        let judged = world.model.requests(Role::Judge).len();
        world.model.says(Role::Judge, [Say::Stall(Vec::new()), Say::verdict(true)]);
        let accepted = world.admin.start_build(brief_called(name)).await;
        world.model.until_asked(Role::Judge, judged + 1).await;
        assert_eq!(world.admin.cancel(&accepted).await["status"], "cancelled");
    };

    redis.process.as_ref().unwrap().signal("STOP");
    use_everything(&world, "frozen").await;
    redis.process = None;
    use_everything(&world, "gone").await;
    world.kill();
    world.start().await;
    use_everything(&world, "started without it").await;

    redis.start().await;
    world.processes[1].until_logged("Redis answers").await;
    use_everything(&world, "back").await;
    let finished = redis.ask(&["KEYS", "toolsmith:*:builds:done"]).await.unwrap();
    assert_eq!(finished.as_sequence().unwrap().len(), 1, "the queue is in Redis again");
}

#[tokio::test]
async fn a_new_installation_refuses_a_redis_that_is_not_there() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::new(&[]).await;
    let env = store.env.clone();
    let nowhere = format!("redis+unix://{}/socket", folder.path().display());
    store.env.insert("TOOLSMITH_REDIS_URL".to_owned(), nowhere);

    mentions(&store.says(1, &["init"]).await, &["cannot use TOOLSMITH_REDIS_URL"]);
    store.env = env;
}
