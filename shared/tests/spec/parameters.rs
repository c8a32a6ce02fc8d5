use sandbox::Style;
use serde_json::{Value, json};
use shared::spec::{Spec, spans_segments};

use crate::{accepts, describe, input_names, openapi, refusal, tool};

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
fn the_case_of_a_place_or_a_type_does_not_matter() {
    let spelled = |path, query, kind| {
        let id = |place| json!({ "name": "id", "in": place, "schema": { "type": kind } });
        tool(&getting("/a/{id}", json!([id(path), id(query)])))
    };
    assert_eq!(spelled("Path", "QUERY", "Integer "), spelled("path", "query", "integer"));
}

#[test]
fn credentials_and_protocol_headers_are_not_inputs() {
    let headers = ["Authorization", "accept", "Content-Type", "x-api-key", "X-Trace", "token"];
    let headers = headers.into_iter().chain(["Accept-Encoding", "Host", "Expect"]);
    let mut parameters: Vec<_> =
        headers.map(|name| json!({ "name": name, "in": "header" })).collect();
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
fn a_scheme_that_the_operation_does_not_use_takes_no_parameter() {
    let schemes = json!({ "securitySchemes": {
        "used": { "type": "apiKey", "in": "query", "name": "token" },
        "unused": { "type": "apiKey", "in": "query", "name": "key" },
    } });
    let parameters = ["token", "key"].map(|name| json!({ "name": name, "in": "query" }));
    let operation = json!({ "parameters": parameters, "security": [{ "used": [] }] });
    let tool = tool(&openapi(json!({ "/a": { "get": operation } }), schemes));
    assert_eq!(input_names(&tool), ["key"]);
}

#[test]
fn file_paths_keep_their_slashes() {
    for (path, mut parameter, expected) in [
        ("/f/{filePath}", json!({ "name": "filePath" }), "/f/{{input.filePath+}}"),
        ("/f/{path}/raw", json!({ "name": "path" }), "/f/{{input.path}}/raw"),
        ("/f/{path}", json!({ "name": "path", "description": "URL-encoded" }), "/f/{{input.path}}"),
        ("/f/{ref}", json!({ "name": "ref", "x-multi-segment": true }), "/f/{{input.ref+}}"),
        ("/f/{key}", json!({ "name": "key", "allowReserved": true }), "/f/{{input.key+}}"),
        ("/{a}/f", json!({ "name": "a", "x-ms-skip-url-encoding": true }), "/{{input.a+}}/f"),
        ("/f/{a=shelves/*}:move", json!({ "name": "a" }), "/f/{{input.a+}}:move"),
        ("/f/{a:.*}", json!({ "name": "a" }), "/f/{{input.a+}}"),
        ("/f/{a:[0-9]+}", json!({ "name": "a" }), "/f/{{input.a}}"),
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
fn what_cannot_be_sent_is_left_out_if_optional_and_otherwise_refused() {
    for (name, place) in
        [("theme", "cookie"), ("X Trace", "header"), ("{{input.other}}", "query"), ("", "query")]
    {
        let with =
            |required| getting("/a", json!([{ "name": name, "in": place, "required": required }]));
        assert!(input_names(&tool(&with(false))).is_empty(), "{name}");
        assert!(refusal(&with(true)).contains(if name.is_empty() { "no name" } else { name }));
    }
}

#[test]
fn a_request_that_no_template_may_send_is_refused() {
    for (path, reason) in [
        ("/a//b", "empty segment"),
        ("/a/../b", "`..` segment"),
        ("/a?filter=id:{id}", "part of \"filter\""),
        (&"/a".repeat(600), "at most 1024 bytes"),
    ] {
        assert!(refusal(&getting(path, json!([]))).contains(reason), "{path}");
    }
    assert!(refusal(&openapi(json!({ "/a": { "trace": {} } }), json!({}))).contains("echo"));
}

#[test]
fn only_what_a_path_key_means_is_sent_and_shown() {
    for (key, path, heading) in [
        ("/#Action=Stop", "/", "GET /"),
        ("/a/{id}#by-id", "/a/{{input.id}}", "GET /a/{id}"),
        ("/a{?page}", "/a", "GET /a"),
        ("/rest?method=echo", "/rest", "GET /rest?method=echo"),
        (
            "/a/:user_id/:n.json",
            "/a/{{input.user_id}}/{{input.n}}.json",
            "GET /a/{user_id}/{n}.json",
        ),
        ("/a:stop/:/:1", "/a:stop/:/:1", "GET /a:stop/:/:1"),
    ] {
        let spec = getting(key, json!([]));
        assert_eq!(tool(&spec).template.path, path);
        assert_eq!(describe(&spec, 200).lines().next(), Some(heading));
        assert!(spec.find(&format!("GET {key}")).is_some(), "{key}");
    }
}

#[test]
fn a_required_parameter_with_one_allowed_value_need_not_be_given() {
    let only = |name, place, required, value| json!({ "name": name, "in": place, "required": required, "schema": { "enum": [value] } });
    let parameters = json!([
        only("Action", "query", true, "Stop"),
        only("X-Target", "header", true, "Jobs.Stop"),
        only("force", "query", false, "yes"),
        only("odd", "query", true, "{{input}}"),
    ]);
    let tool = tool(&getting("/", parameters));
    assert_eq!(
        json!(tool.template.query),
        json!({ "Action": "Stop", "force": "{{input.force}}", "odd": "{{input.odd}}" })
    );
    assert_eq!(tool.template.headers["X-Target"], "Jobs.Stop");
    assert_eq!(tool.input_schema["required"], json!(["odd"]));
    assert!(accepts(&tool, json!({ "odd": "{{input}}", "Action": "Stop" })));
    assert!(!accepts(&tool, json!({ "odd": "{{input}}", "Action": "Start" })));
}

#[test]
fn a_media_type_never_puts_a_placeholder_or_a_line_break_in_a_header() {
    for name in ["text/{{input}}", "text/plain\nX: y", "a/{{b}}+json"] {
        let post = json!({ "requestBody": { "content": { name: {} } } });
        let tool = tool(&openapi(json!({ "/a": { "post": post } }), json!({})));
        assert_eq!(tool.template.headers["content-type"], "application/octet-stream");
    }
}
