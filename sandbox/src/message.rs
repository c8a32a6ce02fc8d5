//! HTTP messages as a tool sees them: before credentials are added, and after scrubbing.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::{HeaderName, Method};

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

impl Response {
    /// The first value of a header, by its lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// Where a redirect leads.
    pub(crate) fn location(&self) -> Option<&str> {
        self.header("location").filter(|_| matches!(self.status, 301..=303 | 307 | 308))
    }
}

/// Reads a method in any case. `CONNECT` and `TRACE` are left out: one tunnels, the other echoes.
pub(crate) fn parse_method(text: &str) -> Result<Method, String> {
    const METHODS: &str = "GET HEAD POST PUT PATCH DELETE OPTIONS QUERY SEARCH PURGE \
        PROPFIND PROPPATCH REPORT MKCOL COPY MOVE LOCK UNLOCK";
    METHODS
        .split(' ')
        .find(|method| method.eq_ignore_ascii_case(text.trim()))
        .and_then(|method| method.parse().ok())
        .ok_or_else(|| format!("{text:?} is not a method; use GET, POST, PUT, PATCH or DELETE"))
}

/// Whether a header steers the connection, the framing or the routing, which only the host may do.
pub fn is_host_header(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "accept-encoding"
            | "connection"
            | "content-encoding"
            | "content-length"
            | "expect"
            | "host"
            | "http2-settings"
            | "keep-alive"
            | "proxy-authorization"
            | "proxy-connection"
            | "te"
            | "trailer"
            | "transfer-encoding"
            | "upgrade"
            | "x-original-url"
            | "x-rewrite-url"
    )
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(header: &str) -> Option<Duration> {
    match header.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let date = httpdate::parse_http_date(header).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}
