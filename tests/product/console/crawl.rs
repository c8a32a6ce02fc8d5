//! Every page that a link leads to, in a workspace where all text is markup.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Visitor;
use crate::external::server::{Remote, reader};
use crate::harness::{Role, Say, Shop, TOKEN, World, script, serve, with};

/// It would leave an attribute, a text area and a title, and then make an element.
const MARKUP: &str = r#""'></textarea></title><planted>"#;

/// Markup from a user, a model and an API.
async fn furnish(world: &World) {
    let admin = &world.admin;
    let api =
        serve(axum::Router::new().fallback(async || axum::Json(json!({"name": MARKUP})))).await;
    let mut spec = Shop::spec();
    spec["paths"]["/items"]["get"]["summary"] = json!(MARKUP);
    let connector =
        json!({"key": "shop", "name": MARKUP, "base_url": api, "openapi": spec.to_string()});
    admin.post("/v1/connectors", connector).await.expect(201);
    let auth = json!({"type": "bearer", "token": TOKEN});
    let connection = json!({"connector": "shop", "auth": auth, "build_testing": "writes"});
    admin.post("/v1/connections", connection).await.expect(201);

    let schema = json!({"type": "object", "properties": {
        "id": {"type": "integer", "description": MARKUP},
        MARKUP: {"type": "string", "enum": [MARKUP], "default": MARKUP},
    }});
    let about = json!({"title": MARKUP, "description": MARKUP, "trigger_examples": [MARKUP], "input_schema": schema});
    let literal = json!(MARKUP);
    let reading =
        format!("console.log({literal}); return (await fetch(`/items/${{input.id}}`)).json();");
    let failing = format!(
        "await fetch('/orders', {{ method: 'POST', body: {literal} }}); throw new Error({literal});"
    );
    let drafts = [
        Say::writing(&["POST /orders"], &failing),
        Say::json(json!({"give_up": MARKUP})),
        Say::draft(about.clone(), &reading),
    ];
    world.model.says(Role::Draft, drafts);
    world
        .model
        .says(Role::Judge, [Say::json(json!({"ok": true, "reason": MARKUP, "note": MARKUP}))]);
    let brief = json!({"description": MARKUP, "context": MARKUP, "example_input": {"id": 1, MARKUP: MARKUP}});
    assert_eq!(world.build(brief.clone()).await["status"], "failed");
    assert_eq!(world.build(brief).await["status"], "succeeded");
    let rebuild = admin.post("/v1/actions/item_name/builds", json!({"feedback": MARKUP})).await;
    admin.settled(&rebuild.expect(202)).await;

    admin.post("/v1/actions", with(script("order", &failing), about)).await.expect(201);
    let input = json!({"id": 1, MARKUP: MARKUP});
    assert_eq!(admin.run("item_name", input.clone()).await["status"], "succeeded");
    assert_eq!(admin.run("order", input.clone()).await["status"], "failed");
    assert_eq!(world.agent.run("order", input).await["status"], "pending_approval");

    // A key may be spelt like a part of an address.
    for key in ["new", "-"] {
        admin.save_template(key, "GET", "/items").await.expect(201);
    }
    admin.new_agent(json!({"key": "clerk", "scopes": ["actions:run"]})).await;
    let terms = json!({"fixed": {MARKUP: MARKUP}});
    admin.put("/v1/agents/clerk/actions/order", terms).await.expect(200);
    let rule = json!({"conditions": [{"field": "state.plan", "value": MARKUP}]});
    admin.put("/v1/global-tools/new", rule).await.expect(200);
    let remote = Remote::start([with(reader("search"), json!({"description": MARKUP}))]).await;
    admin.post("/v1/mcp-servers", remote.settings()).await.expect(201);
    admin.post("/v1/actions", json!({"implementation": {"type": "web_fetch"}})).await.expect(201);
    let credit = json!({"amount": "1", "note": MARKUP});
    admin.post("/v1/workspaces/default/credits", credit).await.expect(201);
}

