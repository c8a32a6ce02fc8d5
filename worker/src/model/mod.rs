//! The metered model: every call is sized to fit what is left of the hold, and priced.

mod check;
mod chunk;
mod price;
mod provider;
mod settings;
mod trouble;

use std::time::Duration;

use futures::StreamExt;
use shared::builds::Usage;
use shared::telemetry::metrics::{ModelCall, count_model_call};
use shared::{Money, Problem};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use check::ModelCheck;
use provider::Provider;
use settings::Model;
pub use settings::ModelSettings;
use trouble::Trouble;

const RETRY_DELAYS: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(6)];
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
/// For the messages' framing.
const PROMPT_OVERHEAD_TOKENS: i64 = 32;
/// Prose and code take 3 to 4 bytes a token. A reservation must err high, and the point at which to
/// stop a server that ignores the cap must err late.
const BYTES_PER_TOKEN: Ratio = Ratio { reserving: 2, estimating: 4, stopping: 6 };

struct Ratio {
    reserving: usize,
    estimating: usize,
    stopping: usize,
}

pub struct Models {
    provider: Provider,
    main: Model,
    light: Model,
    max_tokens: i64,
    longest_silence: Duration,
    calls: Semaphore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Drafting,
    /// Research and judging, whose replies are short.
    Light,
}

/// The fixed part comes first, so that providers' prompt caches apply.
pub struct Prompt {
    pub role: Role,
    pub system: &'static str,
    pub user: String,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub usage: Usage,
    /// It may exceed the budget, if the provider reports more than it was allowed.
    pub cost: Money,
    /// Why the text stops early, if it does.
    pub cut: Option<String>,
}

/// A reply as it streams in.
#[derive(Default)]
struct Received {
    was_sent: bool,
    text: String,
    output_bytes: usize,
    usage: Option<Usage>,
    finish_reason: Option<String>,
}

impl Models {
    /// `None` where no model is configured.
    pub fn new(settings: &ModelSettings) -> anyhow::Result<Option<Self>> {
        if !settings.is_configured() {
            return Ok(None);
        }
        Ok(Some(Self {
            provider: Provider::new(settings)?,
            main: settings.main()?,
            light: settings.light()?,
            max_tokens: settings.model_max_tokens,
            longest_silence: Duration::from_secs(settings.model_timeout_seconds),
            calls: Semaphore::new(settings.model_concurrency as usize),
        }))
    }

    pub fn name(&self) -> &str {
        &self.main.name
    }

    /// A `Problem` costs nothing, and ends the build. Whatever was streamed is a `Reply`, and is paid for.
    pub async fn ask(
        &self,
        prompt: &Prompt,
        budget: Money,
        cancelled: &CancellationToken,
        mut on_text: impl FnMut(&str) + Send,
    ) -> Result<Reply, Problem> {
        let (model, least_useful) = match prompt.role {
            Role::Drafting => (&self.main, 256),
            Role::Light => (&self.light, 64),
        };
        let reserved_input = prompt.tokens(BYTES_PER_TOKEN.reserving);
        let cap = model.price.affordable_output(budget, reserved_input, self.max_tokens);
        if cap < least_useful {
            let message = format!(
                "The ${budget} left of the hold does not cover another model call. \
                 Build again with a larger `hold`, or with more `context`."
            );
            return Err(Problem::new("hold_exhausted", message));
        }

        let mut received = Received::default();
        let call = self.call(model, prompt, cap, &mut received, &mut on_text);
        let cut = match cancelled.run_until_cancelled(call).await {
            Some(ended) => ended?,
            None if received.was_sent => Some("the build was cancelled".to_owned()),
            None => return Ok(Reply::default()),
        };
        let estimated_output = tokens(received.output_bytes, BYTES_PER_TOKEN.estimating).min(cap);
        let is_whole = received.finish_reason.is_some() || cut.is_none();
        let usage = match received.usage {
            Some(usage) if is_whole && (usage.output_tokens > 0 || estimated_output == 0) => usage,
            // A running count stops short of whatever came after it.
            partial => Usage {
                input_tokens: partial.map_or_else(
                    || prompt.tokens(BYTES_PER_TOKEN.estimating),
                    |seen| seen.input_tokens,
                ),
                output_tokens: partial.map_or(0, |seen| seen.output_tokens).max(estimated_output),
                estimated: true,
                ..partial.unwrap_or_default()
            },
        };
        Ok(Reply { text: received.text, usage, cost: model.price.cost(&usage), cut })
    }

