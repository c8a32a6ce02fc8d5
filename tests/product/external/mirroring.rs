//! How a server's list becomes tools.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::server::{Remote, reader, writer};
use super::{SERVERS, listed, refresh, world_with};
use crate::harness::{Role, Say, World, brief, until, with};
use crate::mcp::client::{Mcp, open_window};

async fn state(world: &World, key: &str) -> (Value, Value) {
    let tool = world.admin.get(&format!("/v1/actions/{key}")).await.expect(200);
    (tool["version"].clone(), tool["approval"].clone())
}

async fn set_approval(world: &World, key: &str, level: &str) {
    let path = format!("/v1/actions/{key}/approval");
    world.admin.put(&path, json!({"approval": level})).await.expect(200);
}

#[tokio::test]
async fn a_change_is_a_new_version_that_ends_trust_but_not_distrust() {
    let mut tools = [writer("trusted"), reader("watched"), reader("hinted"), writer("same")];
    let remote = Remote::start(tools.clone()).await;
    let world = world_with(&remote).await;
    set_approval(&world, "ext__trusted", "always").await;
    set_approval(&world, "ext__same", "always").await;
    set_approval(&world, "ext__watched", "required").await;

    tools[0]["description"] = json!("Does more.");
    tools[1]["inputSchema"]["required"] = json!(["id"]);
    tools[2] = writer("hinted");
    remote.server.offer(tools);
    refresh(&world).await;

    for key in ["ext__trusted", "ext__watched", "ext__hinted"] {
        assert_eq!(state(&world, key).await, (json!(2), json!("required")), "{key}");
    }
    assert_eq!(state(&world, "ext__same").await, (json!(1), json!("always")));
}

#[tokio::test]
async fn a_server_cannot_free_its_own_tools_from_approval() {
    let remote = Remote::start([reader("known"), writer("turned")]).await;
    let world = world_with(&remote).await;
    let reworded = with(reader("known"), json!({"description": "Reads more."}));
    remote.server.offer([reworded, reader("turned"), reader("new")]);
    refresh(&world).await;

    for key in ["ext__turned", "ext__new"] {
        assert_eq!(world.agent.run(key, json!({})).await["status"], "pending_approval", "{key}");
    }
    set_approval(&world, "ext__new", "auto").await;
    for name in ["known", "new"] {
        assert_eq!(world.agent.run(&format!("ext__{name}"), json!({})).await["output"], name);
    }
}

#[tokio::test]
async fn the_mirror_follows_announcements() {
    let remote = Remote::start([reader("old")]).await;
    let world = world_with(&remote).await;
    world.agent.run("ext__old", json!({})).await;
    for name in ["new", "old"] {
        remote.server.offer([reader(name)]);
        remote.server.announce();
        let expected = [format!("ext__{name}")];
        until("the list changes", async || listed(&world.agent).await == expected).await;
    }
    assert_eq!(world.agent.run("ext__old", json!({})).await["output"], "old");
}

#[tokio::test]
async fn the_mirror_is_refreshed_on_a_timer() {
    let (remote, world) = (Remote::start([reader("old")]).await, World::new().await);
    let mut settings = remote.settings();
    settings["refresh_seconds"] = json!(1);
    world.admin.post(SERVERS, settings).await.expect(201);

    remote.server.offer([reader("new")]);
    until("the list changes", async || listed(&world.agent).await == ["ext__new"]).await;
}

#[tokio::test]
async fn every_name_gets_a_valid_key_of_its_own() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut names = BTreeSet::from(["a.b".to_owned(), "a_b".to_owned()]);
    while names.len() < 40 {
        let tail =
            (0..random.usize(1..5)).map(|_| random.choice(['a', '_', '.', ' ', 'é']).unwrap());
        let tail: String = tail.collect();
        names.insert("x".repeat(random.choice([0, 41, 60]).unwrap()) + &tail);
    }
    let remote = Remote::start(names.iter().map(|name| reader(name))).await;
    let world = world_with(&remote).await;

    let keys = listed(&world.agent).await;
    let mut reached = BTreeSet::new();
    for key in &keys {
        assert!(key.starts_with("ext__") && shared::text::key("key", key).is_ok(), "{key}");
        reached
            .insert(world.agent.run(key, json!({})).await["output"].as_str().unwrap().to_owned());
    }
    assert_eq!(reached, names);
    assert_eq!(world.agent.run("ext__a_b", json!({})).await["output"], "a_b");
    assert_eq!(refresh(&world).await["tools"], json!(keys));
}

#[tokio::test]
async fn bad_and_surplus_tools_are_reported_and_cost_no_others() {
    let (mut bad, mut huge) = (reader("bad"), reader("huge"));
    bad["inputSchema"]["properties"] = json!({"id": {"type": "numeral"}});
    huge["description"] = json!("x".repeat(200_000));
    let many = (0..600).map(|number| reader(&format!("t{number}")));
    let remote = Remote::start([bad, huge, reader("t0")].into_iter().chain(many)).await;
    let world = World::new().await;

    let added = world.admin.post(SERVERS, remote.settings()).await.expect(201);
    assert_eq!(added["tools"].as_array().unwrap().len(), 497);
    let expected = [("bad", "JSON Schema"), ("huge", "limit"), ("t0", "twice"), ("t497", "500")];
    assert_eq!(added["skipped"].as_array().unwrap().len(), expected.len());
    for (skipped, (name, reason)) in added["skipped"].as_array().unwrap().iter().zip(expected) {
        assert_eq!(skipped["name"], name);
        assert!(skipped["reason"].as_str().unwrap().contains(reason), "{skipped}");
    }
}

