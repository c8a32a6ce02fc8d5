//! Tools made from a spec, retrieval tools and redirect tools.

use reqwest::Url;
use serde_json::{Value, json};

use crate::harness::{Shop, World, mentions, with};
use crate::mcp::client::Mcp;

const ONE_ENDPOINT: &str = "
openapi: 3.0.3
servers: [{url: 'https://elsewhere.invalid/v9'}]
paths:
  /items/{id}:
    get:
      operationId: readItem
      summary: Read an item
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
";

fn tool(key: &str, implementation: Value) -> Value {
    json!({"key": key, "description": "For a test.", "input_schema": {"type": "object"},
           "implementation": implementation})
}

fn redirect(url: &str) -> Value {
    tool("open", json!({"type": "redirect", "url": url}))
}

fn retrieval(source: Value, paths: Value) -> Value {
    let usual = json!({"list": "$.hits", "title": "$.name", "url": "$.link", "content": "$.text"});
    let kind = json!({"type": "retrieval", "source": source, "documents": with(usual, paths)});
    with(tool("find", kind), json!({"connector": "shop"}))
}

fn echo() -> Value {
    json!({"type": "javascript", "code": "export default async (input) => input"})
}

#[tokio::test]
async fn an_operation_of_a_spec_is_saved_as_a_tool() {
    let world = World::new().await;
    let admin = &world.admin;
    let save =
        async |fields| admin.post("/v1/actions", with(json!({"connector": "shop"}), fields)).await;

    let saved = save(json!({"openapi": ONE_ENDPOINT})).await.expect(201);
    assert_eq!([&saved["key"], &saved["approval"]], ["read_item", "auto"]);
    assert!(world.shop.requests().is_empty());
    assert_eq!(admin.run("read_item", json!({"id": 2})).await["output"]["name"], "bellows");

    let named = json!({"operation": "createOrder", "key": "buy", "description": "Buys."});
    let saved = save(named).await.expect(201);
    assert_eq!([&saved["key"], &saved["description"]], ["buy", "Buys."]);
    assert_eq!(saved["approval"], "required");

    for unclear in [json!({"openapi": Shop::spec().to_string()}), json!({"operation": "zzz"})] {
        let message = save(unclear).await.refused(422, "unknown_operation");
        mentions(&message, &["GET /items/{id}", "POST /orders"]);
    }
    save(json!({"openapi": "<html>"})).await.refused(422, "invalid_spec");
    save(json!({"operation": "getItem", "read_only": true})).await.refused(422, "invalid_request");
    let runner = admin.new_agent(json!({"key": "runner", "scopes": ["actions:run"]})).await;
    let body = json!({"connector": "shop", "operation": "zzz"});
    runner.post("/v1/actions", body).await.refused(403, "missing_scope");
}

#[tokio::test]
async fn a_retrieval_tool_gives_documents_or_says_what_does_not_fit() {
    let world = World::new().await;
    let admin = &world.admin;
    let saved = admin.post("/v1/actions", retrieval(echo(), json!({}))).await.expect(201);
    assert_eq!(saved["approval"], "auto");
    assert_eq!(saved["output_schema"]["required"], json!(["documents"]));

    let hit = json!({"name": "Anvil", "link": "https://shop.example/1"});
    let hits = json!({"hits": [with(hit.clone(), json!({"text": "Heavy."})), hit]});
    let document = |text| json!({"title": "Anvil", "url": hit["link"], "content": text});
    let expected = json!({"documents": [document(Some("Heavy.")), document(None)]});
    assert_eq!(admin.run("find", hits.clone()).await["output"], expected);
    assert_eq!(admin.run("find", json!({"hits": []})).await["output"], json!({"documents": []}));

    let result = Mcp::of(admin).call_result("find", hits.clone()).await;
    assert_eq!(result["structuredContent"]["output"], expected);
    let link = json!({"type": "resource_link", "uri": hit["link"], "name": "Anvil"});
    assert_eq!(result["content"][1], link);
    let older = Mcp { revision: "2025-03-26", ..Mcp::of(admin) };
    assert!(older.call_result("find", hits).await["content"][1].is_null());

    for (hits, field) in [
        (json!("none"), "documents.list"),
        (json!([with(hit.clone(), json!({"name": 1}))]), "documents.title"),
        (json!([with(hit.clone(), json!({"link": "mailto:a@shop.example"}))]), "documents.url"),
        (json!([with(hit.clone(), json!({"text": {}}))]), "documents.content"),
    ] {
        let run = admin.run("find", json!({"hits": hits})).await;
        mentions(run["error"]["message"].as_str().unwrap(), &[field]);
    }
    let feedback = json!({"feedback": "Better."});
    admin.post("/v1/actions/find/builds", feedback).await.refused(409, "not_rebuildable");
}

