//! `toolsmith demo`: the main job on a sample API, with nothing to set up.

mod nursery;

use reqwest::Method;
use serde_json::{Value, json};
use shared::agents::{Caller, keys};
use shared::config::Settings;
use shared::workspaces::{self, ADMIN_AGENT, FIRST_WORKSPACE};
use shared::{App, ids};
use tokio::net::TcpListener;
use worker::ModelSettings;

use crate::build::display::Display;
use crate::build::watch;
use crate::client::{Client, text};
use crate::mcp_config::{directions, new_agent_key};
use crate::output::Stream::Stdout;
use crate::serve::{self, ANY_LOOPBACK_PORT, Role};

const CONNECTOR: &str = "demo_nursery";

pub async fn run(mut settings: Settings, model: &ModelSettings) -> anyhow::Result<bool> {
    let sample = TcpListener::bind(ANY_LOOPBACK_PORT).await?;
    let sample_address = sample.local_addr()?;
    let scratch = tempfile::tempdir()?;
    let folder = settings.data_dir.clone().unwrap_or_else(|| scratch.path().to_owned());
    settings = settings.on_own_store(folder);
    (settings.allow_private, settings.allow_sockets) = (None, vec![sample_address]);

    let app = serve::start(settings, model, Role::Both).await?;
    let token = ids::new("token");
    serve::serve_http(&app, sample, nursery::router(&token));
    let api_key = admin_key(&app).await?;
    let client = Client::local(&app.settings.listen_url(), &api_key)?;
    connect(&client, &format!("http://{sample_address}"), &token).await?;
    Stdout.line(&format!("A sample API, a plant nursery, is at http://{sample_address}."));

    let (brief, input) = brief(model.is_configured());
    Stdout.lines(&format!("\nBuilding: {}", text(&brief, "description")));
    let built = watch(&client, None, &Display::new(Stdout), "/v1/builds", &brief).await?;
    let succeeded = built["status"] == "succeeded";
    if succeeded {
        let stop = serve::stop_signal()?;
        let path = format!("/v1/actions/{}/run", text(&built, "action"));
        let body = json!({"input": input});
        let run = client.post(&path, &body).await?;
        let result = if run["error"].is_null() { &run["output"] } else { &run["error"] };
        let url = &client.url;
        let directions = directions(&app, &new_agent_key(&app, FIRST_WORKSPACE).await?);
        let invitation = serve::console_invitation(&app, &api_key).await?;
        Stdout.lines(&format!(
            "
Calling it with {input}, which the builder never saw:
{result:#}

Toolsmith stays up until Ctrl-C. Call the tool yourself:

  curl {url}{path} \\
    -H 'Authorization: Bearer {api_key}' \\
    -d '{body}'
{directions}
{invitation}

The whole API is described at {url}/openapi.json."
        ));
        stop.await;
    }
    serve::shut_down(&app).await?;
    Ok(succeeded)
}

/// The brief, and an input other than its example.
fn brief(has_model: bool) -> (Value, Value) {
    if has_model {
        let description = "Given a kind of plant, return {\"plants\": [...]} with the names of all \
                           that are in stock, cheapest first.";
        let brief = json!({"description": description, "connector": CONNECTOR, "example_input": {"kind": "fern"}});
        return (brief, json!({"kind": "herb"}));
    }
    Stdout.lines(
        "No model is configured, so this demo names an operation and compiles it from the spec.\n\
         To build from plain language, set OPENAI_API_KEY, or OPENAI_BASE_URL, TOOLSMITH_MODEL and\n\
         TOOLSMITH_MODEL_PRICE for any OpenAI-compatible server."
    );
    let brief = json!({
        "description": "Look up one plant by its number.",
        "connector": CONNECTOR,
        "operation": "GET /plants/{id}",
        "example_input": {"id": 1},
    });
    (brief, json!({"id": 4}))
}

async fn admin_key(app: &App) -> anyhow::Result<String> {
    if let Some(founded) = workspaces::init(app).await? {
        return Ok(founded.api_key);
    }
    let owner = Caller::owner_of(app, FIRST_WORKSPACE).await?;
    Ok(keys::issue(app, &owner, ADMIN_AGENT).await?.api_key)
}

/// In a data folder that has seen a demo before, the sample API has moved to another port.
async fn connect(client: &Client, base_url: &str, token: &str) -> anyhow::Result<()> {
    let connector = json!({"key": CONNECTOR, "name": "Plant nursery", "base_url": base_url, "openapi": nursery::SPEC});
    let path = format!("/v1/connectors/{CONNECTOR}");
    match client.find(&path).await? {
        Some(_) => client.send(Method::PUT, &path, &connector).await?,
        None => client.post("/v1/connectors", &connector).await?,
    };
    let auth = json!({"type": "bearer", "token": token});
    client
        .post(
            "/v1/connections",
            &json!({"connector": CONNECTOR, "auth": auth, "build_testing": "reads"}),
        )
        .await?;
    Ok(())
}
