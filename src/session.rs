//! Finding a server for one command: the one named, one running on this store, or one of its own.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use shared::agents::{Caller, keys};
use shared::config::{Settings, given};
use shared::workspaces::FIRST_WORKSPACE;
use shared::{App, servers, store};
use tokio::net::TcpListener;

use crate::client::Client;
use crate::serve::{ANY_LOOPBACK_PORT, serve_http};

const URL_VARIABLE: &str = "TOOLSMITH_URL";
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Remote {
    /// A server to use [default: this machine's store, and any server that runs on it]
    #[arg(long, env = URL_VARIABLE, value_name = "URL")]
    url: Option<String>,
    /// An API key, or @FILE. Needed with --url
    #[arg(long, env = "TOOLSMITH_API_KEY", value_name = "KEY", hide_env_values = true)]
    api_key: Option<String>,
}

impl Remote {
    pub fn api_key(&self) -> anyhow::Result<Option<&str>> {
        let api_key = given(&self.api_key);
        ensure!(
            api_key.is_none_or(|key| key.bytes().all(|byte| byte.is_ascii_graphic())),
            "--api-key or TOOLSMITH_API_KEY must hold one key and nothing else, such as tsk_1f0c…"
        );
        Ok(api_key)
    }

    /// `None` where no server is named. The URL may be the console's, or an MCP client's.
    pub fn client(&self) -> anyhow::Result<Option<Client>> {
        let Some(url) = given(&self.url) else { return Ok(None) };
        let api_key =
            self.api_key()?.context("--url needs a key, in --api-key or TOOLSMITH_API_KEY")?;
        let url = sandbox::parse_base_url(url).map_err(|why| anyhow!("--url: {why}"))?;
        let url = url.as_str().trim_end_matches('/');
        let root = url.strip_suffix("/mcp").or(url.strip_suffix("/console"));
        let url = root.filter(|root| !root.ends_with('/')).unwrap_or(url);
        Client::new(reqwest::Client::builder(), url, api_key).map(Some)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArguments {
    #[command(flatten)]
    remote: Remote,
    /// Whose admin to act as, without --api-key
    #[arg(long, default_value = FIRST_WORKSPACE)]
    workspace: String,
}

impl ServerArguments {
    pub fn is_remote(&self) -> bool {
        given(&self.remote.url).is_some()
    }
}

pub struct Session {
    pub client: Client,
    app: Option<App>,
    borrowed_key: Option<String>,
    serves_itself: bool,
}

impl Session {
    /// `open_store` is awaited only where no server is named.
    pub async fn open(
        arguments: &ServerArguments,
        open_store: impl Future<Output = anyhow::Result<App>>,
    ) -> anyhow::Result<Self> {
        let api_key = arguments.remote.api_key()?;
        if let Some(client) = arguments.remote.client()? {
            return Ok(Self { client, app: None, borrowed_key: None, serves_itself: false });
        }
        let app = open_store.await?;
        let borrowed_key = match api_key {
            Some(_) => None,
            None => Some(
                keys::borrow(&app, &Caller::owner_of(&app, &arguments.workspace).await?).await?,
            ),
        };
        let running = running_server(&app).await?;
        let serves_itself = running.is_none();
        let client = match running {
            Some(client) => client,
            None => own_server(&app).await?,
        };
        let client = client.with_key(api_key.or(borrowed_key.as_deref()).unwrap_or_default());
        Ok(Self { client, app: Some(app), borrowed_key, serves_itself })
    }

    /// The store, where no other process is there to work on a build.
    pub fn unserved_app(&self) -> Option<&App> {
        self.app.as_ref().filter(|_| self.serves_itself)
    }

    pub async fn close(self) -> anyhow::Result<()> {
        drop(self.client);
        let Some(app) = self.app else { return Ok(()) };
        if let Some(api_key) = &self.borrowed_key {
            keys::give_back(&app, api_key).await?;
        }
        app.close().await;
        Ok(())
    }
}

/// For a command that opens the store itself, lest it be taken to have acted on the server's.
pub fn require_no_server_named() -> anyhow::Result<()> {
    ensure!(
        std::env::var_os(URL_VARIABLE).is_none(),
        "{URL_VARIABLE} names a server, but this command works only on a store; run it on the \
         server's machine, or unset {URL_VARIABLE} to use the store that the settings here name"
    );
    Ok(())
}

pub async fn open_existing(settings: Settings) -> anyhow::Result<App> {
    store::require_existing(&settings).await?;
    App::open(settings).await
}

/// No key is sent until the server has shown that it is the process that listed itself.
pub async fn running_server(app: &App) -> anyhow::Result<Option<Client>> {
    for server in servers::list(app).await? {
        let client = Client::local(&server.url, "")?;
        let health = tokio::time::timeout(PROBE_TIMEOUT, client.get("/healthz")).await;
        if health.is_ok_and(|health| health.is_ok_and(|health| health["process"] == server.id)) {
            return Ok(Some(client));
        }
    }
    Ok(None)
}

async fn own_server(app: &App) -> anyhow::Result<Client> {
    app.sweep().await?;
    let listener = TcpListener::bind(ANY_LOOPBACK_PORT).await?;
    let url = format!("http://{}", listener.local_addr()?);
    serve_http(app, listener, api::router(app));
    Client::local(&url, "")
}
