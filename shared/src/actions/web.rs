//! Who may save a web tool, and what it may be.

use super::Definition;
use crate::agents::Caller;
use crate::web::{CONNECTOR, NO_PROVIDER, Tool};
use crate::{App, Error, Result};

impl Definition {
    /// [`Self::checked`] for a save by hand, which is the only way to a web tool.
    pub(crate) async fn checked_for(mut self, app: &App, caller: &Caller) -> Result<Self> {
        let Some(tool) = Tool::of(&self.implementation) else {
            return self.checked(app, &caller.workspace_id).await;
        };
        self.require_admin_if_web(caller)?;
        let refuse = |why| Err(Error::invalid("invalid_implementation", "implementation", why));
        if tool == Tool::Search && app.search_engine.is_none() {
            return refuse(NO_PROVIDER);
        }
        // Either would look like a limit on where it goes, and be none.
        if self.connector != CONNECTOR || self.operations.is_some() {
            return refuse(
                "A web tool takes no `connector` or `operations`. To narrow it, give an `input_schema`.",
            );
        }
        self.check_interface(app)?;
        self.read_only.get_or_insert(true);
        Ok(self)
    }

    pub(super) fn require_admin_if_web(&self, caller: &Caller) -> Result<()> {
        if self.is_web() && !caller.is_admin() {
            let message = "A web tool reaches the whole web, so only an admin adds or changes one.";
            return Err(Error::forbidden("missing_scope", message));
        }
        Ok(())
    }
}
