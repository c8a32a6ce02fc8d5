//! Every process holds a shared lock on its store. Rotating the key, restoring and moving take it
//! alone, so nothing writes beside them, and nothing goes on with the key from before.

use std::fs::{File, TryLockError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, bail};
use sqlx::PgConnection;

use super::direct::Direct;
use super::installation::Installation;
use super::migrations;
use crate::config::{Settings, given};
use crate::db::Db;

/// PostgreSQL keeps advisory locks apart by database.
const LOCK_ID: i64 = i64::from_be_bytes(*b"toolsmth");
/// PostgreSQL takes a moment to notice that a process has gone.
const ATTEMPTS: u32 = 30;
const RETRY_AFTER: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub(crate) struct Presence {
    folder_lock: Arc<OnceLock<File>>,
    secret_check: Arc<OnceLock<Vec<u8>>>,
}

impl Presence {
    /// For SQLite. Waits while another has the store alone.
    pub(super) fn hold_folder(&self, settings: &Settings) -> anyhow::Result<()> {
        if given(&settings.database_url).is_none() {
            let file = lock_file(settings)?;
            file.lock_shared()?;
            self.folder_lock.get_or_init(|| file);
        }
        Ok(())
    }

    pub(super) fn insist_on(&self, secret_check: Vec<u8>) {
        self.secret_check.get_or_init(|| secret_check);
    }

    /// For PostgreSQL, where each connection holds the lock. A process that was cut off held none,
    /// so the key may have changed meanwhile.
    pub async fn admit(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let lock = sqlx::query("SELECT pg_advisory_lock_shared($1)").bind(LOCK_ID);
        lock.execute(&mut *connection).await?;
        let Some(expected) = self.secret_check.get() else { return Ok(()) };
        let now: Installation = sqlx::query_as(Installation::SELECT).fetch_one(connection).await?;
        if now.secret_check == *expected {
            return Ok(());
        }
        let why = "the store's secret key has changed; restart with the new TOOLSMITH_SECRET_KEY";
        // The pool reports only that it got no connection.
        tracing::error!("{why}");
        Err(sqlx::Error::Configuration(why.into()))
    }
}

/// The store, while no other process has it open.
pub(super) struct Alone {
    pub store: Direct,
    _folder_lock: Option<File>,
}

impl Alone {
    /// Makes the store if there is none, and brings its schema up to date.
    pub async fn open(settings: &Settings) -> anyhow::Result<Self> {
        if !super::exists(settings).await? {
            Db::open(settings, &Presence::default()).await?.close().await;
        }
        let mut alone = Self::lock(settings, Direct::open(settings).await?).await?;
        alone.store.migrate(&migrations::all()).await.context("cannot open the store")?;
        Ok(alone)
    }

    async fn lock(settings: &Settings, mut store: Direct) -> anyhow::Result<Self> {
        for _ in 0..ATTEMPTS {
            match &mut store {
                Direct::Sqlite(_) => {
                    let file = lock_file(settings)?;
                    match file.try_lock() {
                        Ok(()) => return Ok(Self { store, _folder_lock: Some(file) }),
                        Err(TryLockError::WouldBlock) => {}
                        Err(TryLockError::Error(error)) => return Err(error.into()),
                    }
                }
                Direct::Postgres(connection) => {
                    let lock = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(LOCK_ID);
                    if lock.fetch_one(connection).await? {
                        return Ok(Self { store, _folder_lock: None });
                    }
                }
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
        bail!(
            "another process has the store open; stop every `toolsmith serve`, `api`, `worker` \
             and `mcp` that uses it, and try again"
        )
    }
}

fn lock_file(settings: &Settings) -> anyhow::Result<File> {
    let path = settings.data_dir()?.join("in-use.lock");
    let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
    file.with_context(|| format!("cannot open {}", path.display()))
}
