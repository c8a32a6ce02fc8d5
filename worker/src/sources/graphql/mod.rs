//! A GraphQL schema as a source.

mod schema;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use regex::regex;
use shared::documents::Shelf;
use shared::search::Index;

use super::parsed::Parsed;
use super::routes::{Base, distinct};
use super::{Found, Source, fit};
use schema::{Detail, Field, INTROSPECTION, Schema, Type};

const MAX_SEARCH_RESULTS: usize = 10;
/// Past this, a schema's types are mostly reached through one another and not through the field.
const MAX_DEPTH: usize = 4;
const MAX_LINE_BYTES: usize = 140;
const MAX_UNSHOWN_NAMES: usize = 8;

static SOURCES: Parsed<Arc<dyn Source>> = Parsed::new::<32>();

pub async fn open(shelf: &Shelf<'_>) -> shared::Result<Found> {
    let Some(url) = shelf.graphql_url() else { return Ok(Ok(None)) };
    let base = Base::new(shelf.base_url(), shelf.base_url());
    let path = base.under(url.path()).unwrap_or(url.path()).trim_start_matches('/');
    let endpoint = format!("POST /{path}");
    let parsed = match shelf.introspect(url, INTROSPECTION).await? {
        Ok(document) => {
            let usage = format!("GraphQL at {endpoint}, with the JSON body {{query, variables}}");
            let parse = move |body: Vec<u8>| {
                let schema = Schema::parse(&body).map_err(|why| why.to_string())?;
                Ok(Arc::new(Graphql::new(schema, usage)) as Arc<dyn Source>)
            };
            SOURCES.of_document(shelf, &document, &endpoint, parse).await?
        }
        Err(why) => Err(why),
    };
    let problem = |why| format!("The GraphQL schema at {endpoint} cannot be introspected: {why}.");
    Ok(parsed.map(Some).map_err(problem))
}

struct Graphql {
    usage: String,
    types: Vec<Type>,
    by_name: HashMap<String, usize>,
    /// Each field of the query and mutation types: `Query` or `Mutation`, the type and the field.
    roots: Vec<(&'static str, usize, usize)>,
    index: Index,
}

impl Graphql {
    fn new(schema: Schema, usage: String) -> Self {
        let Schema { query_type, mutation_type, types } = schema;
        let by_name: HashMap<_, _> =
            types.iter().enumerate().map(|(at, it)| (it.name.clone(), at)).collect();
        let mut roots = Vec::new();
        for (label, root) in [("Query", query_type), ("Mutation", mutation_type)] {
            if let Some(&at) = root.and_then(|root| by_name.get(&root.name)) {
                roots.extend((0..types[at].fields().len()).map(|field| (label, at, field)));
            }
        }
        let index = Index::new(roots.iter().map(|&(_, owner, field)| {
            let field = &types[owner].fields()[field];
            let description = field.description.as_deref().unwrap_or_default();
            [(field.name.as_str(), 3.0), (field.of.name(), 1.0), (description, 1.0)]
        }));
        Self { usage, types, by_name, roots, index }
    }

    fn root(&self, at: usize) -> (&'static str, &Field) {
        let (label, owner, field) = self.roots[at];
        (label, &self.types[owner].fields()[field])
    }

    fn root_fields(&self) -> impl Iterator<Item = (&'static str, &Field)> + Clone {
        (0..self.roots.len()).map(|at| self.root(at))
    }

    fn type_named(&self, name: &str) -> Option<&Type> {
        let exact = self.by_name.get(name).map(|&at| &self.types[at]);
        exact.or_else(|| self.types.iter().find(|it| it.name.eq_ignore_ascii_case(name)))
    }

    /// Breadth-first. The root types are left out, since they reach everything.
    fn reached<'a>(&'a self, from: impl Iterator<Item = &'a str>, depth: usize) -> Vec<&'a Type> {
        let mut seen: HashSet<usize> = self.roots.iter().map(|&(_, owner, _)| owner).collect();
        let mut queue: VecDeque<_> = from.map(|name| (name, depth)).collect();
        let mut reached = Vec::new();
        while let Some((name, depth)) = queue.pop_front() {
            if let Some(&at) = self.by_name.get(name).filter(|&&at| depth > 0 && seen.insert(at)) {
                queue.extend(self.types[at].reaches().map(|name| (name, depth - 1)));
                reached.push(&self.types[at]);
            }
        }
        reached
    }

