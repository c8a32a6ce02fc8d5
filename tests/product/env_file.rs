//! Settings from a file, and variables as people paste them.

use crate::harness::{Store, mentions};

fn has_store(store: &Store, name: &str) -> bool {
    store.folder.path().join(name).join("toolsmith.db").exists()
}

async fn own_store() -> Store {
    let mut store =
        Store::new(&[("TOOLSMITH_DATA_DIR", ""), ("TOOLSMITH_RUN_PRICE", " 0\r\n")]).await;
    store.env.retain(|name, _| !name.ends_with("_URL"));
    // Where the data goes by default.
    store.env.insert("HOME".to_owned(), store.folder.path().to_str().unwrap().to_owned());
    store
}

#[tokio::test]
async fn a_file_fills_in_what_the_environment_lacks_however_it_was_saved() {
    let mut store = own_store().await;
    let folder = store.folder.path().to_str().unwrap().to_owned();
    let lines = format!(
        "\u{feff}TOOLSMITH_DATA_DIR={folder}/first\r\n\r\nTOOLSMITH_MAX_HOLD=\r\n# Ann's\r\
         export TOOLSMITH_DATA_DIR = \"{folder}/mes données\" "
    );
    let file = store.file("settings.env", &lines);
    store.cli_json(&["init", "--env-file", &file]).await;
    assert!(has_store(&store, "mes données"));

    store.env.insert("TOOLSMITH_ENV_FILE".to_owned(), file);
    store.env.insert("TOOLSMITH_DATA_DIR".to_owned(), format!("{folder}/outranks\n"));
    store.cli_json(&["init"]).await;
    assert!(has_store(&store, "outranks"));
}

#[tokio::test]
async fn a_file_in_the_current_folder_is_mentioned_and_not_read() {
    let store = own_store().await;
    store.file(".env", "TOOLSMITH_DATA_DIR=planted\n");
    let output = store.command(&["init"]).current_dir(store.folder.path()).output().unwrap();

    assert!(output.status.success() && !has_store(&store, "planted"));
    mentions(&String::from_utf8_lossy(&output.stderr), &["--env-file .env"]);
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named_and_never_quoted() {
    let store = own_store().await;
    let file = store.file("settings.env", "TOOLSMITH_MODEL=small\nOPENAI_API_KEY=open sesame\n");
    let said = store.says(2, &["init", "--env-file", &file]).await;
    mentions(&said, &["settings.env", "after TOOLSMITH_MODEL", "quotes"]);
    assert!(!said.contains("sesame"), "{said}");

    let wide = store.file("wide.env", "A\0=\0b\0");
    mentions(&store.says(2, &["init", "--env-file", &wide]).await, &["save it as UTF-8"]);
    mentions(&store.says(2, &["init", "--env-file", "/dev/zero"]).await, &["64 MiB"]);
    mentions(&store.says(2, &["init", "--env-file", "absent.env"]).await, &["absent.env"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_tilde_is_the_home_folder_where_no_shell_has_expanded_it() {
    let store = own_store().await;
    store.file("secret", &format!("{}=", "A".repeat(43)));
    store.file("settings.env", "TOOLSMITH_DATA_DIR=~/tools\nTOOLSMITH_SECRET_KEY=@~/secret\n");
    store.cli_json(&["init", "--env-file=~/settings.env"]).await;
    assert!(has_store(&store, "tools"));
}
