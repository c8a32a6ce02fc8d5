use anyhow::{Context, anyhow};
use shared::config::given;

use super::price::{FORM, Price};

const DEFAULT_MODEL: &str = "gpt-6.2-sol";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelSettings {
    /// Any OpenAI-compatible server [default with a key: https://api.openai.com/v1]
    #[arg(
        long,
        env = "OPENAI_BASE_URL",
        global = true,
        value_name = "URL",
        hide_env_values = true
    )]
    pub openai_base_url: Option<String>,

    /// The model server's key. With neither it nor a base URL, there is no model
    #[arg(long, env = "OPENAI_API_KEY", global = true, value_name = "KEY", hide_env_values = true)]
    pub openai_api_key: Option<String>,

    /// The model that drafts tools [default: gpt-6.2-sol]
    #[arg(long, env = "TOOLSMITH_MODEL", global = true, value_name = "NAME")]
    pub model: Option<String>,

    /// Its price in dollars per million tokens [default: from a small built-in table]
    #[arg(
        long,
        env = "TOOLSMITH_MODEL_PRICE",
        global = true,
        value_name = "IN,OUT[,CACHED[,WRITE]]"
    )]
    pub model_price: Option<String>,

    /// A cheaper model on the same server, for research and judging [default: the same model]
    #[arg(long, env = "TOOLSMITH_LIGHT_MODEL", global = true, value_name = "NAME")]
    pub light_model: Option<String>,

    /// The cheaper model's price
    #[arg(
        long,
        env = "TOOLSMITH_LIGHT_MODEL_PRICE",
        global = true,
        value_name = "IN,OUT[,CACHED[,WRITE]]"
    )]
    pub light_model_price: Option<String>,

    /// The most that one call may write, reasoning included
    #[arg(long, env = "TOOLSMITH_MODEL_MAX_TOKENS", global = true, value_name = "N")]
    #[arg(default_value_t = 8192, value_parser = clap::value_parser!(i64).range(256..=1_000_000))]
    pub model_max_tokens: i64,

    /// How long the model may stay silent
    #[arg(long, env = "TOOLSMITH_MODEL_TIMEOUT_SECONDS", global = true, value_name = "SECONDS")]
    #[arg(default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub model_timeout_seconds: u64,

    /// Model calls that one worker has in flight
    #[arg(long, env = "TOOLSMITH_MODEL_CONCURRENCY", global = true, value_name = "N")]
    #[arg(default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub model_concurrency: u32,
}

#[derive(Debug, Clone)]
pub struct Model {
    pub name: String,
    pub price: Price,
}

impl ModelSettings {
    pub fn is_configured(&self) -> bool {
        given(&self.openai_base_url).or(given(&self.openai_api_key)).is_some()
    }

    pub(super) fn main(&self) -> anyhow::Result<Model> {
        priced(
            given(&self.model).unwrap_or(DEFAULT_MODEL),
            &self.model_price,
            "TOOLSMITH_MODEL_PRICE",
        )
    }

    pub(super) fn light(&self) -> anyhow::Result<Model> {
        match given(&self.light_model) {
            Some(name) => priced(name, &self.light_model_price, "TOOLSMITH_LIGHT_MODEL_PRICE"),
            None => self.main(),
        }
    }
}

fn priced(name: &str, price: &Option<String>, setting: &str) -> anyhow::Result<Model> {
    let price = match given(price) {
        Some(price) => price.parse().map_err(|why| anyhow!("{setting}: {why}"))?,
        None => Price::of(name).with_context(|| {
            format!(
                "the price of the model `{name}` is not known, so builds could not be metered; set \
                 {setting} to {FORM} (0,0 if it is free)"
            )
        })?,
    };
    Ok(Model { name: name.to_owned(), price })
}
