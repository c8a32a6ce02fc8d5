//! The one client for all outbound HTTP on a user's behalf.

mod address;
mod receive;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use url::{Host, Url};

pub use address::Allowed;

use crate::scrub::Scrubber;
use crate::session::header_map;
use crate::{Failure, FailureCode, Response, Target};

const MAX_REDIRECTS: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Egress {
    client: reqwest::Client,
    allowed: Arc<Allowed>,
}

/// One request on its way out, still without credentials.
pub(crate) struct Hop {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

/// A request of the host's own, for a document or a search.
#[derive(Debug, Clone)]
pub struct Fetch {
    pub url: Url,
    /// These follow redirects, so they hold no secret.
    pub headers: Vec<(String, String)>,
    /// Makes it a POST, whose redirects are not followed.
    pub json: Option<serde_json::Value>,
}

impl Fetch {
    pub fn get(url: &Url) -> Self {
        Self { url: url.clone(), headers: Vec::new(), json: None }
    }

    fn hop(&self, url: Url) -> Result<Hop, Failure> {
        let mut headers = header_map(&self.headers)?;
        let Some(json) = &self.json else {
            return Ok(Hop { method: Method::GET, url, headers, body: None });
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(Hop { method: Method::POST, url, headers, body: Some(json.to_string().into()) })
    }
}

/// Without this, building any HTTP client in the process panics.
pub fn install_tls() {
    // This fails only where a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl Egress {
    pub fn new(allowed: Allowed) -> anyhow::Result<Self> {
        install_tls();
        let allowed = Arc::new(allowed);
        let client = reqwest::Client::builder()
            .dns_resolver(address::GuardedResolver(Arc::clone(&allowed)))
            .no_proxy()
            .no_gzip()
            .no_deflate()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("toolsmith/", env!("CARGO_PKG_VERSION")))
            .build()
            .context("cannot set up the HTTP client; are CA certificates installed?")?;
        Ok(Self { client, allowed })
    }

    /// Checks the scheme and a literal address. A name is checked when it is dialled.
    pub fn check_url(&self, url: &Url) -> Result<(), Failure> {
        let ("http" | "https", Some(port)) = (url.scheme(), url.port_or_known_default()) else {
            return Err(Failure::not_allowed(format!(
                "only http and https URLs can be fetched, not {}",
                url.scheme()
            )));
        };
        let address = match url.host() {
            Some(Host::Ipv4(address)) => IpAddr::V4(address),
            Some(Host::Ipv6(address)) => IpAddr::V6(address),
            Some(Host::Domain(_)) | None => return Ok(()),
        };
        self.allowed.check_literal(SocketAddr::new(address, port))
    }

    /// GETs a document such as a spec, following redirects to any allowed address. `target`'s
    /// credentials go only to its own origin. Any status is `Ok`.
    pub async fn fetch_document(
        &self,
        url: &Url,
        target: Option<&Target>,
        max_bytes: usize,
    ) -> Result<Response, Failure> {
        self.fetch(&Fetch::get(url), target, max_bytes).await
    }

    /// [`Egress::fetch_document`], with headers or a body.
    pub async fn fetch(
        &self,
        fetch: &Fetch,
        target: Option<&Target>,
        max_bytes: usize,
    ) -> Result<Response, Failure> {
        let (url, scrubber) = (&fetch.url, Scrubber::new(target));
        let follow = async {
            let (mut url, mut redirects) = (url.clone(), 0);
            loop {
                if let Some(target) = target {
                    url = target.without_credentials(url);
                }
                let hop = fetch.hop(url)?;
                let response = self.exchange(&hop, target, &scrubber, max_bytes).await?;
                match redirect_url(&hop, &response, redirects)? {
                    Some(next) if hop.body.is_none() => url = next,
                    _ => return Ok(Response { redirected: redirects > 0, ..response }),
                }
                redirects += 1;
            }
        };
        let timed_out = |_| {
            let (origin, seconds) =
                (url.origin().ascii_serialization(), DOCUMENT_TIMEOUT.as_secs());
            Failure::new(
                FailureCode::TimeLimit,
                format!("{origin} did not send the document within {seconds} s"),
            )
        };
        tokio::time::timeout(DOCUMENT_TIMEOUT, follow).await.map_err(timed_out)?
    }

    /// POSTs an encoded form, as to a token endpoint, and follows no redirect. Any status is `Ok`.
    /// The answer is not scrubbed, and the caller bounds the time.
    pub async fn post_form(
        &self,
        url: &Url,
        authorization: Option<&str>,
        form: String,
        max_bytes: usize,
    ) -> Result<Response, Failure> {
        self.check_url(url)?;
        let mut request = self
            .client
            .post(url.clone())
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        receive::response(request.body(form), url, max_bytes).await
    }

    /// The guarded client, with `target`'s URL and headers holding its credentials, for a library
    /// that sends its own requests. It must send them only to that URL, and nothing is scrubbed.
    pub fn lend(&self, target: &Target) -> Result<(reqwest::Client, Url, HeaderMap), Failure> {
        self.check_url(&target.base_url)?;
        let (mut url, mut headers) = (target.base_url.clone(), HeaderMap::new());
        target.authorize(&mut url, &mut headers)?;
        Ok((self.client.clone(), url, headers))
    }

    /// Sends one request. Credentials exist only inside this call: what it returns is scrubbed.
    pub(crate) async fn exchange(
        &self,
        hop: &Hop,
        target: Option<&Target>,
        scrubber: &Scrubber,
        max_bytes: usize,
    ) -> Result<Response, Failure> {
        self.check_url(&hop.url)?;
        let (mut url, mut headers) = (hop.url.clone(), hop.headers.clone());
        if let Some(target) = target {
            target.authorize(&mut url, &mut headers)?;
        }
        let mut request = self.client.request(hop.method.clone(), url).headers(headers);
        match &hop.body {
            Some(body) if !body.is_empty() => request = request.body(body.clone()),
            // Some servers answer 411 where these state no length.
            _ if matches!(hop.method, Method::POST | Method::PUT | Method::PATCH) => {
                request = request.header(CONTENT_LENGTH, HeaderValue::from(0));
            }
            _ => {}
        }
        match receive::response(request, &hop.url, max_bytes).await {
            Ok(response) => Ok(scrubber.response(response)),
            Err(failure) => Err(scrubber.failure(failure)),
        }
    }
}

/// Where a response redirects to. The scrubbed `Location` is used, so it cannot carry a secret on.
pub(crate) fn redirect_url(
    hop: &Hop,
    response: &Response,
    redirects: usize,
) -> Result<Option<Url>, Failure> {
    let Some(location) = response.location() else { return Ok(None) };
    let failure = |why| Failure::new(FailureCode::NetworkError, format!("{} {why}", response.url));
    if redirects == MAX_REDIRECTS {
        return Err(failure(format!("still redirects after {MAX_REDIRECTS} redirects")));
    }
    hop.url
        .join(location)
        .map(Some)
        .map_err(|error| failure(format!("redirects to {location:?}, which is not a URL: {error}")))
}
