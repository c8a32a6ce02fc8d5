//! What an agent may change and spend.

use futures::future::join_all;
use serde_json::json;

use crate::harness::{World, brief, until};

#[tokio::test]
async fn the_policy_and_the_window_gate_every_change() {
    let world = World::new().await;
    let (admin, agent) = (&world.admin, &world.agent);
    admin.post("/v1/tool-window", json!({"minutes": 30})).await.expect(200);
    let tool = agent.save_template("mine", "GET", "/items").await.expect(201);
    admin.save_template("theirs", "GET", "/items").await.expect(201);
    agent.delete("/v1/actions/theirs").await.refused(403, "not_your_tool");
    admin.put("/v1/agents/agent/actions/theirs", json!({"may_change": true})).await.expect(200);
    agent.delete("/v1/actions/theirs").await.expect(200);

    let all_are_refused = async |code| {
        for answer in [
            agent.post("/v1/builds", brief()).await,
            agent.post("/v1/actions/mine/builds", json!({"feedback": "Faster."})).await,
            agent.save_template("more", "GET", "/items").await,
            agent.put("/v1/actions/mine", tool.clone()).await,
            agent.post("/v1/actions/mine/rollback", json!({"version": 1})).await,
            agent.delete("/v1/actions/mine").await,
            agent.post("/v1/actions/theirs/restore", json!({})).await,
        ] {
            answer.refused(403, code);
        }
    };
    admin.put("/v1/tool-policy", json!({"policy": "never"})).await.expect(200);
    all_are_refused("tool_changes_disabled").await;
    admin.put("/v1/tool-policy", json!({"policy": "window"})).await.expect(200);
    admin.post("/v1/tool-window", json!({"minutes": 0.001})).await.expect(200);
    until("the window has closed by itself", async || {
        agent.get("/v1/tool-window").await.expect(200)["open_until"].is_null()
    })
    .await;
    all_are_refused("tool_window_closed").await;
    agent.post("/v1/tool-window", json!({"minutes": 5})).await.refused(403, "missing_scope");
}

#[tokio::test]
async fn racing_runs_cannot_pass_the_daily_cap() {
    let world = World::with(&[("TOOLSMITH_RUN_PRICE", "0.01")]).await;
    world.admin.save_template("items", "GET", "/items").await.expect(201);
    world.admin.patch("/v1/agents/agent", json!({"daily_cap": "0.03"})).await.expect(200);

    let run = || world.agent.post("/v1/actions/items/run", json!({}));
    for refused in
        join_all((0..12).map(|_| run())).await.into_iter().filter(|one| one.status != 200)
    {
        let message = refused.refused(402, "daily_cap_reached");
        assert!(message.contains("resets at") && message.contains("T00:00:00.000Z"), "{message}");
    }
    assert_eq!(world.shop.requests().len(), 3);
    assert_eq!(world.admin.get("/v1/agents/agent").await.expect(200)["spent_today"], "0.03");

    world.admin.patch("/v1/agents/agent", json!({"daily_cap": null})).await.expect(200);
    run().await.expect(200);
}

#[tokio::test]
async fn a_hold_counts_against_the_cap_and_its_refund_gives_back() {
    let world = World::new().await;
    world.admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(200);
    world.admin.patch("/v1/agents/agent", json!({"daily_cap": "0.50"})).await.expect(200);
    world.agent.settled(&world.agent.post("/v1/builds", brief()).await.expect(202)).await;

    let refusal = world.agent.post("/v1/builds", brief()).await.refused(402, "daily_cap_reached");
    assert!(refusal.contains("$0.491 left"), "{refusal}");
    let mut smaller = brief();
    smaller["hold"] = json!("0.491");
    world.agent.settled(&world.agent.post("/v1/builds", smaller).await.expect(202)).await;
}

#[tokio::test]
async fn a_change_touches_only_its_fields_and_grants_only_what_the_key_holds() {
    let world = World::new().await;
    let deputy = world.admin.new_agent(json!({"key": "deputy", "scopes": ["admin"]})).await;
    let terms = json!({"groups": ["sales"], "attended": true, "daily_cap": "1.00"});
    let mut expected = deputy.patch("/v1/agents/agent", terms).await.expect(200);
    assert_eq!((&expected["groups"], &expected["attended"]), (&json!(["sales"]), &json!(true)));
    expected["scopes"] = json!(["actions:run"]);
    let fewer = json!({"scopes": ["actions:run"]});
    assert_eq!(deputy.patch("/v1/agents/agent", fewer.clone()).await.expect(200), expected);
    world.agent.get("/v1/balance").await.refused(403, "missing_scope");

    world
        .agent
        .patch("/v1/agents/agent", json!({"daily_cap": null}))
        .await
        .refused(403, "missing_scope");
    deputy
        .patch("/v1/agents/deputy", json!({"scopes": ["operator"]}))
        .await
        .refused(403, "missing_scope");
    deputy
        .patch("/v1/agents/admin", json!({"sees": "attached"}))
        .await
        .refused(403, "missing_scope");
    world.admin.patch("/v1/agents/admin", fewer).await.refused(422, "invalid_request");
    deputy.patch("/v1/agents/agent", json!({"groups": ["a b"]})).await.refused(422, "invalid_key");
}
