//! A connection of its own, for long transactions over whole tables. Dropping it rolls back.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use futures::stream::BoxStream;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row, SqliteConnection};

use super::installation::Installation;
use super::schema::{self, Column, Kind};
use crate::config::{Settings, given};
use crate::db::{CANNOT_OPEN_POSTGRES, connect_directly};

pub(super) enum Direct {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

#[derive(Hash)]
pub(super) enum Cell {
    Bigint(Option<i64>),
    Text(Option<String>),
    Boolean(Option<bool>),
    Bytea(Option<Vec<u8>>),
}

macro_rules! on_either {
    ($direct:expr, $connection:ident => $body:expr) => {
        match $direct {
            Direct::Sqlite($connection) => $body,
            Direct::Postgres($connection) => $body,
        }
    };
}

impl Direct {
    /// Neither makes nor migrates the store.
    pub async fn open(settings: &Settings) -> anyhow::Result<Self> {
        let Some(url) = given(&settings.database_url) else {
            return Self::sqlite(&settings.sqlite_file()?, |options| options).await;
        };
        Ok(Self::Postgres(connect_directly(url).await.context(CANNOT_OPEN_POSTGRES)?))
    }

    pub async fn sqlite(
        file: &Path,
        configure: fn(SqliteConnectOptions) -> SqliteConnectOptions,
    ) -> anyhow::Result<Self> {
        // What an old key sealed must not linger in free pages.
        let options = SqliteConnectOptions::new().filename(file).pragma("secure_delete", "ON");
        let options = configure(options.busy_timeout(Duration::from_secs(30)));
        let connection = SqliteConnection::connect_with(&options).await;
        Ok(Self::Sqlite(connection.with_context(|| format!("cannot open {}", file.display()))?))
    }

    /// Every read from here on sees the same moment.
    pub async fn begin(&mut self) -> sqlx::Result<()> {
        let statement = match self {
            Self::Sqlite(_) => "BEGIN",
            Self::Postgres(_) => "BEGIN ISOLATION LEVEL REPEATABLE READ",
        };
        self.execute(statement, Vec::new()).await
    }

    pub async fn commit(&mut self) -> sqlx::Result<()> {
        self.execute("COMMIT", Vec::new()).await
    }

    /// `statement` names only what is in our own schema.
    pub async fn execute(&mut self, statement: &str, cells: Vec<Cell>) -> sqlx::Result<()> {
        let statement = AssertSqlSafe(statement.to_owned());
        on_either!(self, connection => {
            let query = cells.into_iter().fold(sqlx::query(statement), |query, cell| match cell {
                Cell::Bigint(value) => query.bind(value),
                Cell::Text(value) => query.bind(value),
                Cell::Boolean(value) => query.bind(value),
                Cell::Bytea(value) => query.bind(value),
            });
            query.execute(connection).await.map(drop)
        })
    }

    pub fn rows<'a>(
        &'a mut self,
        table: &str,
        columns: &'a [Column],
    ) -> BoxStream<'a, sqlx::Result<Vec<Cell>>> {
        let select = AssertSqlSafe(format!("SELECT {} FROM {table}", schema::names(columns)));
        on_either!(self, connection => {
            let rows = sqlx::query(select).fetch(connection);
            rows.map(move |row| {
                let row = row?;
                let cell = |(index, column): (usize, &Column)| match column.kind {
                    Kind::Bigint => row.try_get(index).map(Cell::Bigint),
                    Kind::Text => row.try_get(index).map(Cell::Text),
                    Kind::Boolean => row.try_get(index).map(Cell::Boolean),
                    Kind::Bytea => row.try_get(index).map(Cell::Bytea),
                };
                columns.iter().enumerate().map(cell).collect()
            })
            .boxed()
        })
    }

    /// The migrations that it has had.
    pub async fn versions(&mut self) -> sqlx::Result<Vec<i64>> {
        let select = "SELECT version FROM _sqlx_migrations ORDER BY version";
        on_either!(self, connection => sqlx::query_scalar(select).fetch_all(connection).await)
    }

    pub async fn migrate(&mut self, versions: &[i64]) -> anyhow::Result<()> {
        on_either!(self, connection => super::migrations::run_only(connection, versions).await)
    }

    pub async fn installation(&mut self) -> anyhow::Result<Installation> {
        let found = on_either!(self, connection => {
            sqlx::query_as(Installation::SELECT).fetch_optional(connection).await
        });
        found?.context("this store is empty; `toolsmith init` sets one up")
    }

    /// All that users make belongs to a workspace.
    pub async fn holds_data(&mut self) -> sqlx::Result<bool> {
        let select = "SELECT EXISTS (SELECT 1 FROM workspaces)";
        on_either!(self, connection => sqlx::query_scalar(select).fetch_one(connection).await)
    }

    pub async fn close(self) -> sqlx::Result<()> {
        on_either!(self, connection => connection.close().await)
    }
}

impl Cell {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(Some(text)) => text.as_bytes(),
            Self::Bytea(Some(bytes)) => bytes,
            _ => &[],
        }
    }
}
