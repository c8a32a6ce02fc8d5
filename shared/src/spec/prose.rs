//! A description's free text, made short enough for a prompt or a listing.

use serde_json::Value;

/// Anything else in angle brackets is more likely a placeholder, as in `Bearer <token>`.
const INLINE_TAGS: &[&str] = &["a", "b", "code", "em", "i", "span", "strong", "sup", "tt", "u"];
const BLOCK_TAGS: &[&str] = &[
    "br",
    "dd",
    "div",
    "dl",
    "dt",
    "h1",
    "h2",
    "h3",
    "h4",
    "important",
    "li",
    "note",
    "ol",
    "p",
    "pre",
    "table",
    "tbody",
    "td",
    "th",
    "thead",
    "tr",
    "ul",
];

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

/// One line of at most `max_chars`, without markup, ending with a sentence where it can.
pub fn brief(text: &str, max_chars: usize) -> String {
    // Markup makes text longer, but not without limit.
    let source = prefix(text, 4 * max_chars + 200);
    let line = without_links(&without_tags(source));
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = line.replace("**", "");
    let kept = prefix(&line, max_chars);
    if kept.len() == line.len() {
        return line;
    }
    match kept.rmatch_indices(". ").find(|&(at, _)| ends_sentence(&kept[..at])) {
        Some((at, _)) if at >= kept.len() / 3 => kept[..=at].to_owned(),
        _ => match kept.rsplit_once(' ') {
            Some((words, _)) => format!("{words}…"),
            None => cut(&line, max_chars),
        },
    }
}

/// At most `max_chars`, with an ellipsis where something is lost.
pub fn cut(text: &str, max_chars: usize) -> String {
    if prefix(text, max_chars).len() == text.len() {
        return text.to_owned();
    }
    max_chars.checked_sub(1).map(|kept| format!("{}…", prefix(text, kept))).unwrap_or_default()
}

pub fn length(text: &str) -> usize {
    text.chars().count()
}

fn prefix(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(at, _)| &text[..at])
}

fn ends_sentence(before_stop: &str) -> bool {
    !before_stop.ends_with("e.g") && !before_stop.ends_with("i.e")
}

/// `[label](url)` becomes `label`.
fn without_links(mut rest: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = rest.split_once("](")
        && let Some((lead, label)) = before.rsplit_once('[')
        && let Some((_, tail)) = after.split_once(')')
    {
        plain.extend([lead, label]);
        rest = tail;
    }
    plain + rest
}

fn without_tags(mut rest: &str) -> String {
    let mut plain = String::new();
    while let Some((before, opened)) = rest.split_once('<')
        && let Some((tag, after)) = opened.split_once('>')
    {
        let name = tag.trim_start_matches('/').split([' ', '/']).next().unwrap_or_default();
        let (replacement, remainder) = match name {
            _ if INLINE_TAGS.contains(&name) => ("", after),
            _ if BLOCK_TAGS.contains(&name) => (" ", after),
            _ => ("<", opened),
        };
        plain.extend([before, replacement]);
        rest = remainder;
    }
    plain + rest
}
