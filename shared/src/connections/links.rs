//! Choosing the connection for a run or a build, and opening it.

use std::sync::{Arc, OnceLock};

use anyhow::Context;
use sandbox::{Credentials, Target};
use url::Url;

use super::oauth::Grant;
use super::{BuildTesting, DEFAULT_ENVIRONMENT, Status, TokenSupply};
use crate::connectors::{self, Connector, SpecStatus};
use crate::db::sql;
use crate::{App, Error, Result};

const MAX_CANDIDATES: usize = 10;

/// A connection with its connector. The credentials stay sealed until a request needs them.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Link {
    pub(crate) connection_id: String,
    #[sqlx(flatten)]
    pub connector: Connector,
    pub build_testing: BuildTesting,
    own_base_url: Option<String>,
    sealed_auth: Vec<u8>,
    sealed_grant: Option<Vec<u8>>,
    #[sqlx(flatten)]
    supply: TokenSupply,
    #[sqlx(skip)]
    opened: OnceLock<Arc<Target>>,
}

macro_rules! select_links {
    ($rest:literal) => {
        concat!(
            "SELECT n.id AS connection_id, n.build_testing, n.base_url AS own_base_url,
                    n.sealed_auth, g.sealed_grant, g.renewable, g.expires_at,
                    c.id, c.key, c.profile, c.spec, c.notes, c.created_at
             FROM connections n JOIN connectors c ON c.id = n.connector_id
             LEFT JOIN oauth_grants g ON g.connection_id = n.id
             WHERE c.workspace_id = $1 ",
            $rest
        )
    };
}

impl Link {
    pub fn base_url(&self) -> &str {
        self.own_base_url.as_deref().unwrap_or(self.connector.profile.base_url.as_str())
    }

    pub fn key(&self) -> &str {
        &self.connector.key
    }

    pub(crate) fn uses_oauth(&self) -> bool {
        self.sealed_grant.is_some()
    }

    /// Whether a person authorizes it at an OAuth provider.
    pub fn takes_consent(&self, app: &App) -> Result<bool> {
        let Some(sealed) = &self.sealed_grant else { return Ok(false) };
        Ok(Grant::unseal(app, &self.connection_id, sealed)?.takes_consent())
    }

    /// What an admin gave, without the tokens that it has since been traded for.
    pub(super) fn stored_auth(&self, app: &App) -> Result<serde_json::Value> {
        let plain = app.vault.unseal(&self.connection_id, &self.sealed_auth)?;
        let credentials: Credentials =
            serde_json::from_slice(&plain).ok().context("stored credentials")?;
        let grant =
            self.sealed_grant.as_ref().map(|it| Grant::unseal(app, &self.connection_id, it));
        Ok(serde_json::json!([credentials, grant.transpose()?.map(|grant| grant.client)]))
    }

    /// Knows every secret, for scrubbing, but sends no access token: [`Link::access`] adds that.
    pub(crate) fn open(&self, app: &App) -> Result<Arc<Target>> {
        if let Some(target) = self.opened.get() {
            return Ok(target.clone());
        }
        let target = self.unseal(app)?;
        Ok(self.opened.get_or_init(|| target.into()).clone())
    }

    fn unseal(&self, app: &App) -> Result<Target> {
        let plain = app.vault.unseal(&self.connection_id, &self.sealed_auth)?;
        // Without the parser's message, which could quote the secret.
        let mut credentials = serde_json::from_slice(&plain).ok().context("stored credentials")?;
        if let Some(sealed) = &self.sealed_grant {
            credentials = Grant::unseal(app, &self.connection_id, sealed)?.hiding(credentials);
        }
        self.with_credentials(credentials)
    }

    pub(super) fn with_credentials(&self, credentials: Credentials) -> Result<Target> {
        let base_url = self.own_base_url.as_deref().map(Url::parse).transpose();
        Ok(target(&self.connector, base_url.context("a stored URL")?.as_ref(), credentials))
    }
}

