//! The playground, and running a definition that has not been saved.

use serde_json::{Value, json};

use super::{Scenario, Visitor};
use crate::external::server::{Remote, reader};
use crate::harness::{World, column, mentions, script, with};

const PLAYGROUND: &str = "/console/playground";
const BENCH: &str = "/console/playground/request";

async fn save_order_tool(world: &World) {
    let line = json!({"type": "object", "required": ["item"], "properties": {
        "item": {"type": "integer", "description": "The item's id."},
        "gift": {"type": "boolean"},
    }});
    let properties = json!({
        "customer": {"type": "integer", "description": "Who pays."},
        "speed": {"enum": ["slow", "fast"], "default": "slow"},
        "address": {"type": "object", "properties": {"city": {"type": "string"}}},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
    });
    let schema =
        json!({"required": ["customer"], "properties": properties, "$defs": {"line": line}});
    let template =
        json!({"type": "template", "method": "POST", "path": "/orders", "body": "{{input}}"});
    let fields = json!({
        "description": "Places an order.",
        "input_schema": schema,
        "implementation": template,
    });
    world.admin.post("/v1/actions", with(script("place_order", ""), fields)).await.expect(201);
}

async fn runs(world: &World) -> Value {
    world.admin.get("/v1/runs").await.expect(200)["data"].take()
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn its_three_modes_in_a_browser() {
    let world = World::with(&[("TOOLSMITH_RUN_PRICE", "0.002")]).await;
    save_order_tool(&world).await;
    let remote = Remote::start([reader("forecast")]).await;
    world.admin.post("/v1/mcp-servers", remote.settings()).await.expect(201);

    Scenario::start(&world, "playground", "three_modes", json!({})).passes().await;
    let order = json!({
        "customer": 9_007_199_254_740_993_u64,
        "speed": "slow",
        "address": {"city": "Łódź"},
        "lines": [{"item": 2, "gift": true}],
    });
    assert_eq!(world.shop.requests(), [&format!("POST /orders {order}"), "GET /items?page=2"]);
    assert_eq!(world.admin.balance().await[2], "0.006");
    let saved = world.agent.run("last_items", json!({})).await;
    assert_eq!(saved["output"]["items"][0]["name"], "chisel");
}

#[tokio::test]
async fn an_integer_arrives_exactly_or_is_refused() {
    let world = World::new().await;
    save_order_tool(&world).await;
    let visitor = Visitor::of(&world.admin).await;
    let send = async |name: &str, text: &str| {
        visitor.post(PLAYGROUND, &[("tool", "place_order"), (name, text)]).await
    };

    send("input/customer", "18446744073709551615").await.expect(303);
    send("json", r#"{"customer": -9223372036854775807}"#).await.expect(303);
    mentions(&send("input/customer", "18446744073709551616").await.expect(422), &["lose digits"]);
    mentions(
        &send("json", r#"{"customer": 18446744073709551616}"#).await.expect(422),
        &["lose digits"],
    );
    mentions(&send("input/customer", "1,000").await.expect(422), &["Give a number", "1,000"]);
    let sent = [
        r#"POST /orders {"customer":18446744073709551615}"#,
        r#"POST /orders {"customer":-9223372036854775807}"#,
    ];
    assert_eq!(world.shop.requests(), sent);
}

#[tokio::test]
async fn what_does_not_fit_the_schema_is_marked_at_its_field() {
    let world = World::new().await;
    save_order_tool(&world).await;
    let visitor = Visitor::of(&world.admin).await;
    let order = [("tool", "place_order"), ("input/customer", "7"), ("item:input/lines/4", "")];
    for (typed, field, why) in [
        (("input/lines/4/gift", "true"), "input/lines/0/item", "This is required."),
        (("input/lines/4/item", "1.5"), "input/lines/0/item", "This is not of type"),
        (("json", r#"{"customer": "me"}"#), "json", "at /customer"),
    ] {
        let html = visitor.post(PLAYGROUND, &[&order[..], &[typed]].concat()).await.expect(422);
        let (_, rest) = html.split_once(&format!(r#"name="{field}""#)).unwrap();
        mentions(rest.split("</p>").next().unwrap(), &["aria-invalid", why]);
    }
}

#[tokio::test]
async fn an_unsaved_definition_can_do_no_more_than_a_saved_one() {
    let world = World::with(&[("TOOLSMITH_RUN_PRICE", "4")]).await;
    let (admin, agent) = (Visitor::of(&world.admin).await, Visitor::of(&world.agent).await);
    let send = async |visitor: &Visitor, method, path| {
        visitor.post(BENCH, &[("connector", "shop"), ("method", method), ("path", path)]).await
    };
    let test_code = async |read_only| {
        let code = "export default async () => (await fetch('/orders', {method: 'POST'})).json()";
        let tool = [("connector", "shop"), ("input_schema", "{}"), ("read_only", read_only)];
        let rest = [("kind", "javascript"), ("code", code), ("intent", "test")];
        agent.post("/console/tools/-/new", &[tool, rest].concat()).await
    };

    world.admin.put("/v1/tool-policy", json!({"policy": "window"})).await.expect(200);
    mentions(&send(&agent, "GET", "/items").await.expect(403), &["tool window"]);
    world.admin.post("/v1/tool-window", json!({"minutes": 30})).await.expect(200);
    let builder =
        world.admin.new_agent(json!({"key": "builder", "scopes": ["actions:build"]})).await;
    mentions(
        &send(&Visitor::of(&builder).await, "GET", "/items").await.expect(403),
        &["actions:run"],
    );
    mentions(&send(&agent, "POST", "/orders").await.expect(403), &["approval"]);
    mentions(&test_code("").await.expect(403), &["approval"]);
    assert_eq!(runs(&world).await, json!([]));

    mentions(&test_code("true").await.expect(200), &["writes_not_allowed"]);
    send(&admin, "POST", "/orders").await.expect(303);
    send(&agent, "GET", "/items").await.expect(402);
    assert_eq!(world.shop.requests(), ["POST /orders"]);
    assert_eq!(world.admin.balance().await, ["2.00", "0.00", "8.00"]);

    let recorded = runs(&world).await;
    assert_eq!(column(&recorded, "agent"), json!(["admin", "agent"]));
    assert_eq!(column(&recorded, "action"), json!(["(unsaved)", "(unsaved)"]));
    let record = admin.get(&format!("/console/runs/{}", recorded[1]["id"].as_str().unwrap())).await;
    mentions(&record.expect(200), &["What ran", "/orders"]);
}

#[tokio::test]
async fn an_unsaved_definition_leaves_no_tool_and_goes_with_its_run() {
    let world = World::new().await;
    let (admin, visitor) = (&world.admin, Visitor::of(&world.admin).await);
    let send = async || visitor.post(BENCH, &[("connector", "shop"), ("path", "/items")]).await;
    send().await.expect(303);

    for list in ["/v1/actions", "/v1/actions?deleted=true"] {
        assert_eq!(admin.get(list).await.expect(200)["data"], json!([]));
    }
    for verb in ["run", "restore", "rollback"] {
        admin
            .post(&format!("/v1/actions/(unsaved)/{verb}"), json!({}))
            .await
            .refused(404, "not_found");
    }

    world.store.sql("DELETE FROM runs").await;
    world.store.sql("UPDATE action_versions SET created_at = 0").await;
    send().await.expect(303);
    send().await.expect(303);
    let kept = "SELECT CAST(version AS TEXT) FROM action_versions ORDER BY 1";
    assert_eq!(world.store.sql(kept).await, ["2", "3"]);
    admin.delete("/v1/connectors/shop").await.expect(200);
}
