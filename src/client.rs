//! The command line's REST client.

use std::time::Duration;

use anyhow::Context;
use eventsource_stream::Eventsource;
use futures::StreamExt;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Serialize;
use serde_json::Value;
use shared::Problem;
use shared::builds::SETTLED;

/// About a minute, which outlasts a server's restart.
const RECONNECTS: u32 = 60;
const RATE_LIMIT_RETRIES: u32 = 10;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    api_key: String,
}

/// The server said no.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub problem: Problem,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.problem.message)
    }
}

impl std::error::Error for Refusal {}

impl Client {
    /// For a server on this machine, so never through a proxy.
    pub fn local(url: &str, api_key: &str) -> anyhow::Result<Self> {
        Self::new(reqwest::Client::builder().no_proxy(), url, api_key)
    }

    pub fn new(http: reqwest::ClientBuilder, url: &str, api_key: &str) -> anyhow::Result<Self> {
        let http = http.connect_timeout(Duration::from_secs(10)).build()?;
        Ok(Self {
            http,
            url: url.trim_end_matches('/').to_owned(),
            api_key: api_key.trim().to_owned(),
        })
    }

    pub fn with_key(&self, api_key: &str) -> Self {
        Self { api_key: api_key.to_owned(), ..self.clone() }
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<Value> {
        Ok(self.answer(self.request(Method::GET, path)).await?.json().await?)
    }

    /// Every page of a list.
    pub async fn list(&self, path: &str) -> anyhow::Result<Vec<Value>> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let (mut all, mut cursor) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(&format!("{path}{joint}limit=200&cursor={cursor}")).await?;
            all.append(page["data"].as_array_mut().context("the server sent no list")?);
            let Some(next) = page["next"].as_str() else { return Ok(all) };
            cursor = url::form_urlencoded::byte_serialize(next.as_bytes()).collect();
        }
    }

    /// `None` where there is no such thing.
    pub async fn find(&self, path: &str) -> anyhow::Result<Option<Value>> {
        match self.get(path).await {
            Err(error) if refusal_code(&error) == Some("not_found") => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn post(&self, path: &str, body: &impl Serialize) -> anyhow::Result<Value> {
        self.send(Method::POST, path, body).await
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<Value> {
        Ok(self.answer(self.request(method, path).json(body)).await?.json().await?)
    }

    /// Passes on each of a build's stored events, and returns the settled build.
    pub async fn follow(
        &self,
        build_id: &str,
        mut on_event: impl FnMut(&str, &Value),
    ) -> anyhow::Result<Value> {
        let (mut last_id, mut reconnects) = (String::new(), 0);
        loop {
            let request = self.request(Method::GET, &format!("/v1/builds/{build_id}/events"));
            match self.answer(request.header("last-event-id", &last_id)).await {
                Ok(response) => {
                    let mut events = response.bytes_stream().eventsource();
                    while let Some(Ok(event)) = events.next().await {
                        reconnects = 0;
                        // A piece of a draft that opens a resumed stream has no id to inherit.
                        if !event.id.is_empty() {
                            last_id = event.id;
                        }
                        let data = serde_json::from_str(&event.data)?;
                        if event.event == SETTLED {
                            return Ok(data);
                        }
                        on_event(&event.event, &data);
                    }
                }
                Err(error) if reconnects >= RECONNECTS || is_final(&error) => {
                    return Err(error
                        .context(format!("lost sight of {build_id}, which may still be running")));
                }
                Err(_) => reconnects += 1,
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.api_key)
    }

    /// A call over the key's rate has done nothing, so it is safe to send again.
    async fn answer(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        for _ in 0..RATE_LIMIT_RETRIES {
            let Some(copy) = request.try_clone() else { break };
            match self.answer_once(copy).await {
                Err(error) if refusal_code(&error) == Some("rate_limited") => {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                answer => return answer,
            }
        }
        self.answer_once(request).await
    }

    async fn answer_once(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response =
            request.send().await.with_context(|| format!("cannot reach {}", self.url))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let mut body: Value = response.json().await.unwrap_or_default();
        let problem =
            body.get_mut("error").and_then(|error| serde_json::from_value(error.take()).ok());
        let foreign = || Problem::new("bad_answer", format!("{} answered {status}", self.url));
        Err(Refusal { status, problem: problem.unwrap_or_else(foreign) }.into())
    }
}

/// Asking again would not help, as after a key is revoked.
fn is_final(error: &anyhow::Error) -> bool {
    matches!(refusal_code(error), Some("invalid_api_key" | "missing_scope" | "not_found"))
}

pub fn refusal_code(error: &anyhow::Error) -> Option<&str> {
    error.downcast_ref().map(|Refusal { problem, .. }| problem.code.as_str())
}

/// A string field of an answer, or nothing.
pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}
