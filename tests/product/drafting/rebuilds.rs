//! Changing a tool that was built, compiled or written by hand.

use serde_json::json;

use super::{approval, assert_built, rebuild, rejection};
use crate::harness::{Role, Say, World, brief};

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
    let rebuild = async || rebuild(&world, "item_name", "Use capitals.").await;

    assert_eq!(rebuild().await["status"], "failed");
    let (drafted, judged) =
        (&world.model.prompts(Role::Draft)[1], &world.model.prompts(Role::Judge)[1]);
    assert!(
        ["return name;", "Give the name of an item.", "Use capitals."]
            .iter()
            .all(|part| drafted.contains(part))
    );
    assert!(judged.contains(r#"before the change, output: "bellows""#), "{judged}");
    assert!(judged.contains("flag: Test 2 worked before the change, and fails now"), "{judged}");
    assert_eq!(world.agent.run("item_name", json!({"id": 2})).await["output"], "bellows");

    world.model.says(
        Role::Draft,
        [Say::draft(json!({}), &format!("{lookup} return name.toUpperCase();"))],
    );
    world.model.says(Role::Judge, [approval()]);
    assert_eq!(rebuild().await["version"], 2);
    assert_eq!(world.agent.run("item_name", json!({"id": 2})).await["output"], "BELLOWS");
}

#[tokio::test]
async fn the_judge_is_told_what_changed_outside_the_code_and_that_the_code_did_not() {
    let world = World::new().await;
    let reworded = Say::json(json!({"description": "Names one item."}));
    world.model.says(Role::Draft, [Say::good_draft(), reworded]);
    world.build(brief()).await;
    assert_built(&rebuild(&world, "item_name", "Shorten the description.").await, 1);

    let judged = &world.model.prompts(Role::Judge)[1];
    assert!(judged.contains(r#"description is now "Names one item.""#), "{judged}");
    assert!(judged.contains("flag: The code is the same"), "{judged}");
}

#[tokio::test]
async fn a_compiled_tool_is_rebuilt_from_its_template_and_its_example() {
    let world = World::new().await;
    let mut brief = brief();
    (brief["operation"], brief["key"]) = (json!("getItem"), json!("item"));
    assert_built(&world.build(brief).await, 1);
    let template = json!({"method": "GET", "path": "/items/{{input.id}}", "output": "$.name"});
    world.model.says(Role::Draft, [Say::json(json!({"template": template}))]);

    assert_built(&rebuild(&world, "item", "Give only the name.").await, 1);
    assert!(world.model.prompts(Role::Draft)[0].contains("/items/{{input.id}}"));
    assert_eq!(world.admin.run("item", json!({"id": 2})).await["output"], "bellows");
}

#[tokio::test]
async fn long_hand_written_code_is_shown_whole_and_gains_operations_and_an_example() {
    let world = World::new().await;
    let code = format!(
        "// {}\nexport default async ({{ id }}) => (await fetch(`/items/${{id}}`)).json();",
        "x".repeat(41_000)
    );
    let tool = json!({
        "key": "item",
        "connector": "shop",
        "description": "Gives an item.",
        "input_schema": {"type": "object", "required": ["id"]},
        "implementation": {"type": "javascript", "code": code},
    });
    world.admin.post("/v1/actions", tool).await.expect(201);
    let declared = json!({"operations": ["GET /items/{id}"], "tests": [{"input": {"id": 2}}]});
    world.model.says(Role::Draft, [Say::json(declared)]);

    assert_built(&rebuild(&world, "item", "Declare what it calls.").await, 1);
    let prompt = &world.model.prompts(Role::Draft)[0];
    assert!(prompt.contains(&code) && prompt.contains("lists no `operations`"));
    assert_eq!(world.agent.run("item", json!({"id": 3})).await["output"]["name"], "chisel");
}

#[tokio::test]
async fn a_tool_that_writes_is_tested_on_its_example_alone_and_its_old_version_is_not_run() {
    let world = World::new().await;
    let ordering = |body: &str| {
        let fields = json!({"writes": true, "operations": ["POST /orders"], "tests": [{"input": {"id": 2}}]});
        Say::draft(
            fields,
            &format!("return (await fetch('/orders', {{ method: 'POST', body: {body} }})).status;"),
        )
    };
    world.model.says(Role::Draft, [ordering("`old ${input.id}`"), ordering("`new ${input.id}`")]);
    world.build(brief()).await;

    assert_built(&rebuild(&world, "item_name", "Say new.").await, 1);
    assert_eq!(world.shop.requests(), ["POST /orders old 1", "POST /orders new 1"]);
}
