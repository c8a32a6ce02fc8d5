//! Bringing a store's schema up to date.

use anyhow::anyhow;
use sqlx::migrate::{Migrate, MigrateError, Migrator};

static MIGRATIONS: Migrator = sqlx::migrate!("../migrations");

pub(super) fn all() -> Vec<i64> {
    MIGRATIONS.iter().map(|migration| migration.version).collect()
}

/// Each migration commits whole. On PostgreSQL, processes take turns under an advisory lock.
pub(crate) async fn run(connection: &mut impl Migrate) -> anyhow::Result<()> {
    run_only(connection, &all()).await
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
