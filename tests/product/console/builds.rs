//! Starting builds and watching them.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Scenario, Visitor};
use crate::harness::{Gate, NO_MODEL, Role, Say, World, brief, mentions, with};

const NEW: &str = "/console/builds/new";

fn page_of(build: &Value) -> String {
    format!("/console/builds/{}", build["id"].as_str().unwrap())
}

fn in_browser(world: &World, name: &str) -> Scenario {
    Scenario::start(world, "builds", name, json!({}))
}

/// A draft that asks for the item at `folder`, of which only `items` exists.
fn draft_reading(folder: &str) -> Say {
    let body = format!(
        "  const response = await fetch(`/{folder}/${{input.id}}`);\n  \
         if (!response.ok) throw new Error(await response.text());\n  \
         const item = await response.json();\n  return {{ name: item.name }};"
    );
    Say::draft(json!({"operations": ["GET /items/{id}", "GET /item/{id}"]}), &body)
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn a_build_is_watched_from_hold_to_receipt_and_then_rebuilt() {
    let world = World::new().await;
    let (drafting, judging) = (Gate::default(), Gate::default());
    let shouting = "  const item = await (await fetch(`/items/${input.id}`)).json();\n  \
                    return { name: item.name.toUpperCase() };";
    let drafts = [
        draft_reading("item").after(&drafting),
        draft_reading("items"),
        Say::draft(json!({}), shouting),
    ];
    world.model.says(Role::Draft, drafts);
    world.model.says(Role::Judge, [Say::verdict(true).after(&judging)]);

    let mut scenario = in_browser(&world, "hold_to_receipt");
    scenario.until("drafting").await;
    drafting.open();
    scenario.until("judging").await;
    judging.open();
    scenario.passes().await;
    assert_eq!(world.admin.run("item_name", json!({"id": 2})).await["output"]["name"], "BELLOWS");
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn the_page_survives_a_reload_and_a_lost_connection() {
    let world = World::new().await;
    let judging = Gate::default();
    let first_page = "  const { items } = await (await fetch('/items')).json();";
    let every_page = "  const items = [];
  for (let page = 1; page; ) {
    const body = await (await fetch(`/items?page=${page}`)).json();
    items.push(...body.items);
    page = body.next_page;
  }";
    let drafts = [first_page, every_page].map(|reading| {
        let schema = json!({"type": "object", "properties": {"letter": {"type": "string"}}});
        let names = "  const names = items.map((item) => item.name).sort();
  return { names: names.filter((name) => name.includes(input.letter)) };";
        let fields = json!({"input_schema": schema, "operations": ["GET /items"]});
        Say::draft(fields, &format!("{reading}\n{names}"))
    });
    world.model.says(Role::Draft, drafts);
    let reason = "It reads only the first page, although the response has a `next_page`.";
    let rejection = Say::json(json!({"ok": false, "reason": reason}));
    world.model.says(Role::Judge, [rejection, Say::verdict(true).after(&judging)]);
    let description = "List the names of all the shop's items that contain a letter, sorted.";
    let asked =
        json!({"description": description, "key": "find_items", "example_input": {"letter": "l"}});
    let build = world.admin.start_build(with(brief(), asked)).await;
    world.model.until_asked(Role::Judge, 2).await;

    let given = json!({"page": page_of(&build)});
    let mut scenario = Scenario::start(&world, "builds", "interrupted", given);
    scenario.until("offline").await;
    judging.open();
    scenario.passes().await;
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn a_failed_build_shows_its_cause_and_its_writes_and_is_retried() {
    let world = World::new().await;
    let ordering = "  await fetch('/orders', { method: 'POST', body: JSON.stringify({ item: input.id }) });\n  \
                    throw new Error('no receipt came');";
    let drafts = [Say::writing(&["POST /orders"], ordering), Say::give_up(), Say::good_draft()];
    world.model.says(Role::Draft, drafts);
    in_browser(&world, "failed").passes().await;
    mentions(world.model.prompts(Role::Draft).last().unwrap(), &["Items are under /items."]);
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn a_draft_streams_in_and_is_cancelled_by_keyboard_alone() {
    let world = World::new().await;
    let drafting = Gate::default();
    let pieces = ["export default async function (input) {\n", "  // <b>not bold</b>"];
    let chunks = pieces.map(|text| json!({"choices": [{"delta": {"content": text}}]}));
    world.model.says(Role::Draft, [Say::Stall(chunks.into()).after(&drafting)]);

    let mut scenario = in_browser(&world, "cancelled_by_keyboard");
    scenario.until("listening").await;
    drafting.open();
    scenario.passes().await;
    assert_eq!(world.admin.balance().await[1], "0.00");
}

#[tokio::test]
async fn a_refused_form_comes_back_as_typed_and_holds_nothing() {
    let world = World::new().await;
    let admin = Visitor::of(&world.admin).await;
    mentions(&admin.get(NEW).await.expect(200), &["$0.50", "refundable", "$10.00"]);
    for (field, value, cause) in [
        ("example_input", "{id: 1}", "line 1 column 2"),
        ("example_input", "[1]", "must be a JSON object"),
        ("hold", "lots", "not an amount"),
        ("hold", "6", "at most $5.00"),
        ("key", "no spaces", "key"),
        ("operation", "GET /nothing", "no operation"),
    ] {
        let fields = [("description", "Name an item."), (field, value)];
        let html = admin.post(NEW, &fields).await.expect(422);
        let (_, notes) = html.split_once(&format!(r#"id="field-{field}-notes""#)).unwrap();
        mentions(notes.split("</p>").next().unwrap(), &["alert", cause]);
        mentions(&html, &["Name an item.", value]);
    }
    let agent = Visitor::of(&world.agent).await;
    mentions(&agent.post(NEW, &[("description", "Any.")]).await.expect(403), &["tool window"]);
    assert_eq!(world.admin.balance().await, ["10.00", "0.00", "0.00"]);
}

#[tokio::test]
async fn a_builds_url_is_its_page_and_line_breaks_are_stored_plain() {
    let world = World::new().await;
    let admin = Visitor::of(&world.admin).await;
    let fields = [("description", "Name\r\nan item."), ("example_input", r#"{"id": 1}"#)];
    let page = admin.post(NEW, &fields).await.leads_to().to_owned();
    let build = world.admin.settled(&json!({"id": page.rsplit('/').next()})).await;
    assert_eq!(build["url"], format!("{}{page}", world.admin.url));
    assert_eq!(build["brief"]["description"], "Name\nan item.");

    let receipt = ["The tool is ready", "Refunded", "$0.491", "It is right.", "/api/items/1"];
    mentions(&admin.get(&page).await.expect(200), &receipt);
    mentions(&admin.get(&format!("{page}/live")).await.expect(200), &receipt);
    // An agent reads only its own builds.
    let agent = Visitor::of(&world.agent).await;
    for path in ["", "/live", "/retry"] {
        agent.get(&format!("{page}{path}")).await.expect(404);
    }
    agent.post(&format!("{page}/cancel"), &[]).await.expect(404);
}

#[tokio::test]
async fn a_retry_tests_in_the_environment_that_was_named() {
    let world = World::new().await;
    let staging = json!({"connector": "shop", "auth": {"type": "none"}, "environment": "staging", "build_testing": "reads"});
    world.admin.post("/v1/connections", staging).await.expect(201);
    world.model.says(Role::Draft, [Say::give_up()]);
    let build = world.build(crate::harness::with(brief(), json!({"environment": "staging"}))).await;

    let retry = format!("/console/builds/{}/retry", build["id"].as_str().unwrap());
    let form = Visitor::of(&world.admin).await.get(&retry).await.expect(200);
    mentions(&form, &[r#"value="staging""#]);
}

#[tokio::test]
async fn a_stream_says_no_more_once_its_session_has_ended() {
    let world = World::new().await;
    let drafting = Gate::default();
    let piece = json!({"choices": [{"delta": {"content": "export default withheld"}}]});
    world.model.says(Role::Draft, [Say::Stall(vec![piece]).after(&drafting)]);
    let build = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 1).await;

    let admin = Visitor::of(&world.admin).await;
    let stream = admin.request(Method::GET, &format!("{}/live", page_of(&build))).send().await;
    admin.post("/console/sign-out", &[]).await.expect(303);
    drafting.open();
    let said = stream.unwrap().text().await.unwrap();
    assert!(said.contains("Drafting the tool") && !said.contains("withheld"), "{said}");
    let cancel = format!("/v1/builds/{}/cancel", build["id"].as_str().unwrap());
    world.admin.post(&cancel, json!({})).await.expect(200);
}

#[tokio::test]
async fn the_form_says_what_a_workspace_lacks_before_a_build_fails_for_it() {
    let world = World::unconnected(&NO_MODEL).await;
    world.shop.connect(&world.admin, "shop", "off").await;
    let html = Visitor::of(&world.admin).await.get(NEW).await.expect(200);
    let (unfolded, _) = html.split_once("<details").unwrap();
    mentions(unfolded, &["No connection allows", "No model is running", r#"name="operation""#]);
}
