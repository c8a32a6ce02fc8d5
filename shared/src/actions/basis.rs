//! What a version was asked to do and was tested on, which a rebuild must not lose.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Definition;
use crate::db::{Json, Tx, sql};
use crate::{App, Result};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Basis {
    /// The first description, then each rebuild's feedback. Empty after a manual save.
    pub requests: Vec<String>,
    pub context: Option<String>,
    /// The first is the example.
    pub cases: Vec<TestCase>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestCase {
    pub input: Value,
    /// The right result is an error.
    #[serde(default)]
    pub fails: bool,
}

pub(super) async fn of(tx: &mut Tx, action_id: &str, version: i64) -> Result<Basis> {
    let basis = sql!(
        "SELECT basis FROM action_versions WHERE action_id = $1 AND version = $2",
        action_id,
        version
    );
    let (Json(basis),) = basis.one(tx).await?;
    Ok(basis)
}

/// The version that a tool serves now, whoever asks.
pub(crate) async fn current(
    app: &App,
    workspace_id: &str,
    key: &str,
) -> Result<(Definition, Basis)> {
    let (Json(definition), Json(basis)) = sql!(
        "SELECT v.definition, v.basis FROM actions a
         JOIN action_versions v ON v.action_id = a.id AND v.version = a.version
         WHERE a.workspace_id = $1 AND a.key = $2",
        workspace_id,
        key,
    )
    .one(&app.db)
    .await?;
    Ok((definition, basis))
}
