//! `export` and `import`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::external::server::{Remote, reader};
use crate::harness::{TOKEN, World, brief, mentions, script, with};

const YAML: &str = "# Kept as it was typed: é\nopenapi: 3.0.3\npaths:\n  /ping:\n    get: {}\n";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for name in ["connectors", "tools"] {
            fs::create_dir(folder.0.path().join(name)).unwrap();
        }
        folder
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn write(&self, place: &str, content: impl ToString) {
        fs::write(self.0.path().join(place), content.to_string()).unwrap();
    }

    fn files(&self) -> BTreeMap<String, String> {
        let list = |name| fs::read_dir(self.0.path().join(name)).unwrap();
        let paths = list("connectors").chain(list("tools")).map(|entry| entry.unwrap().path());
        let place =
            |path: &std::path::Path| path.strip_prefix(self.path()).unwrap().display().to_string();
        paths.map(|path| (place(&path), fs::read_to_string(path).unwrap())).collect()
    }

    fn json(&self, place: &str) -> Value {
        self.files()[place].parse().unwrap()
    }

    async fn of(world: &World) -> Self {
        let folder = Self::new();
        world.store.says(0, &["export", folder.path()]).await;
        folder
    }

    /// The files that were created, and those that were updated.
    async fn import(&self, world: &World) -> [Value; 2] {
        let mut report = world.store.cli_json(&["import", self.path(), "--json"]).await;
        ["created", "updated"].map(|list| report[list].take())
    }
}

fn nothing() -> [Value; 2] {
    [json!([]), json!([])]
}

async fn changes(world: &World) -> Value {
    world.admin.get("/v1/audit-log?limit=1000").await.expect(200)
}

/// With every kind of tool.
async fn full_world() -> World {
    let world = World::new().await;
    let admin = &world.admin;
    world.build(brief()).await;
    let other = json!({"key": "other", "base_url": world.shop.url, "read_operations": ["POST /find"],
                       "openapi": format!("\u{feff}{}", YAML.replace('\n', "\r\n"))});
    admin.post("/v1/connectors", other).await.expect(201);
    admin.put("/v1/connectors/shop/notes", json!({"notes": ["Pages hold two."]})).await.expect(200);
    admin.save_template("order", "POST", "/orders").await.expect(201);
    admin.put("/v1/actions/order/approval", json!({"approval": "always"})).await.expect(200);
    let spanning = json!({"operations": ["GET /items", "other POST /find"], "title": "Größe"});
    let source = json!({"type": "javascript", "code": "export default async () => ({hits: []})"});
    let documents = json!({"list": "$.hits", "title": "$.name", "url": "$.link"});
    let retrieval = json!({"type": "retrieval", "source": source, "documents": documents});
    let redirect = json!({"type": "redirect", "url": "https://example.com/{{input.id}}"});
    for tool in [
        with(script("both", "return `a\r\nb`;"), spanning),
        with(script("find", ""), json!({"implementation": retrieval})),
        with(script("open", ""), json!({"implementation": redirect, "connector": ""})),
        json!({"implementation": {"type": "web_fetch"}}),
    ] {
        admin.post("/v1/actions", tool).await.expect(201);
    }
    world
}

#[tokio::test]
async fn a_round_trip_through_a_remote_server_gives_the_same_files_and_working_tools() {
    let (source, remote) = (full_world().await, Remote::start([reader("read")]).await);
    source.admin.post("/v1/mcp-servers", remote.settings()).await.expect(201);
    let folder = Folder::of(&source).await;
    let files = folder.files();
    let places = files.keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(
        places.replace("connectors/", "").replace("tools/", ""),
        "other.json other.openapi.yaml shop.json shop.openapi.json both.js both.json find.js \
         find.json item_name.js item_name.json open.json order.json web_fetch.json"
    );
    assert_eq!(files["connectors/other.openapi.yaml"], YAML);
    assert_eq!(
        folder.json("tools/both.json")["operations"],
        json!(["GET /items", "other POST /find"])
    );
    assert_eq!(folder.json("tools/order.json")["approval"], "always");
    assert_eq!(folder.json("tools/web_fetch.json").get("approval"), None);
    for absent in [TOKEN, "_at\"", "\"version\"", "bld_"] {
        assert!(!files.values().any(|content| content.contains(absent)), "{absent}");
    }
    let before = changes(&source).await;
    assert_eq!(folder.import(&source).await, nothing());
    assert_eq!(changes(&source).await, before);

    let (target, again) = (World::unconnected(&[]).await, Folder::new());
    let server = ["--url", &target.admin.url, "--api-key", &target.admin.api_key];
    let on_target =
        async |command: &[&str]| source.store.says(0, &[command, &server].concat()).await;
    mentions(&on_target(&["import", folder.path(), "--dry-run"]).await, &["Nothing was", "8 new"]);
    mentions(&on_target(&["import", folder.path()]).await, &["8 new", "`shop` has no connection"]);
    let before = changes(&target).await;
    mentions(&on_target(&["import", folder.path()]).await, &["0 new, 0 changed, 8 unchanged"]);
    assert_eq!(changes(&target).await, before);
    on_target(&["export", again.path()]).await;
    assert_eq!(again.files(), files);

    let connection = json!({"connector": "shop", "auth": {"type": "bearer", "token": TOKEN}});
    target.admin.post("/v1/connections", connection).await.expect(201);
    assert_eq!(target.agent.run("item_name", json!({"id": 3})).await["output"]["name"], "chisel");
    let as_agent = ["export", again.path(), "--api-key", &source.agent.api_key];
    mentions(&source.store.says(3, &as_agent).await, &["admin's key"]);
}

