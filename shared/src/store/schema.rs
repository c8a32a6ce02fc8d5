//! A release's tables, read from the catalogue of an empty SQLite store. PostgreSQL's are the same,
//! and anything else in its database is not ours.

use anyhow::Context;
use sqlx::{Connection, SqliteConnection};

use super::migrations;

pub(super) struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    parents: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub kind: Kind,
    pub is_key: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub(super) enum Kind {
    Bigint,
    Text,
    Boolean,
    Bytea,
}

/// Each after those that it refers to.
pub(super) async fn tables(versions: &[i64]) -> anyhow::Result<Vec<Table>> {
    let mut model = SqliteConnection::connect("sqlite::memory:").await?;
    migrations::run_only(&mut model, versions).await?;
    let names = sqlx::query_scalar(
        "SELECT name FROM sqlite_schema
         WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> '_sqlx_migrations'",
    );
    let mut unplaced = Vec::new();
    for name in names.fetch_all(&mut model).await? {
        unplaced.push(table(&mut model, name).await?);
    }
    let mut tables: Vec<Table> = Vec::new();
    while !unplaced.is_empty() {
        let is_placed = |name: &String| tables.iter().any(|table| table.name == *name);
        let next = unplaced.iter().position(|table| table.parents.iter().all(is_placed));
        tables.push(unplaced.remove(next.context("tables refer to each other in a circle")?));
    }
    Ok(tables)
}

async fn table(model: &mut SqliteConnection, name: String) -> anyhow::Result<Table> {
    let parents = sqlx::query_scalar(r#"SELECT "table" FROM pragma_foreign_key_list($1)"#);
    let parents = parents.bind(&name).fetch_all(&mut *model).await?;
    let columns = sqlx::query_as("SELECT name, type, pk > 0 FROM pragma_table_info($1)");
    let columns: Vec<(String, String, bool)> = columns.bind(&name).fetch_all(model).await?;
    let columns = columns.into_iter().map(|(column, kind, is_key)| {
        let unknown = || format!("{name}.{column} has the type {kind}, which cannot be copied");
        Ok(Column { kind: kind.parse().with_context(unknown)?, name: column, is_key })
    });
    Ok(Table { columns: columns.collect::<anyhow::Result<_>>()?, name, parents })
}

/// `"a", "b"`
pub(super) fn names(columns: &[Column]) -> String {
    columns.iter().map(|column| format!("\"{}\"", column.name)).collect::<Vec<_>>().join(", ")
}
