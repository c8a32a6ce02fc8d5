//! What all commands have in common: help, secrets, JSON, exit codes and remote servers.

use std::process::Stdio;

use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::harness::{Store, World, mentions, serve};

#[tokio::test]
async fn help_is_short_has_examples_and_shows_no_secret() {
    let secrets =
        ["OPENAI_API_KEY", "TOOLSMITH_API_KEY", "TOOLSMITH_NEW_SECRET_KEY", "TOOLSMITH_URL"];
    let mut store = Store::new(&secrets.map(|name| (name, "hush-93c1"))).await;
    let overview = store.says(0, &["--help"]).await;
    mentions(&overview, &["Exit codes", "@FILE"]);
    let listed = overview.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands: Vec<_> = commands.filter(|name| !["", "help"].contains(name)).collect();
    assert!(commands.len() >= 20, "{commands:?}");
    for command in commands {
        let help = store.says(0, &[command, "--help"]).await;
        let examples = help.split_once("Example").expect(&help).1.replace("\\\n", "");
        for example in examples.lines().filter_map(|line| line.strip_prefix("  toolsmith ")) {
            // Help comes last, so it is reached only if all before it can be read.
            let typed = format!("\"$0\" {} --help", example.split(" > ").next().unwrap());
            let bash = ["-c", &typed, env!("CARGO_BIN_EXE_toolsmith")];
            let read = std::process::Command::new("bash").args(bash).output().unwrap();
            assert!(read.status.success(), "{example}: {}", String::from_utf8_lossy(&read.stderr));
        }
        assert!(!help.contains("hush"), "{help}");
        let is_server = ["serve", "api", "worker"].contains(&command);
        assert_eq!(help.contains("TOOLSMITH_LEASE_SECONDS"), is_server, "{help}");
        assert!(is_server || help.lines().count() <= 70, "{help}");
    }
    store.env.remove("TOOLSMITH_URL");
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let store = Store::new(&[]).await;
    let script = store.file("completions", &store.says(0, &["completions", "bash"]).await);
    for (words, completed) in
        [("rot", "rotate-key"), ("import --dry", "--dry-run"), ("run --data", "--data-dir")]
    {
        let complete = format!(
            "source {script}; COMP_WORDS=(toolsmith {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _toolsmith toolsmith ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        let offered = std::process::Command::new("bash").args(["-c", &complete]).output().unwrap();
        mentions(&String::from_utf8_lossy(&offered.stdout), &[completed]);
    }
    for shell in ["zsh", "fish", "powershell"] {
        mentions(&store.says(0, &["completions", shell]).await, &["move-to-postgres"]);
    }
}

#[tokio::test]
async fn an_operator_works_from_afar_with_a_key_from_a_file_or_a_pipe() {
    let world = World::new().await;
    let mut laptop = Store::new(&[("TOOLSMITH_URL", &format!("{}/", world.admin.url))]).await;
    let key_file = laptop.file("admin.key", &format!("\u{feff}{}\r\n", world.admin.api_key));
    let mut piped =
        tokio::process::Command::from(laptop.command(&["credit", "2", "--api-key", "@-"]));
    let mut piped = piped.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(world.admin.api_key.as_bytes()).await.unwrap();
    assert!(piped.wait().await.unwrap().success());
    mentions(&laptop.says(2, &["audit", "--api-key", "@absent.key"]).await, &["absent.key"]);
    let empty = format!("@{}", laptop.file("empty.key", "\n"));
    mentions(&laptop.says(2, &["audit", "--secret-key", &empty]).await, &["is empty"]);

    laptop.env.insert("TOOLSMITH_API_KEY".into(), format!("@{key_file}"));
    assert_eq!(laptop.cli_json(&["audit"]).await["workspaces"][0]["available"], "12.00");
    let issued = laptop.cli_json(&["key", "--agent", "agent"]).await;
    world.agent.with_key(&issued["api_key"]).get("/v1/balance").await.expect(200);
    assert!(!laptop.folder.path().join("toolsmith.db").exists());
}

#[tokio::test]
async fn exit_codes_and_json_errors_tell_a_script_what_happened() {
    let world = World::with(&[("TOOLSMITH_MAX_HOLD", "50")]).await;
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    let (agent, admin) = (world.agent.api_key.as_str(), world.admin.api_key.as_str());
    let gateway = serve(axum::Router::new().fallback(async || StatusCode::BAD_GATEWAY)).await;
    // Bound, so that it is nobody else's, and not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed_url = format!("http://{}", closed.local_addr().unwrap());
    for (command, exit_code, code) in [
        (&["run", "absent"][..], 1, "not_found"),
        (&["credit", "1", "--workspace", "typo"], 1, "not_found"),
        (&["run", "order", "--api-key", "wrong"], 3, "invalid_api_key"),
        (&["audit", "--url", &world.admin.url, "--api-key", agent], 3, "missing_scope"),
        (&["build", "List the items.", "--hold", "20"], 4, "insufficient_balance"),
        (&["run", "order", "--url", &closed_url, "--api-key", admin], 5, "unreachable"),
        (&["run", "order", "--url", &gateway, "--api-key", admin], 5, "bad_answer"),
    ] {
        let output = world.store.cli(&[&["--json"], command].concat()).await;
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            (output.status.code(), &printed["error"]["code"]),
            (Some(exit_code), &json!(code))
        );
    }
    mentions(&world.store.says(6, &["run", "order", "--api-key", agent]).await, &["waits"]);
    world.store.says(2, &["run"]).await;
}
