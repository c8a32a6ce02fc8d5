//! What outside programs rely on: retries, the event stream and the OpenAPI document.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use shared::spec::Spec;

use crate::harness::{Client, World, brief, script, with};

#[tokio::test]
async fn a_creating_call_with_an_idempotency_key_happens_once() {
    let world = World::unconnected(&[("TOOLSMITH_RUN_PRICE", "1")]).await;
    let admin = &world.admin;
    world.shop.connect(admin, "shop", "reads").await;
    let ordering = script("order", "return (await fetch('/orders', { method: 'POST' })).json();");
    let calls = [
        ("connectors", json!({"key": "second", "base_url": world.shop.url}), "created_at"),
        ("connections", json!({"connector": "second", "auth": {"type": "none"}}), "id"),
        ("actions", ordering, "saved_at"),
        ("actions/order/run", json!({"input": {}}), "output"),
        ("builds", brief(), "id"),
        ("actions/item_name/builds", json!({"feedback": "Once more."}), "id"),
        ("agents", json!({"key": "clerk", "scopes": ["actions:run"]}), "api_key"),
        ("agents/clerk/keys", json!({}), "api_key"),
        ("workspaces", json!({"key": "other"}), "api_key"),
        ("workspaces/other/credits", json!({"amount": "5"}), "available"),
    ];
    let post = async |path: &str, key: &str, body: &Value| {
        let request = admin.request(Method::POST, &format!("/v1/{path}"));
        Client::send(request.header("idempotency-key", key).json(body)).await
    };
    for (path, body, identity) in &calls {
        let mut answers = join_all((0..4).map(|_| post(path, path, body))).await;
        if path.ends_with("builds") {
            admin.settled(&answers[0].body).await;
        }
        answers.push(post(path, path, body).await);
        for answer in &answers {
            assert!(answer.status < 300 && !answer.body[identity].is_null(), "{path}: {answer:?}");
            assert_eq!(answer.body[identity], answers[0].body[identity], "{path}");
        }
    }

    let changed = with(brief(), json!({"context": "Something else."}));
    post("builds", "builds", &changed).await.refused(409, "idempotency_key_reused");
    assert_eq!(world.shop.requests().iter().filter(|sent| sent.starts_with("POST")).count(), 1);
    assert_eq!(admin.get("/v1/balance").await.expect(200)["spent"], "1.018");
}

#[tokio::test]
async fn events_run_from_the_hold_to_the_settlement_and_resume_after_an_id() {
    let world = World::with(&[("TOOLSMITH_PUBLIC_URL", "https://tools.example/")]).await;
    let build = world.build(brief()).await;
    assert!(build["url"].as_str().unwrap().starts_with("https://tools.example/console/builds/"));
    let path = format!("/v1/builds/{}/events", build["id"].as_str().unwrap());
    let after = async |id: &str, field: &str| -> Vec<String> {
        let request = world.admin.request(Method::GET, &path).header("last-event-id", id);
        let text = request.send().await.unwrap().text().await.unwrap();
        text.lines().filter_map(|line| line.strip_prefix(field)).map(str::to_owned).collect()
    };

    let steps = ["step_started", "step_finished"].repeat(4);
    assert_eq!(after("", "event: ").await, [&["hold_placed"], &steps[..], &["settled"]].concat());
    assert_eq!(after("8", "id: ").await, ["9", "10"]);
    assert_eq!(serde_json::from_str::<Value>(&after("9", "data: ").await[0]).unwrap(), build);
    assert!(after("10", "id: ").await.is_empty());
}

fn combined_schemas(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(combined_schemas).collect(),
        Value::Object(fields) => {
            let own = value["allOf"].as_array().into_iter().flatten();
            fields.values().flat_map(combined_schemas).chain(own).collect()
        }
        _ => Vec::new(),
    }
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(fields) => {
            let own = fields.get("$ref").and_then(Value::as_str);
            fields.values().flat_map(references).chain(own).collect()
        }
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn the_openapi_document_is_whole_and_keeps_the_calls_that_programs_use() {
    let world = World::unconnected(&[]).await;
    let document = Client::at(&world.admin.url, "").get("/openapi.json").await.expect(200);

    assert!(!references(&document).is_empty());
    for reference in references(&document) {
        assert!(document.pointer(&reference[1..]).is_some(), "{reference} leads nowhere");
    }
    for part in combined_schemas(&document) {
        let named = part["$ref"].as_str().and_then(|reference| document.pointer(&reference[1..]));
        assert_ne!(named.unwrap_or(part)["additionalProperties"], false, "{part} fits nothing");
    }
    let events = &document["paths"]["/v1/builds/{id}/events"]["get"]["responses"]["200"];
    assert_eq!(events["content"]["text/event-stream"]["schema"]["type"], "object");
    let rollback = &document["paths"]["/v1/actions/{key}/rollback"]["post"];
    assert_eq!(rollback["parameters"][1]["name"], "Idempotency-Key");
    let spec = Spec::parse(&document.to_string()).unwrap();
    assert!(spec.problems().is_empty(), "{:?}", spec.problems());
    for operation in spec.operations() {
        assert_eq!(spec.compile(operation).err(), None, "{}", operation.name());
    }
    let documented = include_str!("../../docs/rest.md").lines().filter_map(|line| {
        let (call, _) = line.strip_prefix("| `")?.split_once(['`', '?'])?;
        call.contains(" /v1/").then_some(call)
    });
    let documented: Vec<_> = documented.collect();
    assert!(documented.contains(&"POST /v1/builds"));
    for call in documented {
        assert!(spec.find(call).is_some(), "{call} is in docs/rest.md, but is not served");
    }
}
