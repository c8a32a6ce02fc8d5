//! Workspaces, scopes and keys, tried on every route that `/openapi.json` lists.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, Client, World, brief, script};

async fn routes(client: &Client) -> Vec<(Method, String)> {
    let document = client.get("/openapi.json").await.expect(200);
    let paths = document["paths"].as_object().unwrap().iter();
    let of_path = |(path, item): (&String, &Value)| {
        let methods = item.as_object().unwrap().keys();
        methods.map(|name| (name.to_uppercase().parse().unwrap(), path.clone())).collect::<Vec<_>>()
    };
    // A browser comes back to the OAuth callback with no API key.
    paths.filter(|(path, _)| !path.starts_with("/v1/oauth/callback")).flat_map(of_path).collect()
}

/// One of each thing in the first workspace, by the start of its routes.
async fn furnish(world: &World) -> Vec<(&'static str, String)> {
    let admin = &world.admin;
    let id = |thing: &Value| thing["id"].as_str().unwrap().to_owned();
    let build = world.build(brief()).await;
    admin.save_template("order", "POST", "/orders").await.expect(201);
    let waiting = world.agent.run("order", json!({})).await;
    admin.new_agent(json!({"key": "clerk", "scopes": ["actions:run"]})).await;
    let key = admin.post("/v1/agents/clerk/keys", json!({})).await.expect(201);
    let connections = admin.get("/v1/connections").await.expect(200);
    vec![
        ("connectors", "shop".to_owned()),
        ("connections", id(&connections["data"][0])),
        ("builds", id(&build)),
        ("actions", "item_name".to_owned()),
        ("runs", id(&waiting)),
        ("agents", "clerk".to_owned()),
        ("keys", id(&key)),
        ("workspaces", "default".to_owned()),
    ]
}

/// Calls a route on the furnished things, with a body that is well formed for it.
async fn call(client: &Client, things: &[(&str, String)], method: &Method, route: &str) -> Answer {
    let mut segments: Vec<&str> = route.split('/').collect();
    for index in 1..segments.len() {
        if segments[index].starts_with('{') {
            let thing = things.iter().find(|(kind, _)| *kind == segments[index - 1]);
            segments[index] = thing.map_or("unknown", |(_, name)| name);
        }
    }
    let body = match route.trim_start_matches("/v1/") {
        "connectors" | "connectors/{key}" => json!({"key": "shop", "base_url": client.url}),
        "connectors/{key}/notes" => json!({"notes": ["Planted."]}),
        "connections" => json!({"connector": "shop", "auth": {"type": "none"}}),
        "builds" => brief(),
        "actions" | "actions/{key}" => script("item_name", "return 1;"),
        "actions/{key}/builds" => json!({"feedback": "Change it."}),
        "agents" => json!({"key": "new", "scopes": ["actions:run"]}),
        "tool-window" => json!({"minutes": 5}),
        "tool-policy" => json!({"policy": "always"}),
        "workspaces" => json!({"key": "new"}),
        "workspaces/{key}/credits" => json!({"amount": "1"}),
        _ => json!({}),
    };
    Client::send(client.request(method.clone(), &segments.join("/")).json(&body)).await
}

/// A route whose body [`call`] does not know refuses that first.
fn is_turned_away(answer: &Answer, statuses: &[u16]) -> bool {
    statuses.contains(&answer.status) || answer.body["error"].to_string().contains("missing field")
}

async fn everything(admin: &Client) -> Vec<Value> {
    let mut lists = Vec::new();
    for list in ["connectors", "connections", "builds", "actions", "runs", "agents/clerk/keys"] {
        lists.push(admin.get(&format!("/v1/{list}")).await.expect(200));
    }
    lists
}

#[tokio::test]
async fn one_workspace_cannot_read_change_or_run_the_things_of_another() {
    let world = World::new().await;
    let things = furnish(&world).await;
    let before = (everything(&world.admin).await, world.shop.requests());
    let founded = world.admin.post("/v1/workspaces", json!({"key": "other", "credit": "3"})).await;
    let other = world.admin.with_key(&founded.expect(201)["api_key"]);

    for (method, route) in routes(&other).await {
        if route.contains('{') {
            let answer = call(&other, &things, &method, &route).await;
            assert!(is_turned_away(&answer, &[403, 404]), "{method} {route}: {answer:?}");
        } else if method == Method::GET {
            let listed = other.read(&route).await;
            let leaked = things.iter().find(|(_, name)| listed.contains(&format!("\"{name}\"")));
            assert_eq!(leaked, None, "{route}: {listed}");
        }
    }
    for route in ["/v1/connections", "/v1/builds", "/v1/actions"] {
        call(&other, &things, &Method::POST, route).await.refused(422, "unknown_connector");
    }
    let key = &things.iter().find(|(kind, _)| *kind == "keys").unwrap().1;
    other.delete(&format!("/v1/agents/admin/keys/{key}")).await.refused(404, "not_found");
    let operator = json!({"key": "boss", "scopes": ["operator"]});
    other.post("/v1/agents", operator).await.refused(403, "missing_scope");

    assert_eq!(other.get("/v1/balance").await.expect(200)["available"], "3.00");
    world.shop.connect(&other, "shop", "off").await;
    assert_eq!((everything(&world.admin).await, world.shop.requests()), before);
}

#[tokio::test]
async fn a_key_that_only_runs_changes_nothing_else_and_once_revoked_does_nothing() {
    let world = World::new().await;
    let things = furnish(&world).await;
    let runner = json!({"key": "runner", "scopes": ["actions:run"], "sees": "all"});
    let runner = world.admin.new_agent(runner).await;
    let routes = routes(&runner).await;

    for (method, route) in &routes {
        let is_its_own = match *method {
            Method::GET => route.starts_with("/v1/actions") || route.starts_with("/v1/runs"),
            _ => route.ends_with("/run"),
        };
        if !is_its_own {
            let answer = call(&runner, &things, method, route).await;
            assert!(is_turned_away(&answer, &[403]), "{method} {route}: {answer:?}");
        }
    }
    assert_eq!(runner.run("item_name", json!({"id": 1})).await["status"], "succeeded");
    for route in ["/v1/connectors", "/v1/connections", "/v1/agents", "/v1/tool-window"] {
        call(&world.agent, &things, &Method::POST, route).await.refused(403, "missing_scope");
    }

    let keys = world.admin.get("/v1/agents/runner/keys").await.expect(200);
    let id = keys["data"][0]["id"].as_str().unwrap();
    world.admin.delete(&format!("/v1/agents/runner/keys/{id}")).await.expect(200);
    for (method, route) in &routes {
        call(&runner, &things, method, route).await.refused(401, "invalid_api_key");
    }
}
