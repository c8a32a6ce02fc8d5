//! Bad input gets an error that names the cause and the fix, and holds no money.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Client, World, brief, mentions, script, with};

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!({"a": inner}))
}

async fn each_is_refused(client: &Client, path: &str, good: Value, cases: &[(Value, &str, &str)]) {
    for (fields, code, clue) in cases {
        let answer = client.post(path, with(good.clone(), fields.clone())).await;
        mentions(&answer.refused(422, code), &[clue]);
    }
}

#[tokio::test]
async fn a_bad_brief_places_no_hold() {
    let world = World::with(&[("TOOLSMITH_MAX_HOLD", "20")]).await;
    let admin = &world.admin;
    world.shop.connect(admin, "untested", "off").await;
    let cases = [
        (json!({"description": " "}), "invalid_request", "`description` is empty"),
        (json!({"description": "a\0b"}), "invalid_request", "NUL"),
        (json!({"description": "a".repeat(9000)}), "too_large", "8192"),
        (json!({"exampleInput": {}}), "invalid_request", "example_input"),
        (json!({"example_input": [1]}), "invalid_request", "JSON object"),
        (json!({"example_input": nested(110)}), "too_large", "100 levels"),
        (json!({"key": "a b"}), "invalid_key", "letters, digits"),
        (json!({"connector": "shpo"}), "unknown_connector", "shop, untested"),
        (json!({"connector": "untested"}), "no_test_connection", "build_testing"),
        (json!({"operation": "GET /item/{id}"}), "unknown_operation", "GET /items/{id}"),
        (json!({"hold": "21"}), "invalid_hold", "TOOLSMITH_MAX_HOLD"),
        (json!({"hold": "0,50"}), "invalid_request", "such as 0.50"),
    ];
    each_is_refused(admin, "/v1/builds", brief(), &cases).await;
    let dear = admin.post("/v1/builds", with(brief(), json!({"hold": 15}))).await;
    mentions(&dear.refused(402, "insufficient_balance"), &["$15.00", "$10.00", "toolsmith credit"]);

    let balance = admin.get("/v1/balance").await.expect(200);
    assert_eq!(balance, json!({"available": "10.00", "held": "0.00", "spent": "0.00"}));
    assert_eq!(admin.get("/v1/builds").await.expect(200), json!({"data": [], "next": null}));
}

#[tokio::test]
async fn a_bad_tool_is_not_saved() {
    let world = World::new().await;
    let on_disk = format!("file://{}", world.store.file("schema.json", "{}"));
    let referring = |target: &str| json!({"input_schema": {"properties": {"a": {"$ref": target}}}});
    let template = json!({"type": "template", "method": "GET", "path": "/items/{{input.idd}}"});
    let misspelt = json!({"input_schema": {"properties": {"id": {}}}, "implementation": template});
    let cases = [
        (json!({"input_schema": {"type": "objekt"}}), "invalid_schema", "objekt"),
        (json!({"input_schema": {"type": "array"}}), "invalid_schema", "describe an object"),
        (json!({"output_schema": {"required": "id"}}), "invalid_schema", "`output_schema`"),
        (referring(&on_disk), "invalid_schema", "`$defs`"),
        (referring(&format!("{}/items", world.shop.url)), "invalid_schema", "`$defs`"),
        (referring("other.json"), "invalid_schema", "`$defs`"),
        (referring("#/$defs/absent"), "invalid_schema", "absent"),
        (script("tool", "return (1;"), "invalid_implementation", "line 2"),
        (misspelt, "invalid_implementation", "`input.idd`"),
        (json!({"implementation": {"type": "python"}}), "invalid_request", "javascript"),
        (json!({"connector": "shpo"}), "unknown_connector", "has: shop"),
        (json!({"operations": ["/items"]}), "invalid_request", "GET /items/{id}"),
        (json!({"operations": ["POST /a"], "read_only": true}), "invalid_operations", "POST /a"),
        (json!({"operations": ["old GET /a"]}), "invalid_operations", "own connector, `shop`"),
        (json!({"readonly": true}), "invalid_request", "`readonly`"),
        (json!({"trigger_examples": ["a\0"]}), "invalid_request", "NUL"),
        (json!({"key": 7}), "invalid_request", "`key`"),
    ];
    each_is_refused(&world.admin, "/v1/actions", script("tool", "return 1;"), &cases).await;

    assert_eq!(world.admin.get("/v1/actions").await.expect(200)["data"], json!([]));
    assert_eq!(world.shop.requests(), [""; 0]);
}

#[tokio::test]
async fn a_bad_connector_is_not_added() {
    let world = World::unconnected(&[]).await;
    let cases = [
        (json!({"openapi": "{\"openapi\": \"3.1.0\",\n"}), "invalid_spec", "line 2"),
        (json!({"openapi": "title: Shop"}), "invalid_spec", "no `openapi` or `swagger` field"),
        (json!({"openapi": "{}", "openapi_url": world.shop.url}), "invalid_request", "not both"),
        (json!({"openapi_url": "spec.json"}), "invalid_url", "https://"),
        (json!({"base_url": "example.com/api"}), "invalid_url", "https://"),
        (json!({"name": "a\0"}), "invalid_request", "NUL"),
        (json!({"read_operations": ["search"]}), "invalid_request", "`read_operations`"),
    ];
    let good = json!({"key": "shop", "base_url": world.shop.url});
    each_is_refused(&world.admin, "/v1/connectors", good, &cases).await;
    assert_eq!(world.admin.get("/v1/connectors").await.expect(200)["data"], json!([]));
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_refused_in_the_usual_form() {
    let world = World::new().await;
    let admin = &world.admin;
    let post = async |body: Vec<u8>| {
        Client::send(admin.request(Method::POST, "/v1/builds").body(body)).await
    };
    for (body, clue) in [
        (b"{\"description\": ".to_vec(), "line 1"),
        (b"[]".to_vec(), "JSON object"),
        (b"{\"description\": \"caf\xe9\"}".to_vec(), "UTF-8"),
        (b"[".repeat(100_000), "nested"),
    ] {
        mentions(&post(body).await.refused(422, "invalid_json"), &[clue]);
    }
    mentions(&post(vec![b' '; (11 << 20) + 1]).await.refused(413, "too_large"), &["MiB"]);
    admin.get("/v1/builds?limit=many").await.refused(422, "invalid_request");
    admin.get("/v1/actions/a%00b").await.refused(404, "not_found");
    admin.get("/v1/nothing").await.refused(404, "not_found");
    admin.delete("/v1/balance").await.refused(405, "method_not_allowed");
}
