//! Every page and every read, and the usual changes, in a small workspace and in a large one.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;

use crate::harness::{World, brief_called, script, with};
use crate::mcp::Mcp;
use crate::table::{self, time};
use crate::timings::Timings;
use crate::visitor::Visitor;
use crate::workspace::{TEMPLATE, Workspace, call_over_mcp};
use crate::{history, load};

const ROUNDS: u32 = 15;
const COMMAND_ROUNDS: u32 = 3;

/// Each feature's first time, and its median after that.
#[derive(Default)]
struct Times(Vec<(String, Duration, Duration)>);

pub async fn run() {
    let workspace = Workspace::new().await;
    let World { admin, store, .. } = &workspace.world;
    store.cli_json(&["credit", "1000"]).await;
    history::add_tools(&workspace, 0..10).await;
    history::add_builds(&workspace, 6).await;
    admin.put(&format!("/v1/global-tools/{TEMPLATE}"), json!({})).await.expect(200);
    admin.put(&format!("/v1/agents/agent/actions/{TEMPLATE}"), json!({})).await.expect(200);
    let small = Times::of_everything(&workspace, "small").await;
    history::add_tools(&workspace, 10..1000).await;
    history::multiply(store).await;
    let large = Times::of_everything(&workspace, "large").await;

    let mut sizes = Vec::new();
    for table in ["actions", "builds", "runs"] {
        sizes.extend(store.sql(&format!("SELECT CAST(COUNT(*) AS TEXT) FROM {table}")).await);
    }
    let [tools, builds, runs] = &sizes[..] else { unreachable!() };
    table::heading(
        &format!(
            "Small, and with {tools} tools, {builds} builds and {runs} runs on {}",
            workspace.store_name()
        ),
        &["Feature", "Small", "Large", "Large, first time"],
    );
    for ((name, _, small), (_, first, large)) in small.0.iter().zip(&large.0) {
        table::row(&[name, &time(*small), &time(*large), &time(*first)]);
    }
}

impl Times {
    async fn of_everything(workspace: &Workspace, label: &str) -> Self {
        let mut times = Self::default();
        times.over_mcp(&workspace.world).await;
        times.reads(&workspace.world).await;
        times.changes(workspace, label).await;
        times.commands(&workspace.world, label).await;
        times
    }

    async fn add(&mut self, name: &str, rounds: u32, mut work: impl AsyncFnMut(u32)) {
        let first = Timings::of(1, async |_| work(rounds).await).await.median();
        self.0.push((format!("`{name}`"), first, Timings::of(rounds, work).await.median()));
    }

    async fn over_mcp(&mut self, world: &World) {
        let mcp = Mcp::of(&world.agent);
        let list = async |_| load::expect(mcp.post("tools/list", json!({})), TEMPLATE).await;
        self.add("MCP tools/list", ROUNDS, list).await;
        self.add("MCP tools/call", ROUNDS, async |_| call_over_mcp(&mcp, TEMPLATE, 1).await).await;
        for (name, arguments) in [
            ("search_actions", json!({"query": "export my open issues"})),
            ("get_action", json!({"key": TEMPLATE})),
            ("list_connectors", json!({})),
            ("get_balance", json!({})),
        ] {
            let call = async |_| drop(mcp.call(name, arguments.clone()).await);
            self.add(&format!("MCP {name}"), ROUNDS, call).await;
        }
    }

    async fn reads(&mut self, world: &World) {
        let (admin, visitor) = (&world.admin, Visitor::of(&world.admin).await);
        let document = admin.get("/openapi.json").await.expect(200);
        let calls = document["paths"].as_object().unwrap().iter();
        for (route, _) in calls.filter(|(_, methods)| methods.get("get").is_some()) {
            let Some(path) = filled_in(world, route).await else { continue };
            let get = async |_| load::expect(admin.request(Method::GET, &path), "").await;
            self.add(&format!("GET {route}"), ROUNDS, get).await;
        }
        let pages = api::console::routes().list().into_iter().filter(|it| it.method == Method::GET);
        for route in pages.map(|it| it.path) {
            let Some(path) = filled_in(world, route).await else { continue };
            self.add(route, ROUNDS, async |_| {
                assert!(visitor.get(&path).await.status < 400, "{path}")
            })
            .await;
        }
    }

    async fn changes(&mut self, workspace: &Workspace, label: &str) {
        let world = &workspace.world;
        let (admin, mcp) = (&world.admin, Mcp::of(&world.agent));
        let tool = |round| format!("{label}_{round}");
        let path = |round| format!("/v1/actions/{}", tool(round));
        let run = async |round| workspace.call_over_rest(TEMPLATE, u64::from(round)).await;
        self.add("POST /v1/actions/{key}/run", ROUNDS, run).await;
        let save = async |round| workspace.save(script(&tool(round), "return 1;")).await;
        self.add("POST /v1/actions", ROUNDS, save).await;
        let change = async |round| {
            admin.put(&path(round), script(&tool(round), "return 2;")).await.expect(200);
        };
        self.add("PUT /v1/actions/{key}", ROUNDS, change).await;
        let delete_and_search = async |round| {
            admin.delete(&path(round)).await.expect(200);
            mcp.call("search_actions", json!({"query": "open issues"})).await;
        };
        self.add("DELETE /v1/actions/{key}, then a search", ROUNDS, delete_and_search).await;
        let build = async |round| {
            let brief =
                with(brief_called(tool(round)), json!({"key": format!("built_{}", tool(round))}));
            assert_eq!(world.build(brief).await["status"], "succeeded");
        };
        self.add("POST /v1/builds, to its end", COMMAND_ROUNDS, build).await;
    }

    async fn commands(&mut self, world: &World, label: &str) {
        let folder = world.store.folder.path().join(label);
        let folder = folder.to_str().unwrap();
        for command in [
            &["run", TEMPLATE, r#"{"id": 1}"#][..],
            &["credit", "1"],
            &["key"],
            &["doctor"],
            &["export", folder],
            &["import", folder],
            &["audit"],
        ] {
            let run = async |_| drop(world.store.says(0, command).await);
            self.add(&format!("toolsmith {}", command[0]), COMMAND_ROUNDS, run).await;
        }
    }
}

/// The route with something of the workspace in each placeholder. `None` where that takes an
/// outside server.
async fn filled_in(world: &World, route: &str) -> Option<String> {
    if ["servers/{", "oauth", "/v1/webhook"].iter().any(|part| route.contains(part)) {
        return None;
    }
    let mut segments: Vec<String> = Vec::new();
    for segment in route.split('/') {
        segments.push(match segments.last().map(String::as_str) {
            _ if !segment.starts_with('{') => segment.to_owned(),
            Some("agents") => "agent".to_owned(),
            Some("connectors") => "shop".to_owned(),
            Some(list @ ("builds" | "runs" | "connections")) => {
                let page = world.admin.get(&format!("/v1/{list}")).await.expect(200);
                page["data"][0]["id"].as_str().unwrap().to_owned()
            }
            _ => TEMPLATE.to_owned(),
        });
    }
    Some(segments.join("/"))
}
