//! The order of `localeCompare`: close to Unicode's default collation for Latin, Greek and Cyrillic
//! text, without its megabyte of tables.

use crate::text::Text;

/// ASCII's spaces, punctuation and symbols, in the default collation's order.
const PUNCTUATION: &str = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/// The combining accents that have a customary order: acute, grave, breve, circumflex, caron, ring,
/// diaeresis, double acute, tilde, dot, stroke, cedilla, ogonek, macron.
const ACCENTS: &str = "\u{301}\u{300}\u{306}\u{302}\u{30c}\u{30a}\u{308}\u{30b}\u{303}\u{307}\
                       \u{338}\u{327}\u{328}\u{304}";

/// Compares two strings in normalisation form D: by letters, then accents, then case.
pub fn compare(left: Text, right: Text, numeric: bool, accents: bool, case: bool) -> i32 {
    let (left, right) = (Key::new(&left.0, numeric), Key::new(&right.0, numeric));
    let mut order = left.bases.cmp(&right.bases);
    if accents {
        order = order.then_with(|| left.accents.cmp(&right.accents));
    }
    if case {
        order = order.then_with(|| left.upper_case.cmp(&right.upper_case));
    }
    order as i32
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Punctuation(usize),
    Symbol(char),
    /// The count of digits, then the digits.
    Number(usize, String),
    Letter(char),
}

#[derive(Default)]
struct Key {
    bases: Vec<Base>,
    /// Zero for each base, followed by the ranks of its accents.
    accents: Vec<usize>,
    upper_case: Vec<bool>,
}

impl Key {
    fn new(text: &str, numeric: bool) -> Self {
        let mut key = Self::default();
        for written in text.chars() {
            for lower in written.to_lowercase() {
                match spelled_out(lower) {
                    Some(parts) => parts.chars().for_each(|part| key.push(part, written, numeric)),
                    None => key.push(lower, written, numeric),
                }
            }
        }
        key
    }

    fn push(&mut self, lower: char, written: char, numeric: bool) {
        if ('\u{300}'..='\u{36f}').contains(&lower) {
            return self.accents.push(1 + ACCENTS.find(lower).unwrap_or(lower as usize));
        }
        let base = match (lower, self.bases.last_mut()) {
            ('0'..='9', Some(Base::Number(count, digits))) if numeric => {
                if digits == "0" {
                    digits.clear();
                }
                digits.push(lower);
                *count = digits.len();
                return;
            }
            ('0'..='9', _) => Base::Number(1, lower.into()),
            _ if lower.is_alphanumeric() => Base::Letter(lower),
            _ => PUNCTUATION.find(lower).map_or(Base::Symbol(lower), Base::Punctuation),
        };
        self.bases.push(base);
        self.accents.push(0);
        self.upper_case.push(written.is_uppercase());
    }
}

/// Letters that sort as accented forms of others, but that normalisation leaves whole.
fn spelled_out(letter: char) -> Option<&'static str> {
    Some(match letter {
        'ß' => "s\u{36f}s",
        'æ' => "a\u{36f}e",
        'œ' => "o\u{36f}e",
        'ø' => "o\u{338}",
        'ł' => "l\u{338}",
        'đ' | 'ð' => "d\u{338}",
        'ı' => "i\u{36f}",
        'ς' => "σ",
        _ => return None,
    })
}
