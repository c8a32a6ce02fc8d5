//! The record of who changed what.

use serde_json::{Value, json};

use crate::harness::{Client, TOKEN, World, brief, column, script, with};

const SECRET: &str = "hush-91c4e07b55";

/// Oldest first.
async fn entries(admin: &Client, query: &str) -> Value {
    let page = admin.get(&format!("/v1/audit-log?{query}")).await.expect(200);
    page["data"].as_array().unwrap().iter().rev().cloned().collect()
}

async fn events(admin: &Client, query: &str) -> String {
    let events = column(&entries(admin, query).await, "event");
    serde_json::from_value::<Vec<String>>(events).unwrap().join(" ")
}

#[tokio::test]
async fn each_change_to_a_tool_is_put_down_to_its_agent() {
    let world = World::new().await;
    let (admin, agent, tool) = (&world.admin, &world.agent, "/v1/actions/item_name");
    admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(200);
    let build = agent.settled(&agent.start_build(brief()).await).await;
    let schema = json!({"input_schema": {"type": "object", "properties": {"pin": {}}}});
    agent.put(tool, with(script("item_name", "return 1;"), schema)).await.expect(200);
    let attachment = "/v1/agents/agent/actions/item_name";
    admin.put(attachment, json!({"fixed": {"pin": SECRET}})).await.expect(200);
    admin.post(&format!("{tool}/rollback"), json!({})).await.expect(200);
    admin.put(&format!("{tool}/approval"), json!({"approval": "required"})).await.expect(200);
    admin.put("/v1/global-tools/item_name", json!({})).await.expect(200);
    admin.delete("/v1/global-tools/item_name").await.expect(200);
    admin.delete(tool).await.expect(200);
    // The second time changes nothing.
    for _ in 0..2 {
        admin.post(&format!("{tool}/restore"), json!({})).await.expect(200);
        admin.delete(attachment).await.expect(200);
    }

    assert_eq!(
        events(admin, "subject=item_name&agent=admin").await,
        "tool.attached tool.rolled_back tool.approval_set tool.global_set tool.global_removed \
         tool.deleted tool.restored tool.detached"
    );
    assert_eq!(events(admin, "agent=agent").await, "tool.built tool.saved");
    let details = column(&entries(admin, "subject=item_name").await, "detail");
    assert_eq!(details[0], json!({"version": 1, "build": build["id"]}));
    assert_eq!(details[2], json!({"agent": "agent", "may_change": false, "fixed": ["pin"]}));
    assert_eq!(details[3], json!({"version": 3, "to": 1}));
}

#[tokio::test]
async fn policy_keys_and_connections_are_logged_without_their_secrets() {
    let world = World::unconnected(&[]).await;
    let admin = &world.admin;
    admin.put("/v1/tool-policy", json!({"policy": "never"})).await.expect(200);
    admin.post("/v1/tool-window", json!({"minutes": 5})).await.expect(200);
    admin.delete("/v1/tool-window").await.expect(200);
    admin.put("/v1/approval-policy", json!({"wait_seconds": 60})).await.expect(200);
    let url = format!("{}/{SECRET}", world.shop.url);
    let webhook = admin.put("/v1/webhook", json!({"url": url})).await.expect(200);
    admin.delete("/v1/webhook").await.expect(200);

    let clerk = admin.new_agent(json!({"key": "clerk", "scopes": ["actions:run"]})).await;
    admin.patch("/v1/agents/clerk", json!({"groups": ["desk"]})).await.expect(200);
    let key = admin.post("/v1/agents/clerk/keys", json!({})).await.expect(201);
    let key_path = format!("/v1/agents/clerk/keys/{}", key["id"].as_str().unwrap());
    admin.delete(&key_path).await.expect(200);

    let connection = world.shop.connect(admin, "shop", "off").await;
    let path = format!("/v1/connections/{}", connection["id"].as_str().unwrap());
    admin.patch(&path, json!({"auth": {"type": "bearer", "token": SECRET}})).await.expect(200);
    admin.put("/v1/connectors/shop", json!({"base_url": url})).await.expect(200);
    admin.put("/v1/connectors/shop/notes", json!({"notes": [SECRET]})).await.expect(200);
    admin.delete("/v1/connectors/shop").await.expect(200);
    admin.delete(&key_path).await.expect(200);

    assert_eq!(
        events(admin, "").await,
        "tool_policy.set tool_window.opened tool_window.closed approval_policy.set webhook.set \
         webhook.removed agent.created agent.changed key.issued key.revoked connector.created \
         connection.created connection.changed connector.replaced connector.notes_set \
         connection.deleted connector.deleted"
    );
    let details = column(&entries(admin, "subject=clerk").await, "detail");
    assert_eq!([&details[1]["groups"], &details[2]["id"]], [&json!(["desk"]), &key["id"]]);
    let log = admin.read("/v1/audit-log").await;
    let issued = [&webhook["secret"], &key["api_key"]].map(|it| it.as_str().unwrap());
    for secret in [SECRET, TOKEN, &clerk.api_key, issued[0], issued[1]] {
        assert!(!log.contains(secret), "{secret} is in {log}");
    }
}

#[tokio::test]
async fn it_is_paged_for_admins_and_holds_no_refusal() {
    let world = World::new().await;
    let admin = &world.admin;
    admin.save_template("item", "GET", "/items/1").await.expect(201);
    admin.save_template("item", "GET", "/items/1").await.refused(409, "key_taken");
    admin.put("/v1/connectors/absent/notes", json!({"notes": []})).await.refused(404, "not_found");
    world.agent.get("/v1/audit-log").await.refused(403, "missing_scope");

    let first = admin.get("/v1/audit-log?limit=2").await.expect(200);
    assert_eq!(column(&first["data"], "event"), json!(["tool.saved", "connection.created"]));
    let rest = format!("limit=2&cursor={}", first["next"].as_str().unwrap());
    assert_eq!(events(admin, &rest).await, "connector.created");
}

#[tokio::test]
async fn a_change_that_cannot_be_logged_is_not_made() {
    let world = World::new().await;
    world.store.sql("DROP TABLE audit_log").await;

    world.admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(500);
    world.admin.save_template("item", "GET", "/items/1").await.expect(500);
    assert_eq!(world.admin.get("/v1/tool-window").await.expect(200)["policy"], "window");
    world.admin.get("/v1/actions/item").await.expect(404);
}
