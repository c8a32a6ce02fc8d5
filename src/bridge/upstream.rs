//! The server behind the bridge, and one exchange with it.

use std::convert::Infallible;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use eventsource_stream::Eventsource;
use futures::TryStreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;
use shared::App;
use shared::agents::{Caller, STATE_HEADER, keys};
use shared::config::{Settings, given};
use shared::workspaces::FIRST_AGENT;
use tokio::sync::Mutex;
use worker::ModelSettings;

use super::Arguments;
use crate::client::{Client, text};
use crate::mcp_config::owner_of_plain_agent;
use crate::serve::{self, ANY_LOOPBACK_PORT, Role};
use crate::session::{open_existing, running_server};

pub struct Upstream<'a> {
    client: Mutex<Client>,
    /// Absent where the server was named.
    store: Option<Store<'a>>,
    state: Option<String>,
}

struct Store<'a> {
    app: App,
    model: &'a ModelSettings,
    api_key: String,
    /// Whose key it has borrowed, where none was given.
    lender: Option<Caller>,
    own_server: Mutex<Option<App>>,
}

impl<'a> Upstream<'a> {
    pub async fn open(
        settings: Settings,
        model: &'a ModelSettings,
        arguments: Arguments,
    ) -> anyhow::Result<Self> {
        let state = given(&arguments.state).map(|state| crate::input::json("--state", state));
        let state = state.transpose()?.map(|state: Value| state.to_string());
        if let Some(client) = arguments.remote.client()? {
            return Ok(Self { client: client.into(), store: None, state });
        }
        let app = open_existing(settings).await?;
        let (api_key, lender) = match arguments.remote.api_key()? {
            Some(api_key) => (api_key.to_owned(), None),
            None => {
                let owner = owner_of_plain_agent(&app, &arguments.workspace).await?;
                let agent = owner.acting_as(&app, FIRST_AGENT).await?;
                (keys::borrow(&app, &agent).await?, Some(agent))
            }
        };
        let store = Store { app, model, api_key, lender, own_server: Mutex::default() };
        match store.find_server().await {
            Ok(client) => Ok(Self { client: client.into(), store: Some(store), state }),
            Err(error) => store.close().await.and(Err(error)),
        }
    }

    /// Gives the response, after passing on each notification that comes before it.
    pub async fn exchange(
        &self,
        request: &Value,
        revision: Option<&str>,
        mut on_notification: impl FnMut(Value),
    ) -> anyhow::Result<Value> {
        let response = self.send(request, revision).await?;
        let status = response.status();
        let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes());
        if kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
            let mut events = response.bytes_stream().eventsource();
            while let Some(event) = events.try_next().await? {
                match serde_json::from_str::<Value>(&event.data) {
                    Ok(message) if message.get("method").is_some() => on_notification(message),
                    Ok(response) => return Ok(response),
                    Err(_) => {}
                }
            }
            bail!("The server hung up before it answered.");
        }
        let body = response.text().await?;
        let mut answer: Value = serde_json::from_str(&body).with_context(|| {
            format!("The server answered {status} ({})", shared::text::clip(&body, 300))
        })?;
        ensure!(answer.get("jsonrpc").is_some(), "{status}: {}", text(&answer["error"], "message"));
        answer["id"] = request["id"].clone();
        Ok(answer)
    }

    /// A client outlives many a server. A request that found nobody there is safe to send again.
    async fn send(&self, request: &Value, revision: Option<&str>) -> anyhow::Result<Response> {
        let mut client = self.client.lock().await.clone();
        let mut sent = self.post(&client, request, revision).await;
        if let Some(store) = &self.store
            && sent.as_ref().is_err_and(reqwest::Error::is_connect)
        {
            client = store.find_server().await?;
            *self.client.lock().await = client.clone();
            sent = self.post(&client, request, revision).await;
        }
        // A borrowed key runs out while the machine sleeps.
        if sent.as_ref().is_ok_and(|answer| answer.status() == StatusCode::UNAUTHORIZED)
            && self.renew_key().await?
        {
            sent = self.post(&client, request, revision).await;
        }
        sent.with_context(|| format!("Cannot reach Toolsmith at {}", client.url))
    }

    /// An open subscription ends with its key.
    pub async fn keep_renewing_key(&self) -> Infallible {
        loop {
            tokio::time::sleep(keys::BORROWED_FOR / 4).await;
            if let Err(error) = self.renew_key().await {
                tracing::warn!("cannot renew the borrowed key: {error:#}");
            }
        }
    }

    /// False where the key was given to us.
    async fn renew_key(&self) -> anyhow::Result<bool> {
        let Some(Store { app, api_key, lender: Some(agent), .. }) = &self.store else {
            return Ok(false);
        };
        keys::renew(app, agent, api_key).await?;
        Ok(true)
    }

    async fn post(
        &self,
        client: &Client,
        request: &Value,
        revision: Option<&str>,
    ) -> reqwest::Result<Response> {
        let params = &request["params"];
        let name = params["name"].as_str().or(params["taskId"].as_str()).map(name_for_header);
        let headers = [
            (ACCEPT.as_str(), Some("application/json, text/event-stream")),
            ("mcp-protocol-version", revision),
            ("mcp-method", request["method"].as_str()),
            ("mcp-name", name.as_deref()),
            (STATE_HEADER, self.state.as_deref()),
        ];
        let mut post = client.request(Method::POST, "/mcp").json(request);
        for (name, value) in headers {
            if let Some(value) = value {
                post = post.header(name, value.as_bytes());
            }
        }
        post.send().await
    }

    pub async fn close(&self) -> anyhow::Result<()> {
        match &self.store {
            Some(store) => store.close().await,
            None => Ok(()),
        }
    }
}

/// In MCP's wrapping, if a header would not carry it as it is.
fn name_for_header(name: &str) -> String {
    match name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'=') {
        true => name.to_owned(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(name)),
    }
}

impl Store<'_> {
    /// With none running it starts one, worker and all, which other commands then find too.
    async fn find_server(&self) -> anyhow::Result<Client> {
        let mut own_server = self.own_server.lock().await;
        let url = match (running_server(&self.app).await?, &mut *own_server) {
            (Some(client), _) => client.url,
            (None, Some(app)) => app.settings.listen_url(),
            (None, none) => {
                let settings = Settings { listen: ANY_LOOPBACK_PORT, ..self.app.settings.clone() };
                let app = none.insert(serve::start(settings, self.model, Role::Both).await?);
                app.settings.listen_url()
            }
        };
        // A request on a kept connection to a server that has died cannot be told from one that it
        // took, so it could not be sent again.
        let http = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
        Client::new(http, &url, &self.api_key)
    }

    async fn close(&self) -> anyhow::Result<()> {
        if self.lender.is_some() {
            keys::give_back(&self.app, &self.api_key).await?;
        }
        if let Some(server) = self.own_server.lock().await.take() {
            serve::shut_down(&server).await?;
        }
        self.app.close().await;
        Ok(())
    }
}