#[tokio::test]
async fn files_saved_on_windows_are_the_same_files() {
    let source = full_world().await;
    let (folder, target) = (Folder::of(&source).await, World::unconnected(&[]).await);
    let files = folder.files();
    for (place, content) in &files {
        folder.write(place, format!("\u{feff}{}", content.replace('\n', "\r\n")));
    }
    assert_eq!(folder.import(&source).await, nothing());
    let report = source.store.cli_json(&["export", folder.path(), "--json"]).await;
    assert_eq!(report["written"], json!([]));
    folder.import(&target).await;
    assert_eq!(Folder::of(&target).await.files(), files);
}

#[tokio::test]
async fn files_written_by_hand_import_once_and_then_only_as_they_change() {
    let (world, folder) = (World::unconnected(&[]).await, Folder::new());
    let connector = json!({"base_url": format!("{}/", world.shop.url)});
    let tool = json!({"connector": "shop", "description": " Searches. ", "input_schema": {"type": "object"},
                      "implementation": {"type": "template", "method": "post", "path": "/find"}});
    folder.write("connectors/shop.json", &connector);
    folder.write("tools/find.json", &tool);
    folder.write("tools/README.md", "Our tools.");
    assert_eq!(folder.import(&world).await[0], json!(["connectors/shop.json", "tools/find.json"]));
    assert_eq!(folder.import(&world).await, nothing());
    let stored =
        async |field: &str| world.admin.get("/v1/actions/find").await.expect(200)[field].take();

    folder.write("tools/find.json", with(tool.clone(), json!({"approval": "always"})));
    assert_eq!(folder.import(&world).await[1], json!(["tools/find.json"]));
    assert_eq!([stored("approval").await, stored("version").await], [json!("always"), json!(1)]);

    folder
        .write("connectors/shop.json", with(connector, json!({"read_operations": ["POST /find"]})));
    folder.write("tools/find.json", with(tool, json!({"read_only": true})));
    folder.import(&world).await;
    assert_eq!([stored("approval").await, stored("version").await], [json!("auto"), json!(2)]);
    assert_eq!(folder.import(&world).await, nothing());

    world.admin.delete("/v1/actions/find").await.expect(200);
    assert_eq!(folder.import(&world).await[0], json!(["tools/find.json"]));
    assert_eq!(stored("description").await, "Searches.");
}

#[tokio::test]
async fn every_bad_file_is_named_and_nothing_is_imported() {
    let (world, folder) = (World::new().await, Folder::new());
    let tool = json!({"connector": "new", "description": "Counts.", "input_schema": {"type": "object"},
                      "implementation": {"type": "javascript"}});
    let inline = |fields| with(with(script("", "return 1;"), json!({"key": "x"})), fields);
    let named = |key: &str, fields| with(inline(fields), json!({"key": key}));
    folder.write("connectors/new.json", json!({"base_url": world.shop.url}));
    folder.write("tools/good.json", &tool);
    folder.write("tools/good.js", "export default async () => 1");
    folder.write("tools/syntax.js", "export default async () => {");
    folder.write("tools/lonely.js", "export default async () => 1");
    folder.write("connectors/spec.openapi.yaml", "title: Not a spec");
    let faults = [
        ("tools/syntax.json", tool.to_string(), "SyntaxError"),
        ("tools/no_code.json", tool.to_string(), "tools/no_code.js"),
        ("tools/cut.json", "{\n\"title\": ".to_owned(), "line 2"),
        ("tools/list.json", "[]".to_owned(), "not a JSON object"),
        ("tools/renamed.json", inline(json!({})).to_string(), "file's name"),
        ("tools/typo.json", named("typo", json!({"readonly": true})).to_string(), "`readonly`"),
        ("tools/lost.json", named("lost", json!({"connector": "nope"})).to_string(), "`nope`"),
        ("tools/level.json", named("level", json!({"approval": "auto"})).to_string(), "`always`"),
        ("tools/two words.json", "{}".to_owned(), "KEY.json"),
        (
            "connectors/spec.json",
            json!({"base_url": world.shop.url}).to_string(),
            "spec cannot be read",
        ),
        (
            "connectors/shop.json",
            json!({"base_url": world.model.url}).to_string(),
            "--move-connectors",
        ),
    ];
    faults.iter().for_each(|(place, content, _)| folder.write(place, content));
    let before = changes(&world).await;

    let said = world.store.says(1, &["import", folder.path()]).await;
    for (place, _, cause) in faults {
        mentions(said.lines().find(|line| line.contains(place)).expect(place), &[cause]);
    }
    mentions(&said, &["tools/lonely.js needs it", "Nothing was imported, because of 12 files"]);
    assert_eq!(changes(&world).await, before);
    let elsewhere = world.store.folder.path().to_str().unwrap();
    mentions(&world.store.says(1, &["import", elsewhere]).await, &["no connectors/ or tools/"]);
}

