//! A section within a budget: what a caller needs most is kept, in the order of the page.

use regex::regex;
use serde_json::Value;
use shared::text::clip;

use super::outline::{Block, Kind, Section};
use crate::sources::fit;

const NOTICE: &str = "\n…(shortened)";
/// Less of a block than this says nothing.
const MIN_CUT_CHARS: usize = 160;
const MAX_EXAMPLE_CHARS: usize = 900;
/// Enough for a timestamp to keep its format.
const MAX_SAMPLE_BYTES: usize = 25;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Asked,
    Opening,
    Parameter,
    Example,
    Remark,
    FurtherExample,
    Rest,
}

/// `sections` is one with those under it. Blocks for which `is_asked` holds come first.
pub fn excerpt(sections: &[Section], is_asked: impl Fn(&str) -> bool, max_chars: usize) -> String {
    let mut blocks: Vec<(Worth, String)> = Vec::new();
    for section in sections {
        if !section.is_overflow || blocks.is_empty() {
            let worth = if blocks.is_empty() { Worth::Asked } else { Worth::Parameter };
            blocks.push((worth, format!("# {}", section.title)));
        }
        for (at, block) in section.blocks.iter().enumerate() {
            let worth = match worth(block, section.blocks.get(at + 1)) {
                _ if is_asked(&block.text) && block.text.len() < MAX_EXAMPLE_CHARS => Worth::Asked,
                _ if blocks.len() == 1 && block.kind == Kind::Prose => Worth::Opening,
                worth => worth,
            };
            blocks.push((worth, block.text.clone()));
        }
    }
    if let Some(whole) = fit::all(blocks.iter().map(|(_, text)| text.clone()), max_chars) {
        return whole;
    }

    let examples = blocks.iter_mut().filter(|(worth, _)| *worth == Worth::Example);
    let mut example_chars = 0;
    for (worth, text) in examples {
        if example_chars > MAX_EXAMPLE_CHARS / 2 {
            *worth = Worth::FurtherExample;
        }
        *text = abridged(text).unwrap_or_else(|| text.clone());
        example_chars += text.len();
    }
    let mut order: Vec<usize> = (0..blocks.len()).collect();
    order.sort_by_key(|&at| blocks[at].0);
    let mut room = max_chars.saturating_sub(fit::length(NOTICE));
    for at in order {
        let (worth, text) = &mut blocks[at];
        let limit = if *worth == Worth::Example { room.min(MAX_EXAMPLE_CHARS) } else { room };
        if fit::length(text) >= limit {
            let is_worth_cutting = limit >= MIN_CUT_CHARS && *worth <= Worth::Example;
            *text = fit::cut(text, if is_worth_cutting { limit - 1 } else { 0 });
        }
        room -= fit::length(text) + usize::from(!text.is_empty());
    }
    let kept: Vec<_> = blocks.into_iter().map(|(_, it)| it).filter(|it| !it.is_empty()).collect();
    fit::cut(&(kept.join("\n") + NOTICE), max_chars)
}

fn worth(block: &Block, next: Option<&Block>) -> Worth {
    let request = regex!(r"\b(?:GET|POST|PUT|PATCH|DELETE)\W+[/h]");
    let introduces_list = next.is_some_and(|next| next.kind == Kind::Item);
    match block.kind {
        Kind::Item => Worth::Parameter,
        _ if block.text.len() < MIN_CUT_CHARS && request.is_match(&block.text) => Worth::Opening,
        Kind::Code => Worth::Example,
        Kind::Prose if introduces_list && block.text.len() < MIN_CUT_CHARS => Worth::Parameter,
        Kind::Prose if block.text.contains('`') => Worth::Remark,
        Kind::Prose => Worth::Rest,
    }
}

/// An example that ends in JSON, with its whole shape but less of its data.
fn abridged(example: &str) -> Option<String> {
    let json_start = regex!(r"(?m)^[\[{]");
    let start = json_start.find(example)?.start();
    // Examples are written by hand, and trailing commas are their usual slip.
    let json = example[start..].replace(",}", "}").replace(",]", "]");
    let mut value = serde_json::from_str(&json).ok()?;
    abridge(&mut value);
    Some(format!("{}{value}", &example[..start]))
}

fn abridge(value: &mut Value) {
    match value {
        Value::String(text) => *text = clip(text, MAX_SAMPLE_BYTES).into_owned(),
        Value::Array(items) => {
            // A short list of scalars may be a tuple.
            let is_nested = items.first().is_some_and(|it| it.is_object() || it.is_array());
            items.truncate(if is_nested { 1 } else { 4 });
            items.iter_mut().for_each(abridge);
        }
        Value::Object(fields) => fields.values_mut().for_each(abridge),
        _ => {}
    }
}
