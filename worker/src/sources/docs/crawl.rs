//! From a docs page to the rest of the reference: its llms.txt, its links, and a spec that it names.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use futures::future::try_join_all;
use regex::regex;
use shared::documents::{Document, Shelf};
use url::Url;

use super::page::Page;
use crate::sources::parsed::Parsed;
use crate::sources::routes::{Base, distinct};
use crate::sources::{Source, openapi};

const MAX_PAGES: usize = 24;
const LINK_DEPTH: usize = 2;
const CONCURRENT_PAGES: usize = 8;

static PAGES: Parsed<Arc<Read>> = Parsed::new::<512>();

/// A page, and those of its links that look like reference, with a score.
pub struct Read {
    pub page: Page,
    pub sha256: String,
    leads: Vec<(usize, Url)>,
}

#[derive(Default)]
pub struct Site {
    pub pages: Vec<Arc<Read>>,
    pub spec: Option<Arc<dyn Source>>,
}

pub async fn site(
    shelf: &Shelf<'_>,
    url: &Url,
    base: &Base,
) -> shared::Result<Result<Site, String>> {
    let document = match shelf.get(url).await? {
        Ok(document) => document,
        Err(why) => return Ok(Err(why)),
    };
    if let Some(spec) = openapi::of_document(shelf, &document, base).await? {
        return Ok(Ok(Site { pages: Vec::new(), spec: Some(spec) }));
    }
    let start = &document.url;
    let first = match read(shelf, &document, start).await? {
        Ok(first) => first,
        Err(why) => return Ok(Err(why)),
    };

    let indexes = ["llms.txt", "/llms.txt"].into_iter().filter_map(|name| start.join(name).ok());
    let indexes = distinct(indexes.filter(|index| index != start));
    let mut linking = vec![Arc::clone(&first)];
    linking.extend(read_all(shelf, &indexes, start).await?);
    let spec = named_spec(shelf, &linking, start, base).await?;

    let mut pages = vec![first];
    let mut seen: HashSet<String> = [url, start].map(identity).into();
    let mut room = MAX_PAGES - 1;
    for _ in 0..LINK_DEPTH {
        let mut leads: Vec<_> = linking.iter().flat_map(|read| &read.leads).collect();
        leads.sort_by_key(|(score, _)| Reverse(*score));
        let new = leads.into_iter().map(|(_, url)| url).filter(|url| seen.insert(identity(url)));
        let urls: Vec<_> = new.take(room).cloned().collect();
        room -= urls.len();
        linking = read_all(shelf, &urls, start).await?;
        pages.extend(linking.iter().cloned());
    }
    let mut contents = HashSet::new();
    pages.retain(|read| contents.insert(read.sha256.clone()));
    Ok(Ok(Site { pages, spec }))
}

/// The same for a page's HTML and Markdown forms.
fn identity(url: &Url) -> String {
    let endings = [".md", ".html", "/index", "/"];
    endings.iter().fold(url.path(), |path, ending| path.trim_end_matches(ending)).to_owned()
}

async fn named_spec(
    shelf: &Shelf<'_>,
    pages: &[Arc<Read>],
    start: &Url,
    base: &Base,
) -> shared::Result<Option<Arc<dyn Source>>> {
    let named = pages.iter().flat_map(|read| read.page.spec_links.iter().cloned());
    let (scripts, mut urls): (Vec<_>, Vec<_>) = named.partition(|url| url.path().ends_with(".js"));
    for script in read_all(shelf, &scripts, start).await? {
        urls.extend(script.page.spec_links.iter().cloned());
    }
    for url in distinct(urls) {
        if let Ok(document) = shelf.get(&url).await?
            && let Some(spec) = openapi::of_document(shelf, &document, base).await?
        {
            return Ok(Some(spec));
        }
    }
    Ok(None)
}

/// Those that can be read.
async fn read_all(shelf: &Shelf<'_>, urls: &[Url], start: &Url) -> shared::Result<Vec<Arc<Read>>> {
    let mut pages = Vec::new();
    for batch in urls.chunks(CONCURRENT_PAGES) {
        let documents = try_join_all(batch.iter().map(|url| shelf.get(url))).await?;
        // JSON is the API itself answering, and live data is not documentation.
        let documents = documents.iter().flatten().filter(|it| !it.content_type.contains("json"));
        let read = try_join_all(documents.map(|document| read(shelf, document, start))).await?;
        pages.extend(read.into_iter().flatten());
    }
    Ok(pages)
}

async fn read(
    shelf: &Shelf<'_>,
    document: &Document,
    start: &Url,
) -> shared::Result<Result<Arc<Read>, String>> {
    let setting = format!("{} {} {start}", document.url, document.content_type);
    let (fetched, start) = (document.clone(), start.clone());
    let parse = move |body: Vec<u8>| {
        let page = Page::read(&fetched.url, &fetched.content_type, &body)?;
        let is_index = fetched.url.path().ends_with("/llms.txt");
        let scored = page.links.iter().map(|link| (score(link, &start, is_index), link.clone()));
        let mut leads: Vec<_> = scored.filter(|(score, _)| *score > 0).collect();
        leads.sort_by_key(|(score, _)| Reverse(*score));
        leads.truncate(2 * MAX_PAGES);
        Ok(Arc::new(Read { page, sha256: fetched.sha256, leads }))
    };
    PAGES.of_document(shelf, document, &setting, parse).await
}

/// Zero for a link that is not worth following.
fn score(link: &Url, start: &Url, is_in_index: bool) -> usize {
    let elsewhere = regex!(
        r"(?i)\b(?:blog|changelog|releases?|pricing|careers|legal|terms|privacy|log-?(?:in|out)|sign-?(?:in|up|out)|sdks?)\b|\.(?:png|jpe?g|gif|svg|webp|ico|css|js|json|ya?ml|xml|zip|gz|mp4)$"
    );
    let reference = regex!(
        r"(?i)(?:\b|_)(?:apis?|reference|endpoints?|rest|http|resources|methods|paginat\w+)(?:\b|_)"
    );
    let (path, home) = (link.path(), identity(start));
    let folder = &start.path()[..start.path().rfind('/').unwrap_or(0)];
    let is_within = |folder: &str| path.strip_prefix(folder).is_some_and(|it| it.starts_with('/'));
    let own_part = path.strip_prefix(folder).unwrap_or(path);
    if link.origin() != start.origin() || link.query().is_some() || elsewhere.is_match(own_part) {
        return 0;
    }
    let is_reference = reference.is_match(path);
    let is_child = is_within(&home);
    let is_listed = is_in_index && (is_within(folder) || is_reference);
    if !(is_child || is_reference || is_listed) {
        return 0;
    }
    let points = [(is_child, 8), (is_reference, 4), (is_within(folder), 2), (is_listed, 1)];
    points.into_iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum()
}
