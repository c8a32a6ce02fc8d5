//! What would take unbounded work, or be sent changed, is refused. What is only large is not.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, Client, World, brief, mentions, script, with};

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!({"a": inner}))
}

/// Each of `length` definitions refers `width` times to the next.
fn chain(length: usize, width: usize) -> Value {
    let link = |to: usize| json!({"$ref": format!("#/$defs/{to}")});
    let mut schema = link(0);
    for from in 0..length {
        schema["$defs"][from.to_string()] = json!({"anyOf": vec![link(from + 1); width]});
    }
    schema["$defs"][length.to_string()] = json!({"required": ["needed"]});
    schema
}

fn of_a(schema: Value) -> Value {
    json!({"properties": {"a": schema}})
}

async fn save(world: &World, key: &str, schema: Value) -> Answer {
    let template = json!({"type": "template", "method": "GET", "path": "/items"});
    let fields = json!({"input_schema": schema, "implementation": template});
    world.admin.post("/v1/actions", with(script(key, ""), fields)).await
}

async fn run(world: &World, key: &str, schema: Value, input: Value) -> Answer {
    save(world, key, schema).await.expect(201);
    world.admin.post(&format!("/v1/actions/{key}/run"), json!({"input": input})).await
}

#[tokio::test]
async fn ordinary_schemas_take_large_and_deep_inputs() {
    let world = World::new().await;
    let tree = json!({"properties": {"a": {"$ref": "#"}}, "allOf": [{"$ref": "#"}]});
    run(&world, "tree", tree, nested(99)).await.expect(200);
    let anchored = json!({
        "$id": "https://example.com/schema",
        "properties": {"a": {"$ref": "#count"}},
        "$defs": {"count": {"$anchor": "count", "type": "integer"}},
    });
    run(&world, "anchored", anchored, nested(1)).await.expect(200);
    let older = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"a": {"$id": "#/properties/a", "items": {"$ref": "#/definitions/count"}}},
        "definitions": {"count": {"type": "integer"}},
    });
    let mut encoded = of_a(json!({"contentEncoding": "base64url"}));
    encoded["$schema"] = older["$schema"].clone();
    run(&world, "encoded", encoded, json!({"a": "aGk"})).await.expect(200);
    run(&world, "older", older, json!({"a": vec![1; 300_000]})).await.expect(200);

    let emails = of_a(json!({"items": {"pattern": r"^(?!\.)(?!.*\.\.)[\w.]+@[\w.]+$"}}));
    run(&world, "emails", emails.clone(), json!({"a": vec!["a.b@c.de"; 1000]})).await.expect(200);
    let wrong = run(&world, "dots", emails, json!({"a": ["a@c.de", "a..b@c.de"]})).await;
    mentions(&wrong.refused(422, "invalid_input"), &["/a/1"]);
    let note = of_a(json!({"pattern": r"^[\s\S]{0,20000}$"}));
    run(&world, "note", note, json!({"a": "a".repeat(20_000)})).await.expect(200);
    for (key, pattern) in [("marks", r"[\P{M}\p{M}]{0,20000}"), ("line", "(.{1,16384})")] {
        let text = json!({"a": "a".repeat(16_000)});
        run(&world, key, of_a(json!({"pattern": pattern})), text).await.expect(200);
    }
    let file = of_a(json!({"pattern": r"^(?:[a-z]{4})*(?:[a-z]{2}==|[a-z]{3}=)?$"}));
    run(&world, "file", file, json!({"a": "a".repeat(1_000_000)})).await.expect(200);
    let closed = json!({"allOf": [of_a(json!({"$ref": "#"}))], "unevaluatedProperties": false});
    run(&world, "closed", closed, nested(60)).await.expect(200);
    let within = run(&world, "within", chain(195, 1), json!({})).await;
    mentions(&within.refused(422, "invalid_input"), &["anyOf"]);
}

#[tokio::test]
async fn a_recursive_union_follows_only_the_branch_that_its_tag_names() {
    let world = World::new().await;
    let union = json!({"$ref": "#/$defs/node"});
    let kind = |tag: Value| json!({"properties": {"children": {"items": union}, "size": {"type": "integer"}, "type": tag}});
    let branches: Vec<_> = (0..12).map(|n| json!({"$ref": format!("#/$defs/{n}")})).collect();
    let mut referring = json!({"node": {"oneOf": branches}});
    for n in 0..12 {
        referring[n.to_string()] = kind(json!({"const": n}));
    }
    let inline =
        json!({"node": {"anyOf": [kind(json!({"enum": [0]})), kind(json!({"enum": [1]}))]}});
    let tree = |size: Value| {
        let leaf = json!({"size": size, "type": 0});
        json!({"a": (0..40).fold(leaf, |inner, _| json!({"children": [inner], "type": 1.0}))})
    };
    for (key, definitions) in [("referring", referring), ("inline", inline)] {
        let schema = with(of_a(union.clone()), json!({"$defs": definitions}));
        run(&world, key, schema.clone(), tree(json!(1))).await.expect(200);
        let wrong = run(&world, &format!("{key}_wrong"), schema, tree(json!("large"))).await;
        mentions(&wrong.refused(422, "invalid_input"), &["at /a"]);
    }

    let size = json!({"$ref": "#/$defs/node/anyOf/0/properties/size"});
    let pointing =
        with(of_a(size), json!({"$defs": {"node": {"anyOf": [kind(json!({"const": 0}))]}}}));
    let wrong = run(&world, "pointing", pointing, json!({"a": "large"})).await;
    mentions(&wrong.refused(422, "invalid_input"), &["integer"]);
}

