//! HTTP messages as a tool sees them: before credentials are added, and after scrubbing.

use bytes::Bytes;

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// Another of the tool's connectors; its own where absent.
    pub connector: Option<String>,
    pub method: String,
    /// A path and query to append to the base URL, or an absolute URL under it.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Bytes>,
    /// Hand a redirect to the tool instead of following it.
    pub manual_redirect: bool,
}

#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    /// The last URL asked, without credentials.
    pub url: String,
    pub redirected: bool,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// Decompressed; text in another declared charset has been turned into UTF-8.
    pub body: Bytes,
}
