use serde_json::json;
use shared::spec::{MAX_SPEC_BYTES, Spec, SpecError};

use crate::{describe, openapi, posting, reference, tool};

const YAML: &str = "\
openapi: 3.0.0
info: {title: Lamps, version: 2024-01-01}
x-common: &common
  in: query
  required: false
paths:
  /lamps:
    get:
      summary: Overwritten
      summary: List lamps
      parameters:
        - <<: *common
          name: on
          schema: {type: string, enum: [on, off, no, 007]}
        - <<: *common
          name: since
          schema: {type: string, default: 2024-01-01}
      responses:
        200:
          content:
            application/json:
              schema: {type: object, properties: {y: {type: number}, null: {type: boolean}}}
";

#[test]
fn untidy_yaml_reads_the_same_as_clean_json() {
    let query = |name, schema| json!({ "in": "query", "name": name, "schema": schema });
    let properties = json!({ "y": { "type": "number" }, "null": { "type": "boolean" } });
    let get = json!({
        "summary": "List lamps",
        "parameters": [
            query("on", json!({ "type": "string", "enum": ["on", "off", "no", "007"] })),
            query("since", json!({ "type": "string", "default": "2024-01-01" })),
        ],
        "responses": { "200": { "content": { "application/json": {
            "schema": { "type": "object", "properties": properties },
        } } } },
    });
    let clean = json!({ "openapi": "3.0.0", "paths": { "/lamps": { "get": get } } }).to_string();
    let expected = Spec::parse(&clean).unwrap();
    for text in [YAML, &clean] {
        let spec = Spec::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        assert_eq!(tool(&spec), tool(&expected));
        assert_eq!(describe(&spec, 1000), describe(&expected, 1000));
    }
    assert_eq!(Spec::parse(YAML).unwrap().title(), "Lamps");
}

#[test]
fn one_anchor_may_serve_thousands_of_operations() {
    let mut text = "swagger: 2.0\nx-ok: &ok {200: {description: Fine}}\npaths:\n".to_owned();
    text.extend((0..2000).map(|n| format!("  /p{n}: {{get: {{responses: *ok}}}}\n")));
    assert_eq!(Spec::parse(&text).unwrap().operations().len(), 2000);
}

#[test]
fn yaml_that_expands_or_nests_without_bound_is_refused() {
    let mut nodes = "openapi: 3.0.0\na0: &a0 [x, x]\n".to_owned();
    nodes.extend((1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)));
    let bytes = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(500));
    let deep = format!("a: {}{}", "[".repeat(200), "]".repeat(200));
    for text in [nodes, bytes, deep] {
        let error = Spec::parse(&text).unwrap_err();
        assert!(matches!(error, SpecError::TooComplex(_)), "{error}");
    }
}

