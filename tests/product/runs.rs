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

#[tokio::test]
async fn every_mix_of_filters_pages_through_exactly_its_runs() {
    let world = World::new().await;
    let admin = &world.admin;
    for key in ["even", "odd"] {
        admin.save_template(key, "GET", "/items").await.expect(201);
    }
    // Each tool has its own agent, but for a few runs that lie further apart than a page looks.
    let facts = |n: u32| {
        let action = if n.is_multiple_of(2) { "even" } else { "odd" };
        let agent = if n.is_multiple_of(2) || n % 10_500 == 1 { "admin" } else { "agent" };
        [action, agent, if n.is_multiple_of(7) { "failed" } else { "succeeded" }]
    };
    let seed = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 21001)
        INSERT INTO runs (id, workspace_id, agent_id, action_id, version, connection_ids, status, input, created_at)
        SELECT 'run_' || (100000 + n), a.workspace_id, g.id, a.id, 1, '[]',
               CASE WHEN n % 7 = 0 THEN 'failed' ELSE 'succeeded' END, '{}', n
        FROM numbers, actions a, agents g
        WHERE a.key = CASE WHEN n % 2 = 0 THEN 'even' ELSE 'odd' END
          AND g.key = CASE WHEN n % 2 = 0 OR n % 10500 = 1 THEN 'admin' ELSE 'agent' END";
    world.store.sql(seed).await;

    for (client, query, wanted) in [
        (admin, "action=odd&agent=admin", ["odd", "admin", ""]),
        (admin, "action=even&agent=agent", ["even", "agent", ""]),
        (admin, "status=failed", ["", "", "failed"]),
        (admin, "status=failed&agent=agent&action=odd", ["odd", "agent", "failed"]),
        (admin, "status=succeeded&action=even", ["even", "", "succeeded"]),
        (admin, "action=unknown", ["unknown", "", ""]),
        (&world.agent, "status=failed", ["", "agent", "failed"]),
        (&world.agent, "agent=admin", ["", "nobody", ""]),
    ] {
        let (mut found, mut next) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = next {
            let path = format!("/v1/runs?{query}&limit=1000&cursor={cursor}");
            let page = client.get(&path).await.expect(200);
            found.extend(page["data"].as_array().unwrap().iter().map(|run| run["id"].clone()));
            next = page["next"].as_str().map(str::to_owned);
        }
        let fits =
            |n: &u32| facts(*n).iter().zip(wanted).all(|(is, to)| to.is_empty() || *is == to);
        let ids = (1..=21_001).rev().filter(fits).map(|n| json!(format!("run_{}", 100_000 + n)));
        assert!(found == ids.collect::<Vec<_>>(), "{query} found {} runs", found.len());
    }
}
