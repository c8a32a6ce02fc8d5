//! Running a definition that has not been saved: a test in the editor, or a raw request.
//!
//! It can do no more than saving the definition and then running the tool would.

use std::sync::Arc;

use serde_json::Value;

use super::Run;
use super::lifecycle::{start_ready, to_the_end};
use super::ready::Ready;
use crate::actions::{self, Definition, schema};
use crate::agents::{Caller, Scope};
use crate::{App, Error, Result, policy};

pub async fn run_unsaved(
    app: &App,
    caller: &Caller,
    definition: Definition,
    input: Value,
) -> Result<Run> {
    caller.require(Scope::Run)?;
    policy::require_tool_changes(app, caller).await?;
    let definition = definition.checked_for(app, caller).await?;
    if !definition.is_read_only() && !caller.is_admin() {
        let message = "This may write, so it needs approval, which only a saved tool's calls can \
                       get. Save it and run it, or mark it as read-only.";
        return Err(Error::forbidden("approval_required", message));
    }
    // The run checks it too, but by then the definition has been kept.
    schema::check_input(app, &definition.input_schema, &input)?;
    let tool = actions::unsaved::keep(app, caller, &definition).await?;
    let ready = Arc::new(Ready::of(app, caller, tool, 0).await?);
    let (app, caller) = (app.clone(), caller.clone());
    to_the_end(&app.clone(), async move { start_ready(&app, &caller, ready, input).await }).await
}
