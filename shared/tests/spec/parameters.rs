use sandbox::Style;
use serde_json::{Value, json};
use shared::spec::{Spec, spans_segments};

use crate::{accepts, describe, input_names, openapi, tool};

fn getting(path: &str, parameters: Value) -> Spec {
    openapi(json!({ path: { "get": { "parameters": parameters } } }), json!({}))
}

#[test]
fn parameters_from_every_source_become_distinct_inputs() {
    let body = json!({ "properties": { "id": { "type": "string" }, "body_id": {} } });
    let item = json!({
        "parameters": [
            { "name": "id", "in": "path", "schema": { "type": "integer" } },
            { "name": "limit", "in": "query", "required": true },
        ],
        "put": {
            "parameters": [{ "$ref": "#/components/parameters/limit" }, { "name": "id", "in": "query" }],
            "requestBody": { "content": { "application/json": { "schema": body } } },
        },
    });
    let limit = json!({ "name": "limit", "in": "query", "schema": { "type": "integer" } });
    let components = json!({ "parameters": { "limit": limit } });
    let tool = tool(&openapi(json!({ "/a/{id}/{undeclared}": item }), components));

    assert_eq!(tool.input_schema["required"], json!(["id", "undeclared"]));
    assert_eq!(
        json!(tool.template),
        json!({
            "method": "PUT",
            "path": "/a/{{input.id}}/{{input.undeclared}}",
            "query": { "limit": "{{input.limit}}", "id": "{{input.query_id}}" },
            "body": { "id": "{{input.body_body_id}}", "body_id": "{{input.body_id}}" },
        })
    );
    assert!(accepts(&tool, json!({ "id": 1, "undeclared": "x", "limit": 5 })));
    assert!(!accepts(&tool, json!({ "id": 1, "undeclared": "x", "limt": 5 })));
}

#[test]
fn credentials_and_protocol_headers_are_not_inputs() {
    let headers = ["Authorization", "accept", "Content-Type", "x-api-key", "X-Trace", "token"];
    let mut parameters = headers.map(|name| json!({ "name": name, "in": "header" })).to_vec();
    parameters.push(json!({ "name": "token", "in": "query", "required": true }));
    let schemes = json!({ "securitySchemes": {
        "a": { "type": "apiKey", "in": "header", "name": "X-API-Key" },
        "b": { "type": "apiKey", "in": "query", "name": "token" },
    } });
    let tool = tool(&openapi(json!({ "/a": { "get": { "parameters": parameters } } }), schemes));
    assert_eq!(input_names(&tool), ["X-Trace", "token"]);
    assert_eq!(tool.template.headers["X-Trace"], "{{input.X-Trace}}");
    assert!(tool.template.query.is_empty());
}

#[test]
fn a_required_cookie_is_refused_and_an_optional_one_left_out() {
    let cookie = |required| json!([{ "name": "theme", "in": "cookie", "required": required }]);
    assert!(input_names(&tool(&getting("/a", cookie(false)))).is_empty());
    let spec = getting("/a", cookie(true));
    assert!(spec.compile(&spec.operations()[0]).unwrap_err().contains("cookie \"theme\""));
}

#[test]
fn file_paths_keep_their_slashes() {
    for (path, mut parameter, expected) in [
        ("/f/{filePath}", json!({ "name": "filePath" }), "/f/{{input.filePath+}}"),
        ("/f/{path}/raw", json!({ "name": "path" }), "/f/{{input.path}}/raw"),
        ("/f/{path}", json!({ "name": "path", "description": "URL-encoded" }), "/f/{{input.path}}"),
        ("/f/{ref}", json!({ "name": "ref", "x-multi-segment": true }), "/f/{{input.ref+}}"),
        ("/f/{key}", json!({ "name": "key", "allowReserved": true }), "/f/{{input.key+}}"),
        ("/f/{key+}", json!({ "name": "key+" }), "/f/{{input.key+}}"),
        ("/{+name}:stop", json!({ "name": "name" }), "/{{input.name+}}:stop"),
    ] {
        parameter["in"] = "path".into();
        let spec = getting(path, json!([parameter]));
        assert_eq!(tool(&spec).template.path, expected);
        let heading = format!("GET {}\n", expected.replace("{input.", "").replace("}}", "}"));
        assert!(describe(&spec, 200).starts_with(&heading), "{path}");
    }
    assert!(["path", "filepath", "file_path", "dir-path"].into_iter().all(spans_segments));
    assert!(!["id", "xpath", "path_id", ""].into_iter().any(spans_segments));
}