    /// The lead, and then each type in as much detail as leaves room for the nearest others.
    fn with_types(&self, lead: String, types: &[&Type], max_chars: usize) -> String {
        let lead = format!("{}\n{lead}", self.usage);
        for detail in [Detail::Notes, Detail::Signatures] {
            let lines = [lead.clone()].into_iter().chain(types.iter().map(|it| it.sdl(detail)));
            if let Some(text) = fit::all(lines, max_chars) {
                return text;
            }
        }
        let (mut text, mut unshown) = (lead, Vec::new());
        let notice_chars = (max_chars / 10).min(150);
        for kind in types {
            let room = max_chars.saturating_sub(fit::length(&text) + 1 + notice_chars);
            let full = Some(kind.sdl(Detail::Signatures)).filter(|it| fit::length(it) <= room / 2);
            let line = full.unwrap_or_else(|| kind.sdl(Detail::Required));
            if fit::length(&line) <= room || unshown.is_empty() && room > 4 * notice_chars {
                text += &format!("\n{}", fit::cut(&line, room));
            } else {
                unshown.push(kind.name.as_str());
            }
        }
        if !unshown.is_empty() {
            unshown.truncate(MAX_UNSHOWN_NAMES);
            text += &format!("\n…not shown: {}", unshown.join(" "));
        }
        fit::cut(&text, max_chars)
    }

    fn read_field(&self, owner: &str, field: &Field, max_chars: usize) -> String {
        let noted = Some(field.sdl(Detail::Notes)).filter(|it| fit::length(it) <= max_chars / 2);
        let lead = format!("{owner}.{}", noted.unwrap_or_else(|| field.sdl(Detail::Signatures)));
        self.with_types(lead, &self.reached(field.reaches(), MAX_DEPTH), max_chars)
    }

    /// The root fields that the queries and mutations in a text select.
    fn selected_in(&self, text: &str) -> Vec<String> {
        let token_pattern = regex!(r#"\\[nrt]|\w+:?|[{}()"]"#);
        let tokens: Vec<_> = token_pattern.find_iter(text).map(|token| token.as_str()).collect();
        let tokens: Vec<_> = tokens.into_iter().filter(|it| !it.starts_with('\\')).collect();
        let (mut names, mut label, mut braces, mut parentheses) = (Vec::new(), None, 0, 0);
        for (&token, next) in tokens.iter().zip(tokens.iter().skip(1)) {
            let opens = matches!(*next, "{" | "(");
            match token {
                "mutation" if braces == 0 => label = Some("Mutation"),
                "query" if braces == 0 => label = Some("Query"),
                // The brace of a JSON object around the document.
                "{" if braces == 0 && *next == "\"" => {}
                _ if braces == 0 && !matches!(token, "{" | "}") => {}
                "(" => parentheses += 1,
                ")" => parentheses -= 1,
                _ if parentheses > 0 => {}
                "{" => braces += 1,
                "}" if braces <= 1 => (braces, label) = (0, None),
                "}" => braces -= 1,
                _ if braces == 1 && (opens || label.is_some()) => {
                    let wanted = (label.unwrap_or("Query"), token);
                    let found = self.root_fields().find(|(root, it)| (*root, &*it.name) == wanted);
                    names.extend(found.map(|(root, field)| format!("{root}.{}", field.name)));
                }
                _ => {}
            }
        }
        names
    }
}

impl Source for Graphql {
    fn kind(&self) -> &'static str {
        "GraphQL schema"
    }

    fn whole(&self, max_chars: usize) -> Option<String> {
        let from = self.root_fields().flat_map(|(_, field)| field.reaches());
        let types = self.reached(from, usize::MAX);
        let roots =
            self.root_fields().map(|(root, it)| format!("{root}.{}", it.sdl(Detail::Notes)));
        let types = types.iter().map(|it| it.sdl(Detail::Notes));
        fit::all([self.usage.clone()].into_iter().chain(roots).chain(types), max_chars)
    }

