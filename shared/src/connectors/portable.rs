//! What keeping connectors in files needs: the spec as it was given, and a check without a save.

use super::{NewConnector, Profile};
use crate::agents::{Caller, Scope};
use crate::{App, Error, Result, text};

pub async fn spec_text(app: &App, caller: &Caller, key: &str) -> Result<String> {
    caller.require(Scope::Admin)?;
    let connector = super::get(app, caller, key).await?;
    connector.spec_text(app).await?.ok_or_else(|| Error::not_found("spec for", key))
}

/// The connector as a save would store it. An `openapi_url` is not fetched.
pub async fn preview(app: &App, caller: &Caller, new: NewConnector) -> Result<Profile> {
    caller.require(Scope::Admin)?;
    let key = text::key("key", new.key.as_deref().unwrap_or_default())?;
    let profile = Profile::checked(app, &key, &new)?;
    if new.openapi.is_some() {
        super::read_spec(app, &profile, new.openapi, None).await?;
    }
    Ok(profile)
}
