//! A message that outlives one redirect, in a cookie that only its own session accepts.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use shared::ids;
use shared::text::clip;

use super::{Visit, ui};

/// Keeps the cookie well within what browsers store.
const MAX_MESSAGE_BYTES: usize = 400;

#[derive(Clone, Serialize, Deserialize)]
pub struct Flash {
    message: String,
    tone: ui::Tone,
    /// A button's label, and the path that it posts to.
    action: Option<(String, String)>,
}

impl Flash {
    pub fn new(message: impl AsRef<str>) -> Self {
        let message = clip(message.as_ref(), MAX_MESSAGE_BYTES).into_owned();
        Self { message, tone: ui::Tone::Success, action: None }
    }

    pub fn failure(message: impl AsRef<str>) -> Self {
        Self { tone: ui::Tone::Danger, ..Self::new(message) }
    }

    /// Adds a button, such as Undo, that posts to `path`.
    pub fn with_action(self, label: &str, path: impl Into<String>) -> Self {
        Self { action: Some((label.to_owned(), path.into())), ..self }
    }

    pub(super) fn seal(&self, session_token: &str) -> String {
        let content = BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string());
        format!("{content}.{}", signature(&content, session_token))
    }

    pub(super) fn unseal(cookie: &str, session_token: &str) -> Option<Self> {
        let (content, _) = cookie
            .split_once('.')
            .filter(|(content, signed)| *signed == signature(content, session_token))?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(content).ok()?).ok()
    }

    pub(super) fn render(&self, visit: &Visit) -> Markup {
        html! {
            .notice.flash.(self.tone.class()) role="status" {
                p { (ui::prose(&self.message)) }
                @if let Some((label, path)) = &self.action {
                    (ui::post_button(visit, path, label).small())
                }
            }
        }
    }
}

fn signature(content: &str, session_token: &str) -> String {
    ids::digest(format!("flash {content} {session_token}"))
}
