//! A first `toolsmith build` with a wrong base URL, and the command that corrects it.

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use serde_json::{Value, json};

use crate::harness::{NO_MODEL, Shop, World, column, mentions, serve};

/// An API under `/api` and `/v2`, behind a front end that answers any other path with a page.
async fn site() -> String {
    let item = |name: &'static str| get(async move || axum::Json(json!({"name": name})));
    let api = Router::new().route("/api/items/1", item("anvil")).route("/v2/items/1", item("axe"));
    serve(api.fallback(async || Html("<!doctype html><title>Shop</title>"))).await
}

async fn build(world: &World, exit_code: i32, spec: &Value, flags: &[&str]) -> String {
    let spec = world.store.file("spec.json", &spec.to_string());
    let command = ["build", "Get an item.", "--operation", "getItem", "--spec", &spec];
    let example = ["--example-input", r#"{"id": 1}"#];
    world.store.says(exit_code, &[&command[..], &example, flags].concat()).await
}

#[tokio::test]
async fn a_web_page_passes_only_where_the_spec_declares_one() {
    let (world, url, mut spec) = (World::unconnected(&NO_MODEL).await, site().await, Shop::spec());
    mentions(&build(&world, 1, &spec, &["--base-url", &url]).await, &["web page", "base URL"]);
    spec["paths"]["/items/{id}"]["get"]["responses"] =
        json!({"200": {"content": {"text/html": {"schema": {"type": "string"}}}}});
    build(&world, 0, &spec, &["--base-url", &url]).await;
}

#[tokio::test]
async fn a_rebuild_that_names_its_operation_needs_no_model() {
    let (world, url, spec) = (World::unconnected(&NO_MODEL).await, site().await, Shop::spec());
    build(&world, 0, &spec, &["--base-url", &format!("{url}/api")]).await;
    build(&world, 0, &spec, &["--base-url", &format!("{url}/v2"), "--update", "get_item"]).await;
    assert_eq!(world.admin.run("get_item", json!({"id": 1})).await["output"]["name"], "axe");
    let again = ["build", "Again.", "--update", "get_item", "--operation", "getItem"];
    mentions(&world.store.says(0, &again).await, &["version 3"]);
}

#[tokio::test]
async fn a_corrected_base_url_moves_its_connector_and_loses_no_credentials() {
    let (world, url, spec) = (World::unconnected(&NO_MODEL).await, site().await, Shop::spec());
    let says = async |exit_code, url: &str, token| {
        build(&world, exit_code, &spec, &["--base-url", url, "--bearer", token]).await
    };
    mentions(&says(1, &url.replace("http", "https"), "first-token").await, &["try http://"]);
    mentions(&says(1, &url, "other-token").await, &["--replace-credentials"]);
    mentions(&says(1, &url, "first-token").await, &["web page"]);
    let connectors = world.admin.get("/v1/connectors").await.expect(200);
    assert_eq!(column(&connectors["data"], "base_url"), json!([url]));

    let key = connectors["data"][0]["key"].as_str().unwrap();
    let staging = json!({"connector": key, "auth": {"type": "none"}, "environment": "staging"});
    world.admin.post("/v1/connections", staging).await.expect(201);
    let elsewhere = ["--connector", key, "--base-url", &site().await, "--replace-credentials"];
    let flags = [&elsewhere[..], &["--bearer", "other-token"]].concat();
    mentions(&build(&world, 1, &spec, &flags).await, &["`staging`"]);
}