/// The console's addresses in each `attribute` of a page.
fn addresses(html: &str, attribute: &str) -> Vec<String> {
    let opening = format!(" {attribute}=\"");
    let values = html.split(&opening).skip(1).filter_map(|rest| rest.split(['"', '#']).next());
    let own = values.filter(|it| it.starts_with("/console") && !it.starts_with("/console/assets"));
    own.map(|address| address.replace("&amp;", "&")).collect()
}

/// Each page's HTML by its address. Links that lead to a refusal are added to `broken`.
async fn crawl(visitor: &Visitor, broken: &mut Vec<String>) -> BTreeMap<String, String> {
    let (mut pages, mut unread) = (BTreeMap::new(), vec!["/console".to_owned()]);
    while let Some(address) = unread.pop() {
        if pages.contains_key(&address) {
            continue;
        }
        let page = visitor.get(&address).await;
        broken.extend((page.status >= 400).then(|| format!("{} at {address}", page.status)));
        unread.extend(addresses(&page.html, "href"));
        pages.insert(address, page.html);
    }
    pages
}

/// The routes that no address fits.
fn unvisited(pages: &BTreeMap<String, String>) -> Vec<&'static str> {
    let fits = |route: &str, address: &str| {
        let path = address.split('?').next().unwrap();
        let mut segments = route.split('/').zip(path.split('/'));
        route.matches('/').count() == path.matches('/').count()
            && segments.all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
    };
    let routes = api::console::routes().list().into_iter().filter(|route| route.method == "GET");
    let paths = routes.map(|route| route.path);
    paths.filter(|route| !pages.keys().any(|address| fits(route, address))).collect()
}

#[tokio::test]
async fn markup_shows_as_text_and_nothing_reaches_another_workspace() {
    let world = World::unconnected(&[]).await;
    furnish(&world).await;
    let owner = Visitor::of(&world.admin).await;
    let mut broken = Vec::new();
    let mut pages = crawl(&owner, &mut broken).await;
    for build in world.admin.get("/v1/builds").await.expect(200)["data"].as_array().unwrap() {
        let stream = format!("/console/builds/{}/live", build["id"].as_str().unwrap());
        pages.insert(stream.clone(), owner.get(&stream).await.expect(200));
    }
    for (address, html) in &pages {
        assert!(!html.contains("<planted"), "{address} lets markup through");
    }
    assert!(pages.values().filter(|html| html.contains("&lt;planted&gt;")).count() >= 30);
    // The first is the way back from a refused form, and the second needs many open holds.
    assert_eq!(unvisited(&pages), ["/console/tools/{key}/rebuild", "/console/billing/holds"]);
    // Nor does an agent's menu or page link to anything that it may not open.
    world.admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(200);
    crawl(&Visitor::of(&world.agent).await, &mut broken).await;

    let founded = world.admin.post("/v1/workspaces", json!({"key": "other", "credit": "5"})).await;
    let other = world.admin.with_key(&founded.expect(201)["api_key"]);
    let state = async || {
        let lists = ["audit-log", "builds", "runs", "actions", "connections", "agents"];
        let read =
            lists.map(async |list| world.admin.get(&format!("/v1/{list}")).await.expect(200));
        futures::future::join_all(read).await
    };
    let before = state().await;
    let neighbour = Visitor::of(&other).await;
    for address in pages.keys() {
        let page = neighbour.get(address).await;
        assert!(page.status < 500 && !page.html.contains("planted"), "{address}");
    }
    let forms: BTreeSet<_> = pages.values().flat_map(|html| addresses(html, "action")).collect();
    // The neighbour has an `admin` of its own, whom these would lock out.
    for action in forms.iter().filter(|it| !it.contains("sign-out") && !it.contains("/admin")) {
        let page = neighbour.post(action, &[("feedback", "Change it.")]).await;
        assert!(page.status < 500 && !page.html.contains("planted"), "{action}");
    }
    neighbour.get("/console").await.expect(200);
    assert_eq!(state().await, before);
    assert_eq!(broken, [""; 0]);
}
