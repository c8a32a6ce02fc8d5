//! A backup is a SQLite file, whichever database it came from. So backing up, restoring and moving
//! to PostgreSQL are all one copy.

use std::path::Path;

use anyhow::{Context, ensure};
use sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use tempfile::NamedTempFile;

use super::copy::{self, Copied};
use super::direct::Direct;
use super::presence::Alone;
use super::{migrations, require_existing};
use crate::config::{Settings, given};
use crate::vault::Vault;

/// The processes that are listed belong to the store that was copied.
const FORGET_SERVERS: &str = "DELETE FROM servers";
/// Work that was open at the backup may have been done since, and must not send its writes again.
const END_OPEN_WORK: [&str; 2] = [
    "UPDATE builds SET cancel_requested = TRUE, brief_hash = '', lease_until = 0
     WHERE ended_at IS NULL",
    "UPDATE runs SET deadline = 0 WHERE deadline IS NOT NULL",
];

/// Only reads, so a newer release backs a store up without upgrading it. The file appears whole.
pub async fn back_up(settings: &Settings, file: &Path) -> anyhow::Result<Copied> {
    ensure!(!file.exists(), "{} exists already; name a new file", file.display());
    require_existing(settings).await?;
    let mut store = Direct::open(settings).await?;
    store.begin().await?;
    let versions = store.versions().await.context("cannot read the store")?;

    let unwritable = || format!("cannot write {}", file.display());
    let folder = std::path::absolute(file)?.with_file_name("");
    let partial = NamedTempFile::with_suffix_in(".partial", folder).with_context(unwritable)?;
    let mut backup = scratch(&partial).await?;
    backup.migrate(&versions).await.context("cannot back up this store")?;
    backup.begin().await?;
    let copied = copy::all(&mut store, &mut backup).await?;
    backup.commit().await?;
    backup.close().await?;
    store.close().await?;
    partial.as_file().sync_all().with_context(unwritable)?;
    partial.persist_noclobber(file).map_err(|failed| failed.error).with_context(unwritable)?;
    Ok(copied)
}

pub async fn restore(settings: &Settings, file: &Path) -> anyhow::Result<Copied> {
    ensure!(file.is_file(), "there is no file at {}", file.display());
    let unreadable = || format!("{} is not a whole backup from `toolsmith backup`", file.display());
    let opened = Direct::sqlite(file, |options| options.read_only(true)).await;
    let mut backup = opened.with_context(unreadable)?;
    let versions = backup.versions().await.with_context(unreadable)?;
    Vault::of(&backup.installation().await.with_context(unreadable)?, settings)
        .context("a backup needs the secret key that its store had when it was made")?;

    let upgraded;
    if versions != migrations::all() {
        upgraded = NamedTempFile::new()?;
        std::io::copy(&mut std::fs::File::open(file)?, &mut upgraded.as_file())?;
        backup = scratch(&upgraded).await?;
        backup.migrate(&migrations::all()).await.context("cannot restore this backup")?;
    }
    fill(settings, &mut backup, &END_OPEN_WORK).await
}

/// From the data folder to `TOOLSMITH_DATABASE_URL`. Gives the secret key too, which PostgreSQL's
/// processes need as a setting.
pub async fn move_to_postgres(settings: &Settings) -> anyhow::Result<(Copied, String)> {
    ensure!(
        given(&settings.database_url).is_some(),
        "name the PostgreSQL database to move to, in TOOLSMITH_DATABASE_URL"
    );
    let on_sqlite = settings.clone().on_own_store(settings.data_dir()?);
    require_existing(&on_sqlite).await?;
    let mut source = Alone::open(&on_sqlite).await?;
    let vault = Vault::of(&source.store.installation().await?, &on_sqlite)?;
    let copied = fill(settings, &mut source.store, &[]).await?;
    source.store.close().await?;
    Ok((copied, vault.key().to_owned()))
}

/// In one transaction, so a store that is not filled whole stays empty.
async fn fill(settings: &Settings, source: &mut Direct, then: &[&str]) -> anyhow::Result<Copied> {
    let mut target = Alone::open(settings).await?;
    let store = &mut target.store;
    source.begin().await?;
    store.begin().await?;
    let empty_one = match store {
        Direct::Sqlite(_) => "a new folder in TOOLSMITH_DATA_DIR",
        Direct::Postgres(_) => "a new database in TOOLSMITH_DATABASE_URL",
    };
    ensure!(
        !store.holds_data().await?,
        "the store to be filled holds data, which is never overwritten; name {empty_one}"
    );
    let copied = copy::all(source, store).await.context("nothing was stored")?;
    for statement in [FORGET_SERVERS].iter().chain(then) {
        store.execute(statement, Vec::new()).await?;
    }
    store.commit().await?;
    target.store.close().await?;
    Ok(copied)
}

/// A file that is thrown away unless it is finished needs no journal.
async fn scratch(file: &NamedTempFile) -> anyhow::Result<Direct> {
    Direct::sqlite(file.path(), |options| {
        options.journal_mode(SqliteJournalMode::Off).synchronous(SqliteSynchronous::Off)
    })
    .await
}
