//! Where a local server's package and home are kept on this machine.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use crate::db::sql;
use crate::{App, Result};

const IN_USE: &str = "in-use.lock";
const LOCK_RETRY: Duration = Duration::from_millis(100);

/// It is not cleared away while any process on the machine holds one.
pub(super) struct Folder {
    path: PathBuf,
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
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(path.join("home"));
        made.with_context(|| format!("cannot create {}", path.display()))?;
        let in_use = File::create(path.join(IN_USE))?;
        in_use.try_lock_shared()?;
        Ok(Self { path, _in_use: in_use })
    }

    pub fn home(&self) -> PathBuf {
        self.path.join("home")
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
            let removed = tokio::fs::remove_dir_all(&path).await;
            removed.with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(())
}
