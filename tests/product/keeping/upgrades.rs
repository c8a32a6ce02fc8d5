use futures::future::join_all;

use crate::harness::{Store, mentions};

#[tokio::test]
async fn processes_that_start_together_make_one_store_with_one_key() {
    let store = Store::new(&[]).await;
    let started = join_all((0..8).map(|_| store.cli(&["init"]))).await;

    let (first, others): (Vec<_>, Vec<_>) = started.iter().partition(|it| it.status.success());
    assert_eq!(first.len(), 1);
    for other in others {
        mentions(&String::from_utf8_lossy(&other.stderr), &["set up already"]);
    }
    assert_eq!(store.count("installation").await, 1);
}

#[tokio::test]
async fn processes_that_start_together_upgrade_a_store_once() {
    let store = Store::new(&[]).await;
    store.cli_json(&["init"]).await;
    store.downgrade().await;

    join_all((0..8).map(|_| store.cli_json(&["credit", "1"]))).await;
    assert_eq!(store.cli_json(&["audit"]).await["workspaces"][0]["available"], "18.00");
}

#[tokio::test]
async fn a_newer_release_s_store_is_refused_and_an_older_one_s_backup_is_upgraded() {
    let store = Store::new(&[]).await;
    store.cli_json(&["init"]).await;
    let file = store.path("old.backup");
    store.sql("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 13").await;
    for command in [&["serve"][..], &["credit", "1"], &["backup", &file]] {
        mentions(&store.says(1, command).await, &["newer release", "9999", "upgrade"]);
    }
    store.sql("UPDATE _sqlx_migrations SET version = 13 WHERE version = 9999").await;

    store.downgrade().await;
    store.says(0, &["backup", &file]).await;
    assert_eq!(store.count("_sqlx_migrations WHERE version = 13").await, 0);
    let (restored, before) = (store.sibling(false).await, std::fs::read(&file).unwrap());
    restored.says(0, &["restore", &file]).await;
    assert_eq!(restored.cli_json(&["credit", "1"]).await["available"], "11.00");
    assert!(std::fs::read(&file).unwrap() == before, "restoring changed the backup");
}

#[tokio::test]
#[ignore = "needs PostgreSQL; .ci/run includes it"]
async fn a_database_that_cannot_hold_every_text_is_refused() {
    let store = Store::new(&[]).await;
    let latin = shared::ids::new("latin");
    let create = format!("CREATE DATABASE {latin} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    store.sql(&create).await;
    let mut url = url::Url::parse(&store.env["TOOLSMITH_DATABASE_URL"]).unwrap();
    url.set_path(&latin);

    mentions(&store.says(1, &["init", "--database-url", url.as_str()]).await, &["LATIN1", "UTF8"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; .ci/run includes it"]
async fn a_mistyped_database_neither_becomes_a_store_nor_passes_the_audit() {
    let store = Store::new(&[]).await;
    for command in [&["audit"][..], &["credit", "1"], &["backup", &store.path("a.backup")]] {
        mentions(&store.says(1, command).await, &["there is no store", "TOOLSMITH_DATABASE_URL"]);
    }
    assert_eq!(store.count("pg_tables WHERE schemaname = 'public'").await, 0);
}

impl Store {
    /// Takes back one migration, as if the release before it had made the store.
    async fn downgrade(&self) {
        self.sql("ALTER TABLE installation DROP COLUMN events_pruned_through").await;
        self.sql("DELETE FROM _sqlx_migrations WHERE version = 13").await;
    }
}
