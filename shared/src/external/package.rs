//! One exact release on npm or PyPI: naming it, installing it, and finding its program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use regex::{Regex, regex};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;
use utoipa::ToSchema;

use super::folder::Folder;
use crate::{Error, Result, text};

const INSTALL_TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_NAME_BYTES: usize = 214;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Registry {
    Npm,
    Pypi,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Package {
    pub registry: Registry,
    pub name: String,
    pub version: String,
    pub command: Option<String>,
}

pub(super) struct Installed {
    pub program: PathBuf,
    /// The `node` or `python` that runs it, with no link or shim in between.
    pub runtime: PathBuf,
}

impl Package {
    pub(super) fn checked(
        registry: Registry,
        name: &str,
        version: &str,
        command: Option<String>,
    ) -> Result<Self> {
        let (field, name_pattern, version_pattern) = match registry {
            Registry::Npm => (
                "npm",
                regex!(r"^(@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*$"),
                regex!(r"^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$"),
            ),
            Registry::Pypi => (
                "pypi",
                regex!(r"^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$"),
                regex!(
                    r"^([0-9]+!)?[0-9]+(\.[0-9]+)*((a|b|rc)[0-9]+)?(\.post[0-9]+)?(\.dev[0-9]+)?$"
                ),
            ),
        };
        // What npm and pip would read as a file to install, and not as a name to look up.
        let archive = regex!(r"(?i)\.(tgz|tbz|txz|tlz|tar|gz|bz2|xz|lz|lzma|zip|whl)$");
        let command_pattern = regex!(r"^[A-Za-z0-9][A-Za-z0-9._-]*$");
        let check = |field: &str, given: &str, pattern: &Regex, rule: &str| {
            let given = given.trim();
            let fits = given.len() <= MAX_NAME_BYTES && pattern.is_match(given);
            if fits && !archive.is_match(given) {
                return Ok(given.to_owned());
            }
            let message = format!("`{field}` must be {rule}, but is {:?}.", text::clip(given, 80));
            Err(Error::invalid("invalid_package", field, message))
        };
        let only_a_name = "only a package's name, with no version, URL or path";
        let pinned = "one exact version such as 1.2.3, not a range or a tag";
        let program = "the bare name of one of the package's programs";
        Ok(Self {
            registry,
            name: check(field, name, name_pattern, only_a_name)?,
            version: check("version", version, version_pattern, pinned)?,
            command: command
                .map(|given| check("command", &given, command_pattern, program))
                .transpose()?,
        })
    }

    /// Installs it if need be.
    pub(super) async fn installed(&self, folder: &Folder) -> anyhow::Result<Installed> {
        let installing = tokio::time::timeout(INSTALL_TIME_LIMIT, self.install_once(folder));
        let installed = installing.await.context("it takes over five minutes").flatten();
        installed.with_context(|| format!("cannot install {} {}", self.name, self.version))?;

        let place = folder.package();
        let (programs, runtime) = match self.registry {
            Registry::Npm => {
                // The one on the PATH may be a version manager's shim. It is asked outside the
                // package, where a PATH with `node_modules/.bin` in it finds nothing.
                let mut node = installer("node", folder.path());
                let node = run(node.args(["-p", "process.execPath"])).await?;
                (place.join("node_modules/.bin"), PathBuf::from(node))
            }
            // Not asked, because it would run the package's start-up files, unconfined.
            Registry::Pypi => (place.join("bin"), place.join("bin/python")),
        };
        let runtime = runtime.canonicalize().with_context(|| format!("cannot find {runtime:?}"))?;
        let name = self.program_name(&place)?;
        let program = programs.join(&name);
        ensure!(program.is_file(), "{} has no program `{name}`; name one in `command`", self.name);
        Ok(Installed { program, runtime })
    }

    async fn install_once(&self, folder: &Folder) -> anyhow::Result<()> {
        let _lock = folder.install_lock().await?;
        let (place, Self { name, version, .. }) = (folder.package(), self);
        let finished = place.join("installed");
        if finished.exists() {
            return Ok(());
        }
        if place.exists() {
            tokio::fs::remove_dir_all(&place).await?;
        }
        tokio::fs::create_dir(&place).await?;
        match self.registry {
            Registry::Npm => {
                let cache = tempfile::tempdir_in(&place)?;
                let mut npm = installer("npm", &place);
                // A dependency from Git runs its `prepare` script whatever the other flag says.
                npm.args(["install", "--ignore-scripts", "--allow-git=none", "--prefix=."]);
                npm.args(["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]);
                run(npm.arg("--cache").arg(cache.path()).arg(format!("{name}@{version}"))).await?;
            }
            Registry::Pypi => {
                run(installer("python3", &place).args(["-m", "venv", "."])).await?;
                let mut pip = installer(place.join("bin/python"), &place);
                // Only wheels, because building from source runs the package's own code.
                pip.args(["-m", "pip", "install", "--only-binary=:all:", "--no-cache-dir"]);
                pip.args(["--quiet", "--no-input", "--disable-pip-version-check"]);
                run(pip.arg(format!("{name}=={version}"))).await?;
            }
        }
        Ok(tokio::fs::write(finished, "").await?)
    }

    /// The one that was asked for, or an npm package's only one, or the one named after it.
    fn program_name(&self, place: &Path) -> anyhow::Result<String> {
        if let Some(command) = &self.command {
            return Ok(command.clone());
        }
        if self.registry == Registry::Npm {
            let manifest = place.join("node_modules").join(&self.name).join("package.json");
            let manifest: Value = serde_json::from_slice(&std::fs::read(manifest)?)?;
            let names = manifest["bin"].as_object().into_iter().flat_map(|bin| bin.keys());
            if let [only] = names.collect::<Vec<_>>()[..] {
                return Ok(only.clone());
            }
        }
        Ok(self.name.rsplit('/').next().unwrap_or_default().to_owned())
    }
}

fn installer(program: impl Into<OsString>, place: &Path) -> Command {
    // The operator's variables that say where npm and pip are, and how they reach a registry.
    let passed_on = regex!(
        r"(?i)^(PATH|HOME|TMPDIR|(NPM_CONFIG|PIP|PYENV|SSL_CERT)_.*|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|(HTTPS?|NO)_PROXY)$"
    );
    let variables =
        std::env::vars_os().filter(|(name, _)| passed_on.is_match(&name.to_string_lossy()));
    let mut command = Command::new(program.into());
    command.env_clear().envs(variables).current_dir(place).stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Gives what it prints.
async fn run(command: &mut Command) -> anyhow::Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let output = command.output().await;
    let output = output.with_context(|| format!("cannot start {program}; is it on the PATH?"))?;
    let said = [&output.stderr[..], &output.stdout].concat();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&said).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
