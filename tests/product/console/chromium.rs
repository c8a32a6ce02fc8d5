//! Plays a scenario of `tests/console/` in Chromium. `tests/console/run` installs what it needs.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::harness::World;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console");

pub struct Scenario {
    node: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Scenario {
    /// Starts the scenario `name` of `FILE.ts`, which finds `given` under that name.
    pub fn start(world: &World, file: &str, name: &str, mut given: Value) -> Self {
        given["url"] = json!(world.admin.url);
        given["adminKey"] = json!(world.admin.api_key);
        given["agentKey"] = json!(world.agent.api_key);
        let mut node = Command::new("node");
        node.current_dir(FOLDER).args([&format!("build/{file}.js"), name]);
        node.env("TOOLSMITH_GIVEN", given.to_string()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut node = node.spawn().unwrap();
        Self { output: BufReader::new(node.stdout.take().unwrap()).lines(), node }
    }

    /// Waits until the scenario calls `cue(name)`.
    pub async fn until(&mut self, name: &str) {
        assert!(self.prints(Some(name)).await, "the scenario ended before its cue `{name}`");
    }

    pub async fn passes(mut self) {
        self.prints(None).await;
        assert!(self.node.wait().await.unwrap().success());
    }

    async fn prints(&mut self, cue: Option<&str>) -> bool {
        while let Some(line) = self.output.next_line().await.unwrap() {
            println!("{line}");
            if cue.is_some() && line.strip_prefix("cue: ") == cue {
                return true;
            }
        }
        false
    }
}
