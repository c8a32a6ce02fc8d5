use serde_json::json;

use super::{OTHER_KEY, contents, used_world, works};
use crate::harness::{Gate, Process, Role, Say, TOKEN, assert_ended, brief_called, mentions};

#[tokio::test]
async fn a_backup_restores_to_either_database_with_everything_in_it() {
    let mut world = used_world(&[]).await;
    let (file, before) = (world.store.path("all.backup"), contents(&world).await);
    let made = world.store.cli_json(&["backup", &file, "--json"]).await;
    assert_eq!([&made["rows"]["runs"], &made["rows"]["builds"]], [1, 1]);
    let bytes = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
    assert!(!bytes.contains(TOKEN) && !bytes.contains(&world.store.secret_key()));

    let mut earlier_stores = Vec::new();
    for on_sqlite in [false, true] {
        let store = world.store.sibling(on_sqlite).await;
        mentions(&store.says(0, &["restore", &file]).await, &["verified", "ledger adds up"]);
        world.kill();
        earlier_stores.push(std::mem::replace(&mut world.store, store));
        world.start().await;
        assert_eq!(contents(&world).await, before);
        works(&world).await;
    }
}

#[tokio::test]
async fn a_backup_beside_paid_calls_is_of_one_moment() {
    let world = used_world(&[("TOOLSMITH_RUN_PRICE", "0.0001")]).await;
    let files = ["a", "b", "c"].map(|name| world.store.path(name));
    let calling = async {
        loop {
            futures::future::join_all((0..4).map(|_| works(&world))).await;
        }
    };
    let backing_up = async {
        for file in &files {
            world.store.says(0, &["backup", file]).await;
        }
    };
    tokio::select! { () = calling => {}, () = backing_up => {} }

    let mut runs = Vec::new();
    for file in &files {
        let restored =
            world.store.sibling(false).await.cli_json(&["restore", file, "--json"]).await;
        assert_eq!(restored["faults"], json!([]));
        runs.push(restored["rows"]["runs"].as_u64().unwrap());
    }
    assert!(runs[0] < runs[2], "no call came between the backups: {runs:?}");
}

#[tokio::test]
async fn work_that_was_open_at_the_backup_is_not_done_again() {
    let mut world = used_world(&[]).await;
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    let waiting = world.agent.run("order", json!({})).await;
    world.model.says(Role::Draft, [Say::good_draft().after(&Gate::default())]);
    let build = world.admin.start_build(brief_called("open")).await;
    world.model.until_asked(Role::Draft, 2).await;
    let file = world.store.path("open.backup");
    world.store.says(0, &["backup", &file]).await;

    let store = world.store.sibling(false).await;
    store.says(0, &["restore", &file]).await;
    world.kill();
    let _original = std::mem::replace(&mut world.store, store);
    world.start().await;
    assert_ended(&world.admin.settled(&build).await, "cancelled", "0.00");
    let run = format!("/v1/runs/{}?wait=60", waiting["id"].as_str().unwrap());
    assert_eq!(world.admin.get(&run).await.expect(200)["status"], "expired");
    assert_eq!(world.model.requests(Role::Draft).len(), 2);
}

#[tokio::test]
async fn nothing_is_overwritten_and_a_bad_backup_leaves_the_store_empty() {
    let mut world = used_world(&[]).await;
    let file = world.store.path("good.backup");
    world.store.says(0, &["backup", &file]).await;
    mentions(&world.store.says(1, &["backup", &file]).await, &["exists already"]);
    let nowhere = world.store.path("absent/new.backup");
    mentions(&world.store.says(1, &["backup", &nowhere]).await, &["cannot write", &nowhere]);
    mentions(&world.store.says(1, &["restore", &file]).await, &["another process", "stop"]);
    works(&world).await;
    world.kill();
    mentions(&world.store.says(1, &["restore", &file]).await, &["holds data", "name a new"]);
    assert_eq!(world.store.count("runs").await, 2);

    let empty = world.store.sibling(false).await;
    let (whole, cut) = (std::fs::read(&file).unwrap(), empty.path("cut"));
    std::fs::write(&cut, &whole[..whole.len() / 2]).unwrap();
    for bad in [cut, empty.file("text", &"Not a backup. ".repeat(100)), empty.file("none", "")] {
        mentions(&empty.says(1, &["restore", &bad]).await, &[&bad, "not a whole backup"]);
    }
    let said = empty.says(1, &["restore", &file, "--secret-key", OTHER_KEY]).await;
    mentions(&said, &["another secret key"]);
    // A process that has come and gone has made the tables, and no data.
    drop(Process::start(empty.command(&["api"])).await);
    empty.says(0, &["restore", &file]).await;
}
