//! OAuth 2 connections.

mod authorizing;
mod clients;
pub mod provider;
mod renewing;

use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use crate::harness::{Answer, Shop, World, with};
use provider::{CLIENT_ID, Provider, SECRET};

/// A connector `shop` behind a [`Provider`], with the tool `item`. A run costs a cent.
struct Scene {
    world: World,
    provider: Provider,
    /// The connection's path, once there is one.
    path: String,
}

impl Scene {
    async fn new() -> Self {
        Self::described_by(|_| json!({"openapi": Shop::spec().to_string()})).await
    }

    async fn described_by(description: impl Fn(&str) -> Value) -> Self {
        let world = World::unconnected(&[("TOOLSMITH_RUN_PRICE", "0.01")]).await;
        let provider = Provider::start().await;
        let base_url = format!("{}/api", provider.url);
        let connector = with(json!({"key": "shop", "base_url": base_url}), description(&base_url));
        world.admin.post("/v1/connectors", connector).await.expect(201);
        world.admin.save_template("item", "GET", "/items/1").await.expect(201);
        Self { world, provider, path: String::new() }
    }

    /// With an authorized connection whose access token has expired. Later ones last.
    async fn expired() -> Self {
        let mut scene = Self::new().await;
        scene.connect(scene.for_person()).await;
        scene.provider.records().expires_in = json!("1");
        scene.consent().await;
        scene.provider.records().expires_in = json!(3600);
        tokio::time::sleep(Duration::from_secs(1)).await;
        scene
    }

    fn for_machine(&self) -> Value {
        json!({
            "type": "oauth2",
            "grant_type": "client_credentials",
            "token_url": format!("{}/token", self.provider.url),
            "client_id": CLIENT_ID,
            "client_secret": SECRET,
        })
    }

    fn for_person(&self) -> Value {
        let page = format!("{}/consent?tenant=a", self.provider.url);
        with(
            self.for_machine(),
            json!({"grant_type": "authorization_code", "authorization_url": page}),
        )
    }

    async fn try_connect(&self, auth: Value) -> Answer {
        let connection = json!({"connector": "shop", "auth": auth, "build_testing": "reads"});
        self.world.admin.post("/v1/connections", connection).await
    }

    async fn connect(&mut self, auth: Value) -> Value {
        let connection = self.try_connect(auth).await.expect(201);
        self.path = format!("/v1/connections/{}", connection["id"].as_str().unwrap());
        connection
    }

    async fn connection(&self) -> Value {
        self.world.admin.get(&self.path).await.expect(200)
    }

    async fn consent_url(&self) -> Url {
        let started = self.world.admin.post(&format!("{}/authorize", self.path), json!({})).await;
        started.expect(200)["url"].as_str().unwrap().parse().unwrap()
    }

    /// Gives the URL that the browser ends at.
    async fn consent(&self) -> Url {
        let page = visit(self.consent_url().await).await;
        let (status, url) = (page.status(), page.url().clone());
        assert_eq!(status, 200, "{}", page.text().await.unwrap());
        url
    }

    async fn run(&self, key: &str) -> Value {
        self.world.admin.run(key, json!({})).await
    }

    async fn works(&self) {
        let run = self.run("item").await;
        assert_eq!(run["output"]["name"], "anvil", "{run}");
    }
}

/// As a browser does: with no API key, and following redirects.
async fn visit(url: Url) -> reqwest::Response {
    reqwest::Client::builder().no_proxy().build().unwrap().get(url).send().await.unwrap()
}

/// The message of a run that got no token, and was therefore free.
#[track_caller]
fn cause(run: &Value) -> &str {
    let seen = [&run["status"], &run["error"]["code"], &run["cost"]];
    assert_eq!(seen, ["failed", "no_access_token", "0.00"], "{run}");
    run["error"]["message"].as_str().unwrap()
}
