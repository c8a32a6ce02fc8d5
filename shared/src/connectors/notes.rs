//! Short facts about an API that live tests proved, so that later builds need fewer attempts.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Connector;
use crate::agents::{Caller, Scope};
use crate::db::{Json, Tx, sql};
use crate::{App, Error, Result, audit_log, text, workspaces};

/// Every note is paid for in every later build of the connector.
const MAX_NOTES: usize = 20;
const MAX_LEARNED: usize = 6;
const MAX_NOTE_BYTES: usize = 300;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    pub connector: String,
    pub text: String,
}

pub async fn set_notes(
    app: &App,
    caller: &Caller,
    key: &str,
    notes: &[String],
) -> Result<Connector> {
    caller.require(Scope::Admin)?;
    if notes.len() > MAX_NOTES {
        let message = format!("A connector keeps at most {MAX_NOTES} notes.");
        return Err(Error::invalid("too_large", "notes", message));
    }
    let notes = notes.iter().map(|note| text::required("notes", note, MAX_NOTE_BYTES));
    let notes = notes.collect::<Result<Vec<_>>>()?;
    super::get(app, caller, key).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    store(&mut tx, &caller.workspace_id, key, &notes).await?;
    let detail = json!({"note_count": notes.len()});
    audit_log::record(&mut tx, caller, "connector.notes_set", key, detail).await?;
    tx.commit().await?;
    super::get(app, caller, key).await
}

/// Adds notes while there is room, and never pushes one out. Needs the workspace's lock.
pub(crate) async fn learn(tx: &mut Tx, workspace_id: &str, learned: &[Note]) -> Result<()> {
    for Note { connector, text } in learned {
        let stored = sql!(
            "SELECT notes FROM connectors WHERE workspace_id = $1 AND key = $2",
            workspace_id,
            connector
        );
        let Some(Json(mut notes)) = stored.column::<Json<Vec<String>>>(&mut *tx).await?.pop()
        else {
            continue;
        };
        let note = text::one_line(text);
        if notes.len() < MAX_LEARNED
            && (1..=MAX_NOTE_BYTES).contains(&note.len())
            && !notes.contains(&note)
        {
            notes.push(note);
            store(tx, workspace_id, connector, &notes).await?;
        }
    }
    Ok(())
}

async fn store(tx: &mut Tx, workspace_id: &str, key: &str, notes: &[String]) -> Result<()> {
    sql!(
        "UPDATE connectors SET notes = $3 WHERE workspace_id = $1 AND key = $2",
        workspace_id,
        key,
        Json(notes)
    )
    .run(tx)
    .await
    .map(drop)
}
