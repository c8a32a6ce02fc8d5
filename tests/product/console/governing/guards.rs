//! What no page may do: turn text into markup, show a secret, or serve the wrong reader.

use serde_json::json;

use super::{Furnished, routes};
use crate::console::Visitor;

const MARKUP: &str = r#""'></textarea></title><planted>"#;
const ESCAPED: &str = "&lt;planted&gt;";

#[tokio::test]
async fn pages_show_text_as_text_and_no_secret() {
    let furnished = Furnished::with(MARKUP).await;
    let admin = Visitor::of(&furnished.world.admin).await;
    let searched = ["q", "subject", "Toolsmith-State", "cursor"].map(|name| (name, MARKUP));
    let mut showing = 0;
    for path in furnished.pages() {
        let html = admin.get(&path).await.expect(200);
        showing += usize::from(html.contains(ESCAPED));
        assert!(!html.contains("<planted"), "{path}");
        assert!(!furnished.secrets.iter().any(|secret| html.contains(secret)), "{path}");
        for pair in searched {
            let page = admin.get(&api::console::ui::url(&path, &[pair])).await;
            assert!(page.status < 500 && !page.html.contains("<planted"), "{path} {pair:?}");
        }
    }
    assert!(showing >= 15, "only {showing} pages show the planted text");
}

#[tokio::test]
async fn a_refused_form_comes_back_as_text_without_its_secrets() {
    let furnished = Furnished::with("Plain").await;
    let admin = Visitor::of(&furnished.world.admin).await;
    let typed = ["base_url", "url", "notes", "path", "groups", "auth-header-name", "field-0"];
    let secret = ["auth-header-value", "auth2-bearer-token", "client_secret", "env"];
    let mut fields = vec![("auth", "header"), ("auth2", "bearer"), ("source", "url")];
    fields.extend(typed.map(|name| (name, MARKUP)));
    fields.extend(secret.map(|name| (name, "TOKEN=typed-secret")));
    for route in [
        "/console/connectors/-/new",
        "/console/connectors/{key}/edit",
        "/console/connectors/{key}/connections/new",
        "/console/connectors/{key}/connections/{id}/credentials",
        "/console/connectors/{key}/connections/{id}/check",
        "/console/servers/-/new",
        "/console/servers/{key}/edit",
        "/console/agents/-/new",
        "/console/agents/{agent}/settings",
        "/console/global-tools/{key}",
        "/console/settings/webhook",
    ] {
        let html = admin.post(&furnished.path(route), &fields).await.expect(422);
        assert!(html.contains(r#"class="error""#), "no error is beside a field: {route}");
        assert!(html.contains(ESCAPED) && !html.contains("<planted"), "{route}");
        assert!(!html.contains("typed-secret"), "{route}");
    }
}

#[tokio::test]
async fn nothing_is_served_to_an_agent_or_to_another_workspace() {
    let furnished = Furnished::with("Confidential").await;
    let Furnished { world, .. } = &furnished;
    let founded = world.admin.post("/v1/workspaces", json!({"key": "other"})).await.expect(201);
    let outsider = Visitor::of(&world.admin.with_key(&founded["api_key"])).await;
    let agent = Visitor::of(&world.agent).await;
    let log = world.admin.get("/v1/audit-log").await.expect(200);

    for route in routes() {
        let path = furnished.path(route.path);
        let ask = async |visitor: &Visitor| match route.method.as_str() {
            "POST" => visitor.post(&path, &[]).await,
            _ => visitor.get(&path).await,
        };
        ask(&agent).await.expect(403);
        let page = ask(&outsider).await;
        if route.path.contains('{') {
            assert_eq!(page.status, 404, "{route:?}");
        } else {
            let ours = ["Confidential", "clerk", "item_name", "/servers/ext"];
            assert!(!ours.iter().any(|name| page.html.contains(name)), "{route:?}");
        }
    }
    assert_eq!(world.admin.get("/v1/audit-log").await.expect(200), log);
}

#[tokio::test]
async fn a_persons_key_is_never_put_into_an_mcp_configuration() {
    let furnished = Furnished::with("Plain").await;
    let admin = Visitor::of(&furnished.world.admin).await;
    for (agent, is_configured) in [("clerk", true), ("admin", false)] {
        let html = admin.post(&format!("/console/agents/{agent}/keys"), &[]).await.expect(200);
        assert!(html.contains("tsk_"));
        assert_eq!(html.contains("mcpServers"), is_configured, "{agent}");
    }
}