    fn map(&self, brief: &str, max_chars: usize) -> String {
        let draw = |kept: &[usize], with_types: bool| {
            let lines = ["Query", "Mutation"].into_iter().filter_map(|label| {
                let fields = kept.iter().map(|&at| self.root(at)).filter(|(it, _)| *it == label);
                let names = fields.map(|(_, field)| match with_types {
                    true => format!("{}:{}", field.name, field.of).replace('!', ""),
                    false => field.name.clone(),
                });
                let names = names.collect::<Vec<_>>().join(" ");
                (!names.is_empty()).then(|| format!("{label} fields: {names}"))
            });
            lines.collect::<Vec<_>>().join("\n")
        };
        let all: Vec<_> = (0..self.roots.len()).collect();
        let mut complete = [true, false].into_iter().map(|with_types| draw(&all, with_types));
        complete.find(|map| fit::length(map) <= max_chars).unwrap_or_else(|| {
            let ranked = distinct(self.index.search(brief, usize::MAX).into_iter().chain(all));
            let lengths = ranked.iter().map(|&at| fit::length(&self.root(at).1.name));
            let count = fit::leading(lengths, max_chars.saturating_sub(100));
            let (total, map) = (ranked.len(), draw(&ranked[..count], false));
            fit::cut(&format!("Trimmed to the {count} best of {total} fields.\n{map}"), max_chars)
        })
    }

    fn read(&self, name: &str, max_chars: usize) -> Option<String> {
        let name = name.split([':', '(', '{']).next()?;
        let mut parts = name.split(|c: char| !c.is_alphanumeric() && c != '_');
        let name = parts.rfind(|part| !part.is_empty())?;
        let owner = parts.rfind(|part| !part.is_empty());
        let root = |is_same: fn(&str, &str) -> bool| {
            self.root_fields().find(|(root, field)| {
                is_same(&field.name, name) && owner.is_none_or(|it| it.eq_ignore_ascii_case(root))
            })
        };
        let of_type = || {
            let owner = self.type_named(owner?)?;
            let field = owner.fields().iter().find(|it| it.name.eq_ignore_ascii_case(name))?;
            Some((owner.name.as_str(), field))
        };
        // `product` is a field and `Product` its type.
        let loosely = || {
            let mut fields = self.root_fields().filter(|_| !self.by_name.contains_key(name));
            fields.find(|(_, field)| field.name.eq_ignore_ascii_case(name))
        };
        let field: Option<(&str, &Field)> = root(|a, b| a == b);
        if let Some((owner, field)) = field.or_else(of_type).or_else(loosely) {
            return Some(self.read_field(owner, field, max_chars));
        }
        let kind = self.type_named(name)?;
        let mut others = self.reached(kind.reaches(), MAX_DEPTH - 1);
        others.retain(|other| other.name != kind.name);
        let forms = [Detail::Notes, Detail::Signatures].map(|detail| kind.sdl(detail));
        let lead = forms.into_iter().find(|it| fit::length(it) <= max_chars * 3 / 4);
        Some(self.with_types(
            lead.unwrap_or_else(|| kind.sdl(Detail::Required)),
            &others,
            max_chars,
        ))
    }

    fn search(&self, query: &str, max_chars: usize) -> String {
        let found =
            self.index.search(query, MAX_SEARCH_RESULTS).into_iter().map(|at| self.root(at));
        let lines = found.map(|(root, field)| {
            let full = Some(field.sdl(Detail::Signatures)).filter(|it| it.len() <= MAX_LINE_BYTES);
            format!("{root}.{}", full.unwrap_or_else(|| field.sdl(Detail::Required)))
        });
        fit::lines(&lines.collect::<Vec<_>>(), max_chars)
    }

    fn named_in(&self, text: &str) -> Vec<String> {
        let qualified_pattern = regex!(r"\b(\w+)\.(\w+)");
        let qualified = qualified_pattern.captures_iter(text).filter_map(|found| {
            let is_root =
                |(root, field): (&str, &Field)| root == &found[1] && field.name == found[2];
            self.root_fields().any(is_root).then(|| found[0].to_owned())
        });
        distinct(qualified.chain(self.selected_in(text)))
    }
}
