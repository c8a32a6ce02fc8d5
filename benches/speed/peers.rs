//! The programs that Toolsmith is compared with. Each is installed when it is first needed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::harness::TOKEN;

/// `action` is `serve` or `load`.
pub fn fastmcp(action: &str, spec: &Path, base_url: &str) -> Command {
    let folder = installed("fastmcp");
    let mut command = Command::new(folder.join("venv/bin/python"));
    command.arg(folder.join("from_openapi.py")).arg(action).arg(spec).args([base_url, TOKEN]);
    command.env("FASTMCP_CHECK_FOR_UPDATES", "off").env("FASTMCP_LOG_LEVEL", "ERROR");
    command
}

pub fn isolated_vm() -> Command {
    let mut command = Command::new("node");
    command.arg("--no-node-snapshot").arg(installed("isolated-vm").join("build/isolate.js"));
    command
}

pub fn github_spec() -> PathBuf {
    installed("github-spec").join("github.json")
}

/// Runs a peer to its end, and reads the JSON that it prints.
pub fn report(command: &mut Command) -> Value {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "the peer failed");
    serde_json::from_slice(&output.stdout).unwrap()
}

pub fn seconds(number: &Value) -> Duration {
    Duration::from_secs_f64(number.as_f64().unwrap())
}

fn installed(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    let mut install = Command::new("benches/speed/peers/install");
    let status = install.arg(&folder).arg(name).stdout(std::io::stderr()).status().unwrap();
    assert!(status.success(), "cannot install {name}");
    folder
}
