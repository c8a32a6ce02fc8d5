//! The store as a whole: its schema, who has it open, and copying, re-sealing and pruning it.

mod backup;
mod copy;
mod direct;
pub(crate) mod installation;
pub(crate) mod migrations;
mod presence;
pub mod retention;
mod rotation;
mod schema;

use anyhow::Context;
use sqlx::Connection;

pub use backup::{back_up, move_to_postgres, restore};
pub use copy::Copied;
pub(crate) use presence::Presence;
pub use rotation::{Rotated, rotate_key};

use crate::config::{Settings, given};
use crate::db::{CANNOT_OPEN_POSTGRES, connect_directly};

/// A mistyped folder or database must not become a new, empty store.
pub async fn require_existing(settings: &Settings) -> anyhow::Result<()> {
    if exists(settings).await? {
        return Ok(());
    }
    let (place, setting) = match given(&settings.database_url) {
        Some(_) => ("in that PostgreSQL database".to_owned(), "TOOLSMITH_DATABASE_URL"),
        None => (format!("at {}", settings.sqlite_file()?.display()), "TOOLSMITH_DATA_DIR"),
    };
    anyhow::bail!("there is no store {place}; run `toolsmith init`, or set {setting}")
}

async fn exists(settings: &Settings) -> anyhow::Result<bool> {
    let Some(url) = given(&settings.database_url) else {
        return Ok(settings.sqlite_file()?.exists());
    };
    let mut connection = connect_directly(url).await.context(CANNOT_OPEN_POSTGRES)?;
    let has_schema = sqlx::query_scalar("SELECT to_regclass('installation') IS NOT NULL");
    let has_schema = has_schema.fetch_one(&mut connection).await?;
    connection.close().await?;
    Ok(has_schema)
}
