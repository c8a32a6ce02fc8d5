//! The pages of connectors, servers, agents, global tools, billing, settings and the audit log.

mod browser;
mod forms;
mod guards;

use serde_json::{Value, json};

use crate::external::server::{Remote, reader};
use crate::harness::{Gate, Role, Say, Shop, TOKEN, World, brief, brief_called, with};

/// A workspace with one of everything, and `prose` wherever free text can go.
struct Furnished {
    world: World,
    /// What stands for each `{parameter}` of a route, by the segment before it.
    names: Vec<(&'static str, String)>,
    secrets: Vec<String>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Furnished {
    async fn with(prose: &str) -> Self {
        let world = World::unconnected(&[("TOOLSMITH_RUN_PRICE", "0.01")]).await;
        let admin = &world.admin;
        let mut spec = Shop::spec();
        spec["paths"]["/items"]["get"]["summary"] = json!(prose);
        spec["paths"][format!("/{prose}")] = json!({"$ref": "#/missing"});
        let shop = json!({
            "key": "shop", "name": prose, "base_url": world.shop.url, "openapi": spec.to_string(),
        });
        admin.post("/v1/connectors", shop).await.expect(201);
        admin.put("/v1/connectors/shop/notes", json!({"notes": [prose]})).await.expect(200);
        let auth = json!({"type": "bearer", "token": TOKEN});
        let connection = json!({"connector": "shop", "auth": auth, "build_testing": "writes"});
        let connection = admin.post("/v1/connections", connection).await.expect(201);

        world.build(brief()).await;
        world.model.says(Role::Draft, [Say::good_draft().after(&Gate::default())]);
        admin.start_build(brief_called(prose)).await;
        let input = json!({"type": "string", "description": prose});
        let properties = json!({"account": input, "quantity": {"type": "integer"}, prose: input});
        let tool = json!({
            "key": "stock", "connector": "shop", "description": prose,
            "input_schema": {"type": "object", "properties": properties},
            "implementation": {"type": "template", "method": "GET", "path": "/items"},
        });
        admin.post("/v1/actions", tool).await.expect(201);
        world.agent.run("stock", json!({})).await;

        let clerk = json!({
            "key": "clerk", "scopes": ["actions:run"], "groups": ["support"], "daily_cap": "2",
        });
        let clerk = admin.new_agent(clerk).await;
        let key = admin.post("/v1/agents/clerk/keys", json!({})).await.expect(201);
        let terms = json!({"fixed": {"account": prose, prose: "1"}, "user_supplied": ["quantity"]});
        admin.put("/v1/agents/clerk/actions/stock", terms).await.expect(200);
        let rule = json!({"conditions": [{"field": format!("state.{prose}"), "value": prose}]});
        admin.put("/v1/global-tools/item_name", rule).await.expect(200);

        let broken = with(reader(prose), json!({"inputSchema": {"type": prose}}));
        let remote = Remote::start([reader("search"), reader("read_page"), broken]).await;
        admin.post("/v1/mcp-servers", remote.settings()).await.expect(201);
        let hook = json!({"url": format!("{}/hook?from={prose}", world.shop.url)});
        let hook = admin.put("/v1/webhook", hook).await.expect(200);
        let credit = json!({"amount": "25", "note": prose});
        admin.post("/v1/workspaces/default/credits", credit).await.expect(201);
        let quoted = prose.replace('\'', "''");
        world.store.sql(&format!("UPDATE external_servers SET error = '{quoted}'")).await;
        let failed = format!("UPDATE webhooks SET last_attempt_at = 1, last_error = '{quoted}'");
        world.store.sql(&failed).await;

        let names = vec![
            ("connectors", "shop".to_owned()),
            ("connections", text(&connection["id"])),
            ("servers", "ext".to_owned()),
            ("agents", "clerk".to_owned()),
            ("keys", text(&key["id"])),
            ("attachments", "stock".to_owned()),
            ("global-tools", "item_name".to_owned()),
        ];
        let secrets = vec![
            TOKEN.to_owned(),
            text(&remote.settings()["auth"]["token"]),
            text(&hook["secret"]),
            text(&key["api_key"]),
            clerk.api_key,
            admin.api_key.clone(),
        ];
        Self { world, names, secrets }
    }

    fn path(&self, route: &str) -> String {
        let mut segments = Vec::from_iter(route.split('/'));
        for index in 1..segments.len() {
            if segments[index].starts_with('{') {
                let named = self.names.iter().find(|(kind, _)| *kind == segments[index - 1]);
                segments[index] = &named.unwrap().1;
            }
        }
        segments.join("/")
    }

    fn pages(&self) -> Vec<String> {
        let pages = routes().filter(|route| route.method == "GET");
        let hidden = "/console/agents/clerk/sees?show=hidden".to_owned();
        pages.map(|route| self.path(route.path)).chain([hidden]).collect()
    }
}

fn routes() -> impl Iterator<Item = api::console::Route> {
    const SECTIONS: [&str; 7] =
        ["connectors", "servers", "agents", "global-tools", "billing", "settings", "audit-log"];
    let is_governing = |path: &str| path.split('/').nth(2).is_some_and(|it| SECTIONS.contains(&it));
    api::console::routes().list().into_iter().filter(move |route| is_governing(route.path))
}
