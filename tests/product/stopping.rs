//! A process that is told to stop ends well, whatever state it is in.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::harness::{Process, Store};

#[tokio::test]
async fn a_server_stops_well_after_the_reader_of_its_log_has_gone() {
    let store = Store::new(&[]).await;
    let (log, writer) = std::io::pipe().unwrap();
    let mut command = store.command(&["serve"]);
    command.stdout(Stdio::null()).stderr(writer);
    let server = Process::spawn(command);
    assert!(BufReader::new(log).lines().any(|line| line.unwrap().contains("listening on")));

    server.signal("TERM");
    server.until_ended_well().await;
}

#[tokio::test]
async fn a_worker_stops_while_it_waits_for_its_database() {
    let store = Store::new(&[("TOOLSMITH_DATABASE_URL", "")]).await;
    store.cli_json(&["init"]).await;
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://toolsmith@{}/tools", silent.local_addr().unwrap());
    let worker = Process::spawn(store.command(&["worker", "--database-url", &url]));
    let _connection = silent.accept().await.unwrap();

    worker.signal("TERM");
    worker.until_ended_well().await;
}
