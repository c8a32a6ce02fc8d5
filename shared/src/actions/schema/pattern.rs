//! The most work that matching a pattern against a text can take.

use std::sync::Arc;

use fancy_regex::{Assertion, Expr};
use regex::regex;

/// For one match of a pattern that has look-around or back-references.
pub const MAX_BACKTRACKS: usize = 10_000;
/// With fewer open positions, the engine's table of states stays small, and they cost nothing.
const FREE_POSITIONS: usize = 16;
/// For a pattern that only the validator's own translation can read.
const ASSUMED_POSITIONS: usize = 1000;

#[derive(Clone, Copy, Default)]
pub struct Matching {
    pub backtracks: bool,
    positions: usize,
}

impl Matching {
    pub fn of(pattern: &str) -> Self {
        let backtracks = regex!(r"\(\?<?[=!]|\\[1-9kbB]").is_match(pattern);
        let positions = Expr::parse_tree(pattern).map_or(ASSUMED_POSITIONS, |mut tree| {
            if !backtracks {
                shorten_last_repeat(&mut tree.expr);
            }
            open_positions(&tree.expr, &mut false)
        });
        Self { backtracks, positions }
    }

    pub fn steps(self, bytes: usize) -> usize {
        // Each backtrack may scan the rest of the text again.
        let rescanned = bytes.saturating_mul(bytes.min(MAX_BACKTRACKS)) / 2;
        let (scanned, steps) = match self.backtracks {
            true => (rescanned, 1000 + rescanned / 100),
            false => (bytes, 1 + bytes / 8),
        };
        steps + scanned.saturating_mul(self.positions / FREE_POSITIONS) / 2
    }
}

/// Where nothing follows, a match is found at a repeat's lower bound, and the validator stops there.
fn shorten_last_repeat(part: &mut Expr) {
    match part {
        Expr::Repeat { lo, hi, .. } => *hi = *lo,
        Expr::Concat(parts) => parts.last_mut().into_iter().for_each(shorten_last_repeat),
        Expr::Alt(parts) => parts.iter_mut().for_each(shorten_last_repeat),
        Expr::Group(inner) => shorten_last_repeat(Arc::make_mut(inner)),
        _ => {}
    }
}

/// At how many places among its repeats a match can be at once. `a{300}` has 300, because a match
/// may have begun at any earlier letter, but `^a{300}` is pinned and has one.
fn open_positions(part: &Expr, is_pinned: &mut bool) -> usize {
    let inner = part.children_iter();
    match part {
        Expr::Assertion(Assertion::StartText) => {
            *is_pinned = true;
            0
        }
        Expr::Repeat { child, lo, hi, .. } => {
            let counts_letters = *is_pinned && child.is_leaf_node();
            *is_pinned = counts_letters && lo == hi;
            let written_out = if *hi == usize::MAX { *lo } else { *hi };
            let copies = if counts_letters { 1 } else { written_out.max(1) };
            copies.saturating_mul(open_positions(child, &mut false).max(1))
        }
        Expr::Alt(_) => {
            let was_pinned = std::mem::take(is_pinned);
            inner.map(|it| open_positions(it, &mut { was_pinned })).fold(0, usize::saturating_add)
        }
        Expr::LookAround(inner, _) => open_positions(inner, &mut { *is_pinned }),
        _ => inner.map(|it| open_positions(it, is_pinned)).fold(0, usize::saturating_add),
    }
}
