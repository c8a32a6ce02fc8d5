//! One streamed chat completion. async-openai is only the transport: its retries would resend paid
//! calls unseen, and its strict types refuse what compatible servers really send.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use shared::builds::Usage;
use shared::config::given;
use shared::telemetry::metrics::ModelCall;
use shared::text::clip;

use super::{ModelSettings, Prompt};

const OPENAI: &str = "https://api.openai.com/v1";
/// With its regions, and Azure's names for it.
const OPENAI_DOMAINS: [&str; 3] =
    ["api.openai.com", ".openai.azure.com", ".cognitiveservices.azure.com"];
/// A larger count is a server's bug, and would overflow sums.
const MAX_REPORTED_TOKENS: f64 = 1e12;

pub struct Provider {
    client: Client<OpenAIConfig>,
    api_key: String,
    cap_field: &'static str,
    pub host: String,
}

/// Why a call brought no reply.
#[derive(Debug, Clone, Default)]
pub struct Trouble {
    pub status: Option<u16>,
    /// The provider's own name for it, such as `insufficient_quota`.
    pub code: Option<String>,
    pub retry_after: Option<Duration>,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Chunk {
    pub text: String,
    pub reasoning_bytes: usize,
    pub finish_reason: Option<String>,
    pub usage: Option<Usage>,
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
            .with_api_base(base.as_str().trim_end_matches('/'))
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
            cap_field: cap_field(&host),
            host,
        })
    }

    pub async fn open(
        &self,
        model: &str,
        prompt: &Prompt,
        max_tokens: i64,
    ) -> Result<BoxStream<'_, Result<Chunk, Trouble>>, Trouble> {
        let request = json!({
            "model": model,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            "stream": true,
            "stream_options": {"include_usage": true},
            self.cap_field: max_tokens,
        });
        let opened = self.client.chat().create_stream_byot::<_, Value>(request).await;
        let events = opened.map_err(|error| self.without_key(error.into()))?;
        let chunks = events.map_err(Trouble::from).and_then(async |event| read_chunk(&event));
        Ok(chunks.map_err(|trouble| self.without_key(trouble)).boxed())
    }

    fn without_key(&self, mut trouble: Trouble) -> Trouble {
        if self.api_key.len() >= 8 {
            trouble.message = trouble.message.replace(&self.api_key, sandbox::SCRUB_MARKER);
        }
        trouble.message = clip(&trouble.message, 400).into_owned();
        trouble
    }
}

/// OpenAI's reasoning models refuse the old name, and other servers ignore the new one.
fn cap_field(host: &str) -> &'static str {
    let is_openai = OPENAI_DOMAINS.iter().any(|domain| host.ends_with(domain));
    if is_openai { "max_completion_tokens" } else { "max_tokens" }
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
        return Ok(response);
    }
    let status = Some(response.status().as_u16());
    let retry_after = asked_wait(response.headers());
    let body = response.text().await.unwrap_or_default();
    let said = serde_json::from_str(&body).ok().and_then(|body: Value| error_in(&body));
    let said = said.unwrap_or_else(|| Trouble::saying(body));
    Err(OpenAIError::Boxed(Box::new(Trouble { status, retry_after, ..said })))
}

fn error_in(body: &Value) -> Option<Trouble> {
    // Some servers wrap it in a list.
    let error = body.get(0).unwrap_or(body).get("error").filter(|error| !error.is_null())?;
    let message = error["message"].as_str().or(error.as_str());
    Some(Trouble {
        status: error["code"].as_u64().and_then(|code| code.try_into().ok()),
        code: error["code"].as_str().map(str::to_owned),
        retry_after: None,
        message: message.map_or_else(|| error.to_string(), str::to_owned),
    })
}

fn read_chunk(event: &Value) -> Result<Chunk, Trouble> {
    if let Some(trouble) = error_in(event) {
        return Err(trouble);
    }
    let choice = &event["choices"][0];
    let text = |field: &str| choice["delta"][field].as_str().unwrap_or_default();
    let finish_reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
    Ok(Chunk {
        // A refusal is paid output too, and the only word of why there is no other.
        text: [text("content"), text("refusal")].concat(),
        reasoning_bytes: text("reasoning_content").len().max(text("reasoning").len()),
        finish_reason: finish_reason.map(str::to_owned),
        usage: read_usage(&event["usage"]),
    })
}

fn read_usage(usage: &Value) -> Option<Usage> {
    let count =
        |value: &Value| value.as_f64().unwrap_or(0.0).clamp(0.0, MAX_REPORTED_TOKENS) as i64;
    // No real prompt is empty, so zero means that nothing was counted.
    let input_tokens = Some(count(&usage["prompt_tokens"])).filter(|tokens| *tokens > 0)?;
    let input = &usage["prompt_tokens_details"];
    let cached_tokens = count(&input["cached_tokens"]).min(input_tokens);
    let cache_write_tokens = count(&input["cache_write_tokens"]).min(input_tokens - cached_tokens);
    let completion = count(&usage["completion_tokens"]);
    let reasoning = count(&usage["completion_tokens_details"]["reasoning_tokens"]);
    // Reasoning is inside the completion count at some providers and beside it at others. The total
    // tells which; without one, only more reasoning than completion does.
    let output_tokens = match count(&usage["total_tokens"]) {
        0 if reasoning > completion => completion + reasoning,
        total => completion.max(total - input_tokens),
    };
    Some(Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, estimated: false })
}

impl Trouble {
    pub fn saying(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// OpenAI says so with 429, as it does of a rate limit.
    pub fn is_out_of_credit(&self) -> bool {
        self.status == Some(402) || self.code.as_deref() == Some("insufficient_quota")
    }

    pub fn is_prompt_too_long(&self) -> bool {
        self.status == Some(413) || self.code.as_deref() == Some("context_length_exceeded")
    }

    pub fn may_pass(&self) -> bool {
        matches!(self.status, None | Some(408 | 409 | 429 | 500..))
            && !self.is_out_of_credit()
            && !self.is_prompt_too_long()
    }

    pub fn outcome(&self) -> ModelCall {
        match self.status {
            _ if !self.may_pass() => ModelCall::Rejected,
            Some(429) => ModelCall::RateLimited,
            _ => ModelCall::Failed,
        }
    }
}

impl From<OpenAIError> for Trouble {
    fn from(error: OpenAIError) -> Self {
        let message = match error {
            OpenAIError::Boxed(boxed) => match boxed.downcast::<Self>() {
                Ok(trouble) => return *trouble,
                Err(other) => other.to_string(),
            },
            OpenAIError::Reqwest(error) => {
                format!("{:#}", anyhow::Error::from(error.without_url()))
            }
            other => other.to_string(),
        };
        Self::saying(message)
    }
}

impl std::fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status {
            Some(status) => write!(formatter, "status {status}: {}", self.message.trim()),
            None => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for Trouble {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_host_of_openai_gets_the_newer_cap() {
        for host in ["api.openai.com", "eu.api.openai.com", "shop.openai.azure.com"] {
            assert_eq!(cap_field(host), "max_completion_tokens", "{host}");
        }
        assert_eq!(cap_field("127.0.0.1:8080"), "max_tokens");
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
