//! One streamed chat completion. async-openai is only the transport: its retries would resend paid
//! calls unseen, and its strict types refuse what compatible servers really send.

use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::{Value, json};
use shared::config::given;
use shared::text::clip;

use super::chunk::Chunk;
use super::settings::Model;
use super::trouble::Trouble;
use super::{ModelSettings, Prompt};

const OPENAI: &str = "https://api.openai.com/v1";
/// OpenAI's reasoning models refuse `max_tokens`, and other servers ignore this newer name.
const NEWER_CAP: &str = "max_completion_tokens";

pub struct Provider {
    client: Client<OpenAIConfig>,
    api_key: String,
    /// Also set once a server in front of OpenAI's models has asked for it.
    wants_newer_cap: AtomicBool,
    pub host: String,
}

impl Provider {
    pub fn new(settings: &ModelSettings) -> anyhow::Result<Self> {
        let base = sandbox::parse_base_url(given(&settings.openai_base_url).unwrap_or(OPENAI))
            .map_err(|why| anyhow!("OPENAI_BASE_URL: {why}"))?;
        let api_key = given(&settings.openai_api_key).unwrap_or_default().to_owned();
        ensure!(
            api_key.bytes().all(|byte| byte.is_ascii_graphic()),
            "OPENAI_API_KEY holds a space, a line break or another character that no key has"
        );
        let config = OpenAIConfig::new()
            .with_api_base(
                base.as_str().trim_end_matches('/').trim_end_matches("/chat/completions"),
            )
            .with_api_key(&api_key)
            .with_org_id("")
            .with_project_id("");
        sandbox::install_tls();
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(settings.model_timeout_seconds))
            .retry(reqwest::retry::never())
            .build()?;
        let transport = http.clone();
        let service = tower::service_fn(move |request| send(transport.clone(), request));
        let host = base.authority().to_owned();
        Ok(Self {
            client: Client::build(http, config).with_http_service(service),
            api_key,
            wants_newer_cap: is_openai(&host).into(),
            host,
        })
    }

    pub async fn open(
        &self,
        model: &Model,
        prompt: &Prompt,
        max_tokens: i64,
    ) -> Result<BoxStream<'_, Result<Chunk, Trouble>>, Trouble> {
        let events = loop {
            let request = self.request(model, prompt, max_tokens);
            let is_older = request.get(NEWER_CAP).is_none();
            let opened = self.client.chat().create_stream_byot::<_, Value>(request).await;
            match opened.map_err(Trouble::from) {
                Err(trouble) if is_older && trouble.asks_for(NEWER_CAP) => {
                    self.wants_newer_cap.store(true, Ordering::Relaxed);
                }
                opened => break opened.map_err(|trouble| self.without_key(trouble))?,
            }
        };
        // Such as `data: ping`.
        let events = events.filter(|event| {
            ready(!matches!(event, Err(OpenAIError::JSONDeserialize(_, it)) if !it.contains('{')))
        });
        let chunks = events.map_err(Trouble::from).and_then(async |event| Chunk::read(&event));
        Ok(chunks.map_err(|trouble| self.without_key(trouble)).boxed())
    }

    fn request(&self, model: &Model, prompt: &Prompt, max_tokens: i64) -> Value {
        let is_newer = self.wants_newer_cap.load(Ordering::Relaxed);
        let mut request = json!({
            "model": model.name,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            "stream": true,
            "stream_options": {"include_usage": true},
            if is_newer { NEWER_CAP } else { "max_tokens" }: max_tokens,
        });
        // These models cache each whole prompt unasked, for a price, and no prompt of ours recurs.
        if is_openai(&self.host) && model.price.charges_for_caching() {
            request["prompt_cache_options"] = json!({"mode": "explicit"});
        }
        request
    }

    fn without_key(&self, mut trouble: Trouble) -> Trouble {
        if self.api_key.len() >= 8 {
            trouble.message = trouble.message.replace(&self.api_key, sandbox::SCRUB_MARKER);
        }
        trouble.message = clip(&trouble.message, 400).into_owned();
        trouble
    }
}

/// In any of its regions.
fn is_openai(host: &str) -> bool {
    host.ends_with("api.openai.com")
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let wait = |name| sandbox::retry_after(headers.get(name)?.to_str().ok()?);
    wait("retry-after-ms").map(|it| it / 1000).or_else(|| wait("retry-after"))
}

/// Keeps the status and `Retry-After`, which async-openai drops from an error that it cannot parse.
async fn send(
    http: reqwest::Client,
    request: HttpRequestFactory,
) -> Result<reqwest::Response, OpenAIError> {
    let response = http.execute(request.build().await?).await?;
    if response.status().is_success() {
        return as_events(response).await;
    }
    let status = Some(response.status().as_u16());
    let retry_after = asked_wait(response.headers());
    let body = response.text().await.unwrap_or_default();
    let said = serde_json::from_str(&body).ok().and_then(|body: Value| Trouble::within(&body));
    let said = said.unwrap_or_else(|| Trouble::saying(body));
    Err(OpenAIError::Boxed(Box::new(Trouble { status, retry_after, ..said })))
}

/// A server that does not stream, or that fails with a 200, answers with one JSON object.
async fn as_events(response: reqwest::Response) -> Result<reqwest::Response, OpenAIError> {
    let content_type = response.headers().get(CONTENT_TYPE);
    if !content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/json")) {
        return Ok(response);
    }
    let body = response.text().await?;
    let whole = serde_json::from_str::<Value>(&body);
    Ok(http::Response::new(whole.map_or(body, |event| format!("data: {event}\n\n"))).into())
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;
    use crate::model::Role;

    fn request_to(base_url: &str, model: &str) -> Value {
        let arguments = ["", "--openai-base-url", base_url, "--model", model, "--model-price", ""];
        let matches = ModelSettings::augment_args(Command::new("")).get_matches_from(arguments);
        let settings = ModelSettings::from_arg_matches(&matches).unwrap();
        let prompt = Prompt { role: Role::Light, system: "", user: String::new() };
        Provider::new(&settings).unwrap().request(&settings.main().unwrap(), &prompt, 9)
    }

    #[test]
    fn only_openai_is_sent_its_own_fields() {
        let regional = request_to("https://eu.api.openai.com/v1", "gpt-6.2-sol");
        assert_eq!(regional[NEWER_CAP], 9);
        assert_eq!(regional["prompt_cache_options"]["mode"], "explicit");
        assert!(request_to(OPENAI, "gpt-5.4").get("prompt_cache_options").is_none());
        let elsewhere = request_to("http://127.0.0.1/v1", "gpt-6.2-sol");
        assert!(elsewhere["max_tokens"] == 9 && elsewhere.get("prompt_cache_options").is_none());
    }

    #[test]
    fn a_wait_in_milliseconds_outranks_one_in_seconds() {
        let mut headers = HeaderMap::new();
        headers.insert("retry-after", 2.into());
        assert_eq!(asked_wait(&headers), Some(Duration::from_secs(2)));
        headers.insert("retry-after-ms", 1250.into());
        assert_eq!(asked_wait(&headers), Some(Duration::from_millis(1250)));
    }
}
