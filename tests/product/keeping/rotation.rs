use reqwest::Method;
use serde_json::json;

use super::{OTHER_KEY, used_world, works};
use crate::external::server::{Remote, reader};
use crate::harness::{Answer, Client, Store, World, mentions};

const KEY: &str = "TOOLSMITH_SECRET_KEY";
const ROTATE: [&str; 4] = ["rotate-key", "--new-secret-key", OTHER_KEY, "--json"];

async fn issue_key_once(admin: &Client) -> Answer {
    let request = admin.request(Method::POST, "/v1/agents/agent/keys");
    Client::send(request.header("idempotency-key", "once")).await
}

/// Gives the path that asks for consent.
async fn add_oauth_connection(world: &World) -> String {
    let url = &world.shop.url;
    let auth = json!({"type": "oauth2", "grant_type": "authorization_code", "client_id": "me",
                      "token_url": format!("{url}/token"), "authorization_url": format!("{url}/ask")});
    let new = json!({"connector": "shop", "environment": "staging", "auth": auth});
    let connection = world.admin.post("/v1/connections", new).await.expect(201);
    format!("/v1/connections/{}/authorize", connection["id"].as_str().unwrap())
}

#[tokio::test]
async fn every_kind_of_secret_opens_with_the_new_key_and_the_old_key_is_refused() {
    let (mut world, remote) = (used_world(&[]).await, Remote::start([reader("read")]).await);
    let old_key = world.store.secret_key();
    world.store.set(KEY, &old_key);
    world.admin.post("/v1/mcp-servers", remote.settings()).await.expect(201);
    world.admin.put("/v1/webhook", json!({"url": world.shop.url})).await.expect(200);
    let authorize = add_oauth_connection(&world).await;
    world.admin.post(&authorize, json!({})).await.expect(200);
    let issued = issue_key_once(&world.admin).await.expect(201);

    mentions(&world.store.says(1, &ROTATE).await, &["another process", "stop every"]);
    world.kill();
    mentions(&world.store.says(1, &["rotate-key"]).await, &["TOOLSMITH_NEW_SECRET_KEY"]);
    let same = ["rotate-key", "--new-secret-key", &old_key];
    mentions(&world.store.says(1, &same).await, &["same as the old"]);
    let rotated = world.store.cli_json(&ROTATE).await;
    for (table, count) in rotated["resealed"].as_object().unwrap() {
        assert_ne!(count, 0, "this test puts no secret in {table}");
    }
    assert_eq!(world.store.cli_json(&ROTATE).await["resealed"], json!({}));
    mentions(&world.store.says(1, &["serve"]).await, &["another secret key", KEY, "rotate-key"]);

    world.store.set(KEY, OTHER_KEY);
    world.start().await;
    works(&world).await;
    assert_eq!(world.admin.run("ext__read", json!({})).await["status"], "succeeded");
    assert_eq!(issue_key_once(&world.admin).await.expect(201), issued);
    world.admin.post(&authorize, json!({})).await.expect(200);

    // Only what the last rotation sealed well can be opened by the next.
    world.kill();
    world.store.says(0, &same).await;
    world.store.set(KEY, &old_key);
}

#[tokio::test]
async fn a_rotation_that_fails_halfway_changes_nothing() {
    let mut world = used_world(&[]).await;
    world.admin.put("/v1/webhook", json!({"url": world.shop.url})).await.expect(200);
    world.kill();
    world
        .store
        .sql("UPDATE webhooks SET sealed_secret = (SELECT sealed_auth FROM connections)")
        .await;

    mentions(&world.store.says(1, &ROTATE).await, &["key is unchanged", "webhooks"]);
    world.start().await;
    works(&world).await;
}

#[tokio::test]
async fn a_key_in_the_data_folder_survives_a_crash_on_either_side_of_the_commit() {
    let mut store = Store::new(&[]).await;
    store.leave_fleet();
    store.env.remove(KEY);
    store.cli_json(&["init"]).await;
    let old_key = store.secret_key();

    store.file("secret.key.new", OTHER_KEY);
    store.cli_json(&["audit"]).await;
    assert_eq!(store.secret_key(), old_key);

    let rotated = store.cli_json(&["rotate-key", "--json"]).await;
    let new_key = store.secret_key();
    assert!(new_key != old_key && new_key != OTHER_KEY && !rotated.to_string().contains(&new_key));
    let retired = std::fs::read_to_string(rotated["old_key_file"].as_str().unwrap()).unwrap();
    assert_eq!(retired.trim(), old_key);

    store.file("secret.key.new", &new_key);
    store.file("secret.key", &old_key);
    store.cli_json(&["audit"]).await;
    assert_eq!(store.secret_key(), new_key);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn a_process_that_was_cut_off_during_a_rotation_writes_nothing() {
    let mut world = World::new().await;
    world.start_only(&["api"]).await;
    world.processes[0].signal("STOP");
    let cut = "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity
               WHERE datname = current_database() AND pid <> pg_backend_pid()";
    world.store.sql(cut).await;
    world.store.cli_json(&ROTATE).await;
    world.store.set(KEY, OTHER_KEY);
    world.processes[0].signal("CONT");

    world.processes[0].until_logged("secret key has changed").await;
    let answer = world.admin.put("/v1/webhook", json!({"url": world.shop.url})).await;
    assert!(answer.status >= 500, "{answer:?}");
    assert_eq!(world.store.count("webhooks").await, 0);
}
