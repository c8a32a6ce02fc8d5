//! The lines that differ between two texts.

use std::time::Duration;

use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use super::highlighted;

const CONTEXT_LINES: usize = 3;
/// After this, the rest of the diff is right but coarse.
const PATIENCE: Duration = Duration::from_millis(200);

pub fn diff(old: &str, new: &str) -> Markup {
    let (old, new) = (format!("{}\n", old.trim_end()), format!("{}\n", new.trim_end()));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
    let hunks = diff.grouped_ops(CONTEXT_LINES);
    html! {
        @if hunks.is_empty() {
            p.muted { "Nothing changed." }
        } @else {
            pre.code.diff tabindex="0" { code {
                @for hunk in &hunks {
                    span.hunk {
                        @for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
                            @let line = highlighted(change.value());
                            @let number = change.new_index().map(|index| index + 1);
                            @match change.tag() {
                                ChangeTag::Equal => span.line data-line=[number] { (line) },
                                ChangeTag::Delete => del.line { (line) },
                                ChangeTag::Insert => ins.line data-line=[number] { (line) },
                            }
                        }
                    }
                }
            } }
        }
    }
}