#[tokio::test]
async fn a_schema_that_no_input_could_be_checked_against_is_not_saved() {
    let world = World::new().await;
    let large_patterns: Vec<_> =
        (0..500).map(|n| json!({"pattern": format!(r"(\p{{L}}x){{100}}{n}")})).collect();
    for (schema, clue) in [
        (chain(3000, 1), "simplify the schema"),
        (chain(40, 2), "simplify the schema"),
        (json!({"$dynamicAnchor": "a", "items": {"$dynamicRef": "#a"}}), "use `$ref`"),
        (of_a(json!({"anyOf": large_patterns})), "regex"),
        (of_a(json!({"pattern": r"^(.|\n){1,10000}$"})), "`maxLength`"),
        (of_a(json!({"pattern": r"^[\w-.]+$"})), r"`\-`"),
    ] {
        mentions(&save(&world, "tool", schema).await.refused(422, "invalid_schema"), &[clue]);
    }
}

#[tokio::test]
async fn an_input_that_multiplies_a_schemas_work_is_refused() {
    let world = World::new().await;
    let doubling = json!({"anyOf": vec![of_a(json!({"$ref": "#"})); 2]});
    let branches: Vec<_> = (0..2000).map(|n| json!({"maximum": n})).collect();
    let wide = of_a(json!({"items": {"anyOf": branches}}));
    let rescanning = of_a(json!({"pattern": "(?=.*x)a"}));
    let closed = |inner, _| json!({"allOf": [inner], "unevaluatedProperties": false});
    let mut parsing =
        of_a(json!({"allOf": vec![json!({"contentMediaType": "application/json"}); 100]}));
    parsing["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    let letters = |count| json!({"a": "a".repeat(count)});
    for (key, schema, input) in [
        ("doubling", doubling, nested(60)),
        ("wide", wide, json!({"a": vec![1999; 100_000]})),
        ("rescanning", rescanning, letters(200_000)),
        ("counting", of_a(json!({"pattern": "a[ab]{3000}c"})), letters(100_000)),
        ("rechecking", of_a((0..16).fold(of_a(json!({})), closed)), nested(2)),
        ("parsing", parsing, letters(1_000_000)),
    ] {
        let answer = run(&world, key, schema, input).await;
        mentions(&answer.refused(422, "invalid_input"), &["too much work"]);
    }
    let exponential = of_a(json!({"pattern": r"^(a|a?)+\1b(?=c)"}));
    let answer = run(&world, "exponential", exponential, json!({"a": "a".repeat(60)})).await;
    mentions(&answer.refused(422, "invalid_input"), &["/a", "10000 backtracks"]);
    let looking = of_a(json!({"pattern": "^((?!<script).)*$"}));
    let answer = run(&world, "looking", looking, letters(12_000)).await;
    mentions(&answer.refused(422, "invalid_input"), &["10000 backtracks"]);
}

#[tokio::test]
async fn a_number_is_sent_as_it_was_given_or_refused() {
    let world = World::new().await;
    let admin = &world.admin;
    admin.save_template("template", "GET", "/items/{{input.id}}").await.expect(201);
    admin.post("/v1/actions", script("script", "return input.id;")).await.expect(201);
    let run = async |key: &str, id: &str| {
        let request = admin.request(Method::POST, &format!("/v1/actions/{key}/run"));
        Client::send(request.body(format!(r#"{{"input": {{"id": {id}}}}}"#))).await
    };

    let kept = ["18446744073709551615", "-9223372036854775808", "0.1"];
    for id in kept {
        run("template", id).await.expect(200);
    }
    for id in [
        "18446744073709551617",
        "-9223372036854775809",
        "1000000000000000000000000000001",
        "1234567890123456789.0",
    ] {
        mentions(&run("template", id).await.refused(422, "inexact_number"), &["/id", "string"]);
    }
    assert_eq!(world.shop.requests(), kept.map(|id| format!("GET /items/{id}")));

    let large = json!([9007199254740993_u64, u64::MAX, i64::MIN]);
    assert_eq!(run("script", &large.to_string()).await.expect(200)["output"], large);
    let example = with(brief(), json!({"example_input": {"id": 1e30}}));
    admin.post("/v1/builds", example).await.refused(422, "inexact_number");
}

#[tokio::test]
async fn json_that_would_swell_in_memory_is_refused_before_it_is_parsed() {
    let world = World::unconnected(&[]).await;
    let zeros = format!("[{}0]", "0,".repeat(4_000_000));
    let request = world.admin.request(Method::POST, "/v1/connectors");
    let answer = Client::send(request.body(format!(r#"{{"name": {zeros}}}"#))).await;
    mentions(&answer.refused(413, "too_large"), &["2000000 JSON values"]);

    let spec = format!(r#"{{"openapi": "3.1.0", "info": {zeros}}}"#);
    let connector = json!({"key": "shop", "base_url": world.shop.url, "openapi": spec});
    let answer = world.admin.post("/v1/connectors", connector).await;
    mentions(&answer.refused(422, "invalid_spec"), &["4000000 values"]);
}
