//! Getting a connector's spec, storing it, and keeping it parsed.

use std::sync::Arc;

use anyhow::Context;
use quick_cache::sync::Cache;
use sandbox::{FailureCode, Fetch, Response, Target};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{Connector, Profile};
use crate::connections::Link;
use crate::db::{Json, Tx, sql};
use crate::documents::{self, Conditions, FRESH_FOR};
use crate::spec::{MAX_SPEC_BYTES, Spec};
use crate::{App, Error, Result, Timestamp, blocking, ids, text};

const CACHED_SPECS: usize = 32;
const LISTED_PROBLEMS: usize = 50;

/// By the hash of the text, so an entry can never be stale.
pub(crate) struct SpecCache(Cache<String, Arc<Spec>>);

impl Default for SpecCache {
    fn default() -> Self {
        Self(Cache::new(CACHED_SPECS))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpecStatus {
    #[default]
    None,
    Ready,
    /// The spec is behind a login, and is read with the first connection.
    NeedsConnection,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct SpecSummary {
    pub spec_status: SpecStatus,
    pub spec_sha256: Option<String>,
    pub operation_count: usize,
    /// Operations that could not be read, and anything else worth a look.
    pub spec_problems: Vec<String>,
}

/// A spec that has been read and is not stored yet.
#[derive(Default)]
pub(crate) struct Reading {
    pub(super) summary: SpecSummary,
    text: Option<String>,
    /// Where it came from a URL.
    conditions: Conditions,
}

impl Reading {
    pub(super) async fn of_text(
        app: &App,
        profile: &Profile,
        field: &str,
        text: String,
    ) -> Result<Self> {
        text::within(field, text.len(), MAX_SPEC_BYTES)?;
        let parse = move || (Spec::parse(&text), ids::digest(&text), text);
        let (parsed, hash, text) = blocking::run(parse).await?;
        let spec = parsed.map_err(|why| unreadable(field, &why.to_string()))?;
        let mut problems: Vec<_> = spec.problems().iter().take(LISTED_PROBLEMS).cloned().collect();
        problems.extend(missing_base_path(&spec, &profile.base_url));
        let summary = SpecSummary {
            spec_status: SpecStatus::Ready,
            spec_sha256: Some(hash.clone()),
            operation_count: spec.operations().len(),
            spec_problems: problems,
        };
        app.specs.0.insert(hash, Arc::new(spec));
        Ok(Self { summary, text: Some(text), conditions: Conditions::new() })
    }

    /// Asks with `login`'s credentials if there are any, and they go only to its origin.
    pub(crate) async fn of_url(
        app: &App,
        profile: &Profile,
        url: &Url,
        login: Option<&Target>,
    ) -> Result<Self> {
        const FIELD: &str = "openapi_url";
        let fetched = app.sandbox.egress().fetch_document(url, login, MAX_SPEC_BYTES).await;
        let response = fetched.map_err(|failure| match failure.code {
            FailureCode::AddressNotAllowed => {
                Error::invalid("address_not_allowed", FIELD, failure.message)
            }
            _ => unreadable(FIELD, &failure.message),
        })?;
        if login.is_none() && profile.is_own_origin(url) && asks_for_login(&response) {
            let spec_status = SpecStatus::NeedsConnection;
            return Ok(Self {
                summary: SpecSummary { spec_status, ..Default::default() },
                ..Default::default()
            });
        }
        let body = String::from_utf8_lossy(&response.body).into_owned();
        if !(200..300).contains(&response.status) {
            let why =
                format!("{url} answered {}: {}", response.status, text::clip(body.trim(), 200));
            return Err(unreadable(FIELD, &why));
        }
        let reading = Self::of_text(app, profile, FIELD, body).await?;
        Ok(Self { conditions: documents::conditions(&response), ..reading })
    }

    pub(crate) async fn store(self, tx: &mut Tx, connector_id: &str) -> Result<()> {
        sql!("UPDATE connectors SET spec = $2 WHERE id = $1", connector_id, Json(&self.summary))
            .run(&mut *tx)
            .await?;
        sql!("DELETE FROM spec_texts WHERE connector_id = $1", connector_id).run(&mut *tx).await?;
        sql!(
            "INSERT INTO spec_checks (connector_id, conditions, fresh_until) VALUES ($1, $2, $3)
             ON CONFLICT (connector_id) DO UPDATE SET conditions = $2, fresh_until = $3",
            connector_id,
            Json(&self.conditions),
            Timestamp::now() + FRESH_FOR,
        )
        .run(&mut *tx)
        .await?;
        if let Some(text) = &self.text {
            sql!("INSERT INTO spec_texts (connector_id, text) VALUES ($1, $2)", connector_id, text)
                .run(tx)
                .await?;
        }
        Ok(())
    }
}

fn unreadable(field: &str, why: &str) -> Error {
    Error::invalid("invalid_spec", field, format!("The spec cannot be read: {why}"))
}

fn asks_for_login(response: &Response) -> bool {
    let page = &response.body[..response.body.len().min(256 * 1024)];
    let is_login_form = || String::from_utf8_lossy(page).contains(r#"type="password""#);
    matches!(response.status, 401 | 403)
        || (page.trim_ascii_start().starts_with(b"<") && is_login_form())
}

/// The commonest slip: the site's address given as `base_url`, without the API's prefix.
fn missing_base_path(spec: &Spec, base_url: &Url) -> Option<String> {
    let prefix = spec.base_path()?.trim_end_matches('/');
    (base_url.path() == "/" && !prefix.is_empty()).then(|| {
        format!("The spec's paths are under {prefix}. If requests get 404, add that to `base_url`.")
    })
}

impl Connector {
    pub(super) async fn spec_text(&self, app: &App) -> Result<Option<String>> {
        let stored = sql!("SELECT text FROM spec_texts WHERE connector_id = $1", &self.id);
        Ok(stored.column(&app.db).await?.pop())
    }

    /// What to store when a `profile` without a spec replaces its own. None if nothing changes.
    pub(super) async fn kept_spec(&self, app: &App, profile: &Profile) -> Result<Option<Reading>> {
        let is_waiting = self.spec.spec_status == SpecStatus::NeedsConnection;
        // A problem may be about the base URL.
        if !is_waiting && profile.base_url == self.profile.base_url {
            return Ok(None);
        }
        Ok(Some(match self.spec_text(app).await? {
            Some(text) => Reading::of_text(app, profile, "openapi", text).await?,
            None => Reading::default(),
        }))
    }

    pub async fn spec(&self, app: &App) -> Result<Option<Arc<Spec>>> {
        let Some(hash) = &self.spec.spec_sha256 else { return Ok(None) };
        let load = async {
            // The text is newer than `self` if the connector has just been replaced.
            let stored: Option<(String, Json<SpecSummary>)> = sql!(
                "SELECT t.text, c.spec FROM spec_texts t JOIN connectors c ON c.id = t.connector_id
                 WHERE c.id = $1",
                &self.id,
            )
            .optional(&app.db)
            .await?;
            let stored = stored.filter(|(_, now)| now.spec_sha256.as_ref() == Some(hash));
            let (text, _) = stored.ok_or_else(|| self.just_changed())?;
            let parsed = tokio::task::spawn_blocking(move || Spec::parse(&text)).await;
            Ok(Arc::new(parsed.context("parsing")?.context("a stored spec")?))
        };
        app.specs.0.get_or_insert_async(hash, load).await.map(Some)
    }
}

impl Link {
    /// The connector as it is now, after its `openapi_url` has been asked again if that is due.
    pub async fn revalidated_connector(&self, app: &App) -> Result<Connector> {
        let mut connector = self.connector.clone();
        let Some(url) = &self.connector.profile.openapi_url else { return Ok(connector) };
        let now = Timestamp::now();
        let stored: Option<(Json<Profile>, Json<SpecSummary>, Timestamp)> = sql!(
            "SELECT c.profile, c.spec, k.fresh_until
             FROM connectors c JOIN spec_checks k ON k.connector_id = c.id WHERE c.id = $1",
            &connector.id,
        )
        .optional(&app.db)
        .await?;
        let Some((profile, summary, fresh_until)) = stored else { return Ok(connector) };
        connector.spec = summary;
        if fresh_until > now || profile.openapi_url.as_ref() != Some(url) {
            return Ok(connector);
        }

        // One worker asks, and the others go on with the stored copy.
        let claim = now + FRESH_FOR;
        let claimed = sql!(
            "UPDATE spec_checks SET fresh_until = $3 WHERE connector_id = $1 AND fresh_until = $2
             RETURNING conditions",
            &connector.id,
            fresh_until,
            claim,
        );
        let Some(Json(headers)) = claimed.column(app.db.writer()).await?.pop() else {
            return Ok(connector);
        };
        let fetch = Fetch { headers, ..Fetch::get(url) };
        let Some(reading) = changed(app, &profile, &fetch, &self.access(app).await?.target).await
        else {
            return Ok(connector);
        };
        let mut tx = app.db.begin().await?;
        sql!("UPDATE connectors SET key = key WHERE id = $1", &connector.id).run(&mut tx).await?;
        // With the connector locked: an admin who stored another spec meanwhile ended the claim.
        let still_claimed = sql!(
            "SELECT connector_id FROM spec_checks WHERE connector_id = $1 AND fresh_until = $2",
            &connector.id,
            claim,
        );
        if still_claimed.finds(&mut tx).await? {
            connector.spec = Json(reading.summary.clone());
            reading.store(&mut tx, &connector.id).await?;
        }
        tx.commit().await?;
        Ok(connector)
    }
}

/// None where the spec is unchanged, out of reach or no longer a spec.
async fn changed(app: &App, profile: &Profile, fetch: &Fetch, login: &Target) -> Option<Reading> {
    let asking = app.sandbox.egress().fetch(fetch, Some(login), MAX_SPEC_BYTES);
    let response = tokio::time::timeout(documents::PATIENCE, asking).await.ok()?.ok()?;
    let text = (response.status == 200).then(|| String::from_utf8_lossy(&response.body))?;
    let reading = Reading::of_text(app, profile, "openapi_url", text.into_owned()).await.ok()?;
    Some(Reading { conditions: documents::conditions(&response), ..reading })
}