#[test]
fn what_is_not_a_description_is_named() {
    for (text, cause) in [
        (" \n", "empty"),
        ("<!DOCTYPE html><title>Sign in</title>", "HTML page"),
        (r#"{"info": {"_postman_id": "1"}, "item": []}"#, "Postman collection"),
        (r#"{"swaggerVersion": "1.2", "apis": []}"#, "Swagger 1"),
        (r#"{"openapi": "4.0.0"}"#, "version 4.0.0"),
        (r#"{"message": "Not Found"}"#, "no `openapi` or `swagger` field"),
        ("404 page not found", "not an OpenAPI description"),
        ("openapi: 3.1.0\ninfo: {title: Cut}", "no `paths`"),
        (r#"{"openapi": "3.1.0", "paths": []}"#, "no `paths`"),
        ("openapi: 3.0.0\npaths: {/a: {$ref: a.yaml}}", "\"a.yaml\" points to another file"),
        ("\n{\"openapi\": \"3.0.0\",\n  \"paths\": }", "line 3 column 12"),
        ("openapi: 3.0.0\npaths:\n  a: b: c\n", "line 3, column 7"),
    ] {
        let message = Spec::parse(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
    assert_eq!(Spec::parse(&" ".repeat(MAX_SPEC_BYTES + 1)).unwrap_err(), SpecError::TooLarge);
}

#[test]
fn a_valid_description_may_have_no_operations() {
    for text in ["openapi: 3.1.0\nwebhooks: {ping: {post: {}}}", "openapi: 3.0.3\npaths: {}"] {
        let spec = Spec::parse(text).unwrap();
        assert!(spec.operations().is_empty() && spec.search("ping", 5).is_empty());
    }
}

#[test]
fn what_openapi_3_2_adds_is_read() {
    let spec = Spec::parse(
        "\
openapi: 3.2.0
components:
  mediaTypes: {Filter: {schema: {required: [colour], properties: {colour: {type: string}}}}}
paths:
  /lamps:
    query:
      requestBody: {content: {application/json: {$ref: '#/components/mediaTypes/Filter'}}}
    additionalOperations:
      PURGE:
        parameters:
          - name: filter
            in: querystring
            content: {application/x-www-form-urlencoded: {$ref: '#/components/mediaTypes/Filter'}}
      LINK: {}
    get:
      parameters: [{name: filter, in: querystring, content: {application/json: {schema: {}}}}]
",
    )
    .unwrap();
    let compiled = |name| spec.compile(spec.find(name).unwrap());
    let sent = json!({"colour": "{{input.colour}}"});
    assert_eq!(compiled("QUERY /lamps").unwrap().template.body, Some(sent.clone()));
    let purge = compiled("PURGE /lamps").unwrap();
    assert_eq!((json!(purge.template.query), purge.template.body), (sent, None));
    assert_eq!(purge.input_schema["required"], json!(["colour"]));
    assert!(compiled("LINK /lamps").unwrap_err().contains("not a method"));
    assert!(compiled("GET /lamps").unwrap_err().contains("`querystring`"));
}

#[test]
fn the_base_path_is_a_hint_that_templates_leave_out() {
    let variables = json!({ "host": { "default": "x" }, "v": { "default": "v2" } });
    for (mut document, expected) in [
        (json!({ "swagger": "2.0", "basePath": "/api/v1/" }), Some("/api/v1")),
        (json!({ "openapi": "3.0.0", "servers": [{ "url": "https://x.example" }] }), None),
        (json!({ "openapi": "3.0.0", "servers": [{ "url": "/v3" }] }), Some("/v3")),
        (
            json!({ "openapi": "3.0.0", "servers": [{ "url": "https://{host}/{v}", "variables": variables }] }),
            Some("/v2"),
        ),
    ] {
        document["paths"] = json!({ "/a": { "get": {} } });
        let spec = Spec::parse(&document.to_string()).unwrap();
        assert_eq!(spec.base_path(), expected);
        assert_eq!(tool(&spec).template.path, "/a");
    }
}

#[test]
fn broken_operations_are_reported_and_the_others_work() {
    let mut paths = json!({
        "/dangling": { "get": { "parameters": [{ "$ref": "#/components/parameters/gone" }] } },
        "/loop": { "get": { "parameters": [{ "$ref": "#/components/parameters/loop" }] } },
        "/nameless": { "get": { "parameters": [{ "in": "query" }] } },
        "/open/{id": { "get": {} },
        "/text": { "get": "soon" },
    });
    for n in 0..200 {
        paths[format!("/fine/{n}")] = json!({ "get": {} });
    }
    let parameters = json!({ "loop": { "$ref": "#/components/parameters/loop" } });
    let spec = openapi(paths, json!({ "parameters": parameters }));

    let refusals: Vec<_> = spec
        .operations()
        .iter()
        .filter_map(|it| spec.compile(it).err().map(|why| format!("{}: {why}", it.name())))
        .collect();
    assert_eq!(spec.operations().len(), 205);
    assert_eq!(refusals, spec.problems());
    assert_eq!(
        refusals,
        [
            "GET /dangling: $ref \"#/components/parameters/gone\" points to nothing",
            "GET /loop: $ref \"#/components/parameters/loop\" leads only to more references",
            "GET /nameless: a parameter has no name",
            "GET /open/{id: the path has a malformed placeholder",
            "GET /text: the operation is not an object",
        ]
    );
}

#[test]
fn an_input_that_refers_to_another_file_is_refused_by_name() {
    for outside in ["file:///schemas/pet.json", "../pet.yaml#/Pet", "https://x.example/pet"] {
        let schemas = json!({
            "A": { "properties": { "b": reference("B") } },
            "B": { "properties": { "a": reference("A"), "pets": { "items": { "$ref": outside } } } },
        });
        let spec = posting(reference("A"), schemas);
        assert!(spec.problems()[0].starts_with(&format!("POST /things: $ref \"{outside}\"")));
        assert!(spec.compile(&spec.operations()[0]).unwrap_err().contains(outside));
    }
}

#[test]
fn a_response_that_refers_to_another_file_is_only_unknown() {
    let outside = json!({ "$ref": "pet.yaml" });
    for response in [json!({ "content": { "application/json": { "schema": outside } } }), outside] {
        let spec =
            openapi(json!({ "/a": { "get": { "responses": { "200": response } } } }), json!({}));
        assert!(spec.problems().is_empty());
        assert_eq!(tool(&spec).output_schema, None);
        assert_eq!(describe(&spec, 500), "GET /a\nreturns 200: any");
    }
}

#[test]
fn references_cannot_multiply_a_small_file_past_the_limits() {
    let parameters = vec![json!({ "name": "a", "in": "header" }); 2000];
    let paths: serde_json::Map<_, _> =
        (0..600).map(|n| (format!("/p{n}"), json!({ "$ref": "#/x-item" }))).collect();
    let item = json!({ "parameters": parameters, "get": {} });
    let document = json!({ "openapi": "3.1.0", "paths": paths, "x-item": item });
    let message = Spec::parse(&document.to_string()).unwrap_err().to_string();
    assert!(message.contains("more than 1000000 parameters"), "{message}");
}

#[test]
fn a_description_copied_with_its_code_fence_is_named_as_such() {
    let refusal = Spec::parse("```json\n{}\n```").unwrap_err().to_string();
    assert!(refusal.contains("remove the ``` lines"), "{refusal}");
}
