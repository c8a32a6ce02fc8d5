//! `toolsmith demo`.

use serde_json::json;

use crate::harness::{Client, Model, Role, Say, Shop, Store, Terminal, mentions};

/// Follows the demo's own directions for calling it.
async fn client_of(demo: &mut Terminal) -> Client {
    demo.after("The whole API").await;
    let call = demo.after("  curl ").await;
    let api_key = demo.after("Authorization: Bearer ").await;
    Client::at(call.split_once("/v1").unwrap().0, api_key.split_once('\'').unwrap().0)
}

#[tokio::test]
async fn with_no_model_it_compiles_an_operation_says_so_and_stays_up() {
    let store = Store::new(&[]).await;
    for _ in ["on an empty folder", "on the same one again"] {
        let mut demo = Terminal::start(store.command(&["demo"]));
        let client = client_of(&mut demo).await;

        let story = ["No model is configured", "OPENAI_API_KEY", "Hold: $0.50", "used $0.00"];
        mentions(&demo.text(), &story);
        mentions(&demo.text(), &["no model to judge it", "Jade plant"]);
        assert_eq!(client.run("get_plant", json!({"id": 5})).await["output"]["name"], "Thyme");
        assert!(demo.interrupt().await.success());
    }
}

#[tokio::test]
async fn it_allows_no_private_address_but_its_sample_api() {
    let (store, other) = (Store::new(&[]).await, Shop::start().await);
    let mut demo = Terminal::start(store.command(&["demo"]));
    let client = client_of(&mut demo).await;

    let by_address = json!({"key": "other", "base_url": other.url});
    client.post("/v1/connectors", by_address).await.refused(422, "address_not_allowed");
    let by_name = other.url.replace("127.0.0.1", "localhost");
    let by_name = json!({"key": "other", "base_url": by_name, "openapi_url": by_name});
    client.post("/v1/connectors", by_name).await.refused(422, "address_not_allowed");
    assert_eq!(other.requests(), [""; 0]);
}

#[tokio::test]
async fn with_a_model_it_builds_from_plain_language() {
    let model = Model::start().await;
    let fields = json!({
        "key": "in_stock",
        "input_schema": {"type": "object", "properties": {"kind": {"type": "string"}}},
        "operations": ["GET /plants"],
    });
    let code = "const plants = [];
        for (let page = 1; page; ) {
          const query = new URLSearchParams({ kind: input.kind, page });
          const body = await (await fetch(`/plants?${query}`)).json();
          plants.push(...body.plants.filter((plant) => plant.in_stock));
          page = body.next_page;
        }
        return { plants: plants.sort((a, b) => a.price_cents - b.price_cents).map((p) => p.name) };";
    model.says(Role::Draft, [Say::draft(fields, code)]);
    let settings = [
        ("OPENAI_BASE_URL", model.url.as_str()),
        ("TOOLSMITH_MODEL", "scripted"),
        ("TOOLSMITH_MODEL_PRICE", "3,15"),
    ];
    let store = Store::new(&settings).await;
    let mut demo = Terminal::start(store.command(&["demo"]));
    let client = client_of(&mut demo).await;

    mentions(&demo.text(), &["tested live and judged", "used $0.009", "Chives"]);
    assert!(!demo.text().contains("No model"));
    let run = client.run("in_stock", json!({"kind": "fern"})).await;
    assert_eq!(run["output"], json!({"plants": ["Boston fern", "Maidenhair fern"]}));
}
