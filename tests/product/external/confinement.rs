//! What a local server reaches. Where the kernel cannot confine one, the refusal is tested instead.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use super::SERVERS;
use super::local::{inspect, world_with};
use super::packages::{Packages, can_confine, server, write};
use crate::console::Visitor;
use crate::harness::{Process, World, mentions, with};

/// Whether the server, or a process that it starts, can do what this shell command does.
async fn can(world: &World, script: &str) -> bool {
    let run = world.agent.run("ext__shell", json!({"script": script})).await;
    run["output"]["succeeded"].as_bool().unwrap_or_else(|| panic!("{run}"))
}

fn confined(mut settings: Value, read: &[&Path], write: &[&Path]) -> Value {
    let tests = std::env::current_exe().unwrap();
    settings["folders"] = json!({"read": ([read, &[&*tests]].concat()), "write": write});
    with(settings, json!({"unconfined": false}))
}

/// As descriptor 9, which a careless parent leaves to it.
async fn restart_with_open_file(world: &mut World, file: &Path) {
    world.kill();
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", r#"exec "$0" serve 9<"$1""#, env!("CARGO_BIN_EXE_toolsmith")]).arg(file);
    shell.env_clear().envs(&world.store.env);
    world.processes.push(Process::start(shell).await);
    world.admin.url.clone_from(&world.processes[0].url);
    world.agent.url.clone_from(&world.processes[0].url);
}

#[tokio::test]
#[ignore = "needs npm, Python and ps; .ci/run includes it"]
async fn a_server_reaches_only_its_own_files_and_those_that_are_named() {
    let (packages, place) = (Packages::publish().await, tempfile::tempdir().unwrap());
    let place = place.path().canonicalize().unwrap();
    // A runtime in a home, behind a shim, with the cache folder and a secret among its own files.
    let shim = format!("#!/bin/sh\necho {}/home/bin/node\n", place.display());
    let npm = format!("#!/bin/sh\nPATH='{}' exec npm \"$@\"\n", std::env::var("PATH").unwrap());
    write(&place.join("shims/node"), &shim);
    write(&place.join("shims/npm"), &npm);
    let files = "read/a write/a home/a home/bin/node home/lib/a home/lib/node/a \
                 home/lib/node/key home/lib/node/cache/a";
    for file in files.split(' ') {
        write(&place.join(file), "#!/bin/sh\n");
    }
    let settings = [
        ("PATH", format!("{}/shims:/usr/bin:/bin", place.display())),
        ("TOOLSMITH_CACHE_DIR", format!("{}/home/lib/node/cache", place.display())),
        ("TOOLSMITH_ENV_FILE", format!("{}/home/lib/node/key", place.display())),
        ("HOME", format!("{}/home", place.display())),
    ];
    let mut world = world_with(&packages, &settings).await;
    restart_with_open_file(&mut world, &place.join("home/a")).await;
    let package = server("npm", "@test/scripted", "1.0.0");
    let named = confined(package.clone(), &[&place.join("read")], &[&place.join("write")]);
    let added = world.admin.post(SERVERS, named.clone()).await;
    if !can_confine() {
        return mentions(&added.refused(422, "cannot_confine"), &["Linux", "`unconfined`"]);
    }
    added.expect(201);
    world.admin.post(SERVERS, with(named, json!({"key": "other"}))).await.expect(201);
    let other = world.agent.run("other__inspect", json!({})).await;
    let other = &other["output"]["env"];
    let (data, toolsmith) = (world.store.folder.path(), world.processes[0].id());
    write(&data.join("a"), "");

    let (at, data) = (place.display(), data.display());
    for script in [
        "echo > $HOME/a && echo > $TMPDIR/a && mv $TMPDIR/a b && echo > /dev/null".to_owned(),
        "true <> /dev/ptmx && ! ls /dev/pts && ! ls /dev/shm".to_owned(),
        "ls ../package /usr/bin && cat /etc/passwd /proc/self/status".to_owned(),
        format!("node && cat {at}/home/lib/node/a {at}/read/a && echo > {at}/write/b"),
    ] {
        assert!(can(&world, &script).await, "{script}");
    }
    let refused = [
        format!("cat {data}/a"),
        format!("ls {data}"),
        format!("cat /proc/{toolsmith}/environ"),
        format!("cat {at}/home/a"),
        "cat <&9".to_owned(),
        format!("cat {at}/home/lib/a"),
        format!("cat {at}/home/lib/node/key"),
        format!("cat {at}/home/lib/node/cache/a"),
        format!("echo > {at}/read/a"),
        format!("ln -sf {data}/a link && cat link"),
        format!("ls {}", other["HOME"]),
        format!("ls {}", other["TMPDIR"]),
        "echo > ../package/a".to_owned(),
    ];
    for script in &refused {
        assert!(!can(&world, script).await, "{script}");
    }
    assert!(can(&world, "grep -E 'CapPrm:.0{16}' /proc/self/status").await);

    let unconfined = with(package, json!({"folders": {}, "unconfined": true}));
    world.admin.put("/v1/mcp-servers/ext", unconfined).await.expect(200);
    for script in &refused {
        assert!(can(&world, script).await, "{script}");
    }
    let temporary = inspect(&world).await["env"]["TMPDIR"].as_str().unwrap().to_owned();
    for key in ["ext", "other"] {
        world.admin.delete(&format!("{SERVERS}/{key}")).await.expect(200);
    }
    crate::harness::until("its temporary folder is gone", async || !Path::new(&temporary).exists())
        .await;
}

