//! Documentation pages as a source.

mod crawl;
mod excerpt;
mod outline;
mod page;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use shared::documents::Shelf;
use shared::search::{Index, words};
use url::Url;

use super::parsed::Parsed;
use super::routes::{Base, Routes, distinct};
use super::{Found, Source, fit};
use excerpt::excerpt;
use outline::Section;
use page::Page;

/// Fewer words than this are a loading notice or a login form.
const MIN_WORDS: usize = 12;
const MAX_PASSAGES: usize = 4;
const MIN_PASSAGE_CHARS: usize = 400;
const MAX_LINE_ENDPOINTS: usize = 6;
/// A section that another depends on comes with it only if it is this short.
const MAX_DEPENDENCY_CHARS: usize = 600;
const NO_TEXT: &str =
    "it has next to no text; if scripts draw it, give its Markdown form or a spec";

static SOURCES: Parsed<Option<Arc<dyn Source>>> = Parsed::new::<32>();

pub struct Opened {
    pub pages: Found,
    /// The spec that the page is, or names.
    pub spec: Option<Arc<dyn Source>>,
}

pub async fn open(shelf: &Shelf<'_>, url: Option<&Url>, base: &Base) -> shared::Result<Opened> {
    let Some(url) = url else { return Ok(Opened { pages: Ok(None), spec: None }) };
    let address = &url[..url::Position::AfterPath];
    let problem = |why: &str| Err(format!("The docs at {address} cannot be read: {why}."));
    let crawl::Site { pages, spec } = match crawl::site(shelf, url, base).await? {
        Ok(site) => site,
        Err(why) => return Ok(Opened { pages: problem(&why), spec: None }),
    };
    let key = pages.iter().fold(format!("{base:?}"), |key, read| key + &read.sha256);
    let base = base.clone();
    let index = move || Docs::source(pages.iter().map(|read| &read.page), base);
    let pages = match SOURCES.made(key, index).await? {
        None if spec.is_none() => problem(NO_TEXT),
        docs => Ok(docs),
    };
    Ok(Opened { pages, spec })
}

pub fn of_page(url: &Url, content_type: &str, body: &[u8]) -> Result<Arc<dyn Source>, String> {
    let (page, root) = (Page::read(url, content_type, body)?, url.join("/").unwrap_or(url.clone()));
    Docs::source([&page].into_iter(), Base::new(&root, &root)).ok_or_else(|| NO_TEXT.to_owned())
}

struct Docs {
    sections: Vec<Section>,
    /// What each section is called, which no other is.
    names: Vec<String>,
    /// For each section, the one that a reader opens to see it. "Parameters" is part of its endpoint.
    owners: Vec<usize>,
    /// For each section, where those under it end.
    ends: Vec<usize>,
    routes: Routes,
    index: Index,
}

