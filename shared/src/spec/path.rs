//! Path templates such as `/repos/{owner}/files/{+path}`.

use percent_encoding::percent_decode_str;

use super::document::{Document, entries};
use super::prose::text;
use crate::search::words;

pub enum Piece<'a> {
    Text(&'a str),
    Placeholder { name: &'a str, spans: bool },
}

/// Whether a parameter's name suggests a file path, which may hold slashes.
pub fn spans_segments(parameter_name: &str) -> bool {
    const ENDINGS: &[&str] =
        &["path", "filepath", "dirpath", "fullpath", "subpath", "treepath", "pathname"];
    words(parameter_name)
        .last()
        .is_some_and(|word| ENDINGS.iter().any(|ending| word.eq_ignore_ascii_case(ending)))
}

/// A brace without its partner stays in the text.
pub fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, opened)) = rest.split_once('{')
        && let Some((inside, after)) = opened.split_once('}')
    {
        let (name, spans) = placeholder(inside);
        push_text(&mut pieces, before);
        pieces.push(Piece::Placeholder { name, spans });
        rest = after;
    }
    push_text(&mut pieces, rest);
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    pieces
}

/// A placeholder's name, and whether it may span segments. Some descriptions keep their router's
/// pattern in it, as in `{name=shelves/*}` or `{id:[0-9]+}`.
pub fn placeholder(inside: &str) -> (&str, bool) {
    match (inside.split_once('='), inside.split_once(':')) {
        (Some((name, pattern)), _) => (name, pattern.contains('/') || pattern.contains("**")),
        (_, Some((name, ".*" | ".+" | "path"))) => (name, true),
        (_, Some((name, pattern))) if pattern.contains(['[', '(', '\\']) => (name, false),
        _ => {
            let name = inside.trim_matches(['+', '*']);
            (name, name != inside)
        }
    }
}

/// A segment that starts with `:id` is a placeholder, copied from a web framework's routes.
fn push_text<'a>(pieces: &mut Vec<Piece<'a>>, mut rest: &'a str) {
    while let Some(at) = rest.find("/:") {
        let after = &rest[at + 2..];
        let end = after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
        if after.starts_with(char::is_alphabetic) {
            pieces.push(Piece::Text(&rest[..=at]));
            pieces.push(Piece::Placeholder { name: &after[..end], spans: false });
        } else {
            pieces.push(Piece::Text(&rest[..at + 2 + end]));
        }
        rest = &after[end..];
    }
    pieces.push(Piece::Text(rest));
}

/// The path with each placeholder replaced.
pub fn fill(path: &str, mut placeholder: impl FnMut(&str) -> String) -> String {
    let pieces = pieces(path).into_iter().map(|piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Placeholder { name, .. } => placeholder(name),
    });
    pieces.collect()
}

/// What all spellings of a path have in common: `repos/{}/files/{}`.
pub fn route(path: &str) -> String {
    let mut route =
        percent_decode_str(&fill(path, |_| "{}".into())).decode_utf8_lossy().to_string();
    route.retain(|c| !c.is_whitespace());
    route.trim_matches('/').to_owned()
}

/// The path and the query of a key of `paths`. Descriptions tell operations on one path apart by
/// adding `?action=x` or `#x`, and some list query parameters as `{?a,b}`.
pub fn split_query(key: &str) -> (&str, &str) {
    let key = key.split('#').next().unwrap_or(key);
    match key.split_once("{?") {
        Some((path, _)) => (path, ""),
        None => key.split_once('?').unwrap_or((key, "")),
    }
}

pub fn base(document: &Document) -> Option<String> {
    let server = &document.section("servers")[0];
    let mut url = text(document.section("basePath")).to_owned();
    if url.is_empty() {
        url = text(&server["url"]).to_owned();
        for (name, variable) in entries(&server["variables"]).take(16) {
            url = url.replacen(&format!("{{{name}}}"), text(&variable["default"]), 1);
        }
    }
    let path = match url.split_once("//") {
        Some((_, host_and_path)) => host_and_path.split_once('/')?.1,
        None => &url,
    };
    let path = path.trim_start_matches('.').trim_matches('/');
    (!path.is_empty()).then(|| format!("/{path}"))
}