#[tokio::test]
async fn a_retrieval_tool_is_checked_and_only_reads() {
    let world = World::new().await;
    let admin = &world.admin;
    let template = |method| json!({"type": "template", "method": method, "path": "/items"});
    let nested = retrieval(echo(), json!({}))["implementation"].take();
    for (body, code) in [
        (retrieval(template("POST"), json!({})), "invalid_operations"),
        (retrieval(echo(), json!({"list": "hits"})), "invalid_implementation"),
        (retrieval(echo(), json!({"title": "$..name"})), "invalid_implementation"),
        (retrieval(nested, json!({})), "invalid_implementation"),
        (with(retrieval(echo(), json!({})), json!({"read_only": false})), "invalid_request"),
    ] {
        admin.post("/v1/actions", body).await.refused(422, code);
    }

    let listing = retrieval(template("GET"), json!({"list": "$.items[*]"}));
    let mut saved = admin.post("/v1/actions", listing).await.expect(201);
    let run = admin.run("find", json!({})).await;
    mentions(run["error"]["message"].as_str().unwrap(), &["documents.url", "item 1"]);
    saved["implementation"]["source"]["path"] = json!("/items/1");
    assert_eq!(admin.put("/v1/actions/find", saved).await.expect(200)["version"], 2);

    let code = "export default () => fetch('/orders', { method: 'POST' })";
    let writing = retrieval(json!({"type": "javascript", "code": code}), json!({}));
    admin.put("/v1/actions/find", writing).await.expect(200);
    assert_eq!(admin.run("find", json!({})).await["error"]["code"], "writes_not_allowed");
    assert_eq!(world.shop.requests(), ["GET /items"]);
}

#[tokio::test]
async fn a_redirect_tool_fills_in_a_url_on_its_own_host() {
    let world = World::unconnected(&[]).await;
    let admin = &world.admin;
    for url in ["https://{{input.x}}/", "https://a.example{{input.x}}", "ftp://a.example/", "/x"] {
        admin.post("/v1/actions", redirect(url)).await.refused(422, "invalid_implementation");
    }
    let body = redirect("https://a.example/{{input.x}}?q={{input.y}}#{{input.z}}");
    let misspelt = json!({"input_schema": {"type": "object", "properties": {"x": {}}}});
    let misspelt = admin.post("/v1/actions", with(body.clone(), misspelt)).await;
    mentions(&misspelt.refused(422, "invalid_implementation"), &["input.y"]);
    let saved = admin.post("/v1/actions", body).await.expect(201);
    assert_eq!(admin.put("/v1/actions/open", saved).await.expect(200)["approval"], "auto");

    let run = admin.run("open", json!({"x": "a/b", "y": "c&d", "z": "e f"})).await;
    assert_eq!(run["output"], json!({"url": "https://a.example/a%2Fb?q=c%26d#e%20f"}));
    let over_mcp = Mcp::of(admin).call("open", json!({"x": 1})).await;
    assert_eq!(over_mcp["output"]["url"], "https://a.example/1");
    assert_eq!(admin.run("open", json!({"x": ".."})).await["error"]["code"], "invalid_input");

    let marks: Vec<_> = "/\\@:?#&=%+ é\n{}".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..20 {
        let text: String = (0..6).map(|_| marks[random.usize(..marks.len())]).collect();
        let run = admin.run("open", json!({"x": text, "y": text})).await;
        let url = Url::parse(run["output"]["url"].as_str().unwrap()).unwrap();
        assert_eq!(url.origin().ascii_serialization(), "https://a.example");
        assert_eq!(url.path_segments().unwrap().count(), 1);
        assert_eq!(Vec::from_iter(url.query_pairs()), [("q".into(), text.into())]);
    }
    let rebuilt = admin.post("/v1/actions/open/builds", json!({"feedback": "Better."})).await;
    mentions(&rebuilt.refused(409, "not_rebuildable"), &["redirect", "cannot be rebuilt"]);
}
