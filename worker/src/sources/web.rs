//! The open web: the operator's search provider, and the pages that it finds.

use anyhow::{Context, anyhow, bail, ensure};
use clap::ValueEnum;
use futures::future::join_all;
use sandbox::{Credentials, Fetch, Target};
use serde_json::{Value, json};
use shared::App;
use shared::config::given;
use shared::documents::MAX_DOCUMENT_BYTES;
use url::Url;

use super::parsed::off_thread;
use super::routes::Base;
use super::{docs, fit, openapi};

const RESULTS: usize = 5;
const PAGES_READ: usize = 2;
const MAX_SNIPPET_CHARS: usize = 300;
const MAX_ANSWER_BYTES: usize = 2 << 20;
/// Brave's limits, which are the tightest.
const MAX_QUERY_CHARS: usize = 400;
const MAX_QUERY_WORDS: usize = 50;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Web search")]
pub struct SearchSettings {
    /// Lets research search the web: brave, tavily, firecrawl or searxng
    #[arg(long, env = "TOOLSMITH_SEARCH_PROVIDER", global = true, value_name = "NAME")]
    pub search_provider: Option<String>,

    /// The search provider's API key
    #[arg(long, env = "TOOLSMITH_SEARCH_API_KEY", global = true, value_name = "KEY")]
    #[arg(hide_env_values = true)]
    pub search_api_key: Option<String>,

    /// The search provider's address, which SearXNG needs [default: the provider's own]
    #[arg(long, env = "TOOLSMITH_SEARCH_URL", global = true, value_name = "URL")]
    pub search_url: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Provider {
    Brave,
    Tavily,
    Firecrawl,
    Searxng,
}

impl Provider {
    fn origin(self) -> Option<&'static str> {
        match self {
            Self::Brave => Some("https://api.search.brave.com"),
            Self::Tavily => Some("https://api.tavily.com"),
            Self::Firecrawl => Some("https://api.firecrawl.dev"),
            Self::Searxng => None,
        }
    }

    fn path(self) -> &'static str {
        match self {
            Self::Brave => "/res/v1/web/search",
            Self::Firecrawl => "/v2/search",
            Self::Tavily | Self::Searxng => "/search",
        }
    }

    fn request(self, url: &Url, query: &str) -> Fetch {
        let mut fetch = Fetch::get(url);
        fetch.headers.push(("accept".into(), "application/json".into()));
        let count = RESULTS.to_string();
        let pairs: &[_] = match self {
            Self::Brave => &[("q", query), ("count", &count), ("text_decorations", "false")],
            Self::Searxng => &[("q", query), ("format", "json")],
            Self::Tavily | Self::Firecrawl => {
                let limit = if self == Self::Tavily { "max_results" } else { "limit" };
                return Fetch { json: Some(json!({ "query": query, limit: RESULTS })), ..fetch };
            }
        };
        fetch.url.query_pairs_mut().extend_pairs(pairs);
        fetch
    }

    /// Where its answer has the results, and the field of each that holds the snippet.
    fn layout(self) -> (&'static str, &'static str) {
        match self {
            Self::Brave => ("/web/results", "description"),
            Self::Firecrawl => ("/data/web", "description"),
            Self::Tavily | Self::Searxng => ("/results", "content"),
        }
    }
}

pub struct Web {
    provider: Provider,
    /// Holds the key, so that it goes only to the provider and is scrubbed from what comes back.
    target: Target,
}

impl Web {
    /// None where the operator has set no provider.
    pub fn new(settings: &SearchSettings) -> anyhow::Result<Option<Self>> {
        const NAMES: &str = "brave, tavily, firecrawl or searxng";
        let (key, url) = (given(&settings.search_api_key), given(&settings.search_url));
        let Some(name) = given(&settings.search_provider) else {
            ensure!(
                key.or(url).is_none(),
                "a search key or address is set, so set TOOLSMITH_SEARCH_PROVIDER to {NAMES}"
            );
            return Ok(None);
        };
        let provider = Provider::from_str(name, true)
            .map_err(|_| anyhow!("TOOLSMITH_SEARCH_PROVIDER must be {NAMES}"))?;
        let address = url.or(provider.origin());
        let address =
            address.context("set TOOLSMITH_SEARCH_URL to your SearXNG server's address")?;
        let mut base_url = sandbox::parse_base_url(address)
            .map_err(|why| anyhow!("TOOLSMITH_SEARCH_URL: {why}"))?;
        let folder = base_url.path().trim_end_matches('/').trim_end_matches(provider.path());
        base_url.set_path(&format!("{folder}{}", provider.path()));

        let auth = match (provider, key) {
            (Provider::Brave, Some(key)) => {
                json!({ "type": "header", "name": "X-Subscription-Token", "value": key })
            }
            (_, Some(key)) => json!({ "type": "bearer", "token": key }),
            // These two can be self-hosted.
            (Provider::Searxng | Provider::Firecrawl, None) if url.is_some() => json!([]),
            (_, None) => bail!("set TOOLSMITH_SEARCH_API_KEY to your {provider:?} key"),
        };
        let credentials = serde_json::from_value::<Credentials>(auth)
            .map_err(|why| why.to_string())
            .and_then(Credentials::cleaned)
            .map_err(|why| anyhow!("TOOLSMITH_SEARCH_API_KEY: {why}"))?;
        let target = Target {
            connector: "search".to_owned(),
            base_url,
            credentials,
            read_operations: Vec::new(),
            graphql_url: None,
            extra_origins: Vec::new(),
        };
        Ok(Some(Self { provider, target }))
    }

