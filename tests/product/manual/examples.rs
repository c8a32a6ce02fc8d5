//! Each example is tried as its label says. The labels are listed in `docs/contributing.md`.

use serde_json::{Deserializer, Value, json};

use super::page::{Example, Page};
use super::reader::{Reader, lay_out_files, teach, type_in};
use crate::harness::{Client, Model, Role, Shop, Store, TOKEN, mentions, script, with};
use crate::mcp::client::Mcp;

const README: &str = "README.md";

#[tokio::test]
async fn the_readme_builds_and_calls_a_tool_without_a_model_and_then_with_one() {
    let (mut store, shop, model) =
        (Store::new(&[]).await, Shop::start().await, Model::start().await);
    store.env.remove("TOOLSMITH_ALLOW_PRIVATE");
    lay_out_files(&store);
    teach(&model);
    let examples = Page::read(README).examples.into_iter().filter(is_tried);
    let session: String = examples
        .inspect(|example| assert_eq!(example.label, "sh run"))
        .map(|example| example.code.replace("http://127.0.0.1:3000/api", &shop.url))
        .collect();
    let key_and_server = format!("OPENAI_BASE_URL={} OPENAI_API_KEY=", model.url);
    let session = session.replace("OPENAI_API_KEY=", &key_and_server);

    let said = type_in(&store, &session.replace("SHOP_TOKEN", TOKEN)).await;
    mentions(&said, &["Built `get_item`", "bellows", "Built `find_items`", "chisel"]);
    assert_eq!(model.requests(Role::Draft).len(), 1);
}

#[tokio::test]
async fn each_page_works_from_top_to_bottom() {
    for page in Page::all().into_iter().filter(|page| page.path.as_os_str() != README) {
        let examples: Vec<_> = page.examples.into_iter().filter(is_tried).collect();
        if examples.is_empty() {
            continue;
        }
        let reader = Reader::new().await;
        for (number, Example { label, code }) in examples.iter().enumerate() {
            eprintln!("{}, labelled `{label}`:\n{code}", page.path.display());
            try_out(&reader, label, &reader.adapt(code), &format!("example_{number}")).await;
        }
    }
}

#[tokio::test]
async fn each_example_of_upkeep_works_on_a_store_at_rest() {
    let has_postgres = std::env::var_os("TOOLSMITH_TEST_DATABASE_URL").is_some();
    let labels = if has_postgres { &["sh store", "sh postgres"][..] } else { &["sh store"] };
    for Example { label, code } in Page::all().into_iter().flat_map(|page| page.examples) {
        if !labels.contains(&label.as_str()) {
            continue;
        }
        let mut store = Store::new(&[]).await;
        let home = store.folder.path().to_str().unwrap().to_owned();
        let empty_database = store.env.remove("TOOLSMITH_DATABASE_URL").unwrap_or_default();
        store.env.retain(|name, _| !name.ends_with("_URL") && !name.ends_with("_KEY"));
        store.env.insert("TOOLSMITH_DATA_DIR".into(), format!("{home}/.local/share/toolsmith"));
        store.env.insert("HOME".into(), home);
        type_in(&store, r#"toolsmith init && cp "$TOOLSMITH_DATA_DIR/secret.key" ."#).await;

        let code = code.replace("postgres://db.example.com/toolsmith", &empty_database);
        // It opens the store as a server does, and then ends.
        let said = type_in(&store, &code.replace("toolsmith serve", "toolsmith audit")).await;
        assert!(said.contains("The ledger adds up.") || said.contains("Sealed "), "{said}");
    }
}

/// Text is output, and a plain `sh` example is left to the tests of references. Upkeep needs a
/// store that no server has open.
fn is_tried(example: &Example) -> bool {
    !["text", "sh", "sh store", "sh postgres"].contains(&example.label.as_str())
}

/// `spare_key` names the tool of an example that gives only an implementation.
async fn try_out(reader: &Reader, label: &str, code: &str, spare_key: &str) {
    let (admin, agent, store) = (&reader.world.admin, &reader.world.agent, &reader.world.store);
    match label.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["sh", "run"] => {
            let said = type_in(store, code).await;
            assert!(!said.contains(r#""error":{"#), "{said}");
        }
        ["json", "output"] => assert_eq!(values(code).len(), 1),
        [_, "file", name] => {
            std::fs::create_dir_all(store.folder.path().join(name).parent().unwrap()).unwrap();
            store.file(name, code);
        }
        ["json", method @ ("POST" | "PUT"), path] => {
            for body in values(code) {
                let request = admin.request(method.parse().unwrap(), path).json(&body);
                let answer = Client::send(request).await;
                assert!(answer.status < 300, "{answer:?}");
            }
        }
        // A body is read before the scope is checked, so only a well-formed one gets this far.
        ["json", "read-by", path] => {
            for body in values(code) {
                agent.post(path, body).await.refused(403, "missing_scope");
            }
        }
        ["json", "tool", input] => save_and_run(admin, code.parse().unwrap(), input).await,
        [language @ ("json" | "js"), "implementation", input] => {
            let implementation = match language {
                "js" => json!({"type": "javascript", "code": code}),
                _ => code.parse().unwrap(),
            };
            let mut tool = with(script(spare_key, ""), json!({"implementation": implementation}));
            if implementation["type"] == "redirect" {
                tool.as_object_mut().unwrap().remove("connector");
            }
            save_and_run(admin, tool, input).await;
        }
        ["json", "mcp-call"] => {
            let mcp = Mcp::of(agent);
            for call in values(code) {
                let name = call["name"].as_str().unwrap();
                let mut result = mcp.call(name, call["arguments"].clone()).await;
                if name == "create_action" {
                    result = mcp.settled(&result).await;
                }
                assert!(result["error"].is_null(), "{result}");
            }
        }
        // Other makers' clients are not at hand, so only our side of their settings is checked.
        [language, "mcp-client"] => {
            assert!(language != "json" || values(code).len() == 1);
            mentions(code, &[&format!("{}/mcp", agent.url), "Authorization", "Bearer "]);
        }
        ["json", "mcp-command"] => {
            let server = &values(code)[0]["mcpServers"]["toolsmith"];
            let arguments: Vec<String> = serde_json::from_value(server["args"].clone()).unwrap();
            let (program, arguments) = (&server["command"], arguments.join(" "));
            mentions(&type_in(store, &format!("{program} {arguments} --help")).await, &["MCP"]);
        }
        _ => panic!("no test takes up an example labelled `{label}`; see docs/contributing.md"),
    }
}

async fn save_and_run(admin: &Client, tool: Value, input: &str) {
    let saved = admin.post("/v1/actions", tool).await.expect(201);
    let run = admin.run(saved["key"].as_str().unwrap(), input.parse().unwrap()).await;
    assert_eq!(run["status"], "succeeded", "{run}");
    assert!(![json!(null), json!([])].contains(&run["output"]), "{run}");
}

fn values(code: &str) -> Vec<Value> {
    Deserializer::from_str(code).into_iter().collect::<Result<_, _>>().expect(code)
}
