//! Running tools: what they may reach, what is recorded and charged, limits and drift.

use serde_json::{Value, json};

use crate::harness::{Role, World, column, mentions, script, until, with};

#[tokio::test]
async fn a_run_is_held_to_its_operations_recorded_and_charged() {
    let world = World::with(&[("TOOLSMITH_RUN_PRICE", "4")]).await;
    let (admin, agent) = (&world.admin, &world.agent);
    let code = "console.log('asking'); return (await fetch(input.path)).json();";
    let schema = json!({"type": "object", "required": ["path"]});
    let fields = json!({"operations": ["GET /items/{id}"], "input_schema": schema});
    admin.post("/v1/actions", with(script("get", code), fields)).await.expect(201);
    let refusal = async |body: Value| agent.post("/v1/actions/get/run", body).await;

    let run = agent.run("get", json!({"path": "/items/2"})).await;
    assert_eq!([&run["status"], &run["cost"], &run["agent"]], ["succeeded", "4.00", "agent"]);
    assert_eq!(column(&run["requests"], "status"), json!([200]));
    mentions(&run["logs"].to_string(), &["asking"]);
    let path = format!("/v1/runs/{}", run["id"].as_str().unwrap());
    assert_eq!(agent.get(&path).await.expect(200), run);

    mentions(&refusal(json!({"input": {}})).await.refused(422, "invalid_input"), &["path"]);
    let strayed = agent.run("get", json!({"path": "/echo"})).await;
    assert_eq!([&strayed["error"]["code"], &strayed["cost"]], ["request_not_allowed", "4.00"]);
    refusal(json!({"input": {"path": "/items/1"}})).await.refused(402, "insufficient_balance");

    assert_eq!(world.shop.requests(), ["GET /items/2"]);
    let listed = agent.get("/v1/runs?action=get").await.expect(200);
    assert_eq!(column(&listed["data"], "status"), json!(["failed", "succeeded"]));
    let balance = agent.get("/v1/balance").await.expect(200);
    assert_eq!(balance, json!({"available": "2.00", "held": "0.00", "spent": "8.00"}));
}

#[tokio::test]
async fn five_failures_in_a_row_flag_a_tool_and_offer_a_rebuild() {
    let world = World::new().await;
    let admin = &world.admin;
    admin.save_template("item", "GET", "/items/{{input.id}}").await.expect(201);
    let drift_after = async |ids: &[i64]| {
        for id in ids {
            admin.run("item", json!({"id": id})).await;
        }
        admin.get("/v1/actions/item").await.expect(200)["drift"].take()
    };

    assert_eq!(drift_after(&[9, 9, 9, 9, 1, 9, 9, 9, 9]).await, Value::Null);
    let drift = drift_after(&[9]).await;
    assert_eq!(drift["failed_runs"], 5);
    assert_eq!(admin.get("/v1/balance").await.expect(200)["available"], "10.00");
    assert!(world.model.requests(Role::Draft).is_empty());

    let rebuild = with(drift["rebuild"].clone(), json!({"example_input": {"id": 1}}));
    let accepted = admin.post("/v1/actions/item/builds", rebuild).await.expect(202);
    assert_eq!(admin.settled(&accepted).await["version"], 2);
    mentions(&world.model.prompts(Role::Draft)[0], &["no such item"]);
    assert_eq!(drift_after(&[]).await, Value::Null);
}

#[tokio::test]
async fn runaway_code_is_stopped_while_other_runs_go_on() {
    let world = World::new().await;
    let admin = &world.admin;
    for (key, code) in [
        ("endless", "await fetch('/items/1'); for (;;);"),
        ("greedy", "for (const all = []; ; ) all.push(new Uint8Array(1 << 22));"),
        ("recursive", "const down = (n) => down(n + 1) + 1; return down(0);"),
        ("sound", "return 'fine';"),
    ] {
        admin.post("/v1/actions", script(key, code)).await.expect(201);
    }
    let others = async {
        until("the endless loop has begun", async || !world.shop.requests().is_empty()).await;
        assert_eq!(admin.run("sound", json!({})).await["output"], "fine");
        let running = admin.get("/v1/runs?status=running").await.expect(200);
        assert_eq!(column(&running["data"], "action"), json!(["endless"]));
        assert_eq!(admin.run("greedy", json!({})).await["error"]["code"], "memory_limit");
        mentions(&admin.run("recursive", json!({})).await["error"].to_string(), &["RangeError"]);
    };
    let (endless, ()) = tokio::join!(admin.run("endless", json!({})), others);
    assert_eq!(endless["error"]["code"], "cpu_limit");
}
