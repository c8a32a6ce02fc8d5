//! Keeping text within a number of characters.

pub use shared::text::one_line;

const CUT: &str = "…(cut)";

pub fn length(text: &str) -> usize {
    text.chars().count()
}

pub fn cut(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    let kept = text.chars().take(max_chars.saturating_sub(length(CUT)));
    kept.chain(CUT.chars()).take(max_chars).collect()
}

/// The leading lines that fit, and how many more there are.
pub fn lines(lines: &[String], max_chars: usize) -> String {
    let count = leading(lines.iter().map(|line| length(line)), max_chars + 1);
    if count == lines.len() {
        return lines.join("\n");
    }
    let notice = |count: usize| format!("\n…{} more", lines.len() - count);
    let room = max_chars.saturating_sub(length(&notice(0)));
    match leading(lines.iter().map(|line| length(line)), room) {
        0 => cut(&lines.join("\n"), max_chars),
        count => lines[..count].join("\n") + &notice(count),
    }
}

/// How many of the first items fit, with a separator after each.
pub fn leading(lengths: impl Iterator<Item = usize>, max_chars: usize) -> usize {
    let totals = lengths.scan(0, |total, length| {
        *total += length + 1;
        Some(*total)
    });
    totals.take_while(|&total| total <= max_chars).count()
}

/// All the parts, a line apart, unless they are too long. Stops asking for parts once they are.
pub fn all(parts: impl Iterator<Item = String>, max_chars: usize) -> Option<String> {
    let mut room = max_chars + 1;
    let parts = parts.map(|part| {
        room = room.checked_sub(length(&part) + 1)?;
        Some(part)
    });
    Some(parts.collect::<Option<Vec<_>>>()?.join("\n"))
}
