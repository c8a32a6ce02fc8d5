//! What the forms store, read back through REST.

use axum::extract::Request;
use serde_json::json;

use super::Furnished;
use crate::console::Visitor;
use crate::external::server::{Remote, SECRET, reader};
use crate::harness::{TOKEN, World, column, mentions, serve, until};

#[tokio::test]
async fn every_kind_of_credential_is_sent_and_the_check_says_what_it_proves() {
    let world = World::unconnected(&[]).await;
    let api = serve(axum::Router::new().fallback(async |request: Request| {
        let sent = format!("{} {:?}", request.uri(), request.headers());
        let wanted = [
            "/hook-4711-a90c33f1/me?key=in-query-5be07d21",
            "in-header-c4e8a6f0",
            "Basic dXNlcjpwYXNzd29yZA==",
        ];
        let status = match request.uri().path() {
            _ if wanted.iter().all(|part| sent.contains(part)) => 200,
            path if path.ends_with("/open") => 200,
            path if path.ends_with("/gone") => 404,
            _ => 401,
        };
        (axum::http::StatusCode::from_u16(status).unwrap(), format!("<planted> {sent}"))
    }));
    let admin = Visitor::of(&world.admin).await;
    let connector = [("key", "new"), ("base_url", &api.await)];
    let added = admin.post("/console/connectors/-/new", &connector).await;
    let credentials = [
        ("auth", "path"),
        ("auth-path-value", "hook-4711-a90c33f1"),
        ("auth2", "query"),
        ("auth2-query-name", "key"),
        ("auth2-query-value", "in-query-5be07d21"),
        ("auth3", "header"),
        ("auth3-header-name", "X-Key"),
        ("auth3-header-value", "in-header-c4e8a6f0"),
        ("auth4", "basic"),
        ("auth4-basic-username", "user"),
        ("auth4-basic-password", "password"),
    ];
    let connected = admin.post(added.leads_to(), &credentials).await;
    let check = format!("{}/check", connected.leads_to());
    for (path, finding) in [
        ("/me", "The connection works."),
        ("/open", "also without credentials"),
        ("/other", "turned the credentials down"),
        ("/gone", "answered with an error"),
    ] {
        let html = admin.post(&check, &[("path", path)]).await.expect(200);
        mentions(&html, &[finding, "&lt;planted&gt;"]);
        assert!(!["hook-4711", "in-query", "in-header"].iter().any(|it| html.contains(it)));
    }
    for path in ["/../me", "//me", &world.shop.url] {
        admin.post(&check, &[("path", path)]).await.expect(422);
    }
    assert_eq!(admin.get(&check).await.leads_to(), connected.leads_to());
    let replacing = admin.get(connected.leads_to()).await.expect(200);
    for kind in ["path", "query", "header", "basic"] {
        mentions(&replacing, &[&format!(r#"<option value="{kind}" selected>"#)]);
    }
    assert!(world.shop.requests().is_empty());
    mentions(&admin.post(added.leads_to(), &[]).await.expect(422), &["has a connection already"]);
}

#[tokio::test]
async fn connectors_and_connections_change_and_go() {
    let furnished = Furnished::with("Plain").await;
    let (world, admin) = (&furnished.world, Visitor::of(&furnished.world.admin).await);
    let edited = [
        ("name", "Shop"),
        ("base_url", &world.shop.url),
        ("spec", "none"),
        ("read_operations", "POST /orders\r\n\r\n"),
    ];
    admin.post("/console/connectors/shop/edit", &edited).await.leads_to();
    admin.post("/console/connectors/shop/notes", &[("notes", "One\r\n Two ")]).await.leads_to();
    let shop = world.admin.get("/v1/connectors/shop").await.expect(200);
    let stored = ["name", "spec_status", "read_operations", "notes"].map(|field| &shop[field]);
    assert_eq!(json!(stored), json!(["Shop", "ready", ["POST /orders"], ["One", "Two"]]));

    let connection = furnished.path("/console/connectors/{key}/connections/{id}");
    for (token, status) in [("mistyped-token", "failed"), (TOKEN, "succeeded")] {
        let fields = [("auth", "bearer"), ("auth-bearer-token", token)];
        admin.post(&format!("{connection}/credentials"), &fields).await.leads_to();
        assert_eq!(world.agent.run("stock", json!({})).await["status"], status);
    }
    admin.post(&format!("{connection}/testing"), &[("build_testing", "off")]).await.leads_to();
    let connections = world.admin.get("/v1/connections").await.expect(200);
    assert_eq!(connections["data"][0]["build_testing"], "off");
    admin.post(&format!("{connection}/delete"), &[]).await.leads_to();
    assert_eq!(world.admin.get("/v1/connections").await.expect(200)["data"], json!([]));

    world.shop.connect(&world.admin, "unused", "off").await;
    for key in ["shop", "unused"] {
        admin.post(&format!("/console/connectors/{key}/delete"), &[]).await.leads_to();
    }
    let left = world.admin.get("/v1/connectors").await.expect(200);
    assert_eq!(column(&left["data"], "key"), json!(["shop"]));
}

#[tokio::test]
async fn a_server_is_added_read_again_replaced_and_removed() {
    let (world, remote) = (World::unconnected(&[]).await, Remote::start([reader("find")]).await);
    let admin = Visitor::of(&world.admin).await;
    let fields = |token| {
        let place = [("key", "wiki"), ("source", "url"), ("url", &*remote.url)];
        [&place[..], &[("auth", "bearer"), ("auth-bearer-token", token)]].concat()
    };
    let refused = admin.post("/console/servers/-/new", &fields("mistyped")).await;
    mentions(&refused.expect(422), &["does not work", &remote.url]);
    admin.post("/console/servers/-/new", &fields(SECRET)).await.leads_to();

    remote.server.offer([reader("find"), reader("list")]);
    admin.post("/console/servers/wiki/refresh", &[]).await.leads_to();
    mentions(&admin.get("/console/servers/wiki").await.expect(200), &["wiki__find", "wiki__list"]);
    let slower = [fields(SECRET), vec![("refresh_seconds", "900")]].concat();
    admin.post("/console/servers/wiki/edit", &slower).await.leads_to();
    assert_eq!(world.admin.get("/v1/mcp-servers/wiki").await.expect(200)["refresh_seconds"], 900);
    admin.post("/console/servers/wiki/remove", &[]).await.leads_to();
    world.admin.get("/v1/mcp-servers/wiki").await.expect(404);
}

#[tokio::test]
async fn an_agents_page_lists_just_what_the_agent_sees() {
    let furnished = Furnished::with("plan").await;
    let (world, admin) = (&furnished.world, Visitor::of(&furnished.world.admin).await);
    for (agent, scope, sees) in [
        ("narrow", "actions:run", "attached"),
        ("wide", "actions:run", "all"),
        ("blind", "operator", "all"),
        ("boss", "admin", "attached"),
    ] {
        world.admin.new_agent(json!({"key": agent, "scopes": [scope], "sees": sees})).await;
        world.admin.put(&format!("/v1/agents/{agent}/actions/stock"), json!({})).await.expect(200);
        for state in ["{}", r#"{"plan":"plan"}"#] {
            let page = format!("/console/agents/{agent}/sees?Toolsmith-State={state}");
            let seen = admin.get(&page).await.expect(200);
            let hidden = admin.get(&format!("{page}&show=hidden")).await.expect(200);
            for tool in ["stock", "item_name", "ext__search"] {
                let explain = format!("/v1/agents/{agent}/actions/{tool}/explain");
                let why = world.admin.with_state(state).get(&explain).await.expect(200);
                let listed = [&seen, &hidden].map(|html| html.contains(&format!(">{tool}</a>")));
                let visible = why["visible"] == true;
                assert_eq!(listed, [visible, !visible], "{agent}, {tool}, {state}");
            }
        }
    }
}

#[tokio::test]
async fn an_agent_is_changed_and_loses_a_key_and_a_tool() {
    let furnished = Furnished::with("Plain").await;
    let (world, admin) = (&furnished.world, Visitor::of(&furnished.world.admin).await);
    let settings = [
        ("scopes", "actions:run"),
        ("scopes", "actions:build"),
        ("sees", "all"),
        ("environment", "test"),
        ("groups", "a, b ,c,"),
        ("attended", "on"),
        ("daily_cap", " "),
    ];
    admin.post("/console/agents/clerk/settings", &settings).await.leads_to();
    let clerk = world.admin.get("/v1/agents/clerk").await.expect(200);
    let stored = ["scopes", "sees", "environment", "groups", "attended", "daily_cap"];
    assert_eq!(
        json!(stored.map(|field| &clerk[field])),
        json!([["actions:run", "actions:build"], "all", "test", ["a", "b", "c"], true, null]),
    );

    admin.post("/console/agents/clerk/attachments/stock/detach", &[]).await.leads_to();
    assert_eq!(world.admin.get("/v1/agents/clerk/actions").await.expect(200)["data"], json!([]));
    let revoked = world.admin.with_key(&json!(furnished.secrets[3]));
    revoked.get("/v1/actions").await.expect(200);
    admin.post(&furnished.path("/console/agents/{agent}/keys/{id}/revoke"), &[]).await.leads_to();
    until("the key stops working", async || revoked.get("/v1/actions").await.status == 401).await;
}

#[tokio::test]
async fn billing_shows_the_balance_the_holds_and_each_agents_spending() {
    let furnished = Furnished::with("for the launch").await;
    let (world, admin) = (&furnished.world, Visitor::of(&furnished.world.admin).await);
    let html = admin.get("/console/billing").await.expect(200);
    mentions(&html, &world.admin.balance().await.each_ref().map(String::as_str));
    mentions(&html, &["Give the name of an item (for the launch).", "Hold refund", "agent $0.01"]);
    assert_eq!(html.matches("<rect").count(), 2, "one bar each for the admin and the agent");
}

#[tokio::test]
async fn settings_are_stored_and_logged() {
    let world = World::unconnected(&[]).await;
    let admin = Visitor::of(&world.admin).await;
    admin.post("/console/settings/tool-policy", &[("policy", "never")]).await.leads_to();
    admin.post("/console/settings/approval-wait", &[("wait_seconds", "90")]).await.leads_to();
    let saved = admin.post("/console/settings/webhook", &[("url", &world.shop.url)]).await;
    mentions(&saved.expect(200), &["whsec_"]);
    assert_eq!(world.admin.get("/v1/tool-window").await.expect(200)["policy"], "never");
    let html = admin.get("/console/settings").await.expect(200);
    mentions(&html, &["selected>90 seconds", &world.shop.url]);
    admin.post("/console/settings/webhook/remove", &[]).await.leads_to();
    world.admin.get("/v1/webhook").await.expect(404);

    let log = admin.get("/console/audit-log?agent=admin&subject=webhook").await.expect(200);
    mentions(&log, &["Webhook set", "Webhook removed"]);
    assert!(!log.contains("Tool policy set"));
}
