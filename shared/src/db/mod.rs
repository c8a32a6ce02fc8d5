//! The store: SQLite or PostgreSQL, behind one way to write a query.

mod batches;
mod many;
mod outage;
mod postgres;
mod query;
mod values;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{Sqlite, SqlitePool, Transaction};

pub(crate) use batches::{Batched, Batches};
pub(crate) use many::{Many, row};
pub(crate) use outage::is_outage;
pub use outage::outlast;
pub(crate) use postgres::connect_directly;
use postgres::{Postgres, Session};
pub(crate) use query::{On, Query, sql};
pub use values::Json;
pub(crate) use values::{Arg, text_enum};

use crate::Result;
use crate::config::{Settings, given};
use crate::store::{Presence, migrations};

/// Room for every statement, with each size of those that take many rows.
const PREPARED_STATEMENTS: usize = 500;
pub(crate) const CANNOT_OPEN_POSTGRES: &str = "cannot open the database in TOOLSMITH_DATABASE_URL";

pub(crate) enum Db {
    /// SQLite has one writer at a time, so waiting in line for one connection beats retrying.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
    },
    Postgres(Postgres),
}

/// Rolls back unless it is committed. Never hold one across outside I/O.
pub(crate) enum Tx {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Session),
}

impl Db {
    pub async fn open(settings: &Settings, presence: &Presence) -> anyhow::Result<Self> {
        if let Some(url) = given(&settings.database_url) {
            let opened = Postgres::open(url, settings.lease(), presence).await.map(Self::Postgres);
            return opened.context(CANNOT_OPEN_POSTGRES);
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
            Self::Postgres(pool) => Tx::Postgres(pool.begin("BEGIN").await?),
        })
    }

    /// Reads that all see the same moment.
    pub async fn snapshot(&self) -> Result<Tx> {
        Ok(match self {
            Self::Sqlite { readers, .. } => Tx::Sqlite(readers.begin().await?),
            Self::Postgres(pool) => {
                Tx::Postgres(pool.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
            }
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
    /// For statements that read whole tables.
    pub fn without_deadline(mut self) -> Self {
        if let Self::Postgres(session) = &mut self {
            session.lift_deadline();
        }
        self
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(tx) => tx.commit().await?,
            Self::Postgres(tx) => tx.commit().await?,
        }
        Ok(())
    }
}
