//! Trying the models without a build.

use std::time::Duration;

use super::price::Price;
use super::trouble::Trouble;
use super::{Models, Prompt, Received, Role};

/// A model that reasons first must have room to reach its one word.
const MAX_TOKENS: i64 = 512;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct ModelCheck {
    pub name: String,
    pub price: Price,
    /// Whether the reply stated its usage, or why there was none.
    pub reply: Result<bool, String>,
}

impl Models {
    /// Makes one call of a few tokens to each model, which no workspace pays for.
    pub async fn check(&self) -> Vec<ModelCheck> {
        let prompt =
            Prompt { role: Role::Light, system: "Answer in one word.", user: "Ready?".into() };
        let light = Some(&self.light).filter(|light| light.name != self.main.name);
        let mut checks = Vec::new();
        for model in [&self.main].into_iter().chain(light) {
            let (mut received, mut ignore) = (Received::default(), |_: &str| {});
            let call = self.stream(model, &prompt, MAX_TOKENS, &mut received, &mut ignore);
            let ended = tokio::time::timeout(PATIENCE, call).await.unwrap_or_else(|_| {
                let message = format!("nothing came within {} s", PATIENCE.as_secs());
                Err(Trouble::saying(message))
            });
            let reply = match ended {
                Err(trouble) if received.output_bytes == 0 => {
                    Err(format!("{} gave no reply ({trouble}).", self.provider.host))
                }
                _ => Ok(received.usage.is_some()),
            };
            checks.push(ModelCheck { name: model.name.clone(), price: model.price, reply });
        }
        checks
    }
}