    /// Tries again only while nothing has been received, so no reply is paid for twice.
    async fn call(
        &self,
        model: &Model,
        prompt: &Prompt,
        cap: i64,
        received: &mut Received,
        on_text: &mut (impl FnMut(&str) + Send),
    ) -> Result<Option<String>, Problem> {
        let _turn = self.calls.acquire().await;
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let streamed = self.stream(model, prompt, cap, received, on_text).await;
            count_model_call(
                streamed.as_ref().map_or_else(Trouble::outcome, |()| ModelCall::Answered),
            );
            let trouble = match streamed {
                Ok(()) if received.finish_reason.as_deref() == Some("length") => {
                    return Ok(Some(format!("it reached the limit of {cap} tokens")));
                }
                Ok(()) if received.finish_reason.as_deref() == Some("content_filter") => {
                    return Ok(Some("the provider's content filter stopped it".to_owned()));
                }
                Ok(()) => return Ok(None),
                Err(_) if received.finish_reason.is_some() => return Ok(None),
                Err(trouble) if received.output_bytes > 0 => {
                    return Ok(Some(format!("the stream broke off ({trouble})")));
                }
                Err(trouble) => trouble,
            };
            *received = Received::default();
            let Some(delay) = delays.next().filter(|_| trouble.may_pass()) else {
                return Err(self.unavailable(&model.name, &trouble));
            };
            tracing::warn!(%trouble, "the model call failed; trying again");
            tokio::time::sleep(trouble.retry_after.unwrap_or(delay).min(MAX_RETRY_AFTER)).await;
        }
    }

    async fn stream(
        &self,
        model: &Model,
        prompt: &Prompt,
        cap: i64,
        received: &mut Received,
        on_text: &mut (impl FnMut(&str) + Send),
    ) -> Result<(), Trouble> {
        let broke = Trouble::saying;
        received.was_sent = true;
        let mut chunks = self.provider.open(model, prompt, cap).await?;
        // Keep-alive comments satisfy the socket's own timeout for ever.
        let silent = |_| broke("it went silent for longer than TOOLSMITH_MODEL_TIMEOUT_SECONDS");
        // Usage comes after the finish reason, so read to the end.
        while let Some(chunk) =
            timeout(self.longest_silence, chunks.next()).await.map_err(silent)?
        {
            let chunk = chunk?;
            on_text(&chunk.text);
            received.text.push_str(&chunk.text);
            received.output_bytes += chunk.text.len() + chunk.reasoning_bytes;
            // Some servers repeat a running count on every chunk: keep the last, and never add.
            received.usage = chunk.usage.or(received.usage);
            received.finish_reason = chunk.finish_reason.or(received.finish_reason.take());
            if received.finish_reason.is_none()
                && tokens(received.output_bytes, BYTES_PER_TOKEN.stopping) > cap
            {
                return Err(broke("the server ignored the token limit"));
            }
        }
        let is_counted = received.usage.is_some_and(|usage| {
            usage.output_tokens >= tokens(received.output_bytes, 2 * BYTES_PER_TOKEN.stopping)
        });
        match received.finish_reason.is_some() || is_counted {
            true => Ok(()),
            false if received.output_bytes == 0 => Err(broke("its answer held no streamed reply")),
            false => Err(broke("it ended before the reply did")),
        }
    }

    fn unavailable(&self, model: &str, trouble: &Trouble) -> Problem {
        let (code, fix) = match trouble.status {
            _ if trouble.is_out_of_credit() => {
                ("model_rejected", "The operator should add credit at the model's provider.")
            }
            _ if trouble.is_prompt_too_long() => (
                "model_rejected",
                "Give less `context`, or have the operator choose a larger model or lower \
                 TOOLSMITH_MODEL_MAX_TOKENS.",
            ),
            Some(401 | 403) => ("model_rejected", "The operator should check OPENAI_API_KEY."),
            _ if trouble.may_pass() => ("model_unavailable", "Try again later."),
            _ => {
                ("model_rejected", "The operator should check OPENAI_BASE_URL and TOOLSMITH_MODEL.")
            }
        };
        let host = &self.provider.host;
        Problem::new(
            code,
            format!("The model `{model}` at {host} gave no reply ({trouble}). {fix}"),
        )
    }
}

impl Prompt {
    fn tokens(&self, bytes_per_token: usize) -> i64 {
        tokens(self.system.len() + self.user.len(), bytes_per_token) + PROMPT_OVERHEAD_TOKENS
    }
}

fn tokens(bytes: usize, bytes_per_token: usize) -> i64 {
    bytes.div_ceil(bytes_per_token) as i64
}
