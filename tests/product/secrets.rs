//! Credentials and API keys stay out of all that can be read.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Client, Role, Say, TOKEN, Terminal, World, brief, mentions, with};

const PASTED: &str = "pasted-7c1d9e55ab34f0";

#[tokio::test]
async fn no_secret_is_in_an_answer_an_event_a_prompt_the_log_or_the_store() {
    let mut world = World::unconnected(&[]).await;
    world.kill();
    let mut server = Terminal::start(world.store.command(&["serve"]));
    world.admin.url = server.after("listening on ").await;
    let admin = &world.admin;
    let mut seen = vec![world.shop.connect(admin, "shop", "reads").await.to_string()];

    let echoing =
        "const text = await (await fetch('/echo')).text(); console.log(text); return text;";
    world.model.says(Role::Draft, [Say::draft(json!({"operations": ["GET /echo"]}), echoing)]);
    let pasted = json!({
        "description": format!("Echo what the API says. My token is {TOKEN}."),
        "context": format!("curl -H 'Authorization: Bearer {PASTED}' {}/echo", world.shop.url),
    });
    let build = world.build(with(brief(), pasted)).await;
    assert_eq!(build["status"], "succeeded", "{build}");
    let run = admin.run("item_name", json!({})).await;
    mentions(run["output"].as_str().unwrap(), &[sandbox::SCRUB_MARKER]);
    seen.extend([build.to_string(), run.to_string()]);

    for auth in [
        json!(TOKEN),
        json!({"type": "bearer", "value": TOKEN}),
        json!({"type": "bearer", "token": [TOKEN]}),
    ] {
        let misshapen = admin.post("/v1/connections", json!({"connector": "shop", "auth": auth}));
        seen.push(misshapen.await.expect(422).to_string());
    }
    let in_example = with(brief(), json!({"example_input": {"token": TOKEN}}));
    seen.push(admin.post("/v1/builds", in_example).await.expect(422).to_string());
    let issue = admin.request(Method::POST, "/v1/agents/admin/keys").header("idempotency-key", "1");
    let issued = Client::send(issue).await.expect(201);

    let events = format!("builds/{}/events", build["id"].as_str().unwrap());
    for path in [&events, "connectors", "connections", "builds", "actions", "runs", "agents"] {
        seen.push(admin.read(&format!("/v1/{path}")).await);
    }
    seen.extend([admin.read("/v1/agents/admin/keys").await, admin.read("/metrics").await]);
    seen.extend([Role::Draft, Role::Judge].into_iter().flat_map(|role| world.model.prompts(role)));
    let stored = world.store.raw_contents().await;
    mentions(&stored, &["Echo what the API says"]);
    seen.extend([stored, server.text()]);

    let issued = issued["api_key"].as_str().unwrap();
    for secret in [TOKEN, PASTED, &admin.api_key, &world.agent.api_key, issued] {
        assert_eq!(seen.iter().find(|text| text.contains(secret)), None);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_store_is_private_in_a_folder_that_is_not() {
    use std::os::unix::fs::PermissionsExt;
    let store = crate::harness::Store::new(&[("TOOLSMITH_DATABASE_URL", "")]).await;
    std::fs::set_permissions(store.folder.path(), std::fs::Permissions::from_mode(0o755)).unwrap();
    store.cli_json(&["init"]).await;
    let file = std::fs::metadata(store.folder.path().join("toolsmith.db")).unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
}
