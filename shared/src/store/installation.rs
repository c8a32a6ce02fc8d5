//! The row that identifies a store, and proves which secret key is its own.

use super::Presence;
use crate::config::Settings;
use crate::db::{Db, sql};
use crate::ids;
use crate::vault::Vault;

#[derive(sqlx::FromRow)]
pub(crate) struct Installation {
    pub id: String,
    /// Nothing, sealed for `id`.
    pub secret_check: Vec<u8>,
}

impl Installation {
    pub(super) const SELECT: &str = "SELECT id, secret_check FROM installation";

    /// Makes it, and a key if need be, in a new store.
    pub async fn open(
        db: &Db,
        settings: &Settings,
        presence: &Presence,
    ) -> anyhow::Result<(String, Vault)> {
        presence.hold_folder(settings)?;
        if !sql!(Self::SELECT).finds(db).await? {
            let id = ids::new("ins");
            sql!(
                "INSERT INTO installation (singleton, id, secret_check) VALUES (1, $1, $2)
                 ON CONFLICT DO NOTHING",
                &id,
                Vault::for_new_store(settings)?.seal(&id, b""),
            )
            .run(db.writer())
            .await?;
        }
        let installation: Self = sql!(Self::SELECT).one(db).await?;
        let vault = Vault::of(&installation, settings)?;
        presence.insist_on(installation.secret_check);
        Ok((installation.id, vault))
    }

    pub fn is_sealed_by(&self, vault: &Vault) -> bool {
        vault.unseal(&self.id, &self.secret_check).is_ok()
    }
}
