//! A connector's spec that is behind a login, and is read once a connection can log in.

use sandbox::Target;

use super::by_ids;
use crate::connectors::{Connector, Reading, SpecStatus};
use crate::{App, Result, workspaces};

/// None unless a spec is waiting, and these credentials are for its origin.
pub(super) async fn read(
    app: &App,
    connector: &Connector,
    login: &Target,
) -> Result<Option<Reading>> {
    let waiting = connector.spec.spec_status == SpecStatus::NeedsConnection;
    match &connector.profile.openapi_url {
        Some(url) if waiting && url.origin() == login.base_url.origin() => {
            Reading::of_url(app, &connector.profile, url, Some(login)).await.map(Some)
        }
        _ => Ok(None),
    }
}

/// Reads and stores a spec that was waiting for this connection to be authorized.
pub(super) async fn catch_up(app: &App, workspace_id: &str, id: String) -> Result<()> {
    let Some(link) = by_ids(app, workspace_id, &[id]).await?.pop() else { return Ok(()) };
    if link.connector.spec.spec_status != SpecStatus::NeedsConnection {
        return Ok(());
    }
    let login = link.access(app).await?.target;
    let Some(reading) = read(app, &link.connector, &login).await? else {
        return Ok(());
    };
    let mut tx = workspaces::begin_change(app, workspace_id).await?;
    link.connector.require_unchanged(&mut tx).await?;
    reading.store(&mut tx, &link.connector.id).await?;
    tx.commit().await
}
