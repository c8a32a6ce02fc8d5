use serde_json::json;

use crate::{accepts, input_names, openapi, posting, reference, tool};

#[test]
fn every_property_of_an_all_of_is_an_input() {
    let schemas = json!({ "Base": { "properties": { "name": { "type": "string" } } } });
    let extra = json!({ "required": ["name"], "properties": { "age": { "type": "integer" } } });
    let tool = tool(&posting(json!({ "allOf": [reference("Base"), extra] }), schemas));
    assert_eq!(
        tool.template.body,
        Some(json!({ "name": "{{input.name}}", "age": "{{input.age}}" }))
    );
    assert!(accepts(&tool, json!({ "name": "Rex", "age": 3 })));
    assert!(!accepts(&tool, json!({ "age": 3 })));
}

#[test]
fn the_variants_of_a_body_pool_their_properties() {
    let variant = |kind: &str, field: &str| json!({ "required": ["kind", field], "properties": { "kind": { "const": kind }, field: {} } });
    let body = json!({ "oneOf": [variant("card", "number"), variant("bank", "iban")] });
    let tool = tool(&posting(body, json!({})));
    assert_eq!(input_names(&tool), ["kind", "number", "iban"]);
    assert!(accepts(&tool, json!({ "kind": "bank", "iban": "X" })));
    assert!(!accepts(&tool, json!({ "kind": "cash" })));
    assert!(!accepts(&tool, json!({ "iban": "X" })));
}

#[test]
fn a_body_without_named_properties_is_one_input() {
    for (schema, good, bad) in [
        (
            json!({ "additionalProperties": { "type": "integer" } }),
            json!({ "a": 1 }),
            json!({ "a": "x" }),
        ),
        (json!({ "type": "array", "items": { "type": "string" } }), json!(["a"]), json!([1])),
        (json!({ "type": "string" }), json!("a"), json!(1)),
    ] {
        let tool = tool(&posting(schema, json!({})));
        assert_eq!(tool.template.body, Some(json!("{{input.body}}")));
        assert!(accepts(&tool, json!({ "body": good })));
        assert!(!accepts(&tool, json!({ "body": bad })) && !accepts(&tool, json!({})));
    }
}

#[test]
fn the_media_type_that_suits_a_tool_is_chosen() {
    let offer = json!({ "schema": { "properties": { "a": {} } } });
    for (offered, chosen, input) in [
        (["application/xml", "application/json; charset=utf-8"], None, "a"),
        (["text/plain", "application/merge-patch+json"], Some("application/merge-patch+json"), "a"),
        (["text/json; v=1", "application/json; v=1"], Some("application/json; v=1"), "a"),
        (["application/xml", "text/xml"], Some("application/xml"), "body"),
    ] {
        let body = json!({ "content": { offered[0]: offer, offered[1]: offer } });
        let tool = tool(&openapi(json!({ "/a": { "post": { "requestBody": body } } }), json!({})));
        assert_eq!(tool.template.headers.get("content-type").and_then(|it| it.as_str()), chosen);
        assert_eq!(input_names(&tool), [input]);
    }
}

#[test]
fn an_open_ended_body_takes_inputs_beyond_the_named_ones() {
    let body =
        json!({ "properties": { "name": {} }, "additionalProperties": { "type": "integer" } });
    let tool = tool(&posting(body, json!({})));
    assert_eq!(tool.template.body, Some(json!("{{input}}")));
    assert!(accepts(&tool, json!({ "name": "Rex", "age": 3 })));
    assert!(!accepts(&tool, json!({ "age": "three" })));
}

#[test]
fn a_required_name_with_no_declaration_can_be_sent() {
    let schema = json!({ "properties": { "name": {} }, "required": ["name", "owner"] });
    let tool = tool(&posting(schema, json!({})));
    assert_eq!(input_names(&tool), ["name", "owner"]);
    assert_eq!(tool.input_schema["required"], json!(["name"]));
    assert_eq!(tool.template.body.unwrap()["owner"], "{{input.owner}}");
}
