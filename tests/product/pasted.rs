//! Commands, keys and addresses as people paste them.

use axum::Router;
use axum::http::HeaderMap;
use axum::routing::post;
use serde_json::json;

use crate::harness::{Client, Role, Say, TOKEN, World, brief, mentions, serve};

const BUILD: [&str; 4] = ["build", "Give the name of an item.", "--example-input", r#"{"id": 1}"#];

#[tokio::test]
async fn a_curl_command_is_all_that_a_build_needs_and_no_model_sees_its_credentials() {
    const COOKIE: &str = "sesame";
    let world = World::unconnected(&[]).await;
    let command = format!(
        "curl ^\"{}/items/2^\" ^\r\n  -H ^\"authorization: Bearer {TOKEN}^\" ^\r\n  -b ^\"sid={COOKIE}^\"\r\n",
        world.shop.url
    );
    let file = format!("@{}", world.store.file("copied.txt", &command));
    let code = "return (await (await fetch(`/api/items/${input.id}`)).json()).name;";
    world
        .model
        .says(Role::Draft, [Say::draft(json!({"operations": ["GET /api/items/{id}"]}), code)]);
    let said = world.store.says(0, &[&BUILD[..], &["--curl", &file]].concat()).await;

    assert_eq!(world.admin.run("item_name", json!({"id": 3})).await["output"], "chisel");
    let prompts = [Role::Draft, Role::Judge].map(|role| world.model.prompts(role).concat());
    mentions(&prompts[0], &["/api/items/2"]);
    for text in prompts.into_iter().chain([said, world.store.raw_contents().await]) {
        assert!(!text.contains(TOKEN) && !text.contains(COOKIE), "{text}");
    }
}

#[tokio::test]
async fn a_curl_command_that_cannot_connect_says_why() {
    let world = World::unconnected(&[]).await;
    let (shop, model) = (&world.shop.url, &world.model.url);
    let elsewhere = format!("curl -u ann:sesame {model}");
    let unfilled = format!("curl -H \"Authorization: Bearer $TOKEN\" {shop}/items");
    for (flags, clue) in [
        (&["--curl", "wget -q"][..], "no curl command"),
        (&["--curl", "curl $HOST/items"], "give --base-url"),
        (&["--curl", &unfilled], "placeholder"),
        (&["--curl", &elsewhere, "--base-url", shop], "another host"),
    ] {
        mentions(&world.store.says(1, &[&BUILD[..], flags].concat()).await, &[clue]);
    }
    assert_eq!(world.admin.get("/v1/connectors").await.expect(200)["data"], json!([]));
}

#[tokio::test]
async fn spaces_slashes_and_case_make_no_difference() {
    let world = World::unconnected(&[]).await;
    let admin = Client::at(&world.admin.url, &format!(" {} ", world.admin.api_key));
    let connector = json!({"key": " shop\n", "base_url": format!(" {}/\r\n", world.shop.url)});
    admin.post("/v1/connectors", connector).await.expect(201);
    let auth = json!({"type": "bearer", "token": format!(" bearer {TOKEN}\r\n")});
    admin.post("/v1/connections", json!({"connector": "shop ", "auth": auth})).await.expect(201);
    admin.save_template("item", " get ", "/items/2").await.expect(201);

    assert_eq!(admin.run("item", json!({})).await["output"]["name"], "bellows");
}

#[tokio::test]
async fn the_models_key_and_address_may_be_pasted_loosely() {
    let (sender, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let refuse = async move |headers: HeaderMap| {
        sender.send(headers["authorization"].clone()).unwrap();
        axum::http::StatusCode::UNAUTHORIZED
    };
    let url = serve(Router::new().route("/v1/chat/completions", post(refuse))).await + "/v1/\r\n";
    let world = World::with(&[("OPENAI_BASE_URL", &url), ("OPENAI_API_KEY", " sk-pasted\n")]).await;
    world.build(brief()).await;

    assert_eq!(seen.try_recv().unwrap(), "Bearer sk-pasted");
}
