//! External MCP servers. Their tools are mirrored as actions, so all that governs a tool governs
//! them, and no list waits for a server.

mod call;
mod cause;
mod confinement;
mod folder;
pub(crate) mod launcher;
mod listing;
mod local;
mod mirror;
mod package;
mod server;
mod session;
mod source;
mod supervisor;

use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

pub(crate) use call::Call;
pub use confinement::Folders;
use listing::Listing;
pub use listing::Skipped;
pub use local::Local;
pub(crate) use mirror::{claims, make_way};
pub use package::{Package, Registry};
use server::Server;
use session::Session;
pub use source::{NewMcpServer, Source};
use supervisor::Supervisor;
pub(crate) use supervisor::Supervisors;

use crate::actions::commit_change;
use crate::agents::{Caller, Scope};
use crate::audit_log;
use crate::db::{Json, On, Tx, sql};
use crate::events::Notice;
use crate::{App, Error, Kind, Page, Paging, Result, Timestamp, idempotency, text, workspaces};

/// With a server's key, it stands where a tool names its connector. No connector can have it.
pub(crate) const CONNECTOR_PREFIX: &str = "mcp:";
const MAX_SERVERS: usize = 50;
/// Leaves half of a tool's key for its own name.
const MAX_KEY_CHARS: usize = 22;
const TEND_EVERY: Duration = Duration::from_secs(5);

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct McpServer {
    pub key: String,
    #[serde(flatten)]
    #[schema(value_type = Source)]
    pub source: Json<Source>,
    pub refresh_seconds: i64,
    /// When its tools were last read.
    pub refreshed_at: Timestamp,
    /// Why it has failed since then. Its tools stay listed meanwhile.
    pub error: Option<String>,
    /// Its tools' keys.
    #[sqlx(skip)]
    pub tools: Vec<String>,
    /// Tools that it lists and that cannot be served.
    #[schema(value_type = Vec<Skipped>)]
    pub skipped: Json<Vec<Skipped>>,
}

/// Nothing is stored unless the server starts and lists its tools.
pub async fn add(app: &App, caller: &Caller, new: NewMcpServer) -> Result<McpServer> {
    caller.require(Scope::Admin)?;
    let key = idempotency::once(app, caller, async {
        let key = text::key("key", new.key.as_deref().unwrap_or_default())?;
        text::within("key", key.len(), MAX_KEY_CHARS)?;
        let server = Server::new(caller, &key, new, None)?;
        require_room(&app.db, &server).await?;
        let trial = Trial::of(app, &server).await?;
        let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
        require_room(&mut tx, &server).await?;
        audit_log::record(&mut tx, caller, "mcp_server.added", &key, server.source.outline())
            .await?;
        idempotency::remember(app, &mut tx, caller, &key).await?;
        trial.save(app, tx, &server).await?;
        Ok(key)
    });
    get(app, caller, &key.await?).await
}

/// The old server stays unless the new one starts.
pub async fn replace(
    app: &App,
    caller: &Caller,
    key: &str,
    new: NewMcpServer,
) -> Result<McpServer> {
    let old = Server::changeable(app, &app.db, caller, key).await?;
    text::same_key(key, new.key.as_deref())?;
    let server = Server::new(caller, key, new, Some(&old))?;
    let trial = Trial::of(app, &server).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let old = Server::changeable(app, &mut tx, caller, key).await?;
    old.delete(&mut tx).await?;
    audit_log::record(&mut tx, caller, "mcp_server.replaced", key, server.source.outline()).await?;
    trial.save(app, tx, &server).await?;
    app.bus.publish(&old.revision, Notice::Changed);
    get(app, caller, key).await
}

pub async fn remove(app: &App, caller: &Caller, key: &str) -> Result<McpServer> {
    let removed = get(app, caller, key).await?;
    let mut tx = workspaces::begin_change(app, &caller.workspace_id).await?;
    let server = Server::changeable(app, &mut tx, caller, key).await?;
    server.delete(&mut tx).await?;
    mirror::withdraw(&mut tx, &server).await?;
    audit_log::record(&mut tx, caller, "mcp_server.removed", key, server.source.outline()).await?;
    commit_change(app, tx, &caller.workspace_id).await?;
    app.bus.publish(&server.revision, Notice::Changed);
    Ok(removed)
}

