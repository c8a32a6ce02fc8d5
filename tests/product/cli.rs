//! The commands, as a person types them.

use serde_json::{Value, json};

use crate::harness::{
    Client, Role, Say, Shop, Store, TOKEN, Terminal, World, column, mentions, until,
};

const BUILD: [&str; 4] = ["build", "Give the name of an item.", "--example-input", r#"{"id": 1}"#];

#[tokio::test]
async fn init_prints_the_keys_once() {
    let store = Store::new(&[]).await;
    let keys = store.cli_json(&["init"]).await;
    assert_eq!(keys["credit"], "10.00");
    assert_ne!(keys["api_key"].as_str().unwrap(), keys["agent_key"].as_str().unwrap());
    mentions(&store.says(1, &["init"]).await, &["set up already", "toolsmith key"]);
}

#[tokio::test]
async fn serve_sets_up_an_empty_folder_and_stops_on_ctrl_c() {
    let store = Store::new(&[("TOOLSMITH_BUILD_HOLD", ""), ("TOOLSMITH_CONCURRENCY", "")]).await;
    let mut server = Terminal::start(store.command(&["serve"]));
    let url = server.after("listening on ").await;
    let client = Client::at(&url, server.after("\"api_key\": ").await.trim_matches(['"', ',']));

    let quote = client.get("/v1/builds/quote").await.expect(200);
    assert_eq!(quote, json!({"hold": "0.50", "max_attempts": 8, "available": "10.00"}));
    client.get("/readyz").await.expect(200);
    mentions(&client.read("/metrics").await, &["toolsmith_info"]);
    let taken = url.trim_start_matches("http://");
    mentions(&store.says(1, &["serve", "--listen", taken]).await, &["cannot listen", "--listen"]);
    assert!(server.interrupt().await.success());
}

#[tokio::test]
async fn the_first_serve_signs_you_in_even_if_a_build_has_made_the_store() {
    let store = Store::new(&[]).await;
    mentions(&store.says(1, &BUILD).await, &["Made a first workspace"]);
    let mut server = Terminal::start(store.command(&["serve"]));
    let url = server.after("listening on ").await;
    let link = format!("{url}/console/welcome{}", server.after("/console/welcome").await);
    let browser = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let welcomed = browser.build().unwrap().get(link).send().await.unwrap();
    assert_eq!(welcomed.headers()["location"], "/console");

    let admin = Client::at(&url, server.after("\"api_key\": ").await.trim_matches(['"', ',']));
    let keys = admin.get("/v1/agents/admin/keys").await.expect(200);
    assert_eq!(keys["data"].as_array().unwrap().len(), 1, "a key was never shown: {keys}");
    mentions(&store.says(1, &["init"]).await, &["set up already"]);
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_and_is_named() {
    let store = Store::new(&[]).await;
    store.cli_json(&["init"]).await;
    let other_key = format!("B{}=", "A".repeat(42));
    for (flag, value, clue) in [
        ("--secret-key", other_key.as_str(), "another secret key"),
        ("--secret-key", "too-short", "openssl rand -base64 32"),
        ("--allow-private", "10.0.0.0/99", "TOOLSMITH_ALLOW_PRIVATE"),
        ("--build-hold", "6", "TOOLSMITH_MAX_HOLD"),
        ("--public-url", "example.com", "TOOLSMITH_PUBLIC_URL"),
    ] {
        mentions(&store.says(1, &["serve", flag, value]).await, &[clue]);
    }
}

#[tokio::test]
async fn one_command_connects_an_api_and_builds_with_no_server() {
    let (store, shop) = (Store::new(&[]).await, Shop::start().await);
    let spec =
        store.file("spec.json", &format!("\u{feff}{:#}", Shop::spec()).replace('\n', "\r\n"));
    let token = format!("@{}", store.file("token", &format!("{TOKEN}\r\n")));
    let refused = store.cli(&[&BUILD[..], &["--json"]].concat()).await;
    let refused: Value = serde_json::from_slice(&refused.stdout).unwrap();
    assert_eq!(refused["error"]["code"], "no_test_connection");
    mentions(refused["error"]["message"].as_str().unwrap(), &["No connection", "--base-url"]);
    let api = ["--base-url", &shop.url, "--spec", &spec, "--bearer", &token];
    let said = store.says(0, &[&BUILD[..], &api, &["--operation", "getItem"]].concat()).await;

    mentions(&said, &["3 operations", "Hold: $0.50", "Built `get_item`", "refunded $0.50"]);
    let input = format!("@{}", store.file("input.json", "\u{feff}{\"id\": 2}\r\n"));
    assert_eq!(store.cli_json(&["run", "get_item", &input]).await["name"], "bellows");
    mentions(&store.says(1, &["run", "get_item", r#"{"id": 9}"#]).await, &["404", "no such item"]);
    mentions(&store.says(1, &["run", "get_item", "{id: 9}"]).await, &["not valid JSON", "column"]);
    mentions(&store.says(1, &["run", "get_item", "@absent.json"]).await, &["absent.json"]);
    mentions(&store.says(1, &["run", "nothing"]).await, &["no tool `nothing`"]);
    mentions(&store.says(1, &BUILD).await, &["model_required", "GET /items/{id}"]);
}

#[tokio::test]
async fn a_spec_behind_a_login_is_read_with_the_credentials_given_beside_it() {
    use axum::http::{HeaderMap, StatusCode};
    let token = std::sync::Arc::new(std::sync::Mutex::new("first-token"));
    let expected = token.clone();
    let answer = async move |headers: HeaderMap| {
        let wanted = format!("Bearer {}", expected.lock().unwrap());
        let is_known = headers.get("authorization").is_some_and(|given| *given == *wanted);
        is_known.then(|| axum::Json(Shop::spec())).ok_or(StatusCode::UNAUTHORIZED)
    };
    let url = crate::harness::serve(axum::Router::new().fallback(answer)).await;
    let (store, spec) = (Store::new(&[]).await, format!("{url}/spec"));

    for current in ["first-token", "rotated-token"] {
        *token.lock().unwrap() = current;
        let api =
            ["--base-url", &url, "--spec", &spec, "--bearer", current, "--replace-credentials"];
        let said = store.says(0, &[&BUILD[..], &api, &["--operation", "getItem"]].concat()).await;
        mentions(&said, &["3 operations"]);
    }
}

#[tokio::test]
async fn build_update_and_run_use_a_running_server() {
    let world = World::new().await;
    let store = &world.store;
    mentions(&store.says(0, &BUILD).await, &[&world.admin.url, "Built `item_name`, version 1"]);

    let shouting = "const item = await (await fetch(`/items/${input.id}`)).json();
                    return { name: item.name.toUpperCase() };";
    world.model.says(Role::Draft, [Say::draft(json!({}), shouting)]);
    let rebuilt = store.cli_json(&["build", "Shout it.", "--update", "item_name", "--json"]).await;
    assert_eq!((&rebuilt["action"], &rebuilt["version"]), (&json!("item_name"), &json!(2)));
    mentions(world.model.prompts(Role::Draft).last().unwrap(), &["Shout it."]);

    let run = ["run", "item_name", r#"{"id": 3}"#];
    assert_eq!(store.cli_json(&run).await, json!({"name": "CHISEL"}));
    let remote = [&run[..], &["--url", &world.agent.url]].concat();
    mentions(&store.says(1, &remote).await, &["--api-key"]);
    store.cli_json(&[&remote[..], &["--api-key", &world.agent.api_key]].concat()).await;
    let keys = world.admin.get("/v1/agents/admin/keys").await.expect(200);
    assert_eq!(keys["data"].as_array().unwrap().len(), 1, "a borrowed key is left: {keys}");

    let elsewhere = ["--connector", "shop", "--base-url", &world.model.url, "--bearer", "other"];
    mentions(&store.says(1, &[&BUILD[..], &elsewhere].concat()).await, &["name another"]);
    store.cli_json(&run).await;
}

#[tokio::test]
async fn ctrl_c_cancels_a_build_and_settles_it_with_or_without_a_server() {
    let mut world = World::new().await;
    let hangs = Say::draft(json!({"operations": ["GET /hang"]}), "await fetch('/hang');");
    world.model.says(Role::Draft, [hangs]);
    for earlier_requests in 0..2 {
        let mut build = Terminal::start(world.store.command(&BUILD));
        until("the test hangs", async || world.shop.requests().len() > earlier_requests).await;
        assert_eq!(build.interrupt().await.code(), Some(1));
        mentions(&build.text(), &["Cancelled.", "used $0.0045, refunded $0.4955"]);
        world.kill();
    }
}

#[tokio::test]
async fn credit_key_and_audit_work_beside_a_server() {
    let world = World::new().await;
    let store = &world.store;
    let balance = store.cli_json(&["credit", "2.5", "--note", "Top-up"]).await;
    assert_eq!(balance["available"], "12.50");
    mentions(&store.says(2, &["credit", "1,50"]).await, &["such as 0.50"]);
    mentions(&store.says(1, &["credit", "0"]).await, &["above zero"]);
    mentions(&store.says(1, &["credit", "1", "--workspace", "typo"]).await, &["`typo`"]);

    let admin = world.admin.with_key(&store.cli_json(&["key"]).await["api_key"]);
    let ledger = admin.get("/v1/ledger").await.expect(200);
    assert_eq!(column(&ledger["data"], "note"), json!(["Top-up", "Opening credit"]));
    assert_eq!(store.cli_json(&["audit"]).await["faults"], Value::Array(Vec::new()));
}

#[tokio::test]
async fn a_mistyped_folder_does_not_become_a_store() {
    let store = Store::new(&[("TOOLSMITH_DATABASE_URL", "")]).await;
    let typo = store.folder.path().join("typo");
    let said = store.says(1, &["credit", "5", "--data-dir", typo.to_str().unwrap()]).await;
    mentions(&said, &["there is no store", "toolsmith init"]);
    assert!(!typo.exists());
    store.cli_json(&["init"]).await;
}

#[tokio::test]
async fn a_slip_on_the_command_line_is_answered_with_the_right_form() {
    let store = Store::new(&[]).await;
    let keys = format!("@{}", store.file("keys.json", &store.says(0, &["init"]).await));
    mentions(
        &store.says(1, &["run", "a", "--api-key", &keys]).await,
        &["one key and nothing else"],
    );
    mentions(&store.says(1, &["run", "a", "id=2"]).await, &[r#"'{"name": "value"}'"#]);
    mentions(&store.says(2, &["serve", "--listen", "9000"]).await, &["127.0.0.1:9000"]);
    let unread: Value =
        serde_json::from_slice(&store.cli(&["run", "--json"]).await.stdout).unwrap();
    assert_eq!(unread["error"]["code"], "invalid_arguments");
}

#[tokio::test]
async fn later_flags_add_to_a_curls_token_and_to_earlier_read_operations() {
    let world = World::new().await;
    let curl = format!("curl {}/items/1 -H 'Authorization: Bearer {TOKEN}'", world.shop.url);
    let api = ["--connector", "shop", "--base-url", &world.shop.url, "--curl", &curl];
    for (key, read) in [("one", "POST /one"), ("two", "POST /two"), ("again", "POST /one")] {
        let more = ["--header", "X-Version: 2", "--key", key, "--read-operation", read];
        world.store.says(0, &[&BUILD[..], &api, &more, &["--replace-credentials"]].concat()).await;
    }
    let connector = world.admin.get("/v1/connectors/shop").await.expect(200);
    assert_eq!(connector["read_operations"], json!(["POST /one", "POST /two"]));
}

#[tokio::test]
async fn stored_credentials_are_replaced_only_on_request() {
    let world = World::new().await;
    let says = async |exit_code, flags: &[&str]| {
        world.store.says(exit_code, &[&BUILD[..], &["--connector", "shop"], flags].concat()).await
    };
    let curl =
        |token| format!("curl {}/items/1 -H 'Authorization: Bearer {token}'", world.shop.url);
    for other in [["--bearer", "typo"], ["--header", "X-Version: 2"], ["--curl", &curl("typo")]] {
        let said = says(1, &[other[0], other[1], "--json"]).await;
        mentions(&said, &["credentials_differ", "--replace-credentials"]);
    }
    says(0, &["--key", "first", "--bearer", &format!("{TOKEN}\n")]).await;
    says(0, &["--key", "second", "--curl", &curl(TOKEN)]).await;

    mentions(
        &says(1, &["--key", "first", "--bearer", TOKEN]).await,
        &["exists already", "--update"],
    );

    let said = says(1, &["--bearer", "typo", "--replace-credentials"]).await;
    mentions(&said, &["401", "add --replace-credentials"]);
}

#[tokio::test]
async fn an_oauth_client_is_compared_without_its_tokens() {
    let world = World::unconnected(&[]).await;
    let token = async || axum::Json(json!({"access_token": TOKEN, "token_type": "Bearer"}));
    let token_url = crate::harness::serve(axum::Router::new().fallback(token)).await;
    for (exit_code, key, secret) in
        [(0, "first", "sesame"), (0, "second", "sesame"), (1, "third", "typo")]
    {
        let auth = json!({
            "type": "oauth2",
            "grant_type": "client_credentials",
            "token_url": token_url,
            "client_id": "app",
            "client_secret": secret,
        });
        let flags = ["--base-url", &world.shop.url, "--auth", &auth.to_string(), "--key", key];
        let said = world.store.says(exit_code, &[&BUILD[..], &flags].concat()).await;
        assert_eq!(said.contains("has other credentials"), exit_code == 1, "{said}");
    }
}

#[tokio::test]
async fn a_command_on_the_store_refuses_where_a_server_is_named() {
    let mut store = Store::new(&[("TOOLSMITH_URL", "https://tools.example")]).await;
    for command in [&["init"][..], &["backup", "all.backup"], &["rotate-key"]] {
        mentions(&store.says(1, command).await, &["unset TOOLSMITH_URL"]);
    }
    store.env.remove("TOOLSMITH_URL");
}
