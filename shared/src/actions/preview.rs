//! The checks of a save, without the save.

use super::{Definition, NewAction};
use crate::agents::Caller;
use crate::{App, Result, policy};

/// The tool as a save would store it.
pub async fn preview(app: &App, caller: &Caller, new: NewAction) -> Result<Definition> {
    policy::require_tool_changes(app, caller).await?;
    new.definition.checked_for(app, caller).await
}
