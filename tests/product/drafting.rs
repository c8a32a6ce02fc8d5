//! What the builder reads, what it catches, and when it stops.

use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};

use crate::harness::{Role, Say, Shop, TOKEN, World, brief, serve};

const FIRST_PAGE: &str = "return (await (await fetch('/items')).json()).items;";

fn code(build: &Value) -> &Value {
    &build["error"]["code"]
}

fn rejection(reason: &str) -> Say {
    Say::json(json!({"ok": false, "reason": reason}))
}

fn approval() -> Say {
    Say::json(json!({"ok": true, "reason": "It is right."}))
}

/// The shop under another key, with `fields` in place of its spec.
async fn connect(world: &World, key: &str, fields: Value, build_testing: &str) {
    let mut connector = json!({"key": key, "base_url": world.shop.url});
    connector.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    world.admin.post("/v1/connectors", connector).await.expect(201);
    let auth = json!({"type": "bearer", "token": TOKEN});
    let connection = json!({"connector": key, "auth": auth, "build_testing": build_testing});
    world.admin.post("/v1/connections", connection).await.expect(201);
}

async fn with_large_spec() -> World {
    let world = World::unconnected(&[]).await;
    let mut spec = Shop::spec();
    for number in 0..200 {
        spec["paths"][format!("/shelf{number}")] =
            json!({"get": {"summary": format!("Dust on shelf {number}")}});
    }
    connect(&world, "shop", json!({"openapi": spec.to_string()}), "reads").await;
    world
}

#[tokio::test]
async fn research_reads_a_map_and_the_drafter_gets_only_what_it_named() {
    let world = with_large_spec().await;
    assert_eq!(world.build(brief()).await["status"], "succeeded");

    assert!(world.model.prompts(Role::Research)[0].contains("shelf199"));
    let draft = &world.model.prompts(Role::Draft)[0];
    assert!(draft.contains("GET /items/{id}") && !draft.contains("shelf"), "{draft}");
}

#[tokio::test]
async fn a_pasted_curl_command_takes_the_place_of_the_research_call() {
    let world = with_large_spec().await;
    let mut brief = brief();
    brief["context"] = json!(format!("curl -s \\\n  '{}/items/7'", world.shop.url));
    assert_eq!(world.build(brief).await["status"], "succeeded");

    assert!(world.model.prompts(Role::Research).is_empty());
    assert!(world.model.prompts(Role::Draft)[0].contains("GET /items/{id}"));
}

#[tokio::test]
async fn the_drafter_may_ask_for_more_without_using_an_attempt() {
    let world = with_large_spec().await;
    let need =
        json!({"need": {"read": ["GET /shelf7"], "search": ["place order"], "get": ["/echo"]}});
    world.model.says(Role::Draft, [Say::json(need), Say::good_draft()]);
    let build = world.build(brief()).await;

    assert_eq!((&build["status"], &build["attempts"]), (&json!("succeeded"), &json!(1)), "{build}");
    let second = &world.model.prompts(Role::Draft)[1];
    for found in ["Dust on shelf 7", "POST /orders", "GET /echo → 200", sandbox::SCRUB_MARKER] {
        assert!(second.contains(found), "{found} is not in {second}");
    }
    assert!(!second.contains(TOKEN));
}

#[tokio::test]
async fn a_drafter_that_only_ever_asks_runs_out_of_attempts() {
    let world = World::new().await;
    world.model.says(Role::Draft, [Say::json(json!({"need": {"search": ["item"]}}))]);
    assert_eq!(code(&world.build(brief()).await), "attempts_exhausted");
}

