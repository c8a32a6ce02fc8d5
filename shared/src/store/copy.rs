//! Copying every row of one store into another, of either kind, and checking what arrived.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, ensure};
use futures::TryStreamExt;
use serde::Serialize;

use super::direct::{Cell, Direct};
use super::schema::{self, Table};

const BATCH_CELLS: usize = 500;
const BATCH_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug, Default, Serialize)]
pub struct Copied {
    /// By table.
    pub rows: BTreeMap<String, u64>,
}

/// The same for the same rows in any order.
#[derive(Default, PartialEq, Eq)]
struct Tally {
    rows: u64,
    checksum: u64,
}

impl Tally {
    fn add(&mut self, row: &[Cell]) {
        let mut hasher = DefaultHasher::new();
        row.hash(&mut hasher);
        self.rows += 1;
        self.checksum = self.checksum.wrapping_add(hasher.finish());
    }
}

/// Both have the same schema, and have begun a transaction. Whatever `target` held is replaced.
pub(super) async fn all(source: &mut Direct, target: &mut Direct) -> anyhow::Result<Copied> {
    let tables = schema::tables(&source.versions().await?).await?;
    for table in tables.iter().rev() {
        target.execute(&format!("DELETE FROM {}", table.name), Vec::new()).await?;
    }
    let mut copied = Copied::default();
    for table in &tables {
        let name = &table.name;
        let sent = send(source, target, table).await.with_context(|| format!("copying {name}"))?;
        ensure!(tally(target, table).await? == sent, "the copy of {name} differs from its source");
        copied.rows.insert(name.clone(), sent.rows);
    }
    Ok(copied)
}

async fn send(source: &mut Direct, target: &mut Direct, table: &Table) -> sqlx::Result<Tally> {
    let mut rows = source.rows(&table.name, &table.columns);
    let (mut sent, mut batch, mut batch_bytes) = (Tally::default(), Vec::new(), 0);
    while let Some(row) = rows.try_next().await? {
        sent.add(&row);
        batch_bytes += row.iter().map(|cell| cell.bytes().len()).sum::<usize>();
        batch.extend(row);
        if batch.len() >= BATCH_CELLS || batch_bytes >= BATCH_BYTES {
            insert(target, table, std::mem::take(&mut batch)).await?;
            batch_bytes = 0;
        }
    }
    if !batch.is_empty() {
        insert(target, table, batch).await?;
    }
    Ok(sent)
}

async fn insert(target: &mut Direct, table: &Table, cells: Vec<Cell>) -> sqlx::Result<()> {
    let places: Vec<_> = (1..=cells.len()).map(|number| format!("${number}")).collect();
    let rows: Vec<_> = places.chunks(table.columns.len()).map(|row| row.join(", ")).collect();
    let (name, columns) = (&table.name, schema::names(&table.columns));
    target
        .execute(&format!("INSERT INTO {name} ({columns}) VALUES ({})", rows.join("), (")), cells)
        .await
}

async fn tally(store: &mut Direct, table: &Table) -> sqlx::Result<Tally> {
    let (mut rows, mut tally) = (store.rows(&table.name, &table.columns), Tally::default());
    while let Some(row) = rows.try_next().await? {
        tally.add(&row);
    }
    Ok(tally)
}
