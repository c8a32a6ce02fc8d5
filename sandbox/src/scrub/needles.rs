//! The strings that give a credential away.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use memchr::memmem::Finder;

use crate::credentials::{Auth, basic_token};
use crate::path;

pub(super) struct Needles(Vec<Needle>);

/// Each needle's text and context bytes, while they are gathered.
#[derive(Default)]
struct Texts(BTreeSet<(String, usize)>);

struct Needle {
    finder: Finder<'static>,
    /// How much of the text is context, such as `token=`, and is kept.
    context_bytes: usize,
}

/// Whether a secret could also be ordinary data, as `admin` and `password` could.
fn is_short(secret: &str) -> bool {
    let is_word = secret.bytes().all(|byte| byte.is_ascii_lowercase());
    secret.len() < if is_word { 12 } else { 8 }
}

/// Whether a header or parameter is a setting listed beside the real secret. Scrubbing
/// `application/json` or `2022-06-28` would ruin ordinary data.
fn is_setting(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with("version") || matches!(name.as_str(), "accept" | "content-type" | "user-agent")
}

impl Needles {
    pub fn of_credentials<'a>(credentials: impl Iterator<Item = &'a Auth>) -> Self {
        let mut texts = Texts::default();
        for auth in credentials {
            match auth {
                Auth::None {} => {}
                Auth::Header { name, .. } | Auth::Query { name, .. } if is_setting(name) => {}
                Auth::Bearer { token } => {
                    texts.add_header("authorization", &format!("Bearer {token}"))
                }
                Auth::Basic { username, password } => {
                    texts.add_header(
                        "authorization",
                        &format!("Basic {}", basic_token(username, password)),
                    );
                }
                Auth::Header { name, value } => texts.add_header(name, value),
                Auth::Query { name, value } => texts.add(value, &[&format!("{name}=")]),
                Auth::Withheld(secret) => texts.add(secret, &["secret=", "token="]),
                Auth::Path { value } => {
                    let value = value.trim_matches('/');
                    texts.add(value, &["/"]);
                    texts.add(&path::decode(value), &["/"]);
                    value.split(['/', ':']).for_each(|part| texts.add(part, &[]));
                }
            }
        }
        texts.into_needles()
    }

    pub fn of_text(text: &str) -> Self {
        let mut texts = Texts::default();
        texts.add(text, &[]);
        texts.into_needles()
    }

    /// Nothing shorter can hold a needle, escaped or not.
    pub fn shortest_bytes(&self) -> usize {
        self.0.iter().map(|needle| needle.finder.needle().len()).min().unwrap_or(usize::MAX)
    }

    pub fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for Needle { finder, context_bytes } in &self.0 {
            let (length, mut from) = (finder.needle().len(), 0);
            // `find_iter` would copy the finder, which costs more than searching a short text.
            let ranges = std::iter::from_fn(|| {
                let start = from + finder.find(&bytes[from..])?;
                from = start + length;
                Some(start + context_bytes..from)
            });
            // A short secret counts only where it is the whole value: `key=abc`, not `key=abcd`.
            found.extend(ranges.filter(|range| {
                *context_bytes == 0 || !bytes.get(range.end).is_some_and(u8::is_ascii_alphanumeric)
            }));
        }
        found
    }
}

impl Texts {
    fn into_needles(self) -> Needles {
        let needle = |(text, context_bytes): (String, usize)| Needle {
            finder: Finder::new(&text).into_owned(),
            context_bytes,
        };
        Needles(self.0.into_iter().map(needle).collect())
    }

    /// Adds a header's value and the secrets within it, as in `token abc` or `id=abc; key=def`.
    fn add_header(&mut self, name: &str, value: &str) {
        match value
            .split_once(' ')
            .filter(|(scheme, _)| !scheme.contains(['=', ':']) && scheme.len() < 20)
        {
            Some((scheme, secret)) => {
                self.add(secret, &[&format!("{scheme} ")]);
                self.add_parts(secret);
                if scheme.eq_ignore_ascii_case("basic") {
                    self.add_basic(secret);
                }
            }
            None => {
                for name in [name, &name.to_lowercase()] {
                    self.add(
                        value,
                        &[&format!("{name}: "), &format!("{name}\":\""), &format!("{name}\": \"")],
                    );
                }
                self.add_parts(value);
            }
        }
    }

    fn add_parts(&mut self, secret: &str) {
        for part in secret.split([' ', ';', ',']) {
            let value = part.trim_end_matches(['=', '"']).rsplit(['=', ':', '"']).next();
            self.add(value.unwrap_or_default(), &[]);
        }
    }

    fn add_basic(&mut self, token: &str) {
        let pair = BASE64_STANDARD.decode(token).unwrap_or_default();
        let pair = String::from_utf8_lossy(&pair);
        let Some((username, password)) = pair.split_once(':') else { return };
        self.add(&pair, &[]);
        self.add(password, &[]);
        // A user's name is ordinary data, unless it is really a key beside a filler password.
        let looks_like_key = username.len() >= 16
            && !username.contains('@')
            && username.contains(|c: char| c.is_ascii_digit());
        if password.is_empty() || (looks_like_key && password.len() < 16) {
            self.add(username, &[]);
        }
    }

    /// A short secret is recognised only after one of the `contexts` that it has on the wire.
    fn add(&mut self, secret: &str, contexts: &[&str]) {
        if !is_short(secret) {
            let forms = [secret.to_owned(), secret.replace(' ', "+")]
                .into_iter()
                .chain(base64_forms(secret));
            self.0.extend(forms.map(|text| (text, 0)));
        } else if !secret.is_empty() {
            let in_context = |context: &&str| (format!("{context}{secret}"), context.len());
            self.0.extend(contexts.iter().map(in_context));
        }
    }
}

/// The secret encoded alone, and the characters that depend only on it at each of the three
/// alignments that it can have inside longer data; in both alphabets.
fn base64_forms(secret: &str) -> impl Iterator<Item = String> {
    let embedded = (0..3usize).map(move |offset| {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        BASE64_STANDARD_NO_PAD.encode(&shifted)[(offset * 8).div_ceil(6)..shifted.len() * 8 / 6]
            .to_owned()
    });
    embedded
        .chain([BASE64_STANDARD.encode(secret)])
        .flat_map(|form| [form.replace('+', "-").replace('/', "_"), form])
}
