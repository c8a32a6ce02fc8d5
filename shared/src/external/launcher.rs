//! Starts a program that the kernel holds to some paths.
//!
//! A process of Toolsmith's own gives up its rights and then becomes the program. A thread could do
//! that too, but while it lived the program could read Toolsmith's memory through it.

use std::convert::Infallible;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::confinement::Folders;
use super::source::Environment;
use crate::own_program;

pub(super) use kernel::check_support;

pub(crate) const ARGUMENT: &str = "--launch-confined";
/// Holds the [`Launch`], so that the program's secrets are in no command line, and its variables,
/// such as `LD_PRELOAD`, do not act on the launcher.
const VARIABLE: &str = "LAUNCH";

#[derive(Serialize, Deserialize)]
pub(super) struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Environment,
    pub working_folder: PathBuf,
}

impl Launch {
    pub fn unconfined(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env).current_dir(&self.working_folder);
        command
    }

    pub fn confined(&self, reach: &Folders) -> anyhow::Result<Command> {
        let mut launcher = own_program::command(ARGUMENT).context("there is no launcher")?;
        launcher.env(VARIABLE, serde_json::to_string(&(self, reach))?);
        Ok(launcher)
    }
}

/// Returns only if the program cannot be started.
pub(crate) fn serve() -> ExitCode {
    let Err(why) = become_program();
    eprintln!("{why:#}");
    ExitCode::FAILURE
}

fn become_program() -> anyhow::Result<Infallible> {
    let (launch, reach): (Launch, Folders) = serde_json::from_str(&std::env::var(VARIABLE)?)?;
    kernel::confine(&reach).context("it cannot be confined")?;
    Err(launch.unconfined().exec()).context("its program cannot be started")
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::os::fd::RawFd;

    use anyhow::Context;
    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        Scope, path_beneath_rules,
    };

    use super::Folders;

    /// Before this one, any file could still be emptied.
    const OLDEST: ABI = ABI::V3;
    const NEWEST: ABI = ABI::V9;

    fn required() -> anyhow::Result<Ruleset> {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let ruleset = strict.handle_access(AccessFs::from_all(OLDEST)).ok();
        ruleset.context("that takes Linux 6.2 or later, with Landlock enabled")
    }

    pub fn check_support() -> anyhow::Result<()> {
        required().map(drop)
    }

    pub fn confine(reach: &Folders) -> anyhow::Result<()> {
        close_inherited().context("cannot list its open files")?;
        // Root's capabilities lead around Landlock, as by loading a kernel module. They do not come
        // back with the next program, because `restrict_self` forbids new privileges.
        caps::clear(None, caps::CapSet::Permitted)?;
        required()?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(NEWEST))?
            .scope(Scope::from_all(NEWEST))?
            .create()?
            .add_rules(path_beneath_rules(&reach.read, AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(&reach.write, AccessFs::from_all(NEWEST)))?
            .restrict_self()?;
        Ok(())
    }

    /// Landlock does not govern a file that is open already. The launcher has none of its own.
    fn close_inherited() -> std::io::Result<()> {
        let entries = std::fs::read_dir("/proc/self/fd")?.flatten();
        let open: Vec<RawFd> =
            entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
        for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
            // One was the listing's own, and is closed already.
            let _ = nix::unistd::close(descriptor);
        }
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn check_support() -> anyhow::Result<()> {
        anyhow::bail!("that takes Linux")
    }

    pub fn confine(_: &super::Folders) -> anyhow::Result<()> {
        check_support()
    }
}