impl Docs {
    fn source<'a>(pages: impl Iterator<Item = &'a Page>, base: Base) -> Option<Arc<dyn Source>> {
        let (mut sections, mut parents, mut ends) = (Vec::<Section>::new(), Vec::new(), Vec::new());
        for page in pages {
            let mut open: Vec<usize> = Vec::new();
            for section in outline::sections(&page.markdown, &base) {
                open.retain(|&above| sections[above].level < section.level);
                parents.push(open.last().copied());
                open.push(sections.len());
                sections.push(section);
                ends.push(0);
                open.iter().for_each(|&above| ends[above] = sections.len());
            }
        }
        let blocks = sections.iter().flat_map(|section| &section.blocks);
        blocks.flat_map(|block| words(&block.text)).nth(MIN_WORDS)?;

        let (names, owners) = (names(&sections, &parents), owners(&sections, &parents));
        // A section about one endpoint says more of it than a table of them all.
        let mut by_focus: Vec<_> = sections.iter().enumerate().collect();
        by_focus.sort_by_key(|(_, section)| section.endpoints.len() > 2);
        let endpoints = by_focus.into_iter().flat_map(|(at, section)| {
            let owner = owners[at];
            section.endpoints.iter().map(move |(method, path)| (owner, &**method, &**path))
        });
        let routes = Routes::new(base, endpoints);
        let index = Index::new(sections.iter().map(|section| {
            let paths = section.endpoints.iter().map(|(_, path)| (path, 2.0));
            let blocks = section.blocks.iter().map(|block| (&block.text, 1.0));
            [(&section.title, 4.0)].into_iter().chain(paths).chain(blocks)
        }));
        Some(Arc::new(Self { sections, names, owners, ends, routes, index }))
    }

    fn with_subsections(&self, at: usize) -> &[Section] {
        &self.sections[at..self.ends[at]]
    }

    /// `Name: GET,POST /path`
    fn line(&self, at: usize) -> String {
        let parts = (at..self.ends[at]).filter(|&part| self.owners[part] == at);
        let endpoints = distinct(parts.flat_map(|part| &self.sections[part].endpoints));
        let paths = distinct(endpoints.iter().map(|(_, path)| path));
        let listed = paths.into_iter().take(MAX_LINE_ENDPOINTS).map(|path| {
            let on_path = endpoints.iter().filter(|(_, other)| other == path);
            format!("{} {path}", on_path.map(|(it, _)| it.as_str()).collect::<Vec<_>>().join(","))
        });
        match listed.filter(|it| !self.names[at].contains(it)).collect::<Vec<_>>().join(", ") {
            listed if listed.is_empty() => self.names[at].clone(),
            listed => format!("{}: {listed}", self.names[at]),
        }
    }

    fn by_heading(&self, name: &str) -> Option<usize> {
        let wanted = slug(name);
        let named = self.names.iter().position(|it| slug(it) == wanted);
        let titled = || self.sections.iter().position(|it| slug(&it.title) == wanted);
        named.or_else(titled).filter(|_| !wanted.is_empty())
    }

    fn by_endpoint(&self, name: &str) -> Option<usize> {
        let slash = if name.contains(' ') || name.starts_with(['/', 'h']) { "" } else { "/" };
        let request = format!("{slash}{}", name.replace("{}", "{x}"));
        self.routes.in_text(&request).next().map(|(at, _)| at)
    }

    /// The sections that one links to, and those that say how every response is laid out or paged.
    fn dependencies(&self, at: usize) -> Vec<usize> {
        let own = self.with_subsections(at);
        let linked = own.iter().flat_map(|it| &it.anchors).filter_map(|it| self.by_heading(it));
        let is_endpoint = own.iter().any(|section| !section.endpoints.is_empty());
        let general = (0..self.sections.len()).filter(|&other| {
            let title = self.sections[other].title.to_lowercase();
            let topics = ["paginat", "paging", "envelope", "convention", "response format"];
            is_endpoint && self.owners[other] == other && topics.iter().any(|it| title.contains(it))
        });
        distinct(linked.chain(general).filter(|other| !(at..self.ends[at]).contains(other)))
    }
}

fn slug(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A title that repeats is put after its parent's, and numbered if it still repeats.
fn names(sections: &[Section], parents: &[Option<usize>]) -> Vec<String> {
    let (mut titles, mut uses) = (HashSet::new(), HashMap::<String, usize>::new());
    let names = sections.iter().zip(parents).map(|(section, parent)| {
        let name = match (titles.insert(slug(&section.title)), parent) {
            (false, Some(parent)) if !section.is_overflow => {
                format!("{} > {}", sections[*parent].title, section.title)
            }
            _ => section.title.clone(),
        };
        match uses.entry(slug(&name)).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name} ({count})"),
        }
    });
    names.collect()
}

fn owners(sections: &[Section], parents: &[Option<usize>]) -> Vec<usize> {
    const DETAILS: &str = "parameters params arguments request response responses example examples \
        returns body headers http url query path sample endpoint status codes code schema fields";
    let mut owners: Vec<usize> = Vec::new();
    for (at, (section, parent)) in sections.iter().zip(parents).enumerate() {
        let is_detail = words(&section.title)
            .all(|word| DETAILS.split(' ').any(|detail| detail.eq_ignore_ascii_case(word)));
        let is_part = |&parent: &usize| {
            is_detail && (sections[parent].level > 1 || !sections[parent].endpoints.is_empty())
        };
        owners.push(parent.filter(is_part).map_or(at, |parent| owners[parent]));
    }
    owners
}

