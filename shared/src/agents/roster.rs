//! Every agent's name and groups, for choosing among them.

use super::{Caller, Scope};
use crate::db::{Json, sql};
use crate::{App, Result};

#[derive(Debug, sqlx::FromRow)]
pub struct Member {
    pub key: String,
    pub groups: Json<Vec<String>>,
}

/// In order of key.
pub async fn roster(app: &App, caller: &Caller) -> Result<Vec<Member>> {
    caller.require(Scope::Admin)?;
    sql!(
        "SELECT key, group_keys AS groups FROM agents WHERE workspace_id = $1 ORDER BY key",
        &caller.workspace_id,
    )
    .all(&app.db)
    .await
}