#[test]
fn swagger_2_gives_the_same_tool_as_openapi_3() {
    let pet = json!({ "type": "object", "required": ["name"], "properties": { "name": { "type": "string" } } });
    let list = json!({ "type": "array", "items": { "type": "string" } });
    let old_list = |name, place, format: Option<&str>| json!({ "name": name, "in": place, "type": "array", "items": list["items"], "collectionFormat": format });
    let old = json!({
        "swagger": "2.0",
        "basePath": "/v1",
        "consumes": ["application/xml", "application/json"],
        "definitions": { "Pet": pet },
        "paths": { "/pets": {
            "put": {
                "parameters": [
                    old_list("csv", "query", None),
                    old_list("multi", "query", Some("multi")),
                    old_list("pipes", "query", Some("pipes")),
                    { "name": "pet", "in": "body", "schema": { "$ref": "#/definitions/Pet" } },
                ],
                "responses": { "200": { "schema": { "$ref": "#/definitions/Pet" } } },
            },
            "post": { "parameters": [old_list("tags", "formData", Some("ssv"))] },
            "patch": { "parameters": [{ "name": "photo", "in": "formData", "type": "file", "required": true }] },
        } },
    });
    let content = json!({ "content": { "application/json": { "schema": pet } } });
    let new = openapi(
        json!({ "/pets": {
            "put": {
                "parameters": [
                    { "name": "csv", "in": "query", "schema": list, "explode": false },
                    { "name": "multi", "in": "query", "schema": list },
                    { "name": "pipes", "in": "query", "schema": list, "style": "pipeDelimited" },
                ],
                "requestBody": content,
                "responses": { "200": content },
            },
            "post": { "requestBody": { "content": { "application/x-www-form-urlencoded": {
                "schema": { "properties": { "tags": list } },
                "encoding": { "tags": { "style": "spaceDelimited" } },
            } } } },
            "patch": { "requestBody": { "content": { "multipart/form-data": { "schema": {
                "required": ["photo"],
                "properties": { "photo": { "type": "string", "format": "binary" } },
            } } } } },
        } }),
        json!({}),
    );
    let tools = |spec: &Spec| -> Vec<_> {
        spec.operations().iter().map(|operation| spec.compile(operation).unwrap()).collect()
    };
    let old = tools(&Spec::parse(&old.to_string()).unwrap());
    assert_eq!(old, tools(&new));
    let styles = [("csv".into(), Style::Comma), ("pipes".into(), Style::Pipe)];
    assert_eq!(old[0].template.styles, styles.into());
    assert_eq!(old[2].template.headers["content-type"], "multipart/form-data");
}

#[test]
fn a_tool_is_named_after_its_operation() {
    let long = "enterpriseAdmin/listSelectedOrganizationsEnabledForActions";
    let spec = openapi(
        json!({ "/pets/{petId}": {
            "get": { "operationId": "pets/getHTTPStatus", "summary": "Get it", "description": "Get it. See [docs](https://x.example)." },
            "put": { "operationId": "更新" },
            "post": { "operationId": format!("{long}A") },
            "patch": { "operationId": format!("{long}B") },
        } }),
        json!({}),
    );
    let tools: Vec<_> = spec.operations().iter().map(|it| spec.compile(it).unwrap()).collect();
    assert_eq!((&*tools[0].key, &*tools[0].title), ("pets_get_http_status", "Get it"));
    assert_eq!(tools[0].description, "Get it. See docs.");
    assert_eq!(tools[1].key, "put_pets_pet_id");
    assert_eq!(tools[1].description, "PUT /pets/{petId}.");
    assert!(tools[2].key.len() <= 48 && tools[2].key != tools[3].key);
}

#[test]
fn a_name_that_cannot_be_sent_is_refused() {
    for (name, place) in [("X Trace", "header"), ("{{input.other}}", "query")] {
        let spec = getting("/a", json!([{ "name": name, "in": place }]));
        assert!(spec.compile(&spec.operations()[0]).unwrap_err().contains(name));
    }
}
