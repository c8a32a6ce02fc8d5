//! A spec as a source, and the places where one is usually found.

use std::sync::Arc;

use futures::future::try_join_all;
use shared::App;
use shared::connections::Link;
use shared::documents::{Document, Shelf};
use shared::spec::{Operation, Spec};

use super::parsed::Parsed;
use super::routes::{Base, Routes, distinct};
use super::{Found, Source, fit};

/// Where web frameworks serve a spec by default.
const USUAL_PATHS: &[&str] = &[
    "openapi.json",
    "openapi.yaml",
    "swagger.json",
    "swagger.yaml",
    "spec.json",
    "v3/api-docs",
    "v2/api-docs",
    "api-docs",
    "api-json",
    "swagger/v1/swagger.json",
    "swagger/doc.json",
    "openapi/v1.json",
    "api/openapi.json",
    "api/schema/",
    "apispec_1.json",
    ".well-known/openapi.json",
];
/// Enough for an operation's inputs and the outline of its response.
const WHOLE_OPERATION_CHARS: usize = 1200;
const MAX_SEARCH_RESULTS: usize = 12;
const EMPTY: &str = "The spec has no operations.";

static SOURCES: Parsed<Arc<dyn Source>> = Parsed::new::<64>();

pub async fn of_connector(app: &App, link: &Link, base: &Base) -> shared::Result<Found> {
    let connector = link.revalidated_connector(app).await?;
    let spec = match connector.spec(app).await {
        Ok(Some(spec)) if spec.operations().is_empty() => return Ok(Err(EMPTY.to_owned())),
        Ok(Some(spec)) => spec,
        Ok(None) => return Ok(Ok(None)),
        Err(error) => return Ok(Err(error.into_problem()?.message)),
    };
    let (key, base) = (format!("{:?} {base:?}", connector.spec.spec_sha256), base.clone());
    Ok(Ok(Some(SOURCES.made(key, move || source(spec, base)).await?)))
}

/// Looks under the base URL and at the root of its origin.
pub async fn discover(shelf: &Shelf<'_>, base: &Base) -> shared::Result<Found> {
    let folders = distinct([shelf.base_url().path().trim_end_matches('/'), ""]);
    let urls = folders.iter().flat_map(|folder| {
        USUAL_PATHS.iter().map(move |path| {
            let mut url = shelf.base_url().clone();
            url.set_path(&format!("{folder}/{path}"));
            url
        })
    });
    let urls: Vec<_> = urls.collect();
    let outcomes = try_join_all(urls.iter().map(|url| shelf.get(url))).await?;
    for document in outcomes.iter().flatten() {
        if document.url.origin() == shelf.base_url().origin()
            && let Some(source) = of_document(shelf, document, base).await?
        {
            return Ok(Ok(Some(source)));
        }
    }
    Ok(Ok(None))
}

/// None where the document is not a spec.
pub async fn of_document(
    shelf: &Shelf<'_>,
    document: &Document,
    base: &Base,
) -> shared::Result<Option<Arc<dyn Source>>> {
    let (setting, base) = (format!("{base:?}"), base.clone());
    let parse = move |body: Vec<u8>| of_text(&body, base);
    Ok(SOURCES.of_document(shelf, document, &setting, parse).await?.ok())
}

pub fn of_text(text: &[u8], base: Base) -> Result<Arc<dyn Source>, String> {
    let spec = Spec::parse(&String::from_utf8_lossy(text)).map_err(|why| why.to_string())?;
    if spec.operations().is_empty() {
        return Err(EMPTY.to_owned());
    }
    Ok(source(Arc::new(spec), base))
}

fn source(spec: Arc<Spec>, base: Base) -> Arc<dyn Source> {
    let prefix = spec.base_path().unwrap_or_default();
    let lacks_prefix = !prefix.is_empty() && !base.has_prefix();
    let note =
        lacks_prefix.then(|| format!("If these paths answer 404, put {prefix} before them.\n"));
    let operations = spec.operations().iter().enumerate();
    let endpoints = operations.map(|(at, it)| (at, it.method.as_str(), it.path.as_str()));
    let routes = Routes::new(base.with_prefix(prefix), endpoints);
    Arc::new(OpenApi { spec, routes, note: note.unwrap_or_default() })
}

