use serde_json::Value;

use super::worker;
use crate::harness::{Role, Say, Store, Terminal, World, brief, mentions};

#[tokio::test]
async fn every_line_is_json_and_a_builds_lines_carry_its_id() {
    let world = World::with(&[("TOOLSMITH_LOG_FORMAT", "json")]).await;
    let outage = Say::Raw(503, "two\nlines, \"quoted\"".to_owned());
    world.model.says(Role::Draft, [outage, Say::good_draft()]);
    let build = world.build(brief()).await;
    worker(&world).until_logged("settled").await;

    let log = worker(&world).log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = |start: &str| {
        lines.iter().find(|line| line["message"].as_str().unwrap().starts_with(start)).unwrap()
    };
    let (retry, settled) = (line("the model call failed"), line("settled"));
    assert_eq!([&retry["build"], &settled["build"]], [&build["id"]; 2]);
    assert_eq!([&retry["level"], &settled["status"]], ["WARN", "succeeded"]);
    assert!(settled["timestamp"].is_string() && settled["trace_id"].is_null(), "{settled}");
    assert!(line("listening on")["build"].is_null());
}

#[tokio::test]
async fn an_unknown_format_is_refused_with_the_known_ones() {
    let store = Store::new(&[]).await;
    mentions(&store.says(2, &["serve", "--log-format", "xml"]).await, &["xml", "text, json"]);
}

#[tokio::test]
async fn an_error_that_stops_the_start_is_json_too() {
    let store = Store::new(&[("TOOLSMITH_LOG_FORMAT", "json"), ("TOOLSMITH_LOG", "off")]).await;
    store.cli_json(&["init"]).await;
    for (exit_code, flag, value, clue) in [
        (1, "--build-hold", "6", "TOOLSMITH_MAX_HOLD"),
        (2, "--secret-key", "@absent.key", "cannot read absent.key"),
    ] {
        let line: Value = store.says(exit_code, &["worker", flag, value]).await.parse().unwrap();
        assert_eq!(line["level"], "ERROR");
        mentions(line["message"].as_str().unwrap(), &[clue]);
    }
}

#[tokio::test]
async fn a_first_start_gives_its_keys_as_json_too() {
    let store = Store::new(&[("TOOLSMITH_LOG_FORMAT", "json")]).await;
    let mut server = Terminal::start(store.command(&["serve"]));
    server.after("listening on ").await;
    assert!(server.interrupt().await.success());
    let lines: Vec<Value> = server.text().lines().map(|line| line.parse().unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["api_key"].is_string() && line["console_link"].is_string())
    );
}
