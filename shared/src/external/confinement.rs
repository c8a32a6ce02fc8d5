//! What a local server may reach on this machine.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::folder::Folder;
use super::launcher;
use crate::{App, Error, Result};

const SYSTEM: [&str; 13] = [
    "/bin",
    "/etc",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib64",
    "/nix/store",
    // The kernel keeps the memory, environment and files of other processes from a confined one.
    "/proc",
    // Where `/etc/resolv.conf` often leads.
    "/run/systemd/resolve",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
];
/// They may be links to a place outside [`SYSTEM`].
const LINKED_SETTINGS: [&str; 2] = ["/etc/hosts", "/etc/resolv.conf"];
/// Not `/dev/pts` or `/dev/shm`, where Landlock cannot tell a server's files from other processes'.
const DEVICES: [&str; 6] =
    ["/dev/full", "/dev/null", "/dev/ptmx", "/dev/random", "/dev/urandom", "/dev/zero"];
/// Of the folder that a runtime is installed in.
const RUNTIME_PARTS: [&str; 3] = ["lib", "lib64", "ssl"];

/// Absolute paths of folders, each with all that is in it, or of single files.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = McpServerFolders)]
pub struct Folders {
    /// It may read these, and run programs in them.
    #[schema(value_type = Vec<String>)]
    pub read: Vec<PathBuf>,
    /// It may also change these.
    #[schema(value_type = Vec<String>)]
    pub write: Vec<PathBuf>,
}

impl Folders {
    pub fn is_empty(&self) -> bool {
        self.read.is_empty() && self.write.is_empty()
    }

    /// Whether this machine can hold a server to them. Asked at every start, since paths change.
    pub(super) fn check(&self, app: &App, args: &[String]) -> Result<()> {
        let private = private_paths(app)?;
        for (field, paths) in [("folders.read", &self.read), ("folders.write", &self.write)] {
            for path in paths {
                check_named(path, &private).map_err(|why| {
                    Error::invalid("invalid_folder", field, format!("`{field}`: {path:?} {why}."))
                })?;
            }
        }
        let values = args.iter().flat_map(|arg| [arg, arg.split_once('=').unwrap_or_default().1]);
        if let Some(path) = values.map(Path::new).find(|path| self.leaves_out(path)) {
            let message = format!(
                "`args` names {path:?}, which the server could not open. Add it to `folders.read` \
                 or `folders.write`."
            );
            return Err(Error::invalid("invalid_folder", "args", message));
        }
        launcher::check_support().map_err(|why| {
            let message = format!(
                "This system cannot confine a local server: {why}. To run it with all the rights \
                 of Toolsmith's user, who can read the secret key, set `unconfined`."
            );
            Error::invalid("cannot_confine", "unconfined", message)
        })
    }

    fn leaves_out(&self, path: &Path) -> bool {
        let named = self.read.iter().chain(&self.write).map(PathBuf::as_path);
        let mut reached = named.chain(SYSTEM.into_iter().chain(DEVICES).map(Path::new));
        path.is_absolute()
            && path.canonicalize().is_ok_and(|path| !reached.any(|other| overlap(&path, other)))
    }

    /// With what every server needs. `runtime` is the program that runs it, such as `node`.
    pub(super) fn with_basics(&self, app: &App, own: &Folder, runtime: &Path) -> Result<Self> {
        let shared = (SYSTEM.into_iter().chain(LINKED_SETTINGS).map(PathBuf::from))
            .chain(libraries(runtime).context("a runtime is in a folder")?)
            .chain([runtime.to_owned()]);
        let private = private_paths(app)?;
        let shared =
            shared.flat_map(|path| path.canonicalize()).flat_map(|it| around(it, &private));
        let mut reach = self.clone();
        reach.read.extend(shared.chain([own.package()]));
        reach.write.extend(DEVICES.map(PathBuf::from));
        reach.write.extend([own.home(), own.temporary().to_owned()]);
        Ok(reach)
    }
}

/// In a home, as for `~/bin/node`, only what is named after the runtime: the rest is the user's.
fn libraries(runtime: &Path) -> Option<Vec<PathBuf>> {
    let (programs, name) = (runtime.parent()?, runtime.file_name()?.to_str()?);
    let parts = RUNTIME_PARTS.map(|part| programs.with_file_name(part));
    let home = dirs::home_dir().and_then(|home| home.canonicalize().ok());
    if home.as_deref() != programs.parent() {
        return Some(parts.into());
    }
    let entries = parts.iter().flat_map(|part| part.read_dir()).flatten().flatten();
    let its_own = entries.filter(|entry| entry.file_name().to_string_lossy().contains(name));
    Some(its_own.map(|entry| entry.path()).collect())
}

/// The data folder, which also holds every server's home, the cache folder, and secrets' files.
fn private_paths(app: &App) -> anyhow::Result<Vec<PathBuf>> {
    let folders = [app.settings.data_dir()?].into_iter().chain(app.settings.cache_dir());
    // Either may be still to be created.
    let resolved = |path: PathBuf| {
        let path = std::path::absolute(path).ok()?;
        let under =
            |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
        path.ancestors().find_map(under)
    };
    let paths = folders.chain(app.settings.secret_files.iter().cloned()).map(resolved);
    paths.collect::<Option<_>>().context("cannot find the data or cache folder")
}

fn check_named(path: &Path, private: &[PathBuf]) -> Result<(), String> {
    if !path.is_absolute() {
        return Err("must start with `/`".to_owned());
    }
    let real = path.canonicalize().map_err(|why| format!("cannot be found: {why}"))?;
    if let Some(private) = private.iter().find(|private| overlap(&real, private)) {
        return Err(format!(
            "would open Toolsmith's own {private:?}, which no server may read. Name a folder \
             apart from it"
        ));
    }
    // A server that can change the link would choose what it reaches after its next start.
    if real != path {
        return Err(format!("leads to {real:?}. Name that instead"));
    }
    Ok(())
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// Paths that cover `path` but for what is private, since Landlock can only allow.
fn around(path: PathBuf, private: &[PathBuf]) -> Vec<PathBuf> {
    if !private.iter().any(|private| overlap(&path, private)) {
        return vec![path];
    }
    if private.iter().any(|private| path.starts_with(private)) {
        return Vec::new();
    }
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !entry.is_symlink()).flat_map(|entry| around(entry, private)).collect()
}
