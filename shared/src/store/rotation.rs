//! Sealing every secret again under a new key, in one transaction.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use futures::TryStreamExt;
use serde::Serialize;

use super::direct::{Cell, Direct};
use super::presence::Alone;
use super::schema::{self, Table};
use super::{migrations, require_existing};
use crate::config::Settings;
use crate::vault::{KeyFile, Vault};

/// Each sealed column as its table, its name, and the column that holds the owner it is sealed for.
const SEALED: [(&str, &str, &str); 7] = [
    ("connections", "sealed_auth", "id"),
    ("external_servers", "sealed_secrets", "id"),
    ("idempotency", "made", "agent_id"),
    ("installation", "secret_check", "id"),
    ("oauth_authorizations", "sealed_verifier", "grant_id"),
    ("oauth_grants", "sealed_grant", "connection_id"),
    ("webhooks", "sealed_secret", "workspace_id"),
];

#[derive(Debug, Default, Serialize)]
pub struct Rotated {
    /// By table. Empty if the store had the new key already.
    pub resealed: BTreeMap<String, usize>,
    /// Where the key is kept in the data folder: the new one, and the old one for old backups.
    pub key_file: Option<PathBuf>,
    pub old_key_file: Option<PathBuf>,
}

/// A key that is kept in the data folder is generated, unless one is given.
pub async fn rotate_key(settings: &Settings, new_key: Option<&str>) -> anyhow::Result<Rotated> {
    require_existing(settings).await?;
    let key_file = KeyFile::of(settings)?;
    let new = match (new_key, &key_file) {
        (Some(key), _) => Vault::from_base64(key).context("TOOLSMITH_NEW_SECRET_KEY")?,
        (None, Some(_)) => Vault::random(),
        // A key that was only printed would be lost with the terminal.
        (None, None) => anyhow::bail!(
            "make the new key with `openssl rand -base64 32`, store it safely, and give it in \
             TOOLSMITH_NEW_SECRET_KEY"
        ),
    };
    let mut alone = Alone::open(settings).await?;
    let store = &mut alone.store;
    store.begin().await?;
    let installation = store.installation().await?;
    let old = Vault::of(&installation, settings);
    if installation.is_sealed_by(&new) {
        ensure!(old.is_err() || key_file.is_some(), "the new key is the same as the old one");
        return Ok(Rotated::default());
    }
    let old = old?;

    let mut rotated = Rotated::default();
    for table in schema::tables(&migrations::all()).await? {
        for (_, column, owner) in SEALED.iter().filter(|(name, ..)| *name == table.name) {
            let count = reseal(store, &table, column, owner, &old, &new).await;
            let count = count.with_context(|| format!("the key is unchanged; {}", table.name))?;
            *rotated.resealed.entry(table.name.clone()).or_default() += count;
        }
    }
    rotated.old_key_file = key_file.as_ref().map(|file| file.prepare(&old, &new)).transpose()?;
    store.commit().await?;
    rotated.key_file = key_file.as_ref().map(KeyFile::adopt_prepared).transpose()?;
    alone.store.close().await?;
    Ok(rotated)
}

async fn reseal(
    store: &mut Direct,
    table: &Table,
    column: &str,
    owner: &str,
    old: &Vault,
    new: &Vault,
) -> anyhow::Result<usize> {
    let named = |name: &str| table.columns.iter().find(|column| column.name == name).cloned();
    let keys: Vec<_> = table.columns.iter().filter(|column| column.is_key).cloned().collect();
    let places: Vec<_> = (2..keys.len() + 2).map(|number| format!("${number}")).collect();
    let (name, key_names, places) = (&table.name, schema::names(&keys), places.join(", "));
    let update = format!("UPDATE {name} SET {column} = $1 WHERE ({key_names}) = ({places})");

    let columns: Vec<_> = named(column).into_iter().chain(keys).chain(named(owner)).collect();
    let mut rows: Vec<_> = store.rows(name, &columns).try_collect().await?;
    rows.retain(|row| !matches!(row[0], Cell::Bytea(None)));
    let count = rows.len();
    for mut row in rows {
        let owner = row.pop().context("a row has its owner")?;
        let owner = str::from_utf8(owner.bytes())?;
        row[0] = Cell::Bytea(Some(new.seal(owner, &old.unseal(owner, row[0].bytes())?)));
        store.execute(&update, row).await?;
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOT_SEALED: [(&str, &str); 2] =
        [("build_writes", "response_body"), ("documents", "body")];

    #[tokio::test]
    async fn every_column_of_bytes_is_rotated_or_known_not_to_be_sealed() {
        let tables = schema::tables(&migrations::all()).await.unwrap();
        let mut found = Vec::new();
        for table in &tables {
            let bytes = table.columns.iter().filter(|column| column.kind == schema::Kind::Bytea);
            found.extend(bytes.map(|column| (table.name.as_str(), column.name.as_str())));
        }
        let mut listed =
            [&SEALED.map(|(table, column, _)| (table, column))[..], &NOT_SEALED].concat();
        found.sort();
        listed.sort();
        assert_eq!(found, listed, "add a new column of bytes to SEALED or NOT_SEALED");
    }
}
