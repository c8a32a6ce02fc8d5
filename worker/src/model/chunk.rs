//! One event of a streamed reply, in the forms that compatible servers send.

use serde_json::Value;
use shared::builds::Usage;

use super::trouble::Trouble;

/// A larger count is a server's bug, and would overflow sums.
const MAX_REPORTED_TOKENS: f64 = 1e12;

#[derive(Debug, Default)]
pub struct Chunk {
    pub text: String,
    pub reasoning_bytes: usize,
    pub finish_reason: Option<String>,
    pub usage: Option<Usage>,
}

impl Chunk {
    pub fn read(event: &Value) -> Result<Self, Trouble> {
        if let Some(trouble) = Trouble::within(event) {
            return Err(trouble);
        }
        let choice = &event["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        let finish_reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
        if finish_reason == Some("error") {
            return Err(Trouble::saying("the provider ended the reply with an error"));
        }
        let parts = delta["content"].as_array().into_iter().flatten();
        let thinking = parts.map(|part| text(&part["thinking"]).len()).sum::<usize>();
        let reasoning = ["reasoning_content", "reasoning"].map(|field| text(&delta[field]).len());
        Ok(Self {
            // A refusal is paid output too, and the only word of why there is no other.
            text: text(&delta["content"]) + &text(&delta["refusal"]),
            reasoning_bytes: thinking.max(reasoning[0]).max(reasoning[1]),
            finish_reason: finish_reason.map(str::to_owned),
            usage: read_usage(&event["usage"]),
        })
    }
}

/// A string, or a list of parts.
fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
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
