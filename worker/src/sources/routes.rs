//! Which of an API's endpoints a mentioned request is.

use sandbox::Pattern;
use shared::spec::spans_segments;
use url::{Position, Url};

use super::mentions::{Form, Mention};

const MAX_MENTIONS: usize = 50;

/// Where an API is served: the hosts and the path prefixes that it goes by.
#[derive(Debug, Clone)]
pub struct Base {
    hosts: Vec<String>,
    prefixes: Vec<String>,
}

impl Base {
    pub fn new(connection: &Url, connector: &Url) -> Self {
        let urls = [connection, connector];
        let hosts = urls.map(|url| url[Position::BeforeHost..Position::AfterPort].to_owned());
        let base = Self { hosts: hosts.into(), prefixes: Vec::new() };
        urls.into_iter().fold(base, |base, url| base.with_prefix(url.path()))
    }

    pub fn with_prefix(mut self, prefix: &str) -> Self {
        let prefix = prefix.trim_end_matches('/');
        self.prefixes.extend((!prefix.is_empty()).then(|| prefix.to_owned()));
        self
    }

    pub fn has_prefix(&self) -> bool {
        !self.prefixes.is_empty()
    }

    /// What follows a prefix, where the path has one.
    pub fn under<'a>(&self, path: &'a str) -> Option<&'a str> {
        let mut rests = self.prefixes.iter().filter_map(|prefix| path.strip_prefix(prefix));
        rests.find(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Examples are often written for another installation, so some other hosts count too.
    fn serves(&self, mention: &Mention) -> bool {
        let Some(host) = &mention.host else { return true };
        let is_stand_in = ["localhost", "example", "your"].iter().any(|it| host.contains(it));
        self.hosts.contains(host)
            || mention.form != Form::Bare && (is_stand_in || self.under(&mention.path).is_some())
    }
}

struct Route {
    method: String,
    /// The method is always GET, so that paths compare alone.
    path: Pattern,
    position: usize,
}

/// Endpoints, most specific first, each known by a position in its source.
pub struct Routes {
    base: Base,
    routes: Vec<Route>,
}

impl Routes {
    pub fn new<'a>(base: Base, all: impl Iterator<Item = (usize, &'a str, &'a str)>) -> Self {
        let routes = all.filter_map(|(position, method, path)| {
            let path = format!("GET {}", widened(path)).parse().ok()?;
            Some(Route { method: method.to_owned(), path, position })
        });
        let mut routes: Vec<_> = routes.collect();
        routes.sort_by_cached_key(|route| {
            let segments = route.path.path().split('/');
            let vagueness = segments.map(|it| match it.split_once('}') {
                None => 0,
                Some((_, after)) if !after.is_empty() => 1,
                Some((name, _)) => 2 + u8::from(name.ends_with('+')),
            });
            vagueness.chain([4]).collect::<Vec<_>>()
        });
        Self { base, routes }
    }

    /// The endpoint with the mentioned path, and whether it has the mentioned method too.
    pub fn find(&self, mention: &Mention) -> Option<(usize, bool)> {
        let paths = self.base.under(&mention.path).into_iter().chain([mention.path.as_str()]);
        paths.filter(|_| self.base.serves(mention)).find_map(|path| {
            let path: Pattern = format!("GET /{}", path.trim_start_matches('/')).parse().ok()?;
            let mut fitting = self.routes.iter().filter(|route| route.path.covers(&path));
            let first = fitting.clone().next()?;
            // `/{id}` fits any word after a slash.
            if mention.form == Form::Bare && first.path.path().starts_with("/{") {
                return None;
            }
            let exact = fitting.find(|route| Some(&route.method) == mention.method.as_ref());
            Some((exact.unwrap_or(first).position, exact.is_some()))
        })
    }

    /// [`Routes::find`] for each request that the text mentions.
    pub fn in_text(&self, text: &str) -> impl Iterator<Item = (usize, bool)> {
        let mentions = super::mentions::find(text).into_iter().take(MAX_MENTIONS);
        mentions.filter_map(|mention| self.find(&mention))
    }
}

/// Lets a parameter that holds a file path span segments.
fn widened(path: &str) -> String {
    let path = path.split(['?', '#']).next().unwrap_or(path).trim_end_matches('{');
    let segments = path.split('/').map(|segment| {
        match segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) if name.contains(['+', '*']) || spans_segments(name) => "{path+}",
            _ => segment,
        }
    });
    segments.collect::<Vec<_>>().join("/")
}

/// In the order of their first appearance.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
