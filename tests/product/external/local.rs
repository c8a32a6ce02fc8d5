//! Servers that are installed and run on this machine.

use std::path::Path;

use serde_json::{Value, json};

use super::packages::{Packages, server};
use super::server::SECRET;
use super::{SERVERS, failure, listed};
use crate::harness::{World, until};

pub async fn world_with(packages: &Packages, more: &[(&str, String)]) -> World {
    let settings = [&packages.settings(), more].concat();
    let settings: Vec<_> = settings.iter().map(|(name, value)| (*name, value.as_str())).collect();
    World::unconnected(&settings).await
}

pub async fn inspect(world: &World) -> Value {
    let run = world.agent.run("ext__inspect", json!({})).await;
    assert_eq!(run["status"], "succeeded", "{run}");
    run["output"].clone()
}

async fn until_ended(process: &Value) {
    // An orphan that has ended may stay listed until something reaps it.
    let has_ended = |pid: &Value| {
        let mut ps = std::process::Command::new("ps");
        let state = ps.args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    };
    let both = async || has_ended(&process["pid"]) && has_ended(&process["child"]);
    until("the server and its child end", both).await;
}

#[tokio::test]
#[ignore = "needs npm, Python and ps; .ci/run includes it"]
async fn an_npm_server_gets_only_its_environment_and_is_restarted_and_removed() {
    let packages = Packages::publish().await;
    let world = world_with(&packages, &[]).await;
    let added =
        world.admin.post(SERVERS, server("npm", "@test/scripted", "1.0.0")).await.expect(201);
    assert!(!added.to_string().contains(SECRET) && !packages.install_script_has_run());

    let first = inspect(&world).await;
    let env = first["env"].as_object().unwrap();
    let set_by_shell = ["PWD", "SHLVL", "_"];
    let names: Vec<_> = env.keys().filter(|name| !set_by_shell.contains(&name.as_str())).collect();
    assert_eq!(names, ["API_TOKEN", "HOME", "PATH", "REGION", "TMPDIR"]);
    assert_eq!(env["API_TOKEN"], sandbox::SCRUB_MARKER);
    assert_eq!(env["REGION"], "Europe/Lisbon");
    let home = Path::new(env["HOME"].as_str().unwrap());
    assert!(home.starts_with(world.store.folder.path()));

    let crashed = world.admin.run("ext__crash", json!({})).await;
    assert!(failure(&crashed, "network_error").contains("`ext`"));
    until_ended(&first).await;
    let second = inspect(&world).await;
    assert_ne!(second["pid"], first["pid"]);
    assert_eq!(std::fs::read_to_string(home.join("crashes")).unwrap(), "x");

    world.admin.delete("/v1/mcp-servers/ext").await.expect(200);
    until_ended(&second).await;
    until("its folder is cleared away", async || !home.exists()).await;
    assert!(listed(&world.agent).await.is_empty());
}

#[tokio::test]
#[ignore = "needs npm, Python and ps; .ci/run includes it"]
async fn a_pypi_server_stops_with_toolsmith_and_starts_on_first_use() {
    let packages = Packages::publish().await;
    let mut world = world_with(&packages, &[]).await;
    world.admin.post(SERVERS, server("pypi", "scripted", "1.0")).await.expect(201);

    for _ in 0..2 {
        let process = inspect(&world).await;
        let api = world.processes.remove(0);
        api.signal("TERM");
        api.until_ended_well().await;
        until_ended(&process).await;
        world.start().await;
    }
}

#[tokio::test]
#[ignore = "needs npm, Python and ps; .ci/run includes it"]
async fn a_package_that_does_not_work_is_refused_with_the_cause() {
    let packages = Packages::publish().await;
    let world = world_with(&packages, &[]).await;
    let complain = json!(["sh", "-c", "echo \"$API_TOKEN is wrong\" >&2"]);
    for (field, value, cause) in [
        ("version", json!("2.0.0"), "cannot install @test/scripted 2.0.0"),
        ("command", json!("other"), "no program `other`"),
        ("args", complain, "[toolsmith:redacted] is wrong"),
    ] {
        let mut settings = server("npm", "@test/scripted", "1.0.0");
        settings[field] = value;
        let message = world.admin.post(SERVERS, settings).await.refused(422, "server_unavailable");
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn only_an_operator_adds_a_package_and_only_a_pinned_one() {
    let packages = Packages::publish().await;
    let world = world_with(&packages, &[]).await;
    let admin = world.admin.new_agent(json!({"key": "manager", "scopes": ["admin"]})).await;
    let message =
        admin.post(SERVERS, server("npm", "a", "1.0.0")).await.refused(403, "missing_scope");
    assert!(message.contains("operator"));

    let names =
        ["-g", "--pre", "./a", "/a", "a/b", "a@1", "a==1", "a[b]", "a b", "file:a", "a.tgz", ""];
    let versions = [
        "",
        "latest",
        "^1.0.0",
        ">=1",
        "1.x",
        "1.*",
        "1.0.0 || 2.0.0",
        "-1",
        "1.0.0-a.tgz",
        "1.0.0\n-g",
    ];
    for registry in ["npm", "pypi"] {
        let named = names.map(|name| server(registry, name, "1.0.0"));
        let versioned = versions.map(|version| server(registry, "a", version));
        for settings in named.into_iter().chain(versioned) {
            world.admin.post(SERVERS, settings).await.refused(422, "invalid_package");
        }
    }
    world.admin.post(SERVERS, server("npm", "a", "1.0")).await.refused(422, "invalid_package");
    for (field, value, code) in [
        ("command", json!("../../bin/sh"), "invalid_package"),
        ("env", json!({"A=b": ""}), "invalid_request"),
        ("pypi", json!("a"), "invalid_request"),
        ("auth", json!({"type": "none"}), "invalid_request"),
        ("refresh_seconds", json!(0), "invalid_request"),
    ] {
        let mut settings = server("npm", "a", "1.0.0");
        settings[field] = value;
        world.admin.post(SERVERS, settings).await.refused(422, code);
    }
}
