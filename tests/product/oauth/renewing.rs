//! One renewal at a time, whatever the provider, the API or the caller does.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Scene, cause};
use crate::harness::{Process, mentions, until};

/// Starts twenty runs on two processes. Gives them once all have begun and the provider is asked.
async fn twenty_runs(scene: &Scene, other: &Process) -> impl Future<Output = Vec<Value>> + use<> {
    let (asked, admin) = (scene.provider.asked(), &scene.world.admin);
    let runs = [&admin.url, &other.url].repeat(10).into_iter().map(|url| {
        let mut client = admin.clone();
        client.url.clone_from(url);
        async move { client.run("item", json!({})).await }
    });
    let runs = tokio::spawn(join_all(runs));
    until("twenty runs wait for a token", async || {
        let running = admin.get("/v1/runs?status=running").await.expect(200);
        running["data"].as_array().unwrap().len() == 20 && scene.provider.asked() > asked
    })
    .await;
    async { runs.await.unwrap() }
}

/// Passes only if the stored refresh token is the one that the provider now takes.
async fn renews_after_a_401(scene: &Scene) {
    scene.provider.records().access_token = None;
    assert_eq!(scene.run("item").await["error"]["code"], "api_error");
    scene.works().await;
}

#[tokio::test]
async fn twenty_runs_on_two_processes_share_one_refresh_and_its_rotated_token_is_stored() {
    let scene = Scene::expired().await;
    let other = Process::start(scene.world.store.command(&["api"])).await;
    let hanging = scene.provider.gate.write().await;
    let runs = twenty_runs(&scene, &other).await;
    drop(hanging);

    for run in runs.await {
        assert_eq!(run["status"], "succeeded", "{run}");
    }
    assert_eq!(scene.provider.asked(), 2, "the code, and one refresh");
    renews_after_a_401(&scene).await;
}

#[tokio::test]
async fn a_token_endpoint_that_hangs_costs_one_timeout_and_no_money_and_frees_the_lease() {
    let scene = Scene::expired().await;
    let other = Process::start(scene.world.store.command(&["api"])).await;
    let hanging = scene.provider.gate.write().await;
    for run in twenty_runs(&scene, &other).await.await {
        mentions(cause(&run), &["did not answer within 10 s"]);
    }
    assert_eq!(scene.provider.asked(), 2, "the code, and one refresh");
    assert_eq!(scene.world.admin.get("/v1/balance").await.expect(200)["spent"], "0.00");
    let connection = scene.connection().await;
    assert_eq!(connection["status"], "ready");
    mentions(connection["token_error"].as_str().unwrap(), &["did not answer"]);

    // For the abandoned request, if the provider still has it, or else for the next.
    scene.provider.answers_next(503, "");
    drop(hanging);
    until("a run succeeds", async || scene.run("item").await["status"] == "succeeded").await;
}

#[tokio::test]
async fn the_lease_of_a_process_that_dies_runs_out() {
    let mut scene = Scene::expired().await;
    let gate = scene.provider.gate.clone();
    let hanging = gate.write().await;
    let run = scene.world.admin.request(Method::POST, "/v1/actions/item/run");
    tokio::spawn(run.json(&json!({"input": {}})).send());
    until("the refresh has begun", async || scene.provider.asked() == 2).await;
    scene.world.kill();
    scene.provider.records().keeps_refresh_token = true;
    drop(hanging);
    scene.world.start().await;

    scene.works().await;
    // No new refresh token came with that one, so the old must have been kept.
    renews_after_a_401(&scene).await;
}

#[tokio::test]
async fn a_caller_that_hangs_up_does_not_lose_the_rotated_token() {
    let scene = Scene::expired().await;
    let hanging = scene.provider.gate.write().await;
    // Unlike a run, this call is dropped along with its connection.
    let connector = json!({"base_url": format!("{}/api", scene.provider.url)});
    let call = scene.world.admin.request(Method::PUT, "/v1/connectors/shop").json(&connector);
    let call = tokio::spawn(call.send());
    until("the refresh has begun", async || scene.provider.asked() == 2).await;
    call.abort();
    assert!(call.await.unwrap_err().is_cancelled());
    scene.connection().await;
    drop(hanging);

    scene.works().await;
    assert_eq!(scene.provider.asked(), 2);
    renews_after_a_401(&scene).await;
}

#[tokio::test]
async fn a_401_renews_the_token_once_and_resends_nothing() {
    let mut scene = Scene::new().await;
    scene.connect(scene.for_machine()).await;
    scene.world.admin.save_template("write", "POST", "/forbidden").await.expect(201);
    for _ in 0..5 {
        assert_eq!(scene.run("write").await["error"]["code"], "api_error");
    }
    assert_eq!(scene.provider.records().api_requests, ["POST /api/forbidden"; 5]);
    assert_eq!(scene.provider.asked(), 2);
    scene.works().await;
}

#[tokio::test]
async fn a_call_that_waits_for_approval_fetches_no_token() {
    let scene = Scene::expired().await;
    scene.world.admin.save_template("order", "POST", "/orders").await.expect(201);
    let waiting = scene.world.agent.run("order", json!({})).await;
    assert_eq!((&waiting["status"], scene.provider.asked()), (&json!("pending_approval"), 1));

    let approve = format!("/v1/runs/{}/approve", waiting["id"].as_str().unwrap());
    let run = scene.world.admin.post(&approve, json!({})).await.expect(200);
    assert_eq!((&run["status"], scene.provider.asked()), (&json!("succeeded"), 2));
}
