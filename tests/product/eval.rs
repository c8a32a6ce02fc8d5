//! `toolsmith eval`.

use serde_json::{Value, json};

use crate::harness::{Gate, Role, Say, Shop, TOKEN, Terminal, World, column, mentions};

fn task(id: &str, name_of_second_item: &str) -> Value {
    let checks = json!([
        {"input": {"id": 2}, "expect": {"name": name_of_second_item}},
        {"input": {"id": 9}, "fails": true},
    ]);
    json!({"id": id, "api": "shop", "description": "Name an item.", "example_input": {"id": 1}, "checks": checks})
}

#[tokio::test]
async fn each_task_is_passed_built_but_wrong_or_not_built() {
    let world = World::unconnected(&[]).await;
    let connector =
        json!({"key": "shop", "base_url": world.shop.url, "openapi": Shop::spec().to_string()});
    let apis =
        json!({"shop": {"connector": connector, "auth": {"type": "bearer", "token": TOKEN}}});
    let apis = world.store.file("apis.json", &apis.to_string());
    let tasks = [task("right", "bellows"), task("wrong", "hammer"), task("broken", "bellows")];
    let lines = tasks.map(|task| format!("{task}\r\n\r\n")).concat();
    let tasks = world.store.file("tasks.jsonl", &format!("\u{feff}{lines}"));
    let broken = Say::draft(json!({}), "throw new Error('no luck');");
    world.model.says(Role::Draft, [Say::good_draft(), Say::good_draft(), broken]);

    let output = world.store.cli(&["eval", &tasks, "--apis", &apis, "--jobs", "1", "--json"]).await;
    assert_eq!(output.status.code(), Some(1));
    let table = String::from_utf8(output.stderr).unwrap();
    mentions(&table, &["1 of 3 passed, 1 on the first try; 1 built but wrong", "hammer"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let verdicts = column(&report["tasks"], "verdict");
    assert_eq!(verdicts, json!(["passed", "built_but_wrong", "not_built"]));
    assert!(world.model.prompts(Role::Draft).iter().all(|prompt| !prompt.contains("hammer")));

    let unknown = world.store.says(1, &["eval", &tasks, "--apis", &apis, "--only", "x"]).await;
    mentions(&unknown, &["no task `x`"]);
    let cut = world.store.file("cut.jsonl", &format!("{}\n{{\"id\":", task("right", "bellows")));
    mentions(
        &world.store.says(1, &["eval", &cut, "--apis", &apis]).await,
        &["cut.jsonl", "line 2"],
    );
}

#[tokio::test]
async fn with_a_spec_it_counts_the_queries_whose_operations_were_all_found() {
    let world = World::unconnected(&[]).await;
    world.model.says(Role::Research, [Say::json(json!({"use": {"api": ["GET /items/{}"]}}))]);
    let spec = format!("shop={}", world.store.file("spec.json", &Shop::spec().to_string()));
    let queries = [
        json!({"spec": "shop", "query": "Name an item.", "operations": ["GET /items/{id}"]}),
        json!({"spec": "shop", "query": "Buy one.", "operations": ["getItem", "POST /orders"]}),
        json!({"spec": "other", "query": "Not asked.", "operations": ["GET /"]}),
    ];
    let queries =
        world.store.file("queries.jsonl", &queries.map(|line| format!("{line}\n")).concat());

    let said = world.store.says(1, &["eval", &queries, "--spec", &spec]).await;
    mentions(&said, &["found for 1 of 2 queries", "missed POST /orders\n", "$0.009 in all"]);
}

#[tokio::test]
async fn refused_credentials_do_not_show_that_a_task_is_impossible() {
    let world = World::unconnected(&[]).await;
    let connector = json!({"key": "shop", "base_url": world.shop.url});
    let apis = json!({"shop": {"connector": connector, "auth": {"type": "none"}}});
    let apis = world.store.file("apis.json", &apis.to_string());
    let task =
        json!({"id": "past", "api": "shop", "description": "Give old prices.", "impossible": true});
    let tasks = world.store.file("tasks.json", &format!("{:#}", json!([task])));
    world.model.says(Role::Draft, [Say::good_draft(), Say::give_up()]);

    for verdict in ["not_built", "passed"] {
        let output = world.store.cli(&["eval", &tasks, "--apis", &apis, "--json"]).await;
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["tasks"][0]["verdict"], verdict, "{report}");
    }
}

#[tokio::test]
async fn ctrl_c_leaves_no_store_with_credentials_behind() {
    let (world, scratch) = (World::unconnected(&[]).await, tempfile::tempdir().unwrap());
    let connector = json!({"key": "shop", "base_url": world.shop.url});
    let apis =
        json!({"shop": {"connector": connector, "auth": {"type": "bearer", "token": TOKEN}}});
    let apis = world.store.file("apis.json", &apis.to_string());
    let tasks = world.store.file("tasks.jsonl", &task("slow", "bellows").to_string());
    world.model.says(Role::Draft, [Say::good_draft().after(&Gate::default())]);
    let mut command = world.store.command(&["eval", &tasks, "--apis", &apis]);
    command.env("TMPDIR", scratch.path());
    let mut eval = Terminal::start(command);
    world.model.until_asked(Role::Draft, 1).await;
    let store = std::fs::read_dir(&scratch).unwrap().next().unwrap().unwrap().path();
    assert!(store.join("toolsmith.db").exists());

    assert_eq!(eval.interrupt().await.code(), Some(1));
    assert!(["toolsmith.db", "secret.key"].iter().all(|name| !store.join(name).exists()));
}
