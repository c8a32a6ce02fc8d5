//! A server that runs on this machine.

use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use utoipa::ToSchema;

use super::confinement::Folders;
use super::folder::Folder;
use super::launcher::Launch;
use super::package::Package;
use super::source::Environment;
use crate::{App, Result};

const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = LocalMcpServer)]
pub struct Local {
    pub package: Package,
    pub args: Vec<String>,
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub plain_env: Environment,
    #[serde(default)]
    pub folders: Folders,
    #[serde(default)]
    pub unconfined: bool,
}

impl Local {
    /// Whether this machine can run it as it is described.
    pub(super) fn check(&self, app: &App) -> Result<()> {
        if self.unconfined { Ok(()) } else { self.folders.check(app, &self.args) }
    }

    /// What starts it, with none of Toolsmith's variables. Installs it if need be.
    pub(super) async fn command(
        &self,
        app: &App,
        folder: &Folder,
        secret_env: &Environment,
    ) -> anyhow::Result<Command> {
        let installed = self.package.installed(folder).await?;
        let path = [&installed.program, &installed.runtime].map(|program| program.parent());
        let path = path.into_iter().flatten().map(PathBuf::from);
        let path = std::env::join_paths(path.chain(SYSTEM_PATH.map(PathBuf::from)))?;
        let mut env = Environment::new();
        for (name, value) in
            [("PATH", path), ("HOME", folder.home().into()), ("TMPDIR", folder.temporary().into())]
        {
            let value = value.into_string().ok().with_context(|| format!("{name} is not UTF-8"))?;
            env.insert(name.to_owned(), value);
        }
        env.extend(self.plain_env.clone().into_iter().chain(secret_env.clone()));
        let (program, args) = (installed.program, self.args.clone());
        let launch = Launch { program, args, env, working_folder: folder.home() };
        if self.unconfined {
            return Ok(launch.unconfined().into());
        }
        self.check(app)?;
        Ok(launch.confined(&self.folders.with_basics(app, folder, &installed.runtime)?)?.into())
    }
}
