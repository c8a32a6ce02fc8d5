use std::time::Duration;

use super::{Build, Ending, Lease};
use crate::agents::Caller;
use crate::db::{On, sql};
use crate::events::Notice;
use crate::{App, Result};

/// Long enough for a live worker to settle, so that the answer is usually the receipt.
const SETTLING_TIME: Duration = Duration::from_secs(5);

/// A build that has ended stays as it is.
pub async fn cancel(app: &App, caller: &Caller, id: &str) -> Result<Build> {
    super::require_readable(app, caller, id).await?;
    request_cancel(app.db.writer(), id).await?;
    deliver_cancel(app, id).await?;
    super::get(app, caller, id, SETTLING_TIME).await
}

/// From here on the build can only end as cancelled, so it no longer stands for a repeat of its brief.
pub(crate) async fn request_cancel(on: impl Into<On<'_>>, id: &str) -> Result<()> {
    sql!(
        "UPDATE builds SET cancel_requested = TRUE, brief_hash = ''
         WHERE id = $1 AND status IN ('queued', 'running')",
        id,
    )
    .run(on)
    .await?;
    Ok(())
}

/// Settles a build that no worker has, and otherwise tells its worker.
pub(crate) async fn deliver_cancel(app: &App, id: &str) -> Result<()> {
    if !Lease::settle_unattended(app, id, Ending::Cancelled).await? {
        app.bus.publish(id, Notice::CancelRequested);
    }
    Ok(())
}