#[tokio::test]
async fn a_folder_that_cannot_be_given_is_refused_with_the_cause() {
    let place = tempfile::tempdir().unwrap();
    let place = place.path().canonicalize().unwrap();
    write(&place.join("keys/model"), "hush-93c1");
    write(&place.join("rotated/model"), "hush-52e7");
    write(&place.join("settings/.env"), "");
    let current = place.join("current");
    symlink(place.join("keys"), &current).unwrap();
    let world = World::unconnected(&[
        ("OPENAI_API_KEY", &format!("@{}/model", current.display())),
        ("TOOLSMITH_ENV_FILE", &format!("{}/settings/.env", place.display())),
    ])
    .await;
    let data = world.store.folder.path();
    std::fs::remove_file(&current).unwrap();
    symlink(place.join("rotated"), &current).unwrap();
    std::fs::create_dir(place.join("notes")).unwrap();
    write(&data.join("inner/a"), "");
    symlink(data, place.join("to-data")).unwrap();
    symlink(place.join("notes"), place.join("link")).unwrap();
    let package = server("npm", "a", "1.0.0");
    for (folder, cause) in [
        (data, "Toolsmith's own"),
        (Path::new("/"), "Toolsmith's own"),
        (&data.join("inner"), "Toolsmith's own"),
        (&place.join("to-data"), "Toolsmith's own"),
        (Path::new(env!("CARGO_TARGET_TMPDIR")), "Toolsmith's own"),
        (&place.join("keys"), "keys/model"),
        (&place.join("rotated"), "rotated/model"),
        (&place.join("settings"), "settings/.env"),
        (&place.join("link"), "leads to"),
        (&place.join("absent"), "cannot be found"),
        (Path::new("~/notes"), "must start with"),
    ] {
        let answer = world.admin.post(SERVERS, confined(package.clone(), &[folder], &[])).await;
        mentions(&answer.refused(422, "invalid_folder"), &["`folders.read`", cause]);
    }
    for flag in ["", "--root="] {
        let args = json!({"args": [format!("{flag}{}", place.display())]});
        let forgotten = with(confined(package.clone(), &[], &[]), args);
        let answer = world.admin.post(SERVERS, forgotten).await;
        mentions(&answer.refused(422, "invalid_folder"), &["`args`", "`folders.write`"]);
    }
    let both = with(confined(package, &[], &[]), json!({"unconfined": true}));
    world.admin.post(SERVERS, both).await.refused(422, "invalid_request");

    let package = [("key", "ext"), ("source", "npm"), ("npm", "a"), ("version", "1.0.0")];
    let fields = [&package[..], &[("folders.write", "/")]].concat();
    let page = Visitor::of(&world.admin).await.post("/console/servers/-/new", &fields).await;
    mentions(&page.expect(422), &["folders.write", "no server may read"]);
}