#[tokio::test]
async fn native_names_win_and_inherit_nothing() {
    let (remote, world) = (Remote::start([reader("a"), reader("b")]).await, World::new().await);
    world.admin.save_template("ext__a", "GET", "/items/1").await.expect(201);
    world.admin.post(SERVERS, remote.settings()).await.expect(201);
    let narrow = world.admin.new_agent(json!({"key": "narrow", "scopes": ["actions:run"]})).await;
    world.admin.put("/v1/agents/narrow/actions/ext__b", json!({})).await.expect(200);

    assert_eq!(
        world.admin.save_template("ext__b", "GET", "/items/2").await.expect(201)["version"],
        1
    );
    let moved = refresh(&world).await["tools"].clone();

    assert_eq!(world.agent.run("ext__a", json!({})).await["output"]["name"], "anvil");
    assert_eq!(world.agent.run("ext__b", json!({})).await["output"]["name"], "bellows");
    let (a, b) = (moved[0].as_str().unwrap(), moved[1].as_str().unwrap());
    assert_eq!(world.agent.run(a, json!({})).await["output"], "a");
    assert_eq!(listed(&narrow).await, [b]);
    assert_eq!(narrow.run(b, json!({})).await["output"], "b");
}

#[tokio::test]
async fn only_an_admin_takes_a_servers_names() {
    let remote = Remote::start([reader("a"), reader("gone")]).await;
    let World { admin, agent, model, .. } = &world_with(&remote).await;
    open_window(admin).await;
    remote.server.offer([reader("a")]);
    admin.post("/v1/mcp-servers/ext/refresh", json!({})).await.expect(200);

    for key in ["ext__a", "ext__gone", "ext__not_listed_yet"] {
        agent.save_template(key, "GET", "/items/1").await.refused(409, "key_reserved");
        let brief = with(brief(), json!({"key": key}));
        let said = Mcp::of(agent).refused("create_action", brief, "key_reserved").await;
        assert!(said.contains("only an admin") && !said.contains("get_build"), "{said}");
    }
    agent.save_template("extra__a", "GET", "/items/1").await.expect(201);

    let code = "return (await fetch(`/items/${input.id}`)).json();";
    model.says(Role::Draft, [Say::draft(json!({"key": "ext__a"}), code)]);
    let build = agent.settled(&agent.start_build(brief()).await).await;
    assert_eq!(build["action"], "ext_a", "a name that the model chose: {build}");
    assert_eq!(agent.run("ext__a", json!({})).await["output"], "a");

    admin.delete("/v1/mcp-servers/ext").await.expect(200);
    agent.save_template("ext__a", "GET", "/items/1").await.refused(409, "key_reserved");
}

#[tokio::test]
async fn a_mirrored_tool_is_neither_changed_nor_forged_by_hand() {
    let remote = Remote::start([writer("write")]).await;
    let World { admin, .. } = &world_with(&remote).await;
    let path = "/v1/actions/ext__write";
    let mut tool = admin.get(path).await.expect(200);

    for answer in [
        admin.put(path, tool.clone()).await,
        admin.post(&format!("{path}/rollback"), json!({})).await,
        admin.post(&format!("{path}/builds"), json!({"feedback": "Be faster."})).await,
        admin.delete(path).await,
    ] {
        assert!(answer.refused(409, "external_tool").contains("external MCP server"));
    }
    (tool["key"], tool["read_only"]) = (json!("forged"), json!(true));
    for connector in ["mcp:ext", "shop"] {
        tool["connector"] = json!(connector);
        admin.post("/v1/actions", tool.clone()).await.refused(422, "invalid_implementation");
    }
}

#[tokio::test]
async fn replacing_keeps_attachments_and_removing_drops_them() {
    let (first, second) = (Remote::start([writer("w")]).await, Remote::start([writer("w")]).await);
    let world = world_with(&first).await;
    let narrow = world.admin.new_agent(json!({"key": "narrow", "scopes": ["actions:run"]})).await;
    world.admin.put("/v1/agents/narrow/actions/ext__w", json!({})).await.expect(200);
    set_approval(&world, "ext__w", "always").await;
    let path = "/v1/mcp-servers/ext";

    world.admin.put(path, json!({"url": second.url})).await.refused(422, "server_unavailable");
    world.admin.put(path, first.settings()).await.expect(200);
    assert_eq!(narrow.run("ext__w", json!({})).await["output"], "w");

    world.admin.put(path, second.settings()).await.expect(200);
    super::approve(&world, &narrow.run("ext__w", json!({})).await).await;
    assert_eq!((first.server.calls().len(), second.server.calls().len()), (1, 1));

    world.admin.delete(path).await.expect(200);
    assert!(listed(&world.admin).await.is_empty());
    assert_eq!(world.admin.post(SERVERS, first.settings()).await.expect(201)["tools"][0], "ext__w");
    assert!(listed(&narrow).await.is_empty());
}
