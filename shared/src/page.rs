use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Error, Result};

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 1000;

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// 50 by default, and at most 1,000.
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub data: Vec<T>,
    pub next: Option<String>,
}

impl Paging {
    /// The first page, as long as a page can be: for the choices of a menu.
    pub fn widest() -> Self {
        Self { cursor: None, limit: Some(MAX_LIMIT) }
    }

    pub(crate) fn size(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT) as usize
    }

    /// One row more than a page holds shows whether another page follows.
    pub(crate) fn rows(&self) -> i64 {
        self.size() as i64 + 1
    }

    /// The bound for a list in rising order.
    pub(crate) fn after(&self) -> &str {
        self.cursor.as_deref().unwrap_or_default()
    }

    /// The bound for a list of ids, newest first. Every id sorts before the default.
    pub(crate) fn before(&self) -> &str {
        self.cursor.as_deref().filter(|cursor| !cursor.is_empty()).unwrap_or("zzzz")
    }

    /// How many to skip, in a list that has no order but its ranking.
    pub(crate) fn position(&self) -> Result<usize> {
        let position = Some(self.after()).filter(|cursor| !cursor.is_empty()).unwrap_or("0");
        position.parse::<u32>().map(|position| position as usize).map_err(|_| {
            Error::invalid("invalid_request", "cursor", "`cursor` is not one that this list gave.")
        })
    }

    pub(crate) fn page<T>(&self, mut rows: Vec<T>, cursor: impl Fn(&T) -> String) -> Page<T> {
        let more = rows.len() > self.size();
        rows.truncate(self.size());
        Page { next: rows.last().filter(|_| more).map(cursor), data: rows }
    }
}

impl<T> Page<T> {
    pub(crate) fn whole(data: Vec<T>) -> Self {
        Self { data, next: None }
    }
}
