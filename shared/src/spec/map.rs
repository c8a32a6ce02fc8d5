//! All of an API's paths as one compact tree: `orgs/{}(hooks({}) teams/search)`.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::prose::{brief, cut, length};
use super::{Operation, Spec};
use crate::search::Stems;

const LEGEND: &str = "Paths: a(b c) is /a, /a/b and /a/c; a/(b c) is only /a/b and /a/c; {} is a \
                      parameter.\n";
const MAX_NOTE_CHARS: usize = 48;

#[derive(Default)]
struct Node<'a> {
    is_path: bool,
    note: &'a str,
    children: BTreeMap<&'a str, Node<'a>>,
}

pub fn draw(spec: &Spec, query: &str, max_chars: usize) -> String {
    let mut routes: BTreeMap<&str, Vec<&Operation>> = BTreeMap::new();
    for operation in spec.operations() {
        routes.entry(&operation.route).or_default().push(operation);
    }
    let bare = tree(routes.keys().map(|&route| (route, "")));
    let Some(mut room) = max_chars.checked_sub(length(&bare)) else {
        return trimmed(spec, routes.into_keys().collect(), query, max_chars);
    };

    let mut stems = Stems::default();
    let notes: Vec<_> = routes.iter().map(|(route, it)| note(route, it, &mut stems)).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    notes.iter().for_each(|note| *uses.entry(note).or_default() += 1);
    let notes = notes.iter().map(|note| {
        // One that several paths share, such as "Get details", says nothing about any of them.
        let note = if uses[note.as_str()] == 1 && length(note) <= room { note } else { "" };
        room -= length(note);
        note
    });
    tree(routes.into_keys().zip(notes))
}

/// As many paths as fit: those that match the query, and then the shortest.
fn trimmed<'a>(spec: &'a Spec, mut all: Vec<&'a str>, query: &str, max_chars: usize) -> String {
    let total = all.len();
    all.sort_by_key(|route| route.matches('/').count());
    let matches = spec.search(query, if query.trim().is_empty() { 0 } else { usize::MAX });
    let mut ranked: Vec<&str> = matches.iter().map(|it| it.route.as_str()).chain(all).collect();
    let mut seen = HashSet::new();
    ranked.retain(|&route| seen.insert(route));

    let with_first = |count: usize| {
        let tree = tree(ranked[..count].iter().map(|&route| (route, "")));
        format!("Trimmed to the {count} of {total} paths that best match the request.\n{tree}")
    };
    // Every path adds a character or more.
    let counts: Vec<usize> = (1..=total.min(max_chars)).collect();
    let count = counts.partition_point(|&count| length(&with_first(count)) <= max_chars);
    cut(&with_first(count), max_chars)
}

/// A quoted summary, for a path that shares no word with what its operations are said to do.
fn note(route: &str, operations: &[&Operation], stems: &mut Stems) -> String {
    let mut named = stems.terms(route);
    named.retain(|term| term.len() >= 3);
    // `repos` is short for `repository`, and `subissues` contains `issue`.
    let is_named = |term: &String| {
        term.len() >= 3 && named.iter().any(|name| term.contains(name) || name.contains(term))
    };
    if operations.iter().any(|operation| stems.terms(&operation.summary).iter().any(is_named)) {
        return String::new();
    }
    let summary = operations.iter().map(|it| &it.summary).find(|summary| !summary.is_empty());
    let short = summary.map(|summary| brief(summary, MAX_NOTE_CHARS).replace('"', "'"));
    short.map(|short| format!("\"{}\"", short.trim_end_matches('.'))).unwrap_or_default()
}

fn tree<'a>(routes: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut root = Node::default();
    for (route, note) in routes {
        let segments = if route.is_empty() { vec!["/"] } else { route.splitn(64, '/').collect() };
        let node = segments
            .into_iter()
            .fold(&mut root, |node, segment| node.children.entry(segment).or_default());
        node.is_path = true;
        node.note = note;
    }
    let mut text = LEGEND.to_owned();
    root.write_children(&mut text);
    text
}

impl Node<'_> {
    fn write_children(&self, text: &mut String) {
        for (position, (segment, child)) in self.children.iter().enumerate() {
            if position > 0 {
                text.push(' ');
            }
            // Parentheses in a path would be taken for the tree's own.
            text.push_str(&segment.replace('(', "%28").replace(')', "%29"));
            text.push_str(if child.is_path { child.note } else { "/" });
            let is_grouped = child.children.len() > usize::from(!child.is_path);
            text.push_str(if is_grouped { "(" } else { "" });
            child.write_children(text);
            text.push_str(if is_grouped { ")" } else { "" });
        }
    }
}