#[tokio::test]
async fn a_refusal_that_only_saving_can_find_is_reported_with_what_was_imported() {
    let (world, folder) = (World::new().await, Folder::new());
    let missing = format!("{}/spec", world.model.url);
    folder
        .write("connectors/far.json", json!({"base_url": world.shop.url, "openapi_url": missing}));
    folder.write("tools/one.json", script("one", "return 1;"));

    let said = world.store.says(1, &["import", folder.path()]).await;
    mentions(&said, &["new      tools/one.json", "connectors/far.json", "404", "only in part"]);
}

#[tokio::test]
async fn an_export_removes_other_tools_files_only_when_asked() {
    let world = World::new().await;
    for key in ["changed", "gone"] {
        world.admin.post("/v1/actions", script(key, "return 1;")).await.expect(201);
    }
    let folder = Folder::of(&world).await;
    folder.write("tools/notes.txt", "Mine.");
    let template =
        json!({"implementation": {"type": "template", "method": "GET", "path": "/items"}});
    world.admin.put("/v1/actions/changed", with(script("changed", ""), template)).await.expect(200);
    world.admin.delete("/v1/actions/gone").await.expect(200);

    let report = world.store.cli_json(&["export", folder.path(), "--json"]).await;
    assert_eq!(report["removed"], json!(["tools/changed.js"]));
    assert_eq!(report["left"], json!(["tools/gone.js", "tools/gone.json"]));
    world.store.says(0, &["export", folder.path(), "--prune"]).await;
    let tools: Vec<_> = folder.files().into_keys().filter(|it| it.starts_with("tools")).collect();
    assert_eq!(tools, ["tools/changed.json", "tools/notes.txt"]);
}

#[tokio::test]
async fn an_export_overwrites_none_of_a_projects_own_files() {
    let (world, folder) = (World::new().await, Folder::new());
    folder.write("connectors/shop.json", json!({"mine": 1}));
    let own = folder.files();
    mentions(&world.store.says(1, &["export", folder.path()]).await, &["connectors/shop.json"]);
    assert_eq!(folder.files(), own);
}

#[tokio::test]
async fn pruning_leaves_a_projects_own_files() {
    let (world, folder) = (World::unconnected(&[]).await, Folder::new());
    folder.write("tools/package.json", json!({"name": "scripts"}));
    folder.write("tools/package.js", "pack();");
    folder.write("tools/release.js", "release();");
    folder.write("connectors/list.json", "[]");
    folder.write("connectors/api.openapi.yaml", YAML);
    let own = folder.files();
    folder.write("connectors/old.json", json!({"base_url": world.shop.url}));
    folder.write("connectors/old.openapi.yaml", YAML);

    world.store.says(0, &["export", folder.path(), "--prune"]).await;
    assert_eq!(folder.files(), own);
}

#[cfg(unix)]
#[tokio::test]
async fn an_export_follows_no_link_out_of_its_folder() {
    use std::os::unix::fs::symlink;
    let (world, folder, outside) = (World::new().await, Folder::new(), Folder::new());
    outside.write("tools/mine.txt", "Mine.");
    let before = outside.files();
    let (here, there) = (folder.0.path(), outside.0.path());
    symlink(there.join("tools/mine.txt"), here.join("connectors/shop.json")).unwrap();
    world.store.says(0, &["export", folder.path()]).await;
    assert!(folder.json("connectors/shop.json")["base_url"].is_string());

    fs::remove_dir_all(here.join("connectors")).unwrap();
    symlink(there.join("connectors"), here.join("connectors")).unwrap();
    mentions(&world.store.says(1, &["export", folder.path()]).await, &["symbolic link"]);
    assert_eq!(outside.files(), before);
}

#[tokio::test]
async fn more_tools_than_a_page_holds_are_all_exported() {
    let world = World::new().await;
    for number in 0..205 {
        world.admin.save_template(&format!("t{number}"), "GET", "/items").await.expect(201);
    }
    assert_eq!(Folder::of(&world).await.files().len(), 2 + 205);
}
