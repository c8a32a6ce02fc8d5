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

pub use backup::{back_up, move_to_postgres, restore};
pub use copy::Copied;
pub(crate) use presence::Presence;
pub use rotation::{Rotated, rotate_key};

use crate::config::{Settings, given};

/// A mistyped folder must not become a new, empty store.
pub fn require_existing(settings: &Settings) -> anyhow::Result<()> {
    if given(&settings.database_url).is_none() {
        let path = settings.sqlite_file()?;
        anyhow::ensure!(
            path.exists(),
            "there is no store at {}; run `toolsmith init`, or set TOOLSMITH_DATA_DIR",
            path.display()
        );
    }
    Ok(())
}
