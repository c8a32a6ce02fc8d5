//! Someone who tries a page's examples, with the scripted servers in place of the example hosts.

use std::path::Path;

use axum::{Json, Router};
use serde_json::json;

use crate::harness::{Model, Role, Say, Shop, Store, TOKEN, World, script, serve, with};

const FIND_ITEMS: &str = "const names = [];
    for (let page = 1; page; ) {
      const body = await (await fetch(`/items?page=${page}`)).json();
      names.push(...body.items.map((item) => item.name));
      page = body.next_page;
    }
    return names.filter((name) => name.includes(input.letter)).sort();";

/// An installation that has the connector `shop`, its tool `place_order`, and an open window.
pub struct Reader {
    pub world: World,
    swaps: Vec<(&'static str, String)>,
}

impl Reader {
    pub async fn new() -> Self {
        let world = World::new().await;
        let World { admin, agent, shop, store, model, .. } = &world;
        teach(model);
        let inputs = json!({"account": {}, "item": {}, "delivery_date": {}});
        let schema = json!({"input_schema": {"type": "object", "properties": inputs}});
        admin.post("/v1/actions", with(script("place_order", ""), schema)).await.expect(201);
        crate::mcp::client::open_window(admin).await;
        lay_out_files(store);
        store.file("admin.key", &admin.api_key);

        let token = async || Json(json!({"access_token": TOKEN, "token_type": "Bearer"}));
        let swaps = vec![
            ("https://shop.example.com/api", shop.url.clone()),
            ("https://login.example.com", serve(Router::new().fallback(token)).await),
            ("https://tools.example.com", admin.url.clone()),
            ("http://127.0.0.1:8787", admin.url.clone()),
            ("$AGENT_KEY", agent.api_key.clone()),
            ("SHOP_TOKEN", TOKEN.to_owned()),
        ];
        Self { world, swaps }
    }

    pub fn adapt(&self, code: &str) -> String {
        self.swaps.iter().fold(code.to_owned(), |code, (written, real)| code.replace(written, real))
    }
}

/// Every example that needs a model asks for the same tool.
pub fn teach(model: &Model) {
    let schema = json!({"type": "object", "properties": {"letter": {"type": "string"}}});
    let tool = json!({"key": "find_items", "input_schema": schema, "operations": ["GET /items"]});
    model.says(Role::Draft, [Say::draft(tool, FIND_ITEMS)]);
}

pub fn lay_out_files(store: &Store) {
    store.file("openapi.json", &Shop::spec().to_string());
    store.file("token.txt", TOKEN);
}

/// Runs a script in the store's folder, and gives what it prints. Every command must succeed.
pub async fn type_in(store: &Store, script: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_toolsmith")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut bash = tokio::process::Command::new("bash");
    bash.args(["-euc", script]).current_dir(&store.folder);
    let output = bash.env_clear().envs(&store.env).env("PATH", path).output().await.unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{script}\n{said}");
    said
}
