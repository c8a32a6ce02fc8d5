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
    Replay {
        ticket: i64,
        response: Response,
    },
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

    /// The tool saw this write fail or gave up on it, so the same write again is a retry.
    fn abandon(&self, ticket: i64);
}

/// The writes of one request and its redirects. Dropping it abandons them.
pub(crate) struct Unconfirmed<'a> {
    writes: &'a Writes,
    pub tickets: Vec<i64>,
}

impl<'a> Unconfirmed<'a> {
    pub fn new(writes: &'a Writes) -> Self {
        Self { writes, tickets: Vec::new() }
    }

    pub fn confirm(mut self) {
        self.tickets.clear();
    }
}

impl Drop for Unconfirmed<'_> {
    fn drop(&mut self) {
        if let Writes::Journalled(journal) = self.writes {
            self.tickets.iter().for_each(|&ticket| journal.abandon(ticket));
        }
    }
}
