//! Trying again, and knowing when not to.

use serde_json::json;

use super::{FIRST_PAGE, approval, code, rejection};
use crate::harness::{Role, Say, World, brief};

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
    let reminded = |prompt: &String| prompt.contains("rejected this same code: It reads one page.");
    let reminders: Vec<_> = world.model.prompts(Role::Judge).iter().map(reminded).collect();
    assert_eq!(reminders[..4], [false, false, true, true]);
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
