//! The operator's search provider.

use anyhow::{Context, anyhow, bail, ensure};
use clap::ValueEnum;
use sandbox::{Credentials, Errand, Failure, FailureCode, Fetch, Target};
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use crate::config::given;
use crate::text::{clip, one_line};

const RESULTS: usize = 5;
const MAX_FIELD_BYTES: usize = 4000;
const MAX_ANSWER_BYTES: usize = 2 << 20;
/// Brave's limits, which are the tightest.
const MAX_QUERY_CHARS: usize = 400;
const MAX_QUERY_WORDS: usize = 50;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Web search")]
pub struct SearchSettings {
    /// Lets research and web_search search the web: brave, tavily, firecrawl or searxng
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

#[derive(Debug, Serialize)]
pub struct Hit {
    pub title: String,
    pub url: String,
    /// The provider's snippet.
    pub content: String,
}

pub struct SearchEngine {
    provider: Provider,
    /// Holds the key, so that it goes only to the provider and is scrubbed from what comes back.
    target: Target,
}

impl SearchEngine {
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

    pub async fn search(&self, errand: &mut Errand, query: &str) -> Result<Vec<Hit>, Failure> {
        let words: Vec<_> = query.split_whitespace().take(MAX_QUERY_WORDS).collect();
        let query: String = words.join(" ").chars().take(MAX_QUERY_CHARS).collect();
        if query.is_empty() {
            let message = "The web search needs some words to look for.";
            return Err(Failure::new(FailureCode::InvalidInput, message));
        }
        let failed = |code, why: &str| Failure::new(code, format!("The web search failed: {why}."));
        let fetch = self.provider.request(&self.target.base_url, &query);
        let answer = errand.fetch(&fetch, Some(&self.target), MAX_ANSWER_BYTES).await;
        let response = answer.map_err(|failure| failed(failure.code, &failure.message))?;
        if response.status != 200 {
            let advice = match (self.provider, response.status) {
                (Provider::Searxng, 403) => "; add json to `search.formats` in its settings.yml",
                (Provider::Searxng, 429) => "; turn `server.limiter` off in its settings.yml",
                (_, 401 | 403) | (Provider::Brave, 422) => "; check TOOLSMITH_SEARCH_API_KEY",
                _ => "",
            };
            let (provider, status) = (self.provider, response.status);
            let body = one_line(&String::from_utf8_lossy(&response.body));
            let why = format!("{provider:?} answered {status} ({}){advice}", clip(&body, 200));
            return Err(failed(FailureCode::ApiError, &why));
        }
        let answer: Value = serde_json::from_slice(&response.body).map_err(|_| {
            failed(FailureCode::NetworkError, "the answer is not JSON; check TOOLSMITH_SEARCH_URL")
        })?;

        let (list, snippet) = self.provider.layout();
        let results = answer.pointer(list).and_then(Value::as_array).into_iter().flatten();
        let hits = results.take(RESULTS).filter_map(|result| {
            let text = |field: &str| {
                clip(&one_line(result[field].as_str().unwrap_or_default()), MAX_FIELD_BYTES)
                    .into_owned()
            };
            Some(Hit {
                title: text("title"),
                url: result["url"].as_str()?.to_owned(),
                content: text(snippet),
            })
        });
        Ok(hits.collect())
    }
}
