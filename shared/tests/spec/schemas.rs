use serde_json::{Map, Value, json};
use shared::spec::Spec;

use crate::{accepts, describe, input_names, openapi, posting, reference, refusal, tool};

/// `POST /things`, which both takes and returns `S0`.
fn echoing(schemas: Value) -> Spec {
    let content = json!({ "content": { "application/json": { "schema": reference("S0") } } });
    let post = json!({ "requestBody": content, "responses": { "200": content } });
    openapi(json!({ "/things": { "post": post } }), json!({ "schemas": schemas }))
}

#[test]
fn a_schema_may_refer_to_itself() {
    let children = json!({ "type": "array", "items": reference("S0") });
    let node = json!({ "properties": { "name": { "type": "string" }, "children": children } });
    let spec = echoing(json!({ "S0": node }));
    let tool = tool(&spec);
    assert!(accepts(&tool, json!({ "children": [{ "children": [{ "name": "leaf" }] }] })));
    assert!(!accepts(&tool, json!({ "children": [{ "children": [{ "name": 1 }] }] })));
    assert!(describe(&spec, 2000).ends_with("returns 200: S0{name:string,children:[S0]}"));
}

#[test]
fn schemas_that_each_refer_twice_to_the_next_stay_linear() {
    let links: [fn(Value) -> Value; 3] = [
        |next| json!({ "properties": { "left": next, "right": next } }),
        |next| json!({ "allOf": [next, next] }),
        |next| json!({ "oneOf": [next, { "type": "array", "items": next }] }),
    ];
    for (link, count) in links.into_iter().zip([3000, 30, 30]) {
        let mut schemas: Map<_, _> =
            (0..count).map(|n| (format!("S{n}"), link(reference(format!("S{}", n + 1))))).collect();
        schemas.insert(format!("S{count}"), json!({ "properties": { "end": {} } }));
        let spec = echoing(schemas.into());
        let tool = tool(&spec);
        assert!(tool.input_schema.to_string().len() < 200 * count);
        assert!(json!(tool.output_schema).to_string().len() < 10_000);
        assert!(describe(&spec, usize::MAX).len() < 2000);
    }
}

#[test]
fn of_a_vast_web_of_schemas_only_the_nearest_are_checked() {
    let schema = |n: usize| {
        let links =
            (1..=10).map(|k| (format!("to{k}"), reference(format!("S{}", (10 * n + k) % 3000))));
        let properties: Map<_, _> = links.collect();
        (format!("S{n}"), json!({ "type": "object", "properties": properties }))
    };
    let tool = tool(&posting(reference("S0"), (0..3000).map(schema).collect()));
    assert!(tool.input_schema.to_string().len() < 64 * 1024);
    assert!(!accepts(&tool, json!({ "to1": { "to1": 1 } })));
    assert!(accepts(&tool, json!({ "to9": { "to9": { "to9": 1 } } })));
}

#[test]
fn a_schema_too_large_or_too_deep_to_save_is_refused() {
    let values: Vec<_> = (0..200_000).collect();
    let large = json!({ "properties": { "x": { "enum": values } } });
    assert!(refusal(&posting(large, json!({}))).contains("the limit is"));
    let deep = (0..105).fold(json!({}), |inner, _| json!({ "items": inner }));
    assert!(refusal(&posting(deep, json!({}))).contains("levels deep"));
}

#[test]
fn unions_that_list_each_other_do_not_loop() {
    let union = |other, kind| json!({ "oneOf": [reference(other), { "type": kind }] });
    let schemas = json!({ "A": union("B", "string"), "B": union("A", "integer") });
    let tool = tool(&posting(json!({ "properties": { "x": reference("A") } }), schemas));
    assert!(accepts(&tool, json!({ "x": 1 })) && accepts(&tool, json!({ "x": "a" })));
}

#[test]
fn a_parent_that_lists_its_own_subtypes_does_not_loop() {
    let schemas = json!({
        "Pet": { "properties": { "name": { "type": "string" } }, "oneOf": [reference("Cat")] },
        "Cat": { "allOf": [reference("Pet"), { "properties": { "lives": { "type": "integer" } } }] },
    });
    let tool = tool(&posting(json!({ "properties": { "pet": reference("Cat") } }), schemas));
    assert!(accepts(&tool, json!({ "pet": { "name": "Tom", "lives": 9 } })));
    assert!(!accepts(&tool, json!({ "pet": { "name": 1 } })));
}

