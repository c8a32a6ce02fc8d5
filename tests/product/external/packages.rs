//! Packages that the tests make, and places from which the real npm and pip install them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tempfile::TempDir;

use super::server::SECRET;

/// Runs its arguments, which name the scripted server.
const PROGRAM: &str = "#!/bin/sh\nexec \"$@\"\n";

/// `@test/scripted` 1.0.0 in an npm registry on loopback, and `scripted` 1.0 in a folder of wheels.
pub struct Packages {
    folder: TempDir,
    registry_url: String,
}

impl Packages {
    pub async fn publish() -> Self {
        let folder = tempfile::tempdir().unwrap();
        make_wheel(folder.path());
        let registry_url = serve_npm_package(folder.path()).await;
        Self { folder, registry_url }
    }

    /// The operator's settings, which point the installers here and nowhere else.
    pub fn settings(&self) -> Vec<(&str, String)> {
        vec![
            ("PATH", std::env::var("PATH").unwrap()),
            ("NPM_CONFIG_REGISTRY", self.registry_url.clone()),
            ("PIP_NO_INDEX", "1".to_owned()),
            ("PIP_FIND_LINKS", self.folder.path().display().to_string()),
        ]
    }

    pub fn install_script_has_run(&self) -> bool {
        self.folder.path().join("ran").exists()
    }
}

#[cfg(target_os = "linux")]
pub fn can_confine() -> bool {
    use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::Truncate).is_ok()
}

#[cfg(not(target_os = "linux"))]
pub fn can_confine() -> bool {
    false
}

/// What adds one of them as `ext`, confined where that can be done.
pub fn server(registry: &str, name: &str, version: &str) -> serde_json::Value {
    let tests = std::env::current_exe().unwrap();
    let folders = if can_confine() { json!({"read": [tests]}) } else { json!({}) };
    json!({
        "key": "ext",
        registry: name,
        "version": version,
        "args": [tests, "--ignored", "--exact", "--quiet", "external::server::on_stdio"],
        "env": {"API_TOKEN": SECRET},
        "plain_env": {"REGION": "Europe/Lisbon"},
        "folders": folders,
        "unconfined": !can_confine(),
    })
}

pub fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn run(folder: &Path, line: &str) {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    assert!(command.args(words).current_dir(folder).status().unwrap().success(), "{line}");
}

fn make_wheel(folder: &Path) {
    for (file, text) in [
        ("data/scripts/scripted", PROGRAM),
        ("dist-info/METADATA", "Metadata-Version: 2.1\nName: scripted\nVersion: 1.0\n"),
        ("dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
        ("dist-info/RECORD", ""),
    ] {
        write(&folder.join(format!("scripted-1.0.{file}")), text);
    }
    let parts = "scripted-1.0.data scripted-1.0.dist-info";
    run(folder, &format!("python3 -m zipfile -c scripted-1.0-py3-none-any.whl {parts}"));
}

async fn serve_npm_package(folder: &Path) -> String {
    let manifest = json!({
        "name": "@test/scripted",
        "version": "1.0.0",
        "bin": {"mcp-scripted": "start"},
        "scripts": {"postinstall": format!("touch {}/ran", folder.display())},
    });
    write(&folder.join("package/package.json"), &manifest.to_string());
    write(&folder.join("package/start"), PROGRAM);
    run(folder, "tar czf package.tgz package");
    let archive = std::fs::read(folder.join("package.tgz")).unwrap();
    let describe = async move |headers: axum::http::HeaderMap| {
        let mut release = manifest.clone();
        let host = headers["host"].to_str().unwrap();
        release["dist"] = json!({"tarball": format!("http://{host}/package.tgz")});
        Json(json!({"name": release["name"], "versions": {"1.0.0": release}}))
    };
    let registry = Router::new().route("/package.tgz", get(async move || archive));
    crate::harness::serve(registry.fallback(describe)).await
}