#[tokio::test]
async fn with_no_connector_named_research_picks_and_a_tool_may_span_several() {
    let world = World::new().await;
    let (depot, unused) = (Shop::start().await, Shop::start().await);
    depot.connect(&world.admin, "depot", "writes").await;
    unused.connect(&world.admin, "unused", "writes").await;
    world.model.says(
        Role::Research,
        [Say::json(json!({"use": {"shop": ["getItem"], "depot": ["POST /orders"]}}))],
    );
    let spanning = |other: &str| {
        let operations = ["GET /items/{id}".to_owned(), format!("{other} POST /orders")];
        let body = format!(
            "const body = await (await fetch(`/items/${{input.id}}`)).text();
             return (await fetch('/orders', {{ connector: '{other}', method: 'POST', body }})).status;"
        );
        Say::draft(json!({"connector": "shop", "operations": operations, "writes": true}), &body)
    };
    world.model.says(Role::Draft, [spanning("unused"), spanning("depot")]);
    let build = world
        .build(json!({"description": "Order an item at the depot.", "example_input": {"id": 1}}))
        .await;

    assert_eq!((&build["status"], &build["attempts"]), (&json!("succeeded"), &json!(2)), "{build}");
    assert_eq!(world.admin.run("item_name", json!({"id": 2})).await["output"], 201);
    assert_eq!(depot.requests()[1], r#"POST /orders {"id":2,"name":"bellows"}"#);
    assert!(unused.requests().is_empty());
}

#[tokio::test]
async fn an_api_that_nothing_describes_is_looked_up_on_the_web() {
    let text = "# Items\n\n`GET /items/{id}` gives one item. Its `name` is in lower case, and never empty.";
    let page = serve(Router::new().route("/", get(async move || text))).await;
    let results =
        json!({"results": [{"title": "Shop reference", "url": page, "content": "All calls"}]});
    let search =
        serve(Router::new().route("/search", get(async move || axum::Json(results)))).await;
    let settings =
        [("TOOLSMITH_SEARCH_PROVIDER", "searxng"), ("TOOLSMITH_SEARCH_URL", search.as_str())];
    let world = World::unconnected(&settings).await;
    connect(&world, "shop", json!({}), "reads").await;
    world.model.says(Role::Research, [Say::json(json!({"web": ["shop item name"]}))]);

    assert_eq!(world.build(brief()).await["status"], "succeeded");
    assert!(world.model.prompts(Role::Draft)[0].contains("is in lower case"));
}

#[tokio::test]
async fn the_judge_sees_the_harder_inputs_and_what_was_found_without_a_model() {
    let world = World::new().await;
    let fields = json!({
        "operations": ["GET /items", "GET /status/{code}"],
        "tests": [{"input": {"id": 404}, "fails": true}, {"input": {"id": "not a number"}}],
    });
    let body = format!("if (input.tag === 'forged') await fetch('/status/200');\n{FIRST_PAGE}");
    world.model.says(Role::Draft, [Say::draft(fields, &body)]);
    let mut brief = brief();
    brief["example_input"]["tag"] = json!("forged");
    world.build(brief).await;

    let judged = &world.model.prompts(Role::Judge)[0];
    for clue in [
        r#"Test 2, expected to fail: {"id":404}"#,
        "never fetched (`next_page` is set)",
        r#"tag, "forged", is written"#,
    ] {
        assert!(judged.contains(clue), "{clue} is not in {judged}");
    }
    assert!(!judged.contains("Test 3"));
}

#[tokio::test]
async fn an_error_inside_a_200_is_flagged() {
    let world = World::unconnected(&[]).await;
    let api = serve(
        Router::new().fallback(async || axum::Json(json!({"ok": false, "error": "no_scope"}))),
    )
    .await;
    connect(&world, "shop", json!({"base_url": api}), "reads").await;
    world.build(brief()).await;
    assert!(world.model.prompts(Role::Judge)[0].contains("reported an error inside a 2xx answer"));
}

#[tokio::test]
async fn a_made_up_answer_and_a_written_in_example_never_reach_the_judge() {
    let world = World::new().await;
    let written_in = "return (await fetch('/status/200?who=kestrel')).status;";
    let drafts = [
        Say::draft(json!({}), "return { name: 'anvil' };"),
        Say::draft(json!({"operations": ["GET /status/200"]}), written_in),
        Say::good_draft(),
    ];
    world.model.says(Role::Draft, drafts);
    let mut brief = brief();
    brief["example_input"]["customer"] = json!("kestrel");

    assert_eq!(world.build(brief).await["attempts"], 3);
    assert_eq!(world.model.prompts(Role::Judge).len(), 1);
}

#[tokio::test]
async fn a_repair_may_give_only_what_changes_and_prompts_hardly_grow() {
    let world = World::new().await;
    let only_code =
        Say::Text(format!("```js\nexport default async function () {{ {FIRST_PAGE} }}\n```"));
    world.model.says(
        Role::Draft,
        [Say::draft(json!({"operations": ["GET /items"]}), FIRST_PAGE), only_code],
    );
    let long = rejection(&"It reads one page. ".repeat(50));
    world.model.says(Role::Judge, std::iter::repeat_n(long, 7).chain([approval()]));
    let build = world.build(brief()).await;

    assert_eq!((&build["status"], &build["attempts"]), (&json!("succeeded"), &json!(8)), "{build}");
    let prompts = world.model.prompts(Role::Draft);
    assert!(prompts[7].len() < prompts[1].len() + 6 * 220);
    let stable = &prompts[0][..prompts[0].find("<example_input>").unwrap()];
    assert!(prompts.iter().all(|prompt| prompt.starts_with(stable)));
}

#[tokio::test]
async fn it_stops_at_once_where_more_attempts_cannot_help() {
    let world = World::unconnected(&[]).await;
    let connection = world.shop.connect(&world.admin, "shop", "reads").await;
    world.model.says(
        Role::Draft,
        [Say::json(json!({"give_up": "The API keeps no history"})), Say::good_draft()],
    );
    let impossible = world.build(brief()).await;
    assert_eq!(code(&impossible), "not_possible");
    assert!(
        impossible["error"]["message"].as_str().unwrap().starts_with("The API keeps no history.")
    );

    let path = format!("/v1/connections/{}", connection["id"].as_str().unwrap());
    world
        .admin
        .patch(&path, json!({"auth": {"type": "bearer", "token": "expired-9921"}}))
        .await
        .expect(200);
    let refused = world.build(brief()).await;
    assert_eq!((code(&refused), &refused["attempts"]), (&json!("credentials_rejected"), &json!(1)));
}

#[tokio::test]
async fn a_file_path_tested_without_folders_works_with_them() {
    let world = World::new().await;
    let fields = json!({"operations": ["GET /status/200/{filepath}"]});
    let body = "const path = input.file.split('/').map(encodeURIComponent).join('/');
                return (await fetch(`/status/200/${path}`)).status;";
    world.model.says(Role::Draft, [Say::draft(fields, body)]);
    world
        .build(json!({"description": "Read a file.", "example_input": {"file": "README.md"}}))
        .await;

    assert_eq!(world.admin.run("item_name", json!({"file": "docs/a b.md"})).await["output"], 200);
    assert_eq!(
        world.admin.run("item_name", json!({"file": "../../items"})).await["status"],
        "failed"
    );
}

#[tokio::test]
async fn an_output_schema_that_the_live_output_contradicts_is_not_published() {
    let world = World::new().await;
    let body = "return (await fetch(`/items/${input.id}`)).json();";
    world.model.says(Role::Draft, [Say::draft(json!({"output_schema": {"type": "array"}}), body)]);
    world.build(brief()).await;

    let tool = world.admin.get("/v1/actions/item_name").await.expect(200);
    assert_eq!(
        tool["output_schema"],
        json!({"type": "object", "properties": {"id": {}, "name": {}}})
    );
}

#[tokio::test]
async fn what_a_test_proved_is_noted_for_later_builds_of_that_connector() {
    let world = World::new().await;
    let noting =
        Say::json(json!({"ok": true, "reason": "Right.", "note": "Pages hold two items."}));
    world.model.says(Role::Judge, [noting]);
    world.build(brief()).await;
    assert_eq!(world.build(brief()).await["action"], "item_name_2");

    assert_eq!(
        world.admin.get("/v1/connectors/shop").await.expect(200)["notes"],
        json!(["Pages hold two items."])
    );
    assert!(world.model.prompts(Role::Draft)[1].contains("Pages hold two items."));
}

#[tokio::test]
async fn a_rebuild_reruns_the_earlier_cases_and_the_old_version_serves_until_it_succeeds() {
    let world = World::new().await;
    let lookup = "const response = await fetch(`/items/${input.id}`);
                  if (!response.ok) throw new Error('missing');
                  const { name } = await response.json();";
    let first =
        Say::draft(json!({"tests": [{"input": {"id": 2}}]}), &format!("{lookup} return name;"));
    let regressing =
        Say::draft(json!({}), &format!("{lookup} return name.match(/a.*/)[0].toUpperCase();"));
    world.model.says(Role::Draft, [first, regressing, Say::json(json!({"give_up": "No"}))]);
    world.model.says(Role::Judge, [approval(), rejection("Test 2 broke.")]);
    world.build(brief()).await;
    let rebuild = async || {
        let feedback = json!({"feedback": "Use capitals."});
        world
            .admin
            .settled(&world.admin.post("/v1/actions/item_name/builds", feedback).await.expect(202))
            .await
    };

    assert_eq!(rebuild().await["status"], "failed");
    let (drafted, judged) =
        (&world.model.prompts(Role::Draft)[1], &world.model.prompts(Role::Judge)[1]);
    assert!(
        ["return name;", "Give the name of an item.", "Use capitals."]
            .iter()
            .all(|part| drafted.contains(part))
    );
    assert!(judged.contains(r#"before the change, output: "bellows""#), "{judged}");
    assert_eq!(world.agent.run("item_name", json!({"id": 2})).await["output"], "bellows");

    world.model.says(
        Role::Draft,
        [Say::draft(json!({}), &format!("{lookup} return name.toUpperCase();"))],
    );
    world.model.says(Role::Judge, [approval()]);
    assert_eq!(rebuild().await["version"], 2);
    assert_eq!(world.agent.run("item_name", json!({"id": 2})).await["output"], "BELLOWS");
}
