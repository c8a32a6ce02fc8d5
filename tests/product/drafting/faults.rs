//! What the live test catches, and what it shows the judge.

use axum::Router;
use serde_json::json;

use super::{FIRST_PAGE, code, connect};
use crate::harness::{Role, Say, World, brief, serve};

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
async fn a_tool_that_hides_a_401_is_not_published() {
    let world = World::new().await;
    let hiding = "return (await (await fetch('/status/401')).json()).items ?? [];";
    world.model.says(Role::Draft, [Say::draft(json!({"operations": ["GET /status/401"]}), hiding)]);
    assert_eq!(code(&world.build(brief()).await), "credentials_rejected");
}