/// The operation of that name or, where there is none, every method on its path.
pub fn operations_named<'a>(spec: &'a Spec, name: &str) -> Vec<&'a Operation> {
    let path = name.split_once(' ').map_or(name, |(_, path)| path);
    spec.find(name).map_or_else(|| spec.at_path(path), |operation| vec![operation])
}

struct OpenApi {
    spec: Arc<Spec>,
    routes: Routes,
    /// Said with each reading, where the base URL may lack the spec's prefix.
    note: String,
}

impl OpenApi {
    fn operations(&self, name: &str) -> Vec<&Operation> {
        let name = name.trim().trim_matches(['`', '"', '\'']);
        let named = operations_named(&self.spec, name);
        if !named.is_empty() {
            return named;
        }
        let (method, path) = name.split_once(' ').unwrap_or(("", name));
        let all = self.spec.operations();
        let has_id =
            |it: &&Operation| it.id.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(name));
        if let Some(operation) = all.iter().find(has_id) {
            return vec![operation];
        }
        // A concrete path, or one with the base URL's prefix. `{}` is how the map writes a parameter.
        let slash = if path.starts_with('/') || path.contains("://") { "" } else { "/" };
        let request = format!("{method} {slash}{}", path.replace("{}", "{x}"));
        match self.routes.in_text(request.trim()).next() {
            Some((at, true)) => vec![&all[at]],
            Some((at, false)) => self.spec.at_path(&all[at].path),
            None => Vec::new(),
        }
    }
}

impl Source for OpenApi {
    fn kind(&self) -> &'static str {
        "OpenAPI spec"
    }

    fn whole(&self, max_chars: usize) -> Option<String> {
        let operations = self.spec.operations().iter();
        let parts = operations.map(|it| self.spec.describe(it, WHOLE_OPERATION_CHARS));
        let room = max_chars.checked_sub(fit::length(&self.note))?;
        Some(self.note.clone() + &fit::all(parts, room)?)
    }

    fn map(&self, brief: &str, max_chars: usize) -> String {
        self.spec.map(brief, max_chars)
    }

    fn read(&self, name: &str, max_chars: usize) -> Option<String> {
        let operations = self.operations(name);
        // Methods that differ in nothing else are described together.
        let mut groups: Vec<(String, Vec<&Operation>)> = Vec::new();
        for &operation in &operations {
            let details =
                self.spec.describe(operation, max_chars).replacen(&operation.method, "", 1);
            match groups.iter_mut().find(|(known, _)| *known == details) {
                Some((_, group)) => group.push(operation),
                None => groups.push((details, vec![operation])),
            }
        }
        let mut text = self.note.clone();
        // What one leaves of its share goes to those after it.
        for (done, (_, group)) in groups.iter().enumerate() {
            let Some((last, others)) = group.split_last() else { continue };
            text.extend(others.iter().flat_map(|other| [other.method.as_str(), ","]));
            let share = max_chars.saturating_sub(fit::length(&text)) / (groups.len() - done);
            text += &self.spec.describe(last, share.saturating_sub(1));
            text.push('\n');
        }
        (!operations.is_empty()).then(|| fit::cut(text.trim_end(), max_chars))
    }

    fn search(&self, query: &str, max_chars: usize) -> String {
        let found = self.spec.search(query, MAX_SEARCH_RESULTS).into_iter();
        let lines = found.map(|it| format!("{}  {}", it.name(), it.summary).trim_end().to_owned());
        fit::lines(&lines.collect::<Vec<_>>(), max_chars)
    }

    fn named_in(&self, text: &str) -> Vec<String> {
        let all = self.spec.operations();
        let requests = self.routes.in_text(text).map(|(at, has_method)| match has_method {
            true => all[at].name(),
            false => all[at].path.clone(),
        });
        // An id such as `search` is also a word, and counts only as code.
        let is_named = |id: &String| {
            let is_word = shared::search::words(id).nth(1).is_none() || id.contains(' ');
            let goes_on = |c: char| c.is_alphanumeric() || "_-/".contains(c);
            text.match_indices(id.as_str()).any(|(at, _)| {
                let (before, after) = (&text[..at], &text[at + id.len()..]);
                match is_word {
                    true => before.ends_with('`') && after.starts_with('`'),
                    false => !before.ends_with(goes_on) && !after.starts_with(goes_on),
                }
            })
        };
        let by_id = all.iter().filter(|it| it.id.as_ref().is_some_and(is_named));
        distinct(requests.chain(by_id.map(Operation::name)))
    }
}
