//! The store: SQLite or PostgreSQL, behind one way to write a query.

mod batches;
mod many;
mod query;
mod values;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{PgPool, Postgres, Sqlite, SqlitePool, Transaction};

pub(crate) use batches::{Batched, Batches};
pub(crate) use many::{Many, row};
pub(crate) use query::{On, Query, sql};
pub use values::Json;
pub(crate) use values::{Arg, text_enum};

use crate::Result;
use crate::config::{Settings, given};
use crate::store::{Presence, migrations};

/// Room for every statement, with each size of those that take many rows.
const PREPARED_STATEMENTS: usize = 500;

pub(crate) enum Db {
    /// SQLite has one writer at a time, so waiting in line for one connection beats retrying.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
    },
    Postgres(PgPool),
}

/// Rolls back unless it is committed. Never hold one across outside I/O.
pub(crate) enum Tx {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Transaction<'static, Postgres>),
}

impl Db {
    pub async fn open(settings: &Settings, presence: &Presence) -> anyhow::Result<Self> {
        if let Some(url) = given(&settings.database_url) {
            let opened = Self::postgres(url, settings.lease(), presence).await;
            return opened.context("cannot open the database in TOOLSMITH_DATABASE_URL");
        }
        let folder = settings.data_dir()?;
        let opened = Self::sqlite(&folder, &settings.sqlite_file()?).await;
        opened.with_context(|| format!("cannot open the store in {}", folder.display()))
    }

    async fn sqlite(folder: &Path, file: &Path) -> anyhow::Result<Self> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        // sqlx takes no lock to migrate SQLite, and two processes may start together.
        let migration_lock = std::fs::File::create(folder.join("migration.lock"))?;
        migration_lock.lock()?;
        // The folder may be one that others can read. SQLite's other files take this one's mode.
        if !file.exists() {
            let mut private = std::fs::OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
            private.write(true).create_new(true).open(file)?;
        }

        let options = SqliteConnectOptions::new()
            .filename(file)
            .statement_cache_capacity(PREPARED_STATEMENTS)
            .busy_timeout(Duration::from_secs(30));
        let writing = options
            .clone()
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("temp_store", "MEMORY");
        let pool = |size| SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
        let writer = pool(1).connect_with(writing).await?;
        migrations::run(&mut *writer.acquire().await?).await?;
        let readers = pool(4).connect_lazy_with(options.pragma("query_only", "ON"));
        Ok(Self::Sqlite { readers, writer })
    }

    async fn postgres(url: &str, lease: Duration, presence: &Presence) -> anyhow::Result<Self> {
        ensure!(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "it must begin with postgres://; leave it unset to use SQLite"
        );
        // A frozen worker must lose its locks before another takes over its builds.
        let idle_ms = (lease / 2).as_millis().to_string();
        let options = url
            .parse::<PgConnectOptions>()?
            .statement_cache_capacity(PREPARED_STATEMENTS)
            .options([("idle_in_transaction_session_timeout", idle_ms.as_str())])
            .options([("client_min_messages", "warning")]);
        // A pool would retry for half a minute and then hide the cause.
        let mut first = <sqlx::PgConnection as sqlx::Connection>::connect_with(&options).await?;
        migrations::run(&mut first).await?;
        sqlx::Connection::close(first).await?;
        let pool = presence.hold_connections(PgPoolOptions::new().max_connections(16));
        Ok(Self::Postgres(pool.connect_lazy_with(options)))
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// For a write that is one statement. `&Db` itself only reads.
    pub fn writer(&self) -> On<'_> {
        match self {
            Self::Sqlite { writer, .. } => On::SqlitePool(writer),
            Self::Postgres(pool) => On::PostgresPool(pool),
        }
    }

    pub async fn begin(&self) -> Result<Tx> {
        Ok(match self {
            // A deferred transaction that reads and then writes fails instead of waiting.
            Self::Sqlite { writer, .. } => Tx::Sqlite(writer.begin_with("BEGIN IMMEDIATE").await?),
            Self::Postgres(pool) => Tx::Postgres(pool.begin().await?),
        })
    }

    /// Reads that all see the same moment.
    pub async fn snapshot(&self) -> Result<Tx> {
        Ok(match self {
            Self::Sqlite { readers, .. } => Tx::Sqlite(readers.begin().await?),
            Self::Postgres(pool) => Tx::Postgres(
                pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?,
            ),
        })
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { readers, writer } => {
                readers.close().await;
                writer.close().await;
            }
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(tx) => tx.commit().await?,
            Self::Postgres(tx) => tx.commit().await?,
        }
        Ok(())
    }
}
