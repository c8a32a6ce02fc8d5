//! `web_fetch` and `web_search`, against loopback pages and a scripted provider.

use axum::Router;
use axum::http::HeaderMap;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use flate2::{Compress, Compression, FlushCompress};
use serde_json::{Value, json};

use crate::harness::{World, mentions, script, serve, with};

const ACTIONS: &str = "/v1/actions";
const PAGE: &str = "<nav>Menu</nav><h1>Depots</h1><p>Open <b>daily</b>.</p><script>x()</script>";

fn tool(kind: &str) -> Value {
    json!({"implementation": {"type": kind}})
}

/// The same page twice.
fn pdf(filter: &str, content: &[u8]) -> Vec<u8> {
    let head = format!("<< {filter} /Length {} >>\nstream\n", content.len());
    let objects: [&[u8]; 5] = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R 3 0 R] /Count 2 /MediaBox [0 0 600 800] >>",
        b"<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        &[head.as_bytes(), content, b"\nendstream"].concat(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ];
    let mut file = b"%PDF-1.4\n".to_vec();
    let mut table = "xref\n0 6\n0000000000 65535 f \n".to_owned();
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    table += &format!("trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF", file.len());
    [file, table.into_bytes()].concat()
}

/// Two megabytes that inflate to two gigabytes.
fn inflating_pdf() -> Vec<u8> {
    let mut block = Vec::with_capacity(4096);
    let mut deflate = Compress::new(Compression::best(), false);
    deflate.compress_vec(&vec![b' '; 1 << 20], &mut block, FlushCompress::Full).unwrap();
    pdf("/Filter /FlateDecode", &[&[0x78, 0x9c], &block.repeat(2048)[..]].concat())
}

async fn site() -> String {
    // HTML opens every unclosed tag again in each paragraph.
    let unclosed: String = (0..1000).map(|id| format!("<b id={id}>")).collect();
    let multiplying = format!("<p>{unclosed}{}", "<p>a".repeat(50_000));
    let router = Router::new()
        .route("/page", get(async || Html(PAGE)))
        .route("/moved", get(async || Redirect::to("/page")))
        .route(
            "/manual",
            get(async || pdf("", b"BT /F 12 Tf 50 700 Td (Parcels wait a week.) Tj ET")),
        )
        .route("/broken", get(async || "%PDF-1.4 and no more"))
        .route("/inflating", get(async || inflating_pdf()))
        .route("/multiplying", get(async || Html(multiplying)))
        .route("/long", get(async || "é".repeat(20_000) + "end"));
    serve(router).await
}

#[track_caller]
fn failure<'a>(run: &'a Value, code: &str) -> &'a str {
    assert_eq!(run["error"]["code"], code, "{run}");
    run["error"]["message"].as_str().unwrap()
}

#[tokio::test]
async fn pages_and_pdfs_are_read_as_markdown_in_parts() {
    let (world, site) = (World::new().await, site().await);
    world.admin.post(ACTIONS, tool("web_fetch")).await.expect(201);
    let fetch = async |path: &str, offset: u32| {
        world
            .admin
            .run("web_fetch", json!({"url": format!("{site}{path}"), "offset": offset}))
            .await
    };
    let run = fetch("/moved", 0).await;
    let page = json!({"url": format!("{site}/page"), "content": "# Depots\n\nOpen **daily**."});
    assert_eq!(run["output"], page);
    let record = world.admin.get(&format!("/v1/runs/{}", run["id"].as_str().unwrap())).await;
    let request = &record.expect(200)["requests"][0];
    assert_eq!(request["url"], format!("{site}/moved"));
    assert_eq!(request["status"], 200);

    let manual = fetch("/manual", 0).await["output"].to_string();
    assert_eq!(manual.matches("Parcels wait a week.").count(), 2, "{manual}");
    assert_eq!(fetch("/long", 0).await["output"]["next_offset"], 20_000);
    let rest = json!({"url": format!("{site}/long"), "content": "end"});
    assert_eq!(fetch("/long", 20_000).await["output"], rest);
    let with_a_point = json!({"url": format!("{site}/long"), "offset": 20_000.0});
    assert_eq!(world.admin.run("web_fetch", with_a_point).await["output"], rest);
    mentions(failure(&fetch("/long", 30_000).await, "invalid_input"), &["20003"]);
    mentions(failure(&fetch("/gone", 0).await, "api_error"), &["404"]);
    let login = json!({"url": site.replace("//", "//me:secret@")});
    mentions(failure(&world.admin.run("web_fetch", login).await, "invalid_input"), &["password"]);
}

#[tokio::test]
async fn a_document_that_exhausts_its_converter_fails_only_its_own_run() {
    let (world, site) = (World::new().await, site().await);
    world.admin.post(ACTIONS, tool("web_fetch")).await.expect(201);
    let fetch = async |path: &str| {
        world.admin.run("web_fetch", json!({"url": format!("{site}{path}")})).await
    };
    for path in ["/inflating", "/multiplying"] {
        // On a busy machine the run's own time may end first.
        let error = fetch(path).await["error"].to_string();
        assert!(error.contains("512 MiB") || error.contains("time_limit"), "{path}: {error}");
    }
    mentions(failure(&fetch("/broken").await, "network_error"), &["the PDF is malformed"]);
    mentions(&fetch("/manual").await["output"].to_string(), &["Parcels wait a week."]);
}

