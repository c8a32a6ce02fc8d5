use std::borrow::Cow;

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Executor, FromRow, SqliteConnection, SqlitePool};

use super::{Arg, Db, Postgres, Session, Tx};
use crate::Result;

/// A statement and its `$1`, `$2`… The text is static, so no value can end up in it.
macro_rules! sql {
    ($text:expr $(, $arg:expr)* $(,)?) => {
        $crate::db::Query { text: std::borrow::Cow::Borrowed($text), args: vec![$($crate::db::Arg::from($arg)),*] }
    };
}
pub(crate) use sql;

#[must_use]
pub(crate) struct Query {
    pub text: Cow<'static, str>,
    pub args: Vec<Arg>,
}

/// Where a query runs.
pub(crate) enum On<'a> {
    SqlitePool(&'a SqlitePool),
    SqliteTx(&'a mut SqliteConnection),
    PostgresPool(&'a Postgres),
    PostgresTx(&'a mut Session),
}

impl<'a> From<&'a Db> for On<'a> {
    fn from(db: &'a Db) -> Self {
        match db {
            Db::Sqlite { readers, .. } => Self::SqlitePool(readers),
            Db::Postgres(pool) => Self::PostgresPool(pool),
        }
    }
}

impl<'a> From<&'a mut Tx> for On<'a> {
    fn from(tx: &'a mut Tx) -> Self {
        match tx {
            Tx::Sqlite(tx) => Self::SqliteTx(tx),
            Tx::Postgres(tx) => Self::PostgresTx(tx),
        }
    }
}

pub(crate) trait Record:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>
{
}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Record for T {}

macro_rules! bound {
    ($query:expr) => {
        $query.args.into_iter().fold(
            sqlx::query(AssertSqlSafe($query.text)),
            |query, arg| match arg {
                Arg::Integer(value) => query.bind(value),
                Arg::Text(value) => query.bind(value),
                Arg::Boolean(value) => query.bind(value),
                Arg::Bytes(value) => query.bind(value),
            },
        )
    };
}

enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

impl Query {
    /// The number of rows changed.
    pub async fn run<'a>(self, on: impl Into<On<'a>>) -> Result<u64> {
        self.execute(on.into()).await
    }

    pub async fn all<'a, T: Record>(self, on: impl Into<On<'a>>) -> Result<Vec<T>> {
        let records: sqlx::Result<_> = match self.fetch(on.into()).await? {
            Rows::Sqlite(rows) => rows.iter().map(T::from_row).collect(),
            Rows::Postgres(rows) => rows.iter().map(T::from_row).collect(),
        };
        Ok(records?)
    }

    pub async fn optional<'a, T: Record>(self, on: impl Into<On<'a>>) -> Result<Option<T>> {
        Ok(self.all(on).await?.into_iter().next())
    }

    pub async fn one<'a, T: Record>(self, on: impl Into<On<'a>>) -> Result<T> {
        Ok(self.optional(on).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The only column of every row.
    pub async fn column<'a, T>(self, on: impl Into<On<'a>>) -> Result<Vec<T>>
    where
        (T,): Record,
    {
        Ok(self.all::<(T,)>(on).await?.into_iter().map(|(value,)| value).collect())
    }

    pub async fn finds<'a>(self, on: impl Into<On<'a>>) -> Result<bool> {
        Ok(self.optional::<()>(on).await?.is_some())
    }

    async fn execute(self, on: On<'_>) -> Result<u64> {
        Ok(match on {
            On::SqlitePool(pool) => bound!(self).execute(pool).await?.rows_affected(),
            On::SqliteTx(tx) => bound!(self).execute(tx).await?.rows_affected(),
            On::PostgresPool(pool) => {
                pool.session().await?.ask(|it| it.execute(bound!(self))).await?.rows_affected()
            }
            On::PostgresTx(tx) => tx.ask(|it| it.execute(bound!(self))).await?.rows_affected(),
        })
    }

    // Always to the last row: only then has SQLite committed a write with `RETURNING`.
    async fn fetch(self, on: On<'_>) -> Result<Rows> {
        Ok(match on {
            On::SqlitePool(pool) => Rows::Sqlite(bound!(self).fetch_all(pool).await?),
            On::SqliteTx(tx) => Rows::Sqlite(bound!(self).fetch_all(tx).await?),
            On::PostgresPool(pool) => {
                Rows::Postgres(pool.session().await?.ask(|it| it.fetch_all(bound!(self))).await?)
            }
            On::PostgresTx(tx) => Rows::Postgres(tx.ask(|it| it.fetch_all(bound!(self))).await?),
        })
    }
}
