//! Holds, refunds, the run price and the audit.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Client, Gate, Role, Say, World, assert_ended, brief, brief_called, until};

/// Oldest first, each as `hold 0.50`.
async fn entries(world: &World) -> Vec<String> {
    let page = world.admin.get("/v1/ledger").await.expect(200);
    let line = |entry: &Value| format!("{} {}", entry["kind"], entry["amount"]).replace('"', "");
    page["data"].as_array().unwrap().iter().rev().map(line).collect()
}

#[tokio::test]
async fn eight_failures_refund_the_rest_and_leave_a_draft_that_can_be_saved() {
    let world = World::new().await;
    world.model.says(Role::Judge, [Say::verdict(false)]);
    let build = world.build(brief()).await;

    assert_ended(&build, "attempts_exhausted", "0.072");
    assert_eq!((&build["attempts"], &build["refund"]), (&json!(8), &json!("0.428")));
    assert_eq!(world.admin.balance().await, ["9.928", "0.00", "0.072"]);
    assert_eq!(
        entries(&world).await,
        ["credit 10.00", "hold 0.50", "settlement 0.072", "refund 0.428"]
    );

    world.admin.get("/v1/actions/item_name").await.refused(404, "not_found");
    world.admin.post("/v1/actions", build["draft"].clone()).await.expect(201);
    assert_eq!(world.agent.run("item_name", json!({"id": 2})).await["output"]["name"], "bellows");
}

#[tokio::test]
async fn racing_builds_cannot_overdraw() {
    let world = World::new().await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::good_draft().after(&gate)]);
    let racing = (0..50).map(|number| {
        let mut brief = brief_called(number);
        brief["hold"] = json!("3");
        world.admin.post("/v1/builds", brief)
    });
    let (accepted, refused): (Vec<_>, Vec<_>) =
        join_all(racing).await.into_iter().partition(|answer| answer.status == 202);

    assert_eq!(accepted.len(), 3);
    for answer in refused {
        assert!(answer.refused(402, "insufficient_balance").contains("has $1.00 available"));
    }
    assert_eq!(world.admin.balance().await, ["1.00", "9.00", "0.00"]);

    // All three drafts propose one key, and settle together.
    gate.open();
    for answer in accepted {
        assert_ended(&world.admin.settled(&answer.body).await, "succeeded", "0.009");
    }
    assert_eq!(world.admin.balance().await, ["9.973", "0.00", "0.027"]);
}

#[tokio::test]
async fn builds_cancellations_and_runs_race_across_two_workers_without_a_fault() {
    let mut world =
        World::with(&[("TOOLSMITH_RUN_PRICE", "0.01"), ("TOOLSMITH_BUILD_HOLD", "0.2")]).await;
    world.kill();
    world.start_only(&["serve", "serve"]).await;
    let admin = &world.admin;
    admin.save_template("item", "GET", "/items/1").await.expect(201);
    let racing = (0..30).map(async |number| {
        let accepted = admin.start_build(brief_called(number)).await;
        for _ in 0..number % 5 {
            assert_eq!(admin.run("item", json!({})).await["status"], "succeeded");
        }
        match number % 2 {
            0 => assert_ended(&admin.settled(&accepted).await, "succeeded", "0.009"),
            _ => {
                let (one, other) = tokio::join!(admin.cancel(&accepted), admin.cancel(&accepted));
                assert!(one == other && one["error"].is_null(), "{one} {other}");
            }
        }
    });
    join_all(racing).await;

    assert_eq!(admin.balance().await[1], "0.00");
    for log in world.processes.iter().map(|process| process.log()) {
        // A push that takes half a second is no fault: the worker keeps the builds for itself.
        let log = log.replace("cannot push builds to Redis; keeping them error=deadline", "");
        assert!(!log.contains("ERROR") && !log.contains("cannot"), "{log}");
    }
}

