//! A command's quoting, as shells, browsers and word processors write it.

use std::str::Chars;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A curl command, to the end of its last continued line.
pub static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)curl\b(?:[\\^`][ \t]*\r?\n|\n[ \t-]|[^\n])*").expect("a valid pattern")
});
static CARET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\^(?:[ \t]*\r?\n|(.))").expect("a valid pattern"));

/// The text with each curl command in a POSIX shell's plain form.
pub fn plain(text: &str) -> String {
    let rewrite = |found: &Captures| {
        let command = found[0].replace('\u{a0}', " ");
        // Browsers copy for Windows with a caret before each special character.
        if command.contains(" ^\"") {
            let unescaped = |it: &Captures| it.get(1).map_or("\\\n", |it| it.as_str()).to_owned();
            return CARET.replace_all(&command, unescaped).into_owned();
        }
        // Beside plain quotes, typographic ones are data.
        match command.contains(['\'', '"']) {
            true => command,
            false => command.replace(['‘', '’'], "'").replace(['“', '”'], "\""),
        }
    };
    COMMAND.replace_all(text, rewrite).into_owned()
}

#[derive(Clone, Copy, PartialEq)]
enum Quote {
    Until(char),
    /// `$'…'`
    WithEscapes,
}

/// Splits one command as a shell does, and gives the text after it. Unlike a shell, it takes
/// typographic quotes, Windows line continuations and a quote that never closes.
pub fn words(text: &str) -> (Vec<String>, &str) {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut chars = text.chars();
    while let Some(character) = chars.next() {
        let rest = chars.as_str();
        let next_line = || rest.trim_start_matches([' ', '\t', '\r']).strip_prefix('\n');
        match (character, quote) {
            (_, Some(Quote::Until(closing))) if character == closing => quote = None,
            ('\'', Some(Quote::WithEscapes)) => quote = None,
            ('\\', Some(Quote::WithEscapes)) => word.extend(escaped(&mut chars)),
            ('\\' | '^' | '`', None) if next_line().is_some() => {
                chars = next_line().unwrap_or_default().chars();
            }
            ('\\', None) => word.extend(chars.next()),
            ('\\', Some(Quote::Until('"'))) if rest.starts_with(['"', '\\', '$', '`']) => {
                word.extend(chars.next());
            }
            (_, Some(_)) => word.push(character),
            ('$', None) if rest.starts_with('\'') => {
                quote = chars.next().map(|_| Quote::WithEscapes)
            }
            ('$' | '^', None) if rest.starts_with('"') => {}
            ('\'' | '"', None) => quote = Some(Quote::Until(character)),
            ('‘', None) => quote = Some(Quote::Until('’')),
            ('“', None) => quote = Some(Quote::Until('”')),
            ('\n', None) if !rest.trim_start_matches([' ', '\t']).starts_with('-') => break,
            ('|' | ';' | '`', None) => break,
            ('&', None) if word.is_empty() => break,
            _ if !character.is_whitespace() => word.push(character),
            _ if !word.is_empty() => words.push(std::mem::take(&mut word)),
            _ => {}
        }
    }
    words.push(word);
    (words, chars.as_str())
}

/// What follows a backslash in `$'…'`.
fn escaped(chars: &mut Chars) -> Option<char> {
    let (digits, radix) = match chars.clone().next()? {
        'u' => (1..5, 16),
        'x' => (1..3, 16),
        '0'..='3' => (0..3, 8),
        _ => {
            return chars.next().map(|letter| match letter {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            });
        }
    };
    let (code, rest) = (chars.as_str().get(digits.clone())?, &chars.as_str()[digits.end..]);
    let character = char::from_u32(u32::from_str_radix(code, radix).ok()?)?;
    *chars = rest.chars();
    Some(character)
}