    /// What the best pages say about `query`, then all the results' titles, URLs and snippets. Only
    /// addresses that the provider gave are fetched. Empty if nothing is found.
    pub async fn research(
        &self,
        app: &App,
        query: &str,
        max_chars: usize,
    ) -> Result<String, String> {
        let results = self.search(app, query).await?;
        let each = max_chars / (PAGES_READ + 1);
        let pages =
            results.iter().take(PAGES_READ).map(|(url, _)| read_page(app, url, query, each));
        let mut parts: Vec<_> = join_all(pages).await.into_iter().flatten().collect();
        let room = max_chars.saturating_sub(parts.iter().map(|part| fit::length(part) + 1).sum());
        parts.push(fit::lines(
            &results.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>(),
            room,
        ));
        Ok(parts.join("\n"))
    }

    /// Each result's address, and its lines.
    pub async fn search(&self, app: &App, query: &str) -> Result<Vec<(String, String)>, String> {
        let words: Vec<_> = query.split_whitespace().take(MAX_QUERY_WORDS).collect();
        let query: String = words.join(" ").chars().take(MAX_QUERY_CHARS).collect();
        if query.is_empty() {
            return Err("The web search needs some words to look for.".to_owned());
        }
        let failed = |why: &str| format!("The web search failed: {why}.");
        let fetch = self.provider.request(&self.target.base_url, &query);
        let answer = app.sandbox.egress().fetch(&fetch, Some(&self.target), MAX_ANSWER_BYTES).await;
        let response = answer.map_err(|failure| failed(&failure.message))?;
        if response.status != 200 {
            let advice = match (self.provider, response.status) {
                (Provider::Searxng, 403) => "; add json to `search.formats` in its settings.yml",
                (_, 401 | 403) => "; check TOOLSMITH_SEARCH_API_KEY",
                _ => "",
            };
            let (provider, status) = (self.provider, response.status);
            let body = fit::cut(&fit::one_line(&String::from_utf8_lossy(&response.body)), 200);
            return Err(failed(&format!("{provider:?} answered {status} ({body}){advice}")));
        }
        let answer: Value = serde_json::from_slice(&response.body)
            .map_err(|_| failed("the answer is not JSON; check TOOLSMITH_SEARCH_URL"))?;

        let (list, snippet) = self.provider.layout();
        let results = answer.pointer(list).and_then(Value::as_array).into_iter().flatten();
        let entries = results.take(RESULTS).filter_map(|result| {
            let text = |field: &str| fit::one_line(result[field].as_str().unwrap_or_default());
            let (url, snippet) = (result["url"].as_str()?, text(snippet));
            let snippet = fit::cut(&snippet, MAX_SNIPPET_CHARS);
            Some((url.to_owned(), format!("{} <{url}>\n {snippet}", text("title"))))
        });
        Ok(entries.collect())
    }
}

/// A page of the open web, fetched without credentials and cut to the passages most about `about`.
pub async fn read_page(
    app: &App,
    url: &str,
    about: &str,
    max_chars: usize,
) -> Result<String, String> {
    let failed = |why: String| format!("The page cannot be read: {why}.");
    let url = Url::parse(url.trim()).map_err(|why| failed(format!("that is not a URL ({why})")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(failed("its URL holds a user name or password".to_owned()));
    }
    let answer = app.sandbox.egress().fetch_document(&url, None, MAX_DOCUMENT_BYTES).await;
    let response = answer.map_err(|failure| failed(failure.message))?;
    if !(200..300).contains(&response.status) {
        return Err(failed(format!("the server answered {}", response.status)));
    }
    let about = about.to_owned();
    let read = move || {
        let content_type = response.header("content-type").unwrap_or_default();
        let source = match openapi::of_text(&response.body, Base::new(&url, &url)) {
            Ok(spec) => spec,
            Err(_) => docs::of_page(&url, content_type, &response.body)?,
        };
        let found = || Some(source.search(&about, max_chars)).filter(|found| !found.is_empty());
        Ok(source.whole(max_chars).or_else(found).unwrap_or_else(|| source.search("", max_chars)))
    };
    off_thread(read).await.map_err(failed)
}