#[test]
fn each_dialect_accepts_what_the_api_accepts() {
    let owned = json!({ "id": { "type": "integer", "readOnly": true }, "name": {} });
    let schemas =
        json!({ "Owner": { "type": "object", "required": ["id", "name"], "properties": owned } });
    for (schema, good, bad) in [
        (json!({ "type": "string", "nullable": true, "enum": ["a"] }), json!(null), json!("b")),
        (json!({ "type": "integer", "x-nullable": true }), json!(null), json!("1")),
        (json!({ "nullable": true, "allOf": [reference("Owner")] }), json!(null), json!({})),
        (json!({ "type": ["string", "null"] }), json!(null), json!(1)),
        (json!({ "minimum": 0, "exclusiveMinimum": true }), json!(0.1), json!(0)),
        (json!({ "maximum": 9, "exclusiveMaximum": false }), json!(9), json!(10)),
        (json!({ "exclusiveMinimum": 0 }), json!(1), json!(0)),
        (reference("Owner"), json!({ "name": "Ann" }), json!({ "id": 1 })),
        (json!({ "oneOf": [{ "type": "number" }, { "type": "integer" }] }), json!(1), json!("1")),
        (json!({ "type": "string", "format": "date-time" }), json!("2024-01-01"), json!(1)),
        (json!({ "type": "string", "pattern": "^(unclosed" }), json!("a"), json!(1)),
        (json!({ "type": "string", "pattern": "/^a$/i" }), json!("a"), json!(1)),
        (json!({ "pattern": "^a+$" }), json!("aa"), json!("b")),
        (json!({ "type": "string", "enum": [1, 2], "required": true }), json!("1"), json!(1)),
        (json!({ "type": "number", "multipleOf": 0.01, "minimum": "0" }), json!(0.07), json!("x")),
    ] {
        let tool = tool(&posting(json!({ "properties": { "x": schema } }), schemas.clone()));
        assert!(accepts(&tool, json!({ "x": good })), "{schema} refuses {good}");
        assert!(!accepts(&tool, json!({ "x": bad })), "{schema} accepts {bad}");
    }
    assert_eq!(input_names(&tool(&posting(reference("Owner"), schemas))), ["name"]);
}

#[test]
fn the_output_schema_forgives_a_description_that_is_wrong() {
    let properties =
        json!({ "score": { "type": "integer" }, "state": { "type": "string", "enum": ["open"] } });
    let thing =
        json!({ "required": ["score"], "properties": properties, "additionalProperties": false });
    let schema = tool(&echoing(json!({ "S0": thing }))).output_schema.unwrap();
    for output in [json!({ "score": 7.5, "state": "new" }), json!({ "state": null, "more": 1 })] {
        assert!(jsonschema::is_valid(&schema, &output), "{output}");
    }
    assert_eq!(schema["properties"]["state"], json!({ "type": ["string", "null"] }));
}

/// Keywords in any combination, with values of any kind, as in the worst hand-written schemas.
fn jumble(random: &mut fastrand::Rng, depth: usize) -> Value {
    const KEYWORDS: &str = "type enum const default required properties items allOf oneOf anyOf \
        additionalProperties nullable readOnly minimum exclusiveMinimum maxLength multipleOf \
        pattern format description $id";
    let keywords: Vec<_> = KEYWORDS.split(' ').collect();
    match random.usize(..if depth == 0 { 4 } else { 10 }) {
        0 => json!(random.choice(["string", "object", "array", "null", "file", "é(", ""])),
        1 => random.choice([json!(true), json!(null), json!(-1), json!(2), json!(0.5)]).unwrap(),
        2 | 3 => reference(format!("S{}", random.usize(..3))),
        4 | 5 => (0..random.usize(..3)).map(|_| jumble(random, depth - 1)).collect(),
        _ => (0..random.usize(..6))
            .map(|_| (*random.choice(&keywords).unwrap(), jumble(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn any_schema_compiles_to_a_valid_one_or_is_reported() {
    let mut compiled = 0;
    for seed in 0..600 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let spec = echoing((0..3).map(|n| (format!("S{n}"), jumble(random, 4))).collect());
        let max_chars = random.usize(..300);
        assert!(describe(&spec, max_chars).chars().count() <= max_chars, "seed {seed}");
        if spec.problems().is_empty() {
            let tool = tool(&spec);
            let passes_on_all = tool.template.body == Some(json!("{{input}}"));
            assert!(passes_on_all || !accepts(&tool, json!({ "unheard-of": 1 })), "seed {seed}");
            compiled += 1;
        }
    }
    assert!(compiled > 400, "{compiled}");
}

#[test]
fn a_pattern_that_is_too_large_to_save_is_left_out() {
    let properties =
        json!({ "large": { "pattern": r"(\p{L}x){100}" }, "small": { "pattern": "^a+$" } });
    let tool = tool(&posting(json!({ "properties": properties }), json!({})));
    assert!(accepts(&tool, json!({ "large": "b" })) && !accepts(&tool, json!({ "small": "b" })));
}
