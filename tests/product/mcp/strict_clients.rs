//! Schemas, names and sizes that break clients.

use serde_json::{Value, json};

use super::client::{Mcp, save_code};
use crate::harness::World;

/// A schema that clients refuse, and the form in which it is listed.
pub fn awkward_schemas() -> Vec<(Value, Value)> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let cyclic = json!({"a": {"allOf": [{"$ref": "#/$defs/a"}], "properties": {"id": text}}});
    vec![
        (json!({}), json!({"type": "object", "properties": {}})),
        (
            json!({"anyOf": [
                object(json!({"id": number, "email": text}), &["id", "email"]),
                object(json!({"id": text, "name": {"$ref": "#/anyOf/0/properties/email"}}), &["id"]),
            ]}),
            object(json!({"id": {"anyOf": [number, text]}, "email": text, "name": {}}), &["id"]),
        ),
        (
            json!({"allOf": [object(json!({"a": text}), &["a"]), object(json!({"b": text}), &["b"])]}),
            object(json!({"a": text, "b": text}), &["a", "b"]),
        ),
        (
            json!({"$ref": "#/$defs/a", "$defs": cyclic}),
            json!({"type": "object", "$defs": cyclic, "properties": {"id": text}, "required": []}),
        ),
        (
            object(json!({"any": true, "list": {"type": "array", "x-mcp-header": "a b"}}), &[]),
            object(json!({"any": {}, "list": {"type": "array", "items": {}}}), &[]),
        ),
        (
            object(json!({"filter[name]": text, "id": text}), &["filter[name]"]),
            json!({"type": "object", "properties": {"id": text}, "required": [], "additionalProperties": true}),
        ),
    ]
}

#[tokio::test]
async fn awkward_schemas_are_listed_in_a_plain_form_and_still_check_runs() {
    let world = World::new().await;
    let mcp = Mcp::of(&world.agent);
    for (number, (schema, listed)) in awkward_schemas().into_iter().enumerate() {
        let key = format!("tool_{number}");
        let fields = json!({"input_schema": schema, "output_schema": {"type": "array"}});
        save_code(&world.admin, &key, "return [input];", fields).await;

        let tool = mcp.tool(&key).await;
        assert_eq!(tool["inputSchema"], listed);
        assert!(tool.get("outputSchema").is_none());
        assert_eq!(mcp.call("get_action", json!({"key": key})).await["input_schema"], schema);
    }

    assert!(mcp.tool("tool_1").await["description"].as_str().unwrap().contains("get_action"));
    mcp.refused("tool_1", json!({"id": 1}), "invalid_input").await;
    assert_eq!(mcp.call("tool_1", json!({"id": "a"})).await["output"], json!([{"id": "a"}]));
    let input = json!({"filter[name]": "a"});
    assert_eq!(mcp.call("tool_5", input.clone()).await["output"], json!([input]));
}

#[tokio::test]
async fn every_name_leaves_room_for_a_clients_prefix() {
    let world = World::new().await;
    world.admin.save_template(&"a".repeat(48), "GET", "/items").await.expect(201);
    for key in ["a".repeat(49), "a.b".to_owned(), "é".to_owned()] {
        world.admin.save_template(&key, "GET", "/items").await.refused(422, "invalid_key");
    }
    for name in Mcp::of(&world.agent).names().await {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        assert!(name.len() <= 48 && name.bytes().all(is_plain), "{name}");
    }
}

#[tokio::test]
async fn a_large_output_is_cut_with_a_notice_and_can_be_read_on() {
    let world = World::new().await;
    save_code(&world.admin, "flood", "return { text: '語'.repeat(input.times) };", json!({})).await;
    let mcp = Mcp::of(&world.agent);

    let run = mcp.call("flood", json!({"times": 1_000_000})).await;
    assert!(run.to_string().len() < 51_000);
    assert!(run["truncated"].as_str().unwrap().contains("cut to 50000 bytes"));

    let mut run = mcp.call("flood", json!({"times": 40_000})).await;
    let mut text = run["output"].as_str().unwrap().to_owned();
    while run["truncated"].as_str().unwrap().contains(&format!("offset: {}", text.len())) {
        run = mcp.call("get_run", json!({"id": run["id"], "offset": text.len()})).await;
        text += run["output"].as_str().unwrap();
    }
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["text"], "語".repeat(40_000));
    let past_the_end = mcp.call("get_run", json!({"id": run["id"], "offset": u64::MAX})).await;
    assert_eq!(past_the_end["output"], "");
}

#[tokio::test]
async fn a_picture_is_content_of_its_own_unless_a_client_would_refuse_it() {
    let world = World::new().await;
    save_code(&world.admin, "echo", "return input;", json!({})).await;
    let mcp = Mcp::of(&world.agent);
    let picture = json!({"type": "image", "data": "AAAA".repeat(50_000), "mimeType": "image/png"});
    let binary = |kind: &str, data: &Value| json!({"content_type": kind, "base64": data});

    for output in [json!({"content": [picture]}), binary("image/png", &picture["data"])] {
        let result = mcp.call_result("echo", output).await;
        assert_eq!(result["content"][1], picture);
        assert!(result["structuredContent"].to_string().len() < 300);
    }
    for output in [binary("image/tiff", &json!("AAAA")), binary("image/png", &json!("?"))] {
        assert_eq!(mcp.call("echo", output.clone()).await["output"], output);
    }
}
