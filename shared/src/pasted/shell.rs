//! A command's quoting, as shells, browsers and word processors write it.

use std::str::Chars;

use regex::{Captures, regex};

/// Splits a text into pairs: prose, and then a curl command up to the end of its last line. Any
/// indented lines count as part of it, since a secret may stand there.
pub fn passages(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let start = regex!(r"(?i)curl\b").find(text).map_or(text.len(), |found| found.start());
        let (prose, command) = text.split_at(start);
        text = command;
        loop {
            let (_, rest) = words(text);
            text = &rest[rest.find('\n').unwrap_or(rest.len())..];
            match text.strip_prefix('\n') {
                Some(line) if line.starts_with([' ', '\t', '-']) => text = line,
                _ => break,
            }
        }
        Some((prose, &command[..command.len() - text.len()])).filter(|pair| *pair != ("", ""))
    })
}

/// The text with each curl command in a POSIX shell's plain form.
pub fn plain(text: &str) -> String {
    passages(text).map(|(prose, command)| prose.to_owned() + &plain_command(command)).collect()
}

fn plain_command(command: &str) -> String {
    let command = command.replace('\u{a0}', " ");
    // Browsers copy for Windows with a caret before each special character.
    if command.contains(" ^\"") {
        let unescaped = |it: &Captures| it.get(1).map_or("\\\n", |it| it.as_str()).to_owned();
        return regex!(r"\^(?:[ \t]*\r?\n|(.))").replace_all(&command, unescaped).into_owned();
    }
    // Beside plain quotes, typographic ones are data.
    match command.contains(['\'', '"']) {
        true => command,
        false => command.replace(['‘', '’'], "'").replace(['“', '”'], "\""),
    }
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
    let after = loop {
        let here = chars.as_str();
        let Some(character) = chars.next() else { break here };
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
            ('\n', None) if !rest.trim_start_matches([' ', '\t']).starts_with('-') => break here,
            ('|' | ';' | '`', None) => break here,
            ('&', None) if word.is_empty() => break here,
            _ if !character.is_whitespace() => word.push(character),
            _ if !word.is_empty() => words.push(std::mem::take(&mut word)),
            _ => {}
        }
    };
    words.push(word);
    (words, after)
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
