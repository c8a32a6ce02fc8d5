//! The open web, cut to what research asks about.

use futures::future::join_all;
use sandbox::Errand;
use shared::web::{self, Hit, SearchEngine};
use shared::{App, blocking};

use super::routes::Base;
use super::{docs, fit, openapi};

const PAGES_READ: usize = 2;
const MAX_SNIPPET_CHARS: usize = 300;

/// What the best pages say about `query`, then all the results' titles, URLs and snippets. Only
/// addresses that the provider gave are fetched. Empty if nothing is found.
pub async fn search_and_read(
    app: &App,
    engine: &SearchEngine,
    query: &str,
    max_chars: usize,
) -> Result<String, String> {
    let mut errand = Errand::new(app.sandbox.egress());
    let hits = engine.search(&mut errand, query).await.map_err(|failure| failure.message)?;
    let each = max_chars / (PAGES_READ + 1);
    let pages = hits.iter().take(PAGES_READ).map(|hit| read_page(app, &hit.url, query, each));
    let mut parts: Vec<_> = join_all(pages).await.into_iter().flatten().collect();
    let room = max_chars.saturating_sub(parts.iter().map(|part| fit::length(part) + 1).sum());
    let entry = |Hit { title, url, content }: &Hit| {
        format!("{title} <{url}>\n {}", fit::cut(content, MAX_SNIPPET_CHARS))
    };
    parts.push(fit::lines(&hits.iter().map(entry).collect::<Vec<_>>(), room));
    Ok(parts.join("\n"))
}

/// A page of the open web, fetched without credentials and cut to the passages most about `about`.
pub async fn read_page(
    app: &App,
    url: &str,
    about: &str,
    max_chars: usize,
) -> Result<String, String> {
    let mut errand = Errand::new(app.sandbox.egress());
    let (url, response) = web::fetch(&mut errand, url).await.map_err(|failure| failure.message)?;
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
    blocking::parse(read).await.map_err(|why| web::unreadable(&why).message)
}
