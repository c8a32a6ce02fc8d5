//! The scenarios of `tests/console/governing.ts`.

use serde_json::{Value, json};

use super::Furnished;
use crate::console::Scenario;
use crate::harness::{Shop, TOKEN, World};
use crate::oauth::provider::{CLIENT_ID, Provider, SECRET};

async fn play(world: &World, name: &str, given: Value) {
    Scenario::start(world, "governing", name, given).passes().await;
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn every_page_while_empty() {
    play(&World::unconnected(&[]).await, "empty", json!({})).await;
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn every_page_when_full() {
    let furnished = Furnished::with("Corner shop").await;
    let world = &furnished.world;
    for key in ["nightly", "research", "sales-assistant", "triage"] {
        world.admin.new_agent(json!({"key": key, "scopes": ["actions:run"]})).await;
    }
    // A month of spending, copied from today's for as long as the scenario lasts.
    let month =
        "WITH RECURSIVE ago (days) AS (SELECT 1 UNION SELECT days + 1 FROM ago WHERE days < 26)
         INSERT INTO daily_spending (agent_id, day, amount)
         SELECT a.id, (SELECT MAX(day) FROM daily_spending) - CAST(days AS BIGINT) * 86400000,
                (days * 7 + length(a.key) * 13) % 17 * length(a.key) * 5000000
         FROM agents a, ago";
    world.store.sql(month).await;
    play(world, "full", json!({"pages": furnished.pages()})).await;
    let past = "DELETE FROM daily_spending WHERE day < (SELECT MAX(day) FROM daily_spending)";
    world.store.sql(past).await;
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn adding_a_connector_and_a_connection() {
    let world = World::unconnected(&[]).await;
    let given = json!({"api": world.shop.url, "spec": Shop::spec(), "token": TOKEN});
    play(&world, "connecting", given).await;
    let connections = world.admin.get("/v1/connections").await.expect(200);
    assert_eq!(connections["data"][0]["auth_types"], json!(["bearer"]));
    assert_eq!(connections["data"][0]["build_testing"], "reads");
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn authorizing_at_another_site() {
    let (world, provider) = (World::unconnected(&[]).await, Provider::start().await);
    let crm = json!({"key": "crm", "base_url": format!("{}/api", provider.url)});
    world.admin.post("/v1/connectors", crm).await.expect(201);
    let given = json!({"provider": provider.url, "clientId": CLIENT_ID, "secret": SECRET});
    play(&world, "authorizing", given).await;
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn making_an_agent_by_keyboard_and_attaching_a_tool() {
    let furnished = Furnished::with("note").await;
    play(&furnished.world, "agent", json!({})).await;
    let attached = furnished.world.admin.get("/v1/agents/support-bot/actions").await.expect(200);
    assert_eq!(attached["data"][0]["fixed"], json!({"account": "42", "quantity": 3}));
    assert_eq!(attached["data"][0]["user_supplied"], json!(["note"]));
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn a_global_tools_badges() {
    let furnished = Furnished::with("plan").await;
    let admin = &furnished.world.admin;
    admin.new_agent(json!({"key": "desk", "scopes": ["actions:run"], "groups": ["support"]})).await;
    play(&furnished.world, "badges", json!({})).await;
    let rule = json!({
        "action": "stock", "enabled": false, "audience": "except",
        "agents": ["agent"], "groups": [],
        "conditions": [
            {"field": "state.plan", "operator": "in", "value": ["pro", "team"]},
            {"field": "state.user", "operator": "exists"},
        ],
    });
    assert_eq!(admin.get("/v1/global-tools").await.expect(200)["data"], json!([rule]));
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn opening_the_window() {
    play(&World::unconnected(&[]).await, "window", json!({})).await;
}
