//! `toolsmith doctor`.

use serde_json::{Value, json};

use crate::harness::{NO_MODEL, Role, Say, Store, TOKEN, World, brief, mentions, serve};

/// Each check as `status check: message fix`.
async fn findings(store: &Store, exit_code: i32, flags: &[&str]) -> Vec<String> {
    let output = store.cli(&[&["doctor", "--json"], flags].concat()).await;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(exit_code), "{report:#}");
    let line = |check: &Value| {
        let [status, name, message, fix] =
            ["status", "check", "message", "fix"].map(|it| check[it].as_str().unwrap_or_default());
        assert_eq!(fix.is_empty(), status == "ok", "{check}");
        format!("{status} {name}: {message} {fix}")
    };
    report["checks"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn finds(findings: &[String], parts: &[&str]) {
    let fits = |line: &String| parts.iter().all(|part| line.contains(part));
    assert!(findings.iter().any(fits), "{parts:?} is not in {findings:#?}");
}

#[tokio::test]
async fn a_sound_installation_passes_here_and_from_afar() {
    let world = World::new().await;
    let found = findings(&world.store, 0, &[]).await;
    assert!(found.iter().all(|line| line.starts_with("ok ")), "{found:#?}");
    finds(&found, &["price", "$3.00 in, $15.00 out"]);
    finds(&found, &["queue", "1 worker"]);
    finds(&found, &["connection", "`shop`", "/items answers 200"]);
    mentions(&world.store.says(0, &["doctor"]).await, &["✓ model", "✓ store", "0 problems"]);
    assert_eq!(world.admin.balance().await, ["10.00", "0.00", "0.00"]);

    let (laptop, url) = (Store::new(&[]).await, world.admin.url.as_str());
    let with_key =
        async |code, key| findings(&laptop, code, &["--url", url, "--api-key", key]).await;
    finds(&with_key(0, &world.admin.api_key).await, &["ok connection"]);
    finds(&with_key(0, &world.agent.api_key).await, &["skipped queue"]);
    let console = ["--url", &format!("{url}/console"), "--api-key", &world.admin.api_key];
    finds(&findings(&laptop, 0, &console).await, &["ok connection"]);
    finds(&with_key(1, "wrong").await, &["failed key", "TOOLSMITH_API_KEY"]);
}

#[tokio::test]
async fn each_fault_is_found_in_one_pass_with_its_fix() {
    let mut world = World::new().await;
    let admin = world.admin.clone();
    let auth = json!({"type": "bearer", "token": format!("{TOKEN}-stale")});
    let stale = json!({"connector": "shop", "environment": "staging", "auth": auth});
    admin.post("/v1/connections", stale).await.expect(201);
    admin
        .post("/v1/connectors", json!({"key": "bare", "base_url": world.shop.url}))
        .await
        .expect(201);
    world.model.says(Role::Research, [Say::Raw(401, "bad key".into())]);
    world.kill();
    world.store.sql("UPDATE servers SET seen_at = 0").await;
    world.start_only(&["api"]).await;
    world.admin.start_build(brief()).await;

    let found = findings(&world.store, 1, &[]).await;
    finds(&found, &["failed model", "401", "OPENAI_API_KEY"]);
    finds(&found, &["failed queue", "1 waiting", "toolsmith worker"]);
    finds(&found, &["failed connection", "staging", "401", "PATCH /v1/connections/"]);
    finds(&found, &["warning connection", "`bare` has none"]);
    finds(&found, &["ok connection", "production"]);
    assert!(!found.concat().contains(TOKEN));

    world.kill();
    let not_redis = serve(axum::Router::new()).await.replace("http", "redis");
    let flags = ["--model-price", "", "--redis-url", &not_redis, "--allow-private", ""];
    let found = findings(&world.store, 1, &flags).await;
    finds(&found, &["failed model", "price", "TOOLSMITH_MODEL_PRICE"]);
    finds(&found, &["failed redis", "TOOLSMITH_REDIS_URL"]);
    finds(
        &found,
        &["failed connection", "production", "restart it", "Set TOOLSMITH_ALLOW_PRIVATE"],
    );
    let other_key = format!("B{}=", "A".repeat(42));
    finds(&findings(&world.store, 1, &["--secret-key", &other_key]).await, &["another secret key"]);
}

#[tokio::test]
async fn a_new_machine_is_told_how_to_begin() {
    let store = Store::new(&NO_MODEL).await;
    let found = findings(&store, 1, &[]).await;
    finds(&found, &["warning model", "OPENAI_API_KEY"]);
    finds(&found, &["failed store", "toolsmith init"]);
    assert!(!store.folder.path().join("toolsmith.db").exists());
}

#[tokio::test]
async fn a_store_without_its_key_file_is_told_to_put_it_back() {
    let store = Store::new(&[("TOOLSMITH_DATABASE_URL", ""), ("TOOLSMITH_SECRET_KEY", "")]).await;
    store.cli_json(&["init"]).await;
    let [key, aside] = ["secret.key", "aside"].map(|name| store.folder.path().join(name));
    std::fs::rename(&key, &aside).unwrap();
    finds(&findings(&store, 1, &[]).await, &["failed store", "Put back the secret.key"]);
    std::fs::rename(aside, key).unwrap();
}