impl Source for Docs {
    fn kind(&self) -> &'static str {
        "docs"
    }

    fn whole(&self, max_chars: usize) -> Option<String> {
        let sections = self.sections.chunks(1);
        fit::all(sections.map(|section| excerpt(section, |_| false, usize::MAX / 2)), max_chars)
    }

    fn map(&self, brief: &str, max_chars: usize) -> String {
        let says_something = |&at: &usize| {
            let is_own = |part: &usize| self.owners[*part] == at;
            (at..self.ends[at]).filter(is_own).any(|part| !self.sections[part].blocks.is_empty())
        };
        let all: Vec<usize> = (0..self.sections.len()).filter(says_something).collect();
        fit::all(all.iter().map(|&at| self.line(at)), max_chars).unwrap_or_else(|| {
            let matches =
                self.index.search(brief, usize::MAX).into_iter().map(|at| self.owners[at]);
            let mut kept = distinct(matches.chain(all.iter().copied()));
            let lengths = kept.iter().map(|&at| fit::length(&self.line(at)));
            kept.truncate(fit::leading(lengths, max_chars.saturating_sub(50)));
            kept.sort_unstable();
            let lead = format!("Trimmed to the {} best of {} sections.", kept.len(), all.len());
            let lines = kept.into_iter().map(|at| self.line(at));
            fit::cut(&[lead].into_iter().chain(lines).collect::<Vec<_>>().join("\n"), max_chars)
        })
    }

    fn read(&self, name: &str, max_chars: usize) -> Option<String> {
        let name = name.trim();
        let heading = self.by_heading(name).or_else(|| self.by_heading(name.rsplit_once(": ")?.0));
        // `/status` is a path, and not the heading "Status".
        let heading = heading.filter(|_| !name.starts_with('/'));
        let at = heading.or_else(|| self.by_endpoint(name))?;
        let path = name.rsplit(' ').next().filter(|path| path.len() > 1 && path.starts_with('/'));
        let is_asked =
            |block: &str| path.is_some_and(|path| block.contains(path) && !block.contains("curl"));
        let mut text = excerpt(self.with_subsections(at), is_asked, max_chars);
        for other in self.dependencies(at) {
            let room = max_chars.saturating_sub(fit::length(&text) + 1).min(MAX_DEPENDENCY_CHARS);
            let whole = excerpt(self.with_subsections(other), |_| false, 2 * MAX_DEPENDENCY_CHARS);
            if fit::length(&whole) <= room {
                text += &format!("\n{whole}");
            }
        }
        Some(text)
    }

    fn search(&self, query: &str, max_chars: usize) -> String {
        let found = self.index.search(query, 4 * MAX_PASSAGES).into_iter();
        let mut found = distinct(found.map(|at| self.owners[at]));
        found.truncate((max_chars / MIN_PASSAGE_CHARS).clamp(1, MAX_PASSAGES));
        let terms: Vec<_> = words(query).filter(|it| it.len() > 3).map(str::to_lowercase).collect();
        let is_asked = |block: &str| {
            let block = block.to_lowercase();
            let held = terms.iter().filter(|term| block.contains(*term)).count();
            held > 0 && 2 * held >= terms.len()
        };
        let mut text = String::new();
        for (done, &at) in found.iter().enumerate() {
            // Each passage gets twice the share of those after it.
            let room = max_chars.saturating_sub(fit::length(&text));
            let share = 2 * room / (found.len() - done + 1);
            let parts = (at + 1..self.ends[at]).take_while(|&part| self.owners[part] == at).count();
            text += &excerpt(&self.sections[at..=at + parts], is_asked, share.saturating_sub(1));
            text.push('\n');
        }
        text.trim_end().to_owned()
    }

    fn named_in(&self, text: &str) -> Vec<String> {
        distinct(self.routes.in_text(text).map(|(at, _)| self.names[at].clone()))
    }
}
