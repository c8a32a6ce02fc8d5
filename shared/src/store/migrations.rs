//! Bringing a store's schema up to date.

use anyhow::anyhow;
use sqlx::migrate::{Migrate, MigrateError, Migrator};
use sqlx::{Executor, PgConnection};

static MIGRATIONS: Migrator = sqlx::migrate!("../migrations");
/// By default a table is vacuumed ever more rarely as it grows, and the dispatcher would wade through
/// the dead entries of its indexes. An operator's own settings stand.
const VACUUM_OFTEN: &str = "DO $$ BEGIN
    IF (SELECT reloptions FROM pg_class WHERE oid = 'builds'::regclass) IS NULL THEN
        ALTER TABLE builds SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
    END IF;
END $$";

pub(super) fn all() -> Vec<i64> {
    MIGRATIONS.iter().map(|migration| migration.version).collect()
}

/// Each migration commits whole. On PostgreSQL, processes take turns under an advisory lock.
pub(crate) async fn run(connection: &mut impl Migrate) -> anyhow::Result<()> {
    run_only(connection, &all()).await
}

/// With what the migrations cannot say, because SQLite runs them too.
pub(crate) async fn run_on_postgres(connection: &mut PgConnection) -> anyhow::Result<()> {
    run(connection).await?;
    connection.execute(VACUUM_OFTEN).await?;
    Ok(())
}

/// Makes the schema of the release that had these migrations.
pub(super) async fn run_only(
    connection: &mut impl Migrate,
    versions: &[i64],
) -> anyhow::Result<()> {
    if let Some(unknown) = versions.iter().find(|version| !MIGRATIONS.version_exists(**version)) {
        return Err(from_newer_release(*unknown));
    }
    let chosen = MIGRATIONS.iter().filter(|migration| versions.contains(&migration.version));
    let migrator = Migrator::with_migrations(chosen.cloned().collect());
    migrator.run_direct(None, connection, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => from_newer_release(version),
        other => other.into(),
    })
}

fn from_newer_release(version: i64) -> anyhow::Error {
    anyhow!(
        "a newer release of Toolsmith has changed it (migration {version}), and this one, {}, \
         cannot read it; upgrade, or restore a backup from before the change",
        env!("CARGO_PKG_VERSION")
    )
}
