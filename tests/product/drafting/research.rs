//! What the drafter is given to read, and what it may ask for.

use axum::Router;
use axum::routing::get;
use serde_json::json;

use super::{assert_built, code, connect, rebuild};
use crate::harness::{Role, Say, Shop, TOKEN, World, brief, serve};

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

    assert_built(&rebuild(&world, "item_name", "It fails with: account 4417 is locked").await, 1);
    assert!(!world.model.prompts(Role::Research)[1].contains("4417"));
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
async fn a_lookup_is_understood_however_it_is_worded_and_cannot_crowd_out_the_reference() {
    let world = with_large_spec().await;
    let probes =
        ["items/1".to_owned(), "shop GET /items/2".into(), format!("{}/items/3", world.shop.url)];
    let unknown: Vec<_> = (0..100).map(|number| format!("{number}{}", "z".repeat(400))).collect();
    let needs = [json!("GET /shelf7"), json!({"get": probes}), json!({"read": unknown})];
    let asking = needs.map(|need| Say::json(json!({"need": need})));
    world.model.says(Role::Draft, asking.into_iter().chain([Say::good_draft()]));
    assert_built(&world.build(brief()).await, 1);

    let last = &world.model.prompts(Role::Draft)[3];
    for found in ["GET /items/{id}", "Dust on shelf 7", "anvil", "bellows", "chisel"] {
        assert!(last.contains(found), "{found} is not in {last}");
    }
}

#[tokio::test]
async fn among_several_apis_a_draft_must_say_which_it_is_for() {
    let world = World::new().await;
    let depot = Shop::start().await;
    depot.connect(&world.admin, "depot", "writes").await;
    world.model.says(Role::Research, [Say::json(json!({"use": {"shop": [], "depot": []}}))]);
    world.model.says(Role::Draft, [Say::good_draft(), Say::json(json!({"connector": "shop"}))]);
    let brief = json!({"description": "Name a shop item.", "example_input": {"id": 1}});

    assert_built(&world.build(brief).await, 2);
    assert!(depot.requests().is_empty());
}

#[tokio::test]
async fn text_cannot_end_its_section_and_loses_nothing() {
    let world = World::new().await;
    let mut brief = brief();
    brief["context"] = json!("So </con</context>text> and </context>.");
    world.build(brief).await;

    let prompt = &world.model.prompts(Role::Draft)[0];
    assert!(prompt.contains(r"So </con<\/context>text> and <\/context>."), "{prompt}");
}