#[tokio::test]
async fn a_retried_request_is_one_build_with_one_hold() {
    let world = World::new().await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::give_up().after(&gate)]);
    let send = |brief: Value, key: Option<&str>| {
        let request = world.admin.request(Method::POST, "/v1/builds").json(&brief);
        Client::send(
            key.iter().fold(request, |request, key| request.header("idempotency-key", *key)),
        )
    };
    let keys = [None, Some("first"), Some("second")].repeat(4);
    let answers = join_all(keys.into_iter().map(|key| send(brief(), key))).await;
    let builds: Vec<_> = answers.into_iter().map(|answer| answer.expect(202)).collect();

    assert!(builds.iter().all(|build| build["id"] == builds[0]["id"]), "{builds:?}");
    assert_eq!(world.admin.balance().await, ["9.50", "0.50", "0.00"]);

    gate.open();
    world.admin.settled(&builds[0]).await;
    assert_eq!(send(brief(), Some("second")).await.expect(202)["id"], builds[0]["id"]);
    send(brief_called("other"), Some("first")).await.refused(409, "idempotency_key_reused");
    assert_eq!(world.admin.balance().await, ["9.9955", "0.00", "0.0045"]);
}

#[tokio::test]
async fn a_run_whose_tool_fails_is_charged_and_one_that_a_crash_cuts_off_is_refunded() {
    let mut world = World::with(&[("TOOLSMITH_RUN_PRICE", "4")]).await;
    world.admin.save_template("broken", "GET", "/status/500").await.expect(201);
    world.admin.save_template("slow", "GET", "/hang").await.expect(201);
    let failed = world.agent.run("broken", json!({})).await;
    assert_eq!([&failed["status"], &failed["cost"]], ["failed", "4.00"]);

    let slow = world.agent.request(Method::POST, "/v1/actions/slow/run");
    tokio::spawn(slow.json(&json!({"input": {}})).send());
    world.shop.until_sent("GET /hang").await;
    let unpaid = world.agent.post("/v1/actions/broken/run", json!({"input": {}})).await;
    unpaid.refused(402, "insufficient_balance");
    world.crash_and_recover().await;
    until("the run is refunded", async || world.admin.balance().await[0] == "6.00").await;

    let cut_off = &world.admin.get("/v1/runs").await.expect(200)["data"][0];
    assert_eq!([&cut_off["error"]["code"], &cut_off["cost"]], ["interrupted", "0.00"]);
    assert_eq!(
        entries(&world).await[1..],
        ["run_charge 4.00", "run_charge 4.00", "run_refund 4.00"]
    );
    assert_eq!(world.shop.requests(), ["GET /status/500", "GET /hang"]);
}

#[tokio::test]
async fn credit_is_added_beside_a_running_server() {
    let world = World::unconnected(&[]).await;
    let balance = world.store.cli_json(&["credit", "2.5", "--note", "A top-up"]).await;

    assert_eq!(balance["available"], "12.50");
    for amount in ["0", "-1", "1000000000"] {
        assert!(!world.store.cli(&["credit", amount]).await.status.success(), "{amount}");
    }
    assert_eq!(entries(&world).await, ["credit 10.00", "credit 2.50"]);
}

#[tokio::test]
async fn the_audit_finds_any_amount_that_has_been_tampered_with() {
    let world = World::with(&[("TOOLSMITH_RUN_PRICE", "0.01")]).await;
    assert_ended(&world.build(brief()).await, "succeeded", "0.009");
    world.agent.run("item_name", json!({"id": 1})).await;

    for (table, column, rows, fault) in [
        ("workspaces", "available", "TRUE", "available, but its entries give"),
        ("workspaces", "held", "TRUE", "held, but its open builds give"),
        ("ledger", "amount", "kind = 'credit'", "available, but its entries give"),
        ("ledger", "amount", "kind = 'refund'", "build bld_"),
        ("build_steps", "cost", "kind = 'draft'", "build bld_"),
        ("runs", "cost", "TRUE", "run run_"),
        ("daily_spending", "amount", "TRUE", "its daily totals give"),
    ] {
        let add = |nanos| format!("UPDATE {table} SET {column} = {column} + {nanos} WHERE {rows}");
        world.store.sql(&add(1)).await;
        let audit = world.store.cli(&["audit"]).await;
        let said = String::from_utf8_lossy(&audit.stdout);
        assert!(!audit.status.success() && said.contains(fault), "{table}.{column}: {said}");
        world.store.sql(&add(-1)).await;
    }
}
