//! Where a local server's package, home and temporary files are kept on this machine.

use std::fs::{DirBuilder, File, Permissions, TryLockError, remove_dir_all};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use tempfile::TempDir;

use crate::db::sql;
use crate::{App, Result};

const IN_USE: &str = "in-use.lock";
const LOCK_RETRY: Duration = Duration::from_millis(100);

/// It is not cleared away while any process on the machine holds one.
pub(super) struct Folder {
    path: PathBuf,
    /// In the system's own, because a path under the data folder is too long for a socket.
    temporary: TempDir,
    _in_use: File,
}

fn root(app: &App) -> anyhow::Result<PathBuf> {
    // Absolute, because a server runs in a folder of its own.
    let data = std::path::absolute(app.settings.data_dir()?)?;
    Ok(data.join("mcp-servers").join(&app.installation))
}

impl Folder {
    pub fn open(app: &App, server_id: &str) -> anyhow::Result<Self> {
        let path = root(app)?.join(server_id);
        let made = DirBuilder::new().mode(0o700).recursive(true).create(path.join("home"));
        made.with_context(|| format!("cannot create {}", path.display()))?;
        let in_use = File::create(path.join(IN_USE))?;
        in_use.try_lock_shared()?;
        let temporary =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        let temporary = temporary.context("cannot create a temporary folder")?;
        Ok(Self { path, temporary, _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn home(&self) -> PathBuf {
        self.path.join("home")
    }

    pub fn temporary(&self) -> &Path {
        self.temporary.path()
    }

    pub fn package(&self) -> PathBuf {
        self.path.join("package")
    }

    /// Keeps other processes from installing here until it is dropped.
    pub async fn install_lock(&self) -> anyhow::Result<File> {
        let lock = File::create(self.path.join("install.lock"))?;
        while !try_lock(&lock)? {
            tokio::time::sleep(LOCK_RETRY).await;
        }
        Ok(lock)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        make_writable(self.temporary());
    }
}

fn try_lock(file: &File) -> std::io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Deletes the folders of servers that were removed or replaced, or that never started.
pub(super) async fn clear_unused(app: &App) -> Result<()> {
    let Some(entries) = root(app).ok().and_then(|root| root.read_dir().ok()) else { return Ok(()) };
    let stored = || sql!("SELECT id FROM external_servers").column::<String>(&app.db);
    let is_among = |ids: &[String], path: &Path| ids.iter().any(|id| path.ends_with(id));
    let ids = stored().await?;
    for path in entries.flatten().map(|entry| entry.path()).filter(|path| !is_among(&ids, path)) {
        let Ok(lock) = File::open(path.join(IN_USE)) else { continue };
        // Asked again under the lock, because a trial may have been stored meanwhile.
        if try_lock(&lock).unwrap_or(false) && !is_among(&stored().await?, &path) {
            let removing = tokio::task::spawn_blocking(move || {
                remove(&path).unwrap_or_else(|why| tracing::warn!("cannot remove {path:?}: {why}"));
            });
            removing.await.context("cannot remove a server's folder")?;
        }
    }
    Ok(())
}

/// The lock goes last, because a later pass skips a folder that has none.
fn remove(folder: &Path) -> std::io::Result<()> {
    make_writable(folder);
    subfolders(folder).try_for_each(remove_dir_all)?;
    remove_dir_all(folder)
}

/// Only root can empty a read-only folder, such as those of Go's module cache.
fn make_writable(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        // If this matters, the removal fails and says so.
        let _ = std::fs::set_permissions(&folder, Permissions::from_mode(0o700));
        folders.extend(subfolders(&folder));
    }
}

/// Without links to folders.
fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn read_only_folders_are_removed_without_the_rights_of_root() {
        // Of this thread alone.
        caps::clear(None, caps::CapSet::Effective).unwrap();
        let server = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(server.path().join("home/cache/module")).unwrap();
        for (folder, mode) in [("home/cache", 0o555), ("home", 0)] {
            let mode = Permissions::from_mode(mode);
            std::fs::set_permissions(server.path().join(folder), mode).unwrap();
        }
        remove(server.path()).unwrap();
        assert!(!server.path().exists());
    }
}
