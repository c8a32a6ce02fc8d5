//! Tools, the editor, runs and approvals in the console.

use serde_json::{Value, json};

use super::{Scenario, Visitor};
use crate::harness::{Role, Say, World, brief, mentions, script, with};

const MARKUP: &str = "</textarea>\"'><img src=x onerror=alert(1)>";

fn id(thing: &Value) -> &str {
    thing["id"].as_str().unwrap()
}

/// A built tool with two versions, a failing one, and one that writes and has a call waiting.
async fn furnish(world: &World) -> Value {
    let admin = &world.admin;
    world.build(brief()).await;
    let mut edited = admin.get("/v1/actions/item_name").await.expect(200);
    let code = edited["implementation"]["code"].as_str().unwrap();
    edited["implementation"]["code"] =
        json!(code.replace("return", "console.log('found');\nreturn"));
    admin.put("/v1/actions/item_name", edited).await.expect(200);
    admin.save_template("stock_level", "GET", "/stock").await.expect(201);
    for _ in 0..5 {
        world.agent.run("stock_level", json!({})).await;
    }
    world.agent.run("item_name", json!({"id": 2})).await;
    admin.save_template("place_order", "POST", "/orders").await.expect(201);
    world.agent.run("place_order", json!({"item": 1, "note": "Leave it at the forge."})).await
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn empty_pages_in_a_browser() {
    let world = World::unconnected(&[]).await;
    Scenario::start(&world, "tools", "empty_pages", json!({})).passes().await;
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn rolling_back_deleting_and_undoing_in_a_browser() {
    let world = World::new().await;
    furnish(&world).await;
    Scenario::start(&world, "tools", "managing", json!({})).passes().await;
    let run = world.agent.run("item_name", json!({"id": 1})).await;
    assert_eq!([&run["version"], &run["logs"]], [&json!(3), &json!([])]);
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn a_manual_save_with_an_error_and_then_without_in_a_browser() {
    let world = World::new().await;
    Scenario::start(&world, "tools", "editing", json!({})).passes().await;
    assert_eq!(world.agent.run("first_item", json!({})).await["output"], "anvil");
    assert_eq!(world.agent.run("get_item", json!({"id": 3})).await["output"], "chisel");
}

#[tokio::test]
#[ignore = "needs tests/console/run"]
async fn answering_approvals_and_reading_runs_in_a_browser() {
    let world = World::new().await;
    let waiting = furnish(&world).await;
    for item in [2, 3] {
        world.agent.run("place_order", json!({"item": item})).await;
    }
    let given = json!({"approvalUrl": waiting["approval_url"]});
    Scenario::start(&world, "tools", "approving", given).passes().await;
    assert_eq!(world.shop.requests().iter().filter(|sent| *sent == "POST /orders").count(), 2);
    assert_eq!(world.agent.run("place_order", json!({})).await["status"], "succeeded");
}

#[tokio::test]
async fn markup_from_a_user_a_model_or_an_api_shows_as_text() {
    let world = World::new().await;
    let (admin, visitor) = (&world.admin, Visitor::of(&world.admin).await);
    let api = crate::harness::serve(axum::Router::new().fallback(async || MARKUP)).await;
    let spec = json!({"openapi": "3.1.0", "paths": {"/a": {"get": {"summary": MARKUP}}}});
    let connector = json!({"key": "loud", "base_url": api, "openapi": spec.to_string()});
    admin.post("/v1/connectors", connector).await.expect(201);
    let connection = json!({"connector": "loud", "auth": {"type": "none"}});
    admin.post("/v1/connections", connection).await.expect(201);

    let text = json!({"type": "string", "description": MARKUP, "default": MARKUP});
    let properties = json!({MARKUP: text, "choice": {"enum": [MARKUP]}});
    let fields = json!({
        "connector": "loud", "title": MARKUP, "description": MARKUP, "trigger_examples": [MARKUP],
        "input_schema": {"type": "object", "properties": properties},
    });
    let fetch = "const said = await (await fetch('/')).text(); console.log(said);";
    let tool = |key, end| with(script(key, &format!("{fetch} // {MARKUP}\n{end}")), fields.clone());
    let input = json!({MARKUP: MARKUP});
    admin.post("/v1/actions", tool("gone", "")).await.expect(201);
    admin.delete("/v1/actions/gone").await.expect(200);
    admin.post("/v1/actions", tool("echo", "return said;")).await.expect(201);
    let returned = admin.run("echo", input.clone()).await;
    admin.put("/v1/actions/echo", tool("echo", "throw new Error(said);")).await.expect(200);
    let mut failed = Value::Null;
    for _until_it_drifts in 0..5 {
        failed = admin.run("echo", input.clone()).await;
    }
    let waiting = world.agent.run("echo", input).await;
    world.model.says(Role::Draft, [Say::draft(json!({"description": MARKUP}), "throw 1;")]);
    let build = world.build(brief()).await;

    let query = url::form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect::<String>();
    let mut pages = Vec::new();
    for path in [
        "tools".to_owned(),
        "tools?deleted=yes".to_owned(),
        format!("tools?q={query}"),
        "tools/echo".to_owned(),
        "tools/echo/versions".to_owned(),
        "tools/echo/edit".to_owned(),
        format!("tools/-/new?draft={}", id(&build)),
        "tools/-/new/operations?connector=loud".to_owned(),
        "tools/-/new?connector=loud&operation=GET+/a".to_owned(),
        "playground".to_owned(),
        format!("playground?tool=echo&run={}", id(&returned)),
        "runs".to_owned(),
        format!("runs?tool={query}"),
        format!("runs/{}", id(&returned)),
        format!("runs/{}", id(&failed)),
        format!("runs/{}", id(&waiting)),
        "approvals".to_owned(),
    ] {
        pages.push(visitor.get(&format!("/console/{path}")).await.expect(200));
    }
    let request = [("connector", "loud"), ("path", "/"), ("query", &format!("q={MARKUP}"))];
    let sent = visitor.post("/console/playground/request", &request).await;
    pages.push(visitor.get(sent.leads_to()).await.expect(200));
    let typed = ["key", "connector", "method", "path", "code", "body"].map(|name| (name, MARKUP));
    let typed = [&typed[..], &[("intent", "save")]].concat();
    pages.push(visitor.post("/console/tools/-/new", &typed).await.expect(422));

    for html in pages {
        assert!(html.contains("&lt;img src=x") && !html.contains("<img src=x"), "{html}");
    }
}

#[tokio::test]
async fn a_tool_or_a_run_is_served_only_to_those_who_may_see_it() {
    let world = World::new().await;
    let waiting = furnish(&world).await;
    let other = world.admin.post("/v1/workspaces", json!({"key": "other"})).await.expect(201);
    let outsider = Visitor::of(&world.admin.with_key(&other["api_key"])).await;
    let unattached = json!({"key": "clerk", "scopes": ["actions:run", "actions:build"]});
    let unattached = Visitor::of(&world.admin.new_agent(unattached).await).await;
    world.admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(200);
    let build = &world.admin.get("/v1/builds").await.expect(200)["data"][0];
    let run = format!("/console/runs/{}", id(&waiting));

    for visitor in [&outsider, &unattached] {
        for path in [
            "/console/tools/item_name",
            "/console/tools/item_name/versions",
            "/console/tools/item_name/edit",
            "/console/playground?tool=item_name",
            &format!("/console/playground/request?run={}", id(&waiting)),
            &format!("/console/tools/-/new?draft={}", id(build)),
            &run,
        ] {
            visitor.get(path).await.expect(404);
        }
        for list in ["tools", "tools?q=item", "playground", "runs", "runs?agent=agent", "approvals"]
        {
            let html = visitor.get(&format!("/console/{list}")).await.html;
            assert!(!html.contains("item_name") && !html.contains("place_order"), "{list}");
        }
        visitor.post("/console/playground", &[("tool", "item_name")]).await.expect(404);
        for change in ["delete", "rollback", "edit", "approval"] {
            let fields = [("approval", "required"), ("intent", "save")];
            visitor.post(&format!("/console/tools/item_name/{change}"), &fields).await;
        }
        for answer in ["allow", "always-allow", "cancel"] {
            visitor.post(&format!("{run}/{answer}"), &[]).await;
        }
    }
    let tool = world.admin.get("/v1/actions/item_name").await.expect(200);
    assert_eq!([&tool["version"], &tool["approval"]], [&json!(2), &json!("auto")]);
    assert_eq!(world.agent.get(&format!("/v1/runs/{}", id(&waiting))).await.expect(200), waiting);
}

#[tokio::test]
async fn nothing_is_trusted_or_replaced_that_was_saved_after_the_page_was_shown() {
    let world = World::new().await;
    let (admin, visitor) = (&world.admin, Visitor::of(&world.admin).await);
    let first = admin.save_template("order", "POST", "/orders").await.expect(201);
    let waiting = world.agent.run("order", json!({})).await;
    admin.put("/v1/actions/order", first).await.expect(200);

    visitor.post(&format!("/console/runs/{}/always-allow", id(&waiting)), &[]).await.expect(303);
    let trust = [("approval", "always"), ("version", "1")];
    visitor.post("/console/tools/order/approval", &trust).await.expect(303);
    assert_eq!(admin.get("/v1/actions/order").await.expect(200)["approval"], "required");
    assert!(world.shop.requests().is_empty());

    let save = async |version| {
        let tool = [("connector", "shop"), ("description", "Mine."), ("input_schema", "{}")];
        let rest =
            [("method", "GET"), ("path", "/items"), ("intent", "save"), ("version", version)];
        visitor.post("/console/tools/order/edit", &[&tool[..], &rest].concat()).await
    };
    let refused = save("1").await.expect(409);
    mentions(&refused, &["while you were editing", "Mine.", r#"name="version" value="2""#]);
    assert_eq!(save("2").await.leads_to(), "/console/tools/order");

    admin.delete("/v1/actions/order").await.expect(200);
    mentions(&save("3").await.expect(404), &["There is no tool", "Mine."]);
}

#[tokio::test]
async fn a_rebuild_is_offered_only_where_there_can_be_one() {
    let world = World::new().await;
    let admin = &world.admin;
    admin.save_template("new", "GET", "/items").await.expect(201);
    let redirect = json!({"type": "redirect", "url": "https://shop.example/cart"});
    let cart = with(script("cart", ""), json!({"connector": "", "implementation": redirect}));
    admin.post("/v1/actions", cart).await.expect(201);

    for (client, key, is_offered) in
        [(admin, "new", true), (admin, "cart", false), (&world.agent, "new", false)]
    {
        let visitor = Visitor::of(client).await;
        let page = format!("/console/tools/{key}");
        mentions(&visitor.get("/console/tools").await.expect(200), &[&page]);
        let html = visitor.get(&page).await.expect(200);
        assert_eq!(html.contains(&format!("{page}/rebuild")), is_offered, "{key}");
    }
}

#[tokio::test]
async fn a_failed_rebuild_opens_as_the_next_version_of_its_tool() {
    let world = World::new().await;
    world.build(brief()).await;
    world.model.says(Role::Draft, [Say::draft(json!({}), "throw new Error('half done');")]);
    let feedback = json!({"feedback": "Give its price too.", "example_input": {"id": 2}});
    let rebuild = world.admin.post("/v1/actions/item_name/builds", feedback).await.expect(202);
    assert_eq!(world.admin.settled(&rebuild).await["status"], "failed");

    let editor = format!("/console/tools/-/new?draft={}", id(&rebuild));
    let html = Visitor::of(&world.admin).await.get(&editor).await.expect(200);
    let posts_to = r#"action="/console/tools/item_name/edit""#;
    mentions(&html, &[posts_to, "half done", "GET /items/{id}", "&quot;id&quot;: 2"]);
}
