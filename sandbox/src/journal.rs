//! What a run may write, and the journal that keeps a test from writing twice.

use std::sync::Arc;

use futures::future::BoxFuture;

use crate::Response;

#[derive(Clone)]
pub enum Writes {
    /// `reason` ends the sentence "POST /path is a write, and …".
    Refused {
        reason: String,
    },
    Allowed,
    Journalled(Arc<dyn Journal>),
}

/// A write that is about to be sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Write {
    pub connector: String,
    pub method: String,
    /// Without credentials.
    pub url: String,
    /// A hex hash of the connector, method, URL and content.
    pub fingerprint: String,
    pub body_preview: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Verdict {
    Send {
        ticket: i64,
    },
    /// It was sent before; this was the answer.
    Replay(Response),
    Refuse(String),
}

pub trait Journal: Send + Sync {
    /// Called before every write is sent, a redirected one included.
    fn begin<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, anyhow::Result<Verdict>>;

    /// Called with the scrubbed response, and not at all where there was none.
    fn finish<'a>(
        &'a self,
        ticket: i64,
        response: &'a Response,
    ) -> BoxFuture<'a, anyhow::Result<()>>;

    /// Called instead of `finish` where the request broke off or the tool gave up on it.
    fn abandon(&self, ticket: i64);
}

/// A write on its way. Dropping it before it is answered tells the journal so.
pub(crate) struct Unanswered<'a> {
    pub journal: &'a dyn Journal,
    pub ticket: i64,
}

impl Unanswered<'_> {
    pub fn answered(self) {
        std::mem::forget(self);
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.journal.abandon(self.ticket);
    }
}
