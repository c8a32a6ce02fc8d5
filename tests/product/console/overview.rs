//! The first-run checklist.

use serde_json::json;

use super::{Scenario, Visitor};
use crate::harness::{Client, NO_MODEL, World, brief, mentions};

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn a_new_workspace_is_shown_what_to_do() {
    let world = World::unconnected(&NO_MODEL).await;
    Scenario::start(&world, "frame", "first_run", json!({})).passes().await;
}

#[tokio::test]
async fn the_checklist_is_ticked_off_and_hands_out_no_admin_key() {
    let world = World::unconnected(&[]).await;
    let admin = Visitor::of(&world.admin).await;
    let overview = async || admin.get("/console").await.expect(200);
    mentions(&overview().await, &["1 of 5 done"]);
    world.shop.connect(&world.admin, "shop", "reads").await;
    mentions(&overview().await, &["3 of 5 done"]);
    world.build(brief()).await;
    mentions(&overview().await, &["4 of 5 done"]);

    let html = admin.post("/console/agent-key", &[]).await.expect(200);
    let key = html.split([' ', '&']).find(|word| word.starts_with("tsk_")).unwrap();
    let agent = Client::at(&world.admin.url, key);
    agent.get("/v1/agents").await.refused(403, "missing_scope");
    agent.run("item_name", json!({"id": 1})).await;
    assert!(!overview().await.contains("Get started"));

    world.admin.patch("/v1/agents/agent", json!({"scopes": ["admin"]})).await.expect(200);
    assert!(!admin.post("/console/agent-key", &[]).await.expect(409).contains("tsk_"));
}
