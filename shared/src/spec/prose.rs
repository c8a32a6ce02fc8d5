//! A description's free text, made short enough for a prompt or a listing.

use serde_json::Value;

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

/// One line of at most `max_chars`, without link targets, ending with a sentence where it can.
pub fn brief(text: &str, max_chars: usize) -> String {
    // Markup makes text longer, but not without limit.
    let source = prefix(text, 4 * max_chars + 200);
    let line = without_links(source).split_whitespace().collect::<Vec<_>>().join(" ");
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
