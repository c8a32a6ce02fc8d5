//! One statement for many rows, because a trip to the store costs more than a row does.

use std::fmt::Write;

use super::query::Record;
use super::{Arg, Db, Query, Tx};
use crate::Result;

/// Each number of rows is a prepared statement of its own.
const ROWS_PER_STATEMENT: usize = 32;

/// The values of one row.
macro_rules! row {
    ($($arg:expr),* $(,)?) => { [$($crate::db::Arg::from($arg)),*] };
}
pub(crate) use row;

/// `before`, then `VALUES` with the rows, then `after`. With no rows, nothing is sent.
#[must_use]
pub(crate) struct Many<const COLUMNS: usize> {
    pub before: &'static str,
    pub rows: Vec<[Arg; COLUMNS]>,
    pub after: &'static str,
}

impl<const COLUMNS: usize> Many<COLUMNS> {
    pub async fn run(mut self, tx: &mut Tx) -> Result<u64> {
        let mut changed = 0;
        while let Some(query) = self.next_statement(matches!(tx, Tx::Postgres(_))) {
            changed += query.run(&mut *tx).await?;
        }
        Ok(changed)
    }

    pub async fn all<T: Record>(mut self, db: &Db) -> Result<Vec<T>> {
        let mut records = Vec::new();
        while let Some(query) = self.next_statement(db.is_postgres()) {
            records.extend(query.all(db).await?);
        }
        Ok(records)
    }

    /// SQLite gets bare `?`s, as it looks each `$1` up among all the others.
    fn next_statement(&mut self, numbered: bool) -> Option<Query> {
        let count = self.rows.len().min(ROWS_PER_STATEMENT);
        let args: Vec<Arg> = self.rows.drain(..count).flatten().collect();
        let mut text = format!("{} VALUES (", self.before);
        for number in 1..=args.len() {
            let _ = if numbered { write!(text, "${number}") } else { text.write_char('?') };
            text += match number % COLUMNS {
                _ if number == args.len() => ") ",
                0 => "),(",
                _ => ",",
            };
        }
        (count > 0).then(|| Query { text: (text + self.after).into(), args })
    }
}
