//! A connector as one run sees it: which URLs belong to it, and how credentials are put on them.

use http::HeaderMap;
use url::{Url, form_urlencoded};

use crate::{Credentials, Failure, Pattern, SCRUB_MARKER, path};

const MAX_URL_BYTES: usize = 32 * 1024;

#[derive(Debug, Clone)]
pub struct Target {
    pub connector: String,
    pub base_url: Url,
    pub credentials: Credentials,
    /// Operations that only read although they are not GET or HEAD.
    pub read_operations: Vec<Pattern>,
    pub graphql_url: Option<Url>,
    /// Other origins that a tool may read from, without credentials.
    pub extra_origins: Vec<Url>,
}

/// Errors never quote the text, which may hold a password or a key.
pub fn parse_base_url(text: &str) -> Result<Url, String> {
    const EXAMPLE: &str = "such as https://api.example.com/v1";
    let url = Url::parse(text.trim())
        .map_err(|error| format!("not a URL ({error}); give one {EXAMPLE}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("the URL must start with http:// or https://, {EXAMPLE}"));
    }
    if has_userinfo(&url) {
        return Err(
            "the URL holds a user name or password; put them in a connection's `auth`".into()
        );
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err(
            "the URL must end with its path; put a key in a connection's `auth`, as type query"
                .into(),
        );
    }
    Ok(url)
}

fn has_userinfo(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// What follows the base URL's path, where `url` is under it: empty, or starting with a slash.
pub(crate) fn path_under<'a>(base_url: &Url, url: &'a Url) -> Option<&'a str> {
    let rest = url.path().strip_prefix(base_url.path().trim_end_matches('/'))?;
    (url.origin() == base_url.origin() && (rest.is_empty() || rest.starts_with('/')))
        .then_some(rest)
}

impl Target {
    /// Turns what a tool asked for into a URL. Whether it may go there is decided later.
    pub fn resolve(&self, text: &str) -> Result<Url, Failure> {
        if text.len() > MAX_URL_BYTES {
            return Err(Failure::too_large("the URL", MAX_URL_BYTES));
        }
        let (origin, rest) = split_origin(text);
        if origin.is_none() && rest.starts_with("//") {
            let base = &self.base_url;
            return Err(Failure::not_allowed(format!(
                "{text:?} starts with an empty segment; give a path under {base}"
            )));
        }
        if origin.is_none() && rest.contains('#') {
            return Err(Failure::invalid_input(format!(
                "{text:?} would be cut at its `#`; encode that as %23"
            )));
        }
        let rest = rest.split_once('#').map_or(rest, |(rest, _fragment)| rest);
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        path::check(path)
            .map_err(|why| Failure::invalid_input(format!("the path {path:?} {why}")))?;

        let mut url = match origin {
            Some(origin) => {
                let mut url = Url::parse(origin).map_err(|error| {
                    Failure::invalid_input(format!("{text:?} is not a URL: {error}"))
                })?;
                url.set_path(path);
                url
            }
            None => self.append(path.trim_start_matches('/')),
        };
        if !query.is_empty() {
            url.set_query(Some(query));
        }
        self.admit(url)
    }

    /// Refuses a URL that brings credentials of its own, and removes any trace of ours.
    pub(crate) fn admit(&self, url: Url) -> Result<Url, Failure> {
        if has_userinfo(&url) {
            return Err(Failure::not_allowed(
                "a URL cannot hold a user name or password; the host adds the credentials",
            ));
        }
        Ok(self.without_credentials(url))
    }

    fn append(&self, path: &str) -> Url {
        let outside_base = self.graphql_url.as_ref().filter(|graphql| {
            self.is_own_origin(graphql) && path_under(&self.base_url, graphql).is_none()
        });
        match outside_base {
            Some(graphql) if graphql.path().trim_matches('/') == path.trim_end_matches('/') => {
                graphql.clone()
            }
            _ if path.is_empty() => self.base_url.clone(),
            _ => {
                let mut url = self.base_url.clone();
                url.set_path(&format!("{}/{path}", self.base_path()));
                url
            }
        }
    }

    fn base_path(&self) -> &str {
        self.base_url.path().trim_end_matches('/')
    }

    pub(crate) fn is_own_origin(&self, url: &Url) -> bool {
        url.origin() == self.base_url.origin()
    }

    pub(crate) fn is_extra_origin(&self, url: &Url) -> bool {
        self.extra_origins.iter().any(|extra| extra.origin() == url.origin())
    }

    /// Generous about spelling, as servers are, so that no spelling escapes classification.
    pub(crate) fn is_graphql(&self, url: &Url) -> bool {
        let spelling = |url: &Url| path::decode(url.path()).trim_end_matches('/').to_lowercase();
        self.graphql_url.as_ref().is_some_and(|graphql| {
            self.is_own_origin(url)
                && self.is_own_origin(graphql)
                && spelling(url) == spelling(graphql)
        })
    }

    /// The path that patterns are matched against, where the URL belongs to this connector.
    pub(crate) fn operation_path<'a>(&self, url: &'a Url) -> Option<&'a str> {
        path_under(&self.base_url, url).or_else(|| self.is_graphql(url).then(|| url.path()))
    }

    /// Links from the API hold the scrub marker where credentials stood; `authorize` puts them back.
    pub(crate) fn without_credentials(&self, mut url: Url) -> Url {
        url.set_fragment(None);
        if !self.is_own_origin(&url) {
            return url;
        }
        if self.credentials.path_prefix().is_some()
            && let Some(rest) =
                path_under(&self.base_url, &url).and_then(|rest| rest.strip_prefix('/'))
            && let (first, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()))
            && path::decode(first) == SCRUB_MARKER
        {
            url.set_path(&format!("{}{after}", self.base_path()));
        }
        if let Some(query) = url.query() {
            let is_credential = |pair: &str| {
                form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| {
                    self.credentials.query().any(|(secret_name, _)| secret_name == name)
                })
            };
            let kept =
                query.split('&').filter(|pair| !is_credential(pair)).collect::<Vec<_>>().join("&");
            url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
        }
        url
    }

    /// Adds the credentials, on the connector's own origin only.
    pub(crate) fn authorize(&self, url: &mut Url, headers: &mut HeaderMap) -> Result<(), Failure> {
        if !self.is_own_origin(url) {
            return Ok(());
        }
        if let Some(prefix) = self.credentials.path_prefix()
            && let Some(rest) = path_under(&self.base_url, url)
        {
            let rest = if rest == "/" { "" } else { rest };
            url.set_path(&format!("{}/{prefix}{rest}", self.base_path()));
        }
        for (name, value) in self.credentials.query() {
            url.query_pairs_mut().append_pair(name, value);
        }
        for auth in self.credentials.iter() {
            if let Some((name, value)) = auth.header().map_err(Failure::not_allowed)? {
                headers.insert(name, value);
            }
        }
        Ok(())
    }
}

/// Splits `scheme://host:port` from the rest, leaving the path exactly as it was written.
pub(crate) fn split_origin(text: &str) -> (Option<&str>, &str) {
    match text.split_once("://") {
        Some((scheme, after)) if scheme.chars().all(|c| c.is_ascii_alphanumeric()) => {
            let authority_bytes = after.find(['/', '\\', '?', '#']).unwrap_or(after.len());
            let (origin, rest) = text.split_at(text.len() - after.len() + authority_bytes);
            (Some(origin), rest)
        }
        _ => (None, text),
    }
}
