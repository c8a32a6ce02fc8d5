//! Sessions, forgery, and who is served which page.

use api::console::routes;
use reqwest::Method;
use serde_json::json;
use shared::agents::Scope;

use super::{Scenario, Visitor};
use crate::harness::{Process, Store, World};

const SIGN_IN: &str = "/console/sign-in";

/// `path` with something in place of each of its parameters.
fn filled(path: &str) -> String {
    let segments =
        path.split('/').map(|segment| if segment.starts_with('{') { "1" } else { segment });
    segments.collect::<Vec<_>>().join("/")
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn signing_in_and_out_in_a_browser() {
    let world = World::unconnected(&[]).await;
    Scenario::start(&world, "frame", "signing_in", json!({})).passes().await;
}

#[tokio::test]
async fn no_route_is_served_without_a_session_its_scope_and_its_token() {
    let world = World::unconnected(&[]).await;
    let stranger = Visitor::stranger(&world.admin.url);
    let mut forger = Visitor::of(&world.admin).await;
    forger.form_token = Visitor::of(&world.admin).await.form_token;
    let lacking = async |key: &str, scopes: &[&str]| {
        Visitor::of(&world.admin.new_agent(json!({"key": key, "scopes": scopes})).await).await
    };
    let without = [
        (Scope::Run, lacking("builder", &["actions:build"]).await),
        (Scope::Build, lacking("runner", &["actions:run"]).await),
        (Scope::Admin, Visitor::of(&world.agent).await),
        (Scope::Operator, lacking("manager", &["admin"]).await),
    ];

    for route in routes().list() {
        let path = filled(route.path);
        let ask = async |visitor: &Visitor| match route.method {
            Method::POST => visitor.post(&path, &[]).await,
            _ => visitor.get(&path).await,
        };
        assert!(ask(&stranger).await.leads_to().starts_with(SIGN_IN), "{route:?}");
        for (_, visitor) in without.iter().filter(|(scope, _)| route.scope == Some(*scope)) {
            assert!(ask(visitor).await.expect(403).contains("scope"), "{route:?}");
        }
        if route.method == Method::POST {
            assert!(ask(&forger).await.expect(403).contains("another session"), "{route:?}");
        }
    }
}

#[tokio::test]
async fn a_form_from_another_site_is_refused() {
    let world = World::unconnected(&[]).await;
    let admin = Visitor::of(&world.admin).await;
    for path in [SIGN_IN, "/console/sign-out"] {
        let form = || admin.form(path, &[("api_key", &world.admin.api_key)]);
        for (name, value) in [
            ("origin", "https://elsewhere.example"),
            ("origin", "null"),
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
        ] {
            let refused = Visitor::send(form().header(name, value)).await;
            assert!(refused.expect(403).contains("another site"), "{name}: {value}");
        }
        Visitor::send(form().header("origin", &world.admin.url)).await.expect(303);
    }
}

#[tokio::test]
async fn signing_in_leads_back_but_never_out_of_the_console() {
    let world = World::unconnected(&[]).await;
    let stranger = Visitor::stranger(&world.admin.url);
    assert_eq!(stranger.get("/").await.leads_to(), "/console");
    let asked = stranger.get("/console/builds?cursor=a%20b").await;
    let form = stranger.get(asked.leads_to()).await.expect(200);
    assert!(form.contains(r#"name="next" value="/console/builds?cursor=a%20b""#), "{form}");

    let key = format!(" {}\r\n", world.admin.api_key);
    let enter = async |next| stranger.post(SIGN_IN, &[("api_key", &key), ("next", next)]).await;
    assert_eq!(enter("/console/builds?cursor=a").await.leads_to(), "/console/builds?cursor=a");
    for next in [
        "https://elsewhere.example/console/",
        "//elsewhere.example",
        "/\\elsewhere.example",
        "/console/..//elsewhere.example",
        "/console/%2e%2e//elsewhere.example",
        "/console/builds?\r\nset-cookie: a=b",
        "/v1/balance",
    ] {
        assert_eq!(enter(next).await.leads_to(), "/console", "{next}");
    }

    let refused = stranger.post(SIGN_IN, &[("api_key", "tsk_mistyped")]).await.expect(401);
    assert!(refused.contains("unknown or revoked") && !refused.contains("tsk_mistyped"));
}

#[tokio::test]
async fn a_session_ends_with_its_key_its_time_or_signing_out() {
    let world = World::unconnected(&[]).await;
    let has_ended = async |visitor: &Visitor| visitor.get("/console").await.status == 303;
    let (agent, leaving) = (Visitor::of(&world.agent).await, Visitor::of(&world.admin).await);
    let admin = Visitor::of(&world.admin).await;

    let keys = world.admin.get("/v1/agents/agent/keys").await.expect(200);
    let key = format!("/v1/agents/agent/keys/{}", keys["data"][0]["id"].as_str().unwrap());
    world.admin.delete(&key).await.expect(200);
    crate::harness::until("the revoked key's session ends", async || has_ended(&agent).await).await;

    assert_eq!(leaving.post("/console/sign-out", &[]).await.leads_to(), SIGN_IN);
    assert!(has_ended(&leaving).await && !has_ended(&admin).await);

    let stored = world.store.sql("SELECT hash || key_hash FROM sessions").await.concat();
    assert!(!stored.contains(admin.cookie.split_once('=').unwrap().1));
    world.store.sql("UPDATE sessions SET expires_at = 1").await;
    assert!(has_ended(&admin).await);
}

#[tokio::test]
async fn what_was_typed_outlives_its_session() {
    const NEW_TOOL: &str = "/console/tools/-/new";
    let world = World::new().await;
    let before = Visitor::of(&world.admin).await;
    world.store.sql("UPDATE sessions SET expires_at = 1").await;
    let code = format!("export default () => 'a&b=é';\n// {}", "long ".repeat(20_000));
    let fields = [
        ("intent", "save"),
        ("key", "typed"),
        ("connector", "shop"),
        ("description", "Typed slowly."),
        ("input_schema", "{}"),
        ("kind", "javascript"),
        ("code", &code),
    ];
    let kept_in = |html: String| {
        assert!(!html.contains("slowly"), "a form may hold a credential");
        let (_, rest) = html.split_once(r#"name="unsent_form" value=""#).expect(&html);
        rest.split('"').next().unwrap().to_owned()
    };

    let refused = before.post(NEW_TOOL, &fields).await;
    let browser = refused.cookie().to_owned();
    let kept = kept_in(refused.expect(401));
    let with_key = |key| [("api_key", key), ("next", NEW_TOOL), ("unsent_form", kept.as_str())];
    assert_eq!(kept_in(before.post(SIGN_IN, &with_key("mistyped")).await.expect(401)), kept);
    let entered = before.post(SIGN_IN, &with_key(&world.admin.api_key)).await;
    assert_eq!((entered.status, &entered.headers["location"]), (307, &NEW_TOOL.parse().unwrap()));
    let mut after = before.clone();
    after.cookie = format!("{}; {browser}", entered.cookie());
    let offered = after.post(NEW_TOOL, &with_key(&world.admin.api_key)).await.expect(403);
    assert!(offered.contains(&format!("<code>{NEW_TOOL}</code>")), "{offered}");
    let kept = kept_in(offered);
    // As where its author has signed in again in another tab.
    kept_in(after.post(NEW_TOOL, &fields).await.expect(403));
    world.admin.get("/v1/actions/typed").await.expect(404);

    // Neither a link nor another browser can bring it.
    for page in ["sign-in?", "welcome?token=x&"] {
        let linked = before.get(&format!("/console/{page}unsent_form=planted")).await;
        assert!(!linked.html.contains("unsent_form"), "{}", linked.html);
    }
    let (mut admin, kept) = (Visitor::of(&world.admin).await, [("unsent_form", kept.as_str())]);
    assert!(admin.post(NEW_TOOL, &kept).await.expect(403).contains("another browser"));
    admin.cookie += &format!("; {browser}");
    admin.post("/console/builds/new", &kept).await.expect(403);
    assert_eq!(admin.post(NEW_TOOL, &kept).await.leads_to(), "/console/tools/typed");
    let saved = world.admin.get("/v1/actions/typed").await.expect(200);
    assert_eq!(saved["implementation"]["code"], code);
}

#[tokio::test]
async fn feedback_outlives_the_tool_that_it_is_about() {
    let world = World::new().await;
    let admin = Visitor::of(&world.admin).await;
    let refused = admin.post("/console/tools/gone/rebuild", &[("feedback", "Sort them.")]).await;
    assert!(refused.expect(404).contains("Sort them."));
}

#[tokio::test]
async fn cookies_and_pages_are_locked_down_and_assets_are_kept() {
    let world = World::unconnected(&[("TOOLSMITH_PUBLIC_URL", "https://tools.example")]).await;
    let stranger = Visitor::stranger(&world.admin.url);
    let entered = stranger.post(SIGN_IN, &[("api_key", &world.admin.api_key)]).await;
    let cookie = entered.headers["set-cookie"].to_str().unwrap();
    assert!(
        ["HttpOnly", "SameSite=Lax", "Secure"].iter().all(|it| cookie.contains(it)),
        "{cookie}"
    );

    let page = stranger.get(SIGN_IN).await;
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(page.headers["cache-control"], "no-store");
    let style = page.html.split('"').find(|part| part.ends_with("/console.css")).unwrap();
    let kept = stranger.get(style).await;
    assert!(kept.headers["cache-control"].to_str().unwrap().contains("immutable"));
}

#[tokio::test]
async fn a_first_serve_prints_a_link_that_signs_in_once() {
    let store = Store::new(&[]).await;
    let server = Process::start(store.command(&["serve"])).await;
    let log = server.log();
    let link = log.split_whitespace().find(|word| word.contains("/console/welcome")).unwrap();
    let (path, token) = (link.strip_prefix(&server.url).unwrap(), link.split_once('=').unwrap().1);

    let mut visitor = Visitor::stranger(&server.url);
    visitor.cookie = format!("toolsmith_session={token}");
    assert_eq!(visitor.get("/console").await.leads_to(), SIGN_IN, "a link is not a session");
    Visitor::send(visitor.request(Method::HEAD, path)).await.expect(200);
    visitor.cookie = visitor.get(path).await.cookie().to_owned();
    assert!(visitor.get("/console").await.expect(200).contains("Sign out"));
    assert!(visitor.get(path).await.expect(401).contains("has been used"));
}
