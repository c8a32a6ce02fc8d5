//! Tools saved by hand.

use serde_json::json;

use crate::harness::{World, column, mentions, with};

#[tokio::test]
async fn a_deleted_tool_is_gone_until_it_is_restored() {
    let world = World::new().await;
    let runner = json!({"key": "runner", "scopes": ["actions:run"], "sees": "all"});
    let runner = world.admin.new_agent(runner).await;
    world.admin.save_template("item", "GET", "/items/{{input.id}}").await.expect(201);

    world.admin.delete("/v1/actions/item").await.expect(200);
    runner
        .post("/v1/actions/item/run", json!({"input": {"id": 1}}))
        .await
        .refused(404, "not_found");
    world.admin.save_template("item", "GET", "/items").await.refused(409, "key_of_deleted_tool");

    world.admin.post("/v1/actions/item/restore", json!({})).await.expect(200);
    assert_eq!(runner.run("item", json!({"id": 1})).await["output"]["name"], "anvil");
}

#[tokio::test]
async fn an_admin_changes_what_tests_may_do_and_what_builds_read() {
    let world = World::unconnected(&[]).await;
    let connection = world.shop.connect(&world.admin, "shop", "off").await;
    world
        .admin
        .post("/v1/builds", crate::harness::brief())
        .await
        .refused(422, "no_test_connection");

    let path = format!("/v1/connections/{}", connection["id"].as_str().unwrap());
    world.admin.patch(&path, json!({"build_testing": "reads"})).await.expect(200);
    world
        .admin
        .put("/v1/connectors/shop/notes", json!({"notes": ["Ids start at 1."]}))
        .await
        .expect(200);

    assert_eq!(world.build(crate::harness::brief()).await["status"], "succeeded");
    assert!(world.model.prompts(crate::harness::Role::Draft)[0].contains("Ids start at 1."));
}

#[tokio::test]
async fn what_was_read_can_be_edited_saved_and_rolled_back() {
    let world = World::new().await;
    let admin = &world.admin;
    let first = admin.save_template("item", "GET", "/items/1").await.expect(201);
    assert_eq!([&first["read_only"], &first["approval"]], [&json!(true), &json!("auto")]);
    let name = async || admin.run("item", json!({})).await["output"]["name"].take();

    let mut edited = admin.get("/v1/actions/item").await.expect(200);
    edited["implementation"]["path"] = json!("/items/2");
    assert_eq!(admin.put("/v1/actions/item", edited.clone()).await.expect(200)["version"], 2);
    assert_eq!(name().await, "bellows");
    edited["key"] = json!("renamed");
    admin.put("/v1/actions/item", edited).await.refused(422, "invalid_key");

    let rollback = "/v1/actions/item/rollback";
    for _retry in 0..2 {
        let request = admin.request(reqwest::Method::POST, rollback).header("idempotency-key", "1");
        assert_eq!(crate::harness::Client::send(request).await.expect(200)["version"], 3);
    }
    assert_eq!(name().await, "anvil");
    admin.post(rollback, json!({"version": 7})).await.refused(422, "unknown_version");
    admin.post(rollback, json!({"version": 2})).await.expect(200);
    assert_eq!(name().await, "bellows");

    let newest = admin.get("/v1/actions/item/versions?limit=3").await.expect(200);
    assert_eq!(column(&newest["data"], "version"), json!([4, 3, 2]));
    let older = format!("/v1/actions/item/versions?cursor={}", newest["next"].as_str().unwrap());
    let oldest = admin.get(&older).await.expect(200);
    assert_eq!(column(&oldest["data"], "implementation"), json!([first["implementation"]]));
}

#[tokio::test]
async fn a_version_does_not_come_back_without_its_connector() {
    let world = World::new().await;
    let admin = &world.admin;
    world.shop.connect(admin, "annex", "off").await;
    admin.save_template("gone", "GET", "/items").await.expect(201);
    admin.delete("/v1/actions/gone").await.expect(200);
    let moved = admin.save_template("moved", "GET", "/items").await.expect(201);
    admin.put("/v1/actions/moved", with(moved, json!({"connector": "annex"}))).await.expect(200);
    admin.delete("/v1/connectors/shop").await.expect(200);

    let ways_back = ["/v1/actions/gone/restore", "/v1/actions/moved/rollback"];
    for path in ways_back {
        mentions(&admin.post(path, json!({})).await.refused(409, "connector_deleted"), &["`shop`"]);
    }
    world.shop.connect(admin, "shop", "off").await;
    for path in ways_back {
        assert_eq!(admin.post(path, json!({})).await.expect(200)["connector"], "shop");
    }
}