/// A server that is down is tried at once.
pub async fn refresh(app: &App, caller: &Caller, key: &str) -> Result<McpServer> {
    let server = Server::find(app, &app.db, caller, key).await?;
    Supervisor::of(app, server).refresh(app).await?;
    get(app, caller, key).await
}

macro_rules! select_servers {
    ($rest:literal) => {
        concat!(
            "SELECT key, source, refresh_seconds, refreshed_at, error, skipped
             FROM external_servers WHERE workspace_id = $1 ",
            $rest
        )
    };
}

pub async fn get(app: &App, caller: &Caller, key: &str) -> Result<McpServer> {
    caller.require(Scope::Admin)?;
    let found = sql!(select_servers!("AND key = $2"), &caller.workspace_id, key);
    let found: Option<McpServer> = found.optional(&app.db).await?;
    let mut server = found.ok_or_else(|| Error::not_found("MCP server", key))?;
    server.tools = mirror::keys(app, &caller.workspace_id, key).await?;
    Ok(server)
}

pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<McpServer>> {
    caller.require(Scope::Admin)?;
    let rows = sql!(
        select_servers!("AND key > $2 ORDER BY key LIMIT $3"),
        &caller.workspace_id,
        paging.after(),
        paging.rows(),
    );
    let mut servers: Vec<McpServer> = rows.all(&app.db).await?;
    for server in &mut servers {
        server.tools = mirror::keys(app, &caller.workspace_id, &server.key).await?;
    }
    Ok(paging.page(servers, |server| server.key.clone()))
}

/// Refreshes the mirrors that are due and clears away unused packages, until the process stops.
/// Any number of API processes may do so at once.
pub async fn keep_tending(app: App) {
    while app.stopping.run_until_cancelled(tokio::time::sleep(TEND_EVERY)).await.is_some() {
        if let Err(error) = tend(&app).await {
            tracing::warn!("cannot tend the external MCP servers: {error:#}");
        }
    }
}

async fn tend(app: &App) -> Result<()> {
    for server in Server::claim_due(app).await? {
        let (supervisor, own_app) = (Supervisor::of(app, server), app.clone());
        app.tasks.spawn(async move { supervisor.refresh_unasked(&own_app).await });
    }
    folder::clear_unused(app).await
}

async fn require_room(on: impl Into<On<'_>>, server: &Server) -> Result<()> {
    let keys =
        sql!("SELECT key FROM external_servers WHERE workspace_id = $1", &server.workspace_id);
    let keys: Vec<String> = keys.column(on).await?;
    if keys.contains(&server.key) {
        return Err(Error::key_taken("MCP server", &server.key));
    }
    if keys.len() >= MAX_SERVERS {
        let message = format!("A workspace has at most {MAX_SERVERS} MCP servers. Remove one.");
        return Err(Error::conflict("too_many_servers", message));
    }
    Ok(())
}

/// A server that has shown that it works, and is not stored yet.
struct Trial {
    listing: Listing,
    /// Keeps what was installed from being cleared away before the server is stored.
    _folder: Option<folder::Folder>,
}

impl Trial {
    async fn of(app: &App, server: &Server) -> Result<Self> {
        if let Source::Local(local) = &server.source {
            local.check(app)?;
        }
        let trial = async {
            let (session, running) = Session::open(app, server).await?;
            let listing = Listing::read(app, server, &session).await;
            let folder = running.stop().await;
            anyhow::Ok(Self { listing: listing?, _folder: folder })
        };
        let outcome = app.stopping.run_until_cancelled(trial).await;
        outcome.unwrap_or_else(|| Err(anyhow::anyhow!("Toolsmith is stopping"))).map_err(|why| {
            let message =
                format!("The MCP server `{}` does not work: {}", server.key, server.explain(&why));
            Error::new(Kind::Invalid, "server_unavailable", message)
        })
    }

    async fn save(self, app: &App, mut tx: Tx, server: &Server) -> Result<()> {
        server.insert(app, &mut tx).await?;
        mirror::update(app, tx, server, Listing { is_vouched_for: true, ..self.listing }).await
    }
}
