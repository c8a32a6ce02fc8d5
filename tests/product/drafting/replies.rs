//! Replies that stray from the form that was asked for.

use serde_json::{Value, json};

use super::{assert_built, code, rebuild};
use crate::harness::{Role, Say, World, brief};

/// A module whose output shows that it, and no earlier one, was published.
fn module(mark: usize) -> String {
    format!(
        "export default async function (input) {{\n  await fetch(`/items/${{input.id}}`);\n  return {mark};\n}}"
    )
}

fn cut(text: String) -> Say {
    Say::Chunks(vec![json!({"choices": [{"delta": {"content": text}, "finish_reason": "length"}]})])
}

async fn output(world: &World) -> Value {
    world.admin.run("item_name", json!({"id": 2})).await["output"].take()
}

#[tokio::test]
async fn new_code_is_found_wherever_it_stands() {
    let world = World::new().await;
    world.build(brief()).await;
    // `§` stands for the code, and `¶` for the code as a JSON string.
    let forms = [
        "{\"writes\": false}\n§\nThat is all.",
        "```json\n{\"writes\": false,}\n```\n```js\n§",
        "The fields: ```json {\"template\": {}}```\nThe code: ```js\n§```",
        "{\"code\": ¶, \"give_up\": false}",
        "{\"implementation\": {\"type\": \"javascript\", \"code\": ¶}}",
        "{\"need\": {\"search\": [\"item\"]}}\n```js\n§\n```",
        "```js\n§\n```\nThe API gives {\"id\": 1, \"description\": \"Heavy\"}.",
    ];
    for (mark, form) in forms.iter().enumerate() {
        let reply = form.replace('§', &module(mark)).replace('¶', &json!(module(mark)).to_string());
        world.model.says(Role::Draft, [Say::Text(reply)]);
        assert_built(&rebuild(&world, "item_name", "Change it.").await, 1);
        assert_eq!(output(&world).await, mark, "{form}");
    }
    let tool = world.admin.get("/v1/actions/item_name").await.expect(200);
    assert_eq!(tool["description"], "Gives an item's name.");

    let template = json!({"type": "template", "method": "GET", "path": "/items/{{input.id}}", "output": "$.name"});
    world.model.says(Role::Draft, [Say::json(json!({"implementation": template}))]);
    assert_built(&rebuild(&world, "item_name", "Use a template.").await, 1);
    assert_eq!(output(&world).await, "bellows");
}

#[tokio::test]
async fn fields_may_come_in_two_blocks_and_a_bare_verdict_in_a_fence() {
    let world = World::new().await;
    world.build(brief()).await;
    let fenced = |json: &str| format!("```json\n{json}\n```\n");
    let (first, last) = (fenced(r#"{"description": "New."}"#), fenced(r#"{"writes": false}"#));
    world.model.says(Role::Draft, [Say::Text(format!("{first}```js\n{}\n```\n{last}", module(1)))]);
    world.model.says(Role::Judge, [Say::Text(fenced(r#"{"ok": true}"#))]);
    assert_built(&rebuild(&world, "item_name", "Change it.").await, 1);
    assert_eq!(world.admin.get("/v1/actions/item_name").await.expect(200)["description"], "New.");
}

#[tokio::test]
async fn a_doubtful_reply_uses_an_attempt_and_nothing_stale_is_tested_in_its_place() {
    let world = World::new().await;
    world.build(brief()).await;
    let block = format!("```js\n{}\n```", module(1));
    let replies = [
        cut("{\"writes\": false, \"template\": null}\nAnd the code".into()),
        cut(format!("{block}\nNo, rather:\n```js\nexport default async fun")),
        Say::Text("{\"writes\": false}\n```js\nmodule.exports = () => 2;\n```".into()),
        Say::Text(format!("{{\"give_up\": \"It only comes close\"}}\n{block}")),
        Say::json(json!({"need": {}})),
        Say::json(json!({"give_up": true, "reason": "There is no history"})),
    ];
    world.model.says(Role::Draft, replies);
    let build = rebuild(&world, "item_name", "Give its history.").await;

    assert_eq!((code(&build), &build["attempts"]), (&json!("not_possible"), &json!(6)), "{build}");
    assert_eq!(world.shop.requests(), ["GET /items/1"]);
}

#[tokio::test]
async fn a_verdict_may_be_in_quotes_but_a_quoted_response_is_none() {
    let world = World::new().await;
    let verdicts = [
        r#"It is wrong: the API gave {"ok": true, "id": 1}."#,
        r#"Wrong: the API only said {"ok": true}"#,
        r#"{"ok": "false", "reason": "It is wrong."} The API gave {"ok": true}."#,
        r#"{"ok": "true", "reason": "It is right.",}"#,
    ];
    world.model.says(Role::Judge, verdicts.map(|text| Say::Text(text.into())));

    assert_built(&world.build(brief()).await, 4);
    assert_eq!(world.model.prompts(Role::Draft).len(), 2);
}