#[tokio::test]
async fn a_private_address_is_refused() {
    let world = World::unconnected(&[("TOOLSMITH_ALLOW_PRIVATE", "")]).await;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    world.admin.post(ACTIONS, tool("web_fetch")).await.expect(201);
    let input = json!({"url": format!("http://{}/", listener.local_addr().unwrap())});
    let run = world.admin.run("web_fetch", input).await;
    mentions(failure(&run, "address_not_allowed"), &["TOOLSMITH_ALLOW_PRIVATE"]);
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn a_search_gives_documents_and_never_the_key() {
    const KEY: &str = "search-key-5d1e90b7";
    let echo = async |headers: HeaderMap, body: String| {
        let content = format!("{body} {:?}", headers["authorization"]);
        json!({"results": [{"title": "Depots", "url": "https://a.test", "content": content}]})
            .to_string()
    };
    let provider = serve(Router::new().route("/search", post(echo))).await;
    let world = World::with(&[
        ("TOOLSMITH_SEARCH_PROVIDER", "tavily"),
        ("TOOLSMITH_SEARCH_URL", &provider),
        ("TOOLSMITH_SEARCH_API_KEY", KEY),
    ])
    .await;
    world.admin.post(ACTIONS, tool("web_search")).await.expect(201);
    let run = world.agent.run("web_search", json!({"query": "opening hours"})).await;
    mentions(&run["output"]["documents"][0].to_string(), &["Depots", "a.test", "opening hours"]);
    let record = world.admin.get(&format!("/v1/runs/{}", run["id"].as_str().unwrap())).await;
    let record = record.expect(200);
    assert_eq!(record["requests"][0]["method"], "POST");
    assert!(!record.to_string().contains(KEY), "{record}");
}

#[tokio::test]
async fn an_agent_fetches_only_once_the_tool_is_attached_and_trusted() {
    let (world, site) = (World::new().await, site().await);
    world.admin.post(ACTIONS, with(tool("web_fetch"), json!({"key": "depots"}))).await.expect(201);
    world.admin.patch("/v1/agents/agent", json!({"sees": "attached"})).await.expect(200);
    world.agent.get("/v1/actions/depots").await.expect(404);
    let terms = json!({"fixed": {"url": format!("{site}/page")}});
    world.admin.put("/v1/agents/agent/actions/depots", terms).await.expect(200);
    assert_eq!(world.agent.run("depots", json!({})).await["status"], "pending_approval");
    world.admin.put("/v1/actions/depots/approval", json!({"approval": "auto"})).await.expect(200);
    mentions(&world.agent.run("depots", json!({})).await["output"].to_string(), &["# Depots"]);
    let other = json!({"input": {"url": format!("{site}/long")}});
    world.agent.post("/v1/actions/depots/run", other).await.refused(422, "invalid_input");
}

#[tokio::test]
async fn only_an_admin_saves_one_and_nobody_rebuilds_it() {
    const MINE: &str = "/v1/actions/mine";
    let world = World::new().await;
    let (admin, agent) = (&world.admin, &world.agent);
    admin.post("/v1/tool-window", json!({"minutes": 30})).await.expect(200);
    agent.post(ACTIONS, tool("web_fetch")).await.refused(403, "missing_scope");
    let paths = json!({"list": "$[*]", "title": "$.title", "url": "$.url"});
    let source = json!({"type": "retrieval", "source": {"type": "web_fetch"}, "documents": paths});
    let wrapped = with(script("wrapped", ""), json!({"implementation": source}));
    mentions(
        &agent.post(ACTIONS, wrapped).await.refused(422, "invalid_implementation"),
        &["`source`"],
    );
    let template = agent.save_template("mine", "GET", "/orders").await.expect(201);
    agent.put(MINE, tool("web_fetch")).await.refused(403, "missing_scope");

    let saved = admin.put(MINE, tool("web_fetch")).await.expect(200);
    admin.put(MINE, saved).await.expect(200);
    agent.put(MINE, template.clone()).await.refused(403, "missing_scope");
    agent.delete(MINE).await.refused(403, "missing_scope");
    let rebuild = json!({"feedback": "Be faster."});
    admin.post("/v1/actions/mine/builds", rebuild).await.refused(409, "not_rebuildable");
    admin.put(MINE, template).await.expect(200);
    agent.post("/v1/actions/mine/rollback", json!({})).await.refused(403, "missing_scope");

    let narrowed = with(tool("web_fetch"), json!({"connector": "shop"}));
    admin.post(ACTIONS, narrowed).await.refused(422, "invalid_implementation");
    let refusal = admin.post(ACTIONS, tool("web_search")).await;
    mentions(&refusal.refused(422, "invalid_implementation"), &["TOOLSMITH_SEARCH_PROVIDER"]);
}