pub(super) fn target(connector: &Connector, own: Option<&Url>, credentials: Credentials) -> Target {
    let profile = &connector.profile;
    let base_url = own.unwrap_or(&profile.base_url).clone();
    // The GraphQL endpoint moves with the base URL.
    let graphql_url = profile.graphql_url.as_ref().map(|url| {
        let (old, new) = (profile.base_url.path(), base_url.path());
        let mut moved = base_url.clone();
        match url.path().strip_prefix(old.trim_end_matches('/')) {
            Some(rest) => moved.set_path(&format!("{}{rest}", new.trim_end_matches('/'))),
            None => moved.set_path(url.path()),
        }
        moved
    });
    Target {
        connector: connector.key.clone(),
        base_url,
        credentials,
        read_operations: profile.read_operations.clone(),
        graphql_url,
        extra_origins: profile.extra_origins.clone(),
    }
}

/// Those of the connections that still exist, in the same order.
pub async fn by_ids(app: &App, workspace_id: &str, ids: &[String]) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    for id in ids {
        links.extend(
            sql!(select_links!("AND n.id = $2"), workspace_id, id).optional(&app.db).await?,
        );
    }
    Ok(links)
}

pub(crate) async fn for_run(
    app: &App,
    workspace_id: &str,
    connector: &str,
    environment: &str,
) -> Result<Link> {
    let link = sql!(
        select_links!("AND c.key = $2 AND n.environment = $3"),
        workspace_id,
        connector,
        environment
    );
    link.optional(&app.db).await?.ok_or_else(|| {
        let message = format!(
            "`{connector}` has no connection for the `{environment}` environment. \
             An admin adds one."
        );
        Error::invalid("no_connection", "connector", message)
    })
}

/// One connection that allows testing for the connector, or for each if none is named. The one for
/// `environment` comes first and, unless `only` that will do, production last.
pub(crate) async fn for_testing(
    app: &App,
    workspace_id: &str,
    connector: Option<&str>,
    environment: &str,
    only: bool,
) -> Result<Vec<Link>> {
    let mut links: Vec<Link> = sql!(
        select_links!(
            "AND n.build_testing <> 'off' AND ($2 IS NULL OR c.key = $2)
             AND (NOT $5 OR n.environment = $3)
             ORDER BY c.key, n.environment <> $3, n.environment = $4, n.environment"
        ),
        workspace_id,
        connector,
        environment,
        DEFAULT_ENVIRONMENT,
        only,
    )
    .all(&app.db)
    .await?;
    links.dedup_by(|later, first| later.connector.key == first.connector.key);
    let is_ready = |link: &Link| link.supply.status() == Status::Ready;
    if let Some(first) = links.first().filter(|_| !links.iter().any(is_ready)) {
        return Err(first.unauthorized());
    }
    links.retain(is_ready);
    if links.len() > MAX_CANDIDATES {
        let message = format!("{} connectors allow testing. Name one as `connector`.", links.len());
        return Err(Error::invalid("connector_required", "connector", message));
    }
    if links.is_empty() {
        let of = match connector {
            Some(key) => format!(" of `{}`", connectors::named(app, workspace_id, key).await?.key),
            None => String::new(),
        };
        let within = if only { format!(" for `{environment}`") } else { String::new() };
        let message = format!(
            "No connection{of}{within} allows build testing, and a tool is built only with a live test. \
             An admin sets `build_testing` to \"reads\" or \"writes\" on one."
        );
        return Err(Error::invalid("no_test_connection", "connector", message));
    }
    Ok(links)
}

/// Credentials that the connector's own origin takes, for reading its spec.
pub(crate) async fn login(
    app: &App,
    workspace_id: &str,
    of: &Connector,
) -> Result<Option<Arc<Target>>> {
    let link: Option<Link> = sql!(
        select_links!("AND c.id = $2 AND n.base_url IS NULL ORDER BY n.id LIMIT 1"),
        workspace_id,
        &of.id,
    )
    .optional(&app.db)
    .await?;
    let Some(link) = link else { return Ok(None) };
    match link.access(app).await {
        // The spec goes on waiting until a person has consented.
        Err(Error::Refused(..)) if of.spec.spec_status == SpecStatus::NeedsConnection => Ok(None),
        // The spec may well be public.
        Err(Error::Refused(..)) => link.open(app).map(Some),
        access => Ok(Some(access?.target)),
    }
}
