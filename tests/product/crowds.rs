//! Many calls at once share reads and commits, and each still gets its own answer.

use std::time::Duration;

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::console::Visitor;
use crate::harness::{Answer, Client, TOKEN, World, script};

async fn call(client: &Client, key: &str, input: Value) -> Answer {
    client.post(&format!("/v1/actions/{key}/run"), json!({"input": input})).await
}

#[tokio::test]
async fn a_crowd_spends_the_balance_and_a_cap_to_the_last_cent_and_no_further() {
    let world = World::with(&[("TOOLSMITH_RUN_PRICE", "0.10")]).await;
    world.admin.save_template("item", "GET", "/items/1").await.expect(201);
    let agent =
        json!({"key": "capped", "scopes": ["actions:run"], "sees": "all", "daily_cap": "1.75"});
    let capped = world.admin.new_agent(agent).await;

    for (client, refusal, paid) in
        [(&capped, "daily_cap_reached", 17), (&world.agent, "insufficient_balance", 83)]
    {
        let answers = join_all((0..120).map(|_| call(client, "item", json!({})))).await;
        let (ran, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(|it| it.status == 200);
        assert_eq!(ran.len(), paid);
        refused.into_iter().for_each(|answer| drop(answer.refused(402, refusal)));
    }
    assert_eq!(world.admin.balance().await, ["0.00", "0.00", "10.00"]);
    assert_eq!(world.shop.requests().len(), 100);
    assert_eq!(world.store.sql("SELECT id FROM runs").await.len(), 100);
    assert_eq!(world.admin.get("/v1/agents/capped").await.expect(200)["spent_today"], "1.70");
}

#[tokio::test]
async fn each_answer_in_a_crowd_is_its_own_record_even_after_a_crash() {
    let mut world = World::with(&[("TOOLSMITH_RUN_PRICE", "0.01")]).await;
    let body = "console.log(input.n); if (input.n % 3 == 0) throw new Error(`no ${input.n}`); return input.n;";
    world.admin.post("/v1/actions", script("echo", body)).await.expect(201);
    let twice = (0..80).map(|n| {
        let request = world.admin.request(Method::POST, "/v1/actions/echo/run");
        let (n, key) = (n / 2, (n / 2).to_string());
        Client::send(request.header("idempotency-key", key).json(&json!({"input": {"n": n}})))
    });
    let runs: Vec<_> = join_all(twice).await.into_iter().map(|answer| answer.expect(200)).collect();
    world.crash_and_recover().await;

    for (n, pair) in runs.chunks(2).enumerate() {
        let path = format!("/v1/runs/{}", pair[0]["id"].as_str().unwrap());
        let stored = world.admin.get(&path).await.expect(200);
        assert_eq!([&pair[0], &pair[1]], [&stored, &stored]);
        assert_eq!(stored["output"], if n % 3 == 0 { Value::Null } else { json!(n) });
    }
    assert_eq!(world.admin.balance().await[2], "0.40");
}

#[tokio::test]
async fn a_change_on_one_server_holds_for_the_next_call_on_another() {
    let mut world = World::new().await;
    world.kill();
    world.start_only(&["api", "api"]).await;
    let admin = &world.admin;
    let elsewhere = Client::at(&world.processes[1].url, &world.agent.api_key);
    let outcome = async || {
        let Answer { body, .. } = call(&elsewhere, "item", json!({})).await;
        body["error"]["code"].as_str().or(body["status"].as_str()).unwrap().to_owned()
    };
    admin.save_template("item", "GET", "/items/1").await.expect(201);
    assert_eq!(outcome().await, "succeeded");

    let connections = admin.get("/v1/connections").await.expect(200);
    let connection = format!("/v1/connections/{}", connections["data"][0]["id"].as_str().unwrap());
    for (token, expected) in [("not-the-token", "api_error"), (TOKEN, "succeeded")] {
        let auth = json!({"auth": {"type": "bearer", "token": token}});
        admin.patch(&connection, auth).await.expect(200);
        assert_eq!(outcome().await, expected);
    }
    admin.delete("/v1/actions/item").await.expect(200);
    assert_eq!(outcome().await, "not_found");
    admin.post("/v1/actions/item/restore", json!({})).await.expect(200);
    assert_eq!(outcome().await, "succeeded");
    admin.delete(&connection).await.expect(200);
    assert_eq!(outcome().await, "no_connection");

    let keys = admin.get("/v1/agents/agent/keys").await.expect(200);
    let key = keys["data"][0]["id"].as_str().unwrap();
    admin.delete(&format!("/v1/agents/agent/keys/{key}")).await.expect(200);
    assert_eq!(outcome().await, "invalid_api_key");
}

#[tokio::test]
async fn a_key_past_its_rate_is_refused_and_others_are_not() {
    let world = World::unconnected(&[("TOOLSMITH_RATE_LIMIT", "5")]).await;
    let flood = (0..200).map(|_| world.agent.request(Method::GET, "/v1/balance").send());
    let answers: Vec<_> = join_all(flood).await.into_iter().map(Result::unwrap).collect();
    let (served, refused): (Vec<_>, Vec<_>) =
        answers.into_iter().partition(|it| it.status() == 200);

    assert!(served.len() >= 5 && !refused.is_empty());
    for refusal in refused {
        assert_eq!(refusal.status(), 429);
        assert_eq!(refusal.headers()["retry-after"], "1");
        assert!(refusal.text().await.unwrap().contains("TOOLSMITH_RATE_LIMIT"));
    }
    world.admin.get("/v1/balance").await.expect(200);

    let visitor =
        Visitor::of(&world.admin.new_agent(json!({"key": "person", "scopes": ["admin"]})).await)
            .await;
    let pages = join_all((0..200).map(|_| visitor.get("/console/tools"))).await;
    assert!(pages.iter().any(|page| page.status == 429));
}

#[tokio::test]
async fn a_body_that_comes_late_does_not_run_a_tool_that_has_gone_since() {
    let world = World::new().await;
    world.admin.save_template("item", "GET", "/items/1").await.expect(201);
    world.agent.run("item", json!({})).await;

    let (send_body, body) = futures::channel::oneshot::channel::<&str>();
    let body = reqwest::Body::wrap_stream(futures::stream::once(body));
    let slow = tokio::spawn(Client::send(
        world.agent.request(Method::POST, "/v1/actions/item/run").body(body),
    ));
    let pause = || tokio::time::sleep(Duration::from_millis(300));
    pause().await;
    world.admin.delete("/v1/actions/item").await.expect(200);
    pause().await;
    send_body.send("{}").unwrap();
    slow.await.unwrap().refused(404, "not_found");
}

#[tokio::test]
async fn a_result_is_kept_until_the_store_takes_it() {
    let world = World::new().await;
    let body =
        "await fetch('/items/1'); await new Promise(done => setTimeout(done, 1000)); return 7;";
    world.admin.post("/v1/actions", script("slow", body)).await.expect(201);
    let outage = async {
        world.shop.until_sent("GET /items/1").await;
        world.store.sql("ALTER TABLE runs RENAME COLUMN logs TO away").await;
        tokio::time::sleep(Duration::from_secs(2)).await;
        world.store.sql("ALTER TABLE runs RENAME COLUMN away TO logs").await;
    };
    let (run, ()) = tokio::join!(world.admin.run("slow", json!({})), outage);
    assert_eq!(run["output"], 7);
}
