//! A method and a path pattern, such as `GET /repos/{owner}/contents/{path+}`.

use std::fmt;
use std::str::FromStr;

use http::Method;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::message::parse_method;
use crate::{path, target};

const MAX_PATTERN_BYTES: usize = 1024;

/// One operation that a tool may call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Declared {
    pub connector: String,
    pub pattern: Pattern,
}

/// `{x}` stands for text within one segment, and `{x+}` may span several. Neither may be empty.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    method: Method,
    path: String,
    tokens: Vec<Token>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Token {
    /// Percent-decoded, so an encoded slash is a byte and not a separator.
    Byte(u8),
    Slash,
    InSegment,
    Spanning,
}

impl Pattern {
    pub fn method(&self) -> &str {
        self.method.as_str()
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether it is a GET or HEAD, or all that it matches is one of `read_operations`.
    pub fn is_read(&self, read_operations: &[Pattern]) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
            || read_operations.iter().any(|read| read.covers(self))
    }

    /// Whether this matches every request that `other` matches.
    pub fn covers(&self, other: &Pattern) -> bool {
        self.admits(&other.method) && subsumes(&self.tokens, &other.tokens)
    }

    /// Whether it names the GraphQL endpoint and nothing else.
    pub fn is_graphql(&self, base_url: &Url, graphql_url: &Url) -> bool {
        let path = target::path_under(base_url, graphql_url).unwrap_or(graphql_url.path());
        base_url.origin() == graphql_url.origin() && self.tokens == path_tokens(path)
    }

    pub(crate) fn matches(&self, method: &Method, path: &str) -> bool {
        self.admits(method) && subsumes(&self.tokens, &path_tokens(path))
    }

    fn admits(&self, method: &Method) -> bool {
        self.method == method || (self.method == Method::GET && method == Method::HEAD)
    }
}

/// Follows every possible match at once, so the time is at most the product of the two lengths.
fn subsumes(pattern: &[Token], subject: &[Token]) -> bool {
    // `reached[n]`: the first `n` tokens of the pattern can match the subject so far.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    for &next in subject {
        for (n, &token) in pattern.iter().enumerate().rev() {
            let starts_or_goes_on = reached[n] || reached[n + 1];
            reached[n + 1] = match token {
                Token::Spanning => starts_or_goes_on,
                Token::InSegment => {
                    starts_or_goes_on && matches!(next, Token::Byte(_) | Token::InSegment)
                }
                literal => reached[n] && literal == next,
            };
        }
        reached[0] = false;
        if !reached.contains(&true) {
            return false;
        }
    }
    reached[pattern.len()]
}

fn path_tokens(path: &str) -> Vec<Token> {
    literal_tokens(path.trim_end_matches('/')).collect()
}

fn literal_tokens(text: &str) -> impl Iterator<Item = Token> {
    text.split('/').enumerate().flat_map(|(index, segment)| {
        (index > 0)
            .then_some(Token::Slash)
            .into_iter()
            .chain(percent_decode_str(segment).map(Token::Byte))
    })
}

fn pattern_tokens(path: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = path.trim_end_matches('/');
    while let Some((literal, opened)) = rest.split_once('{') {
        let (name, after) = opened.split_once('}')?;
        if name.is_empty() || name.contains(['{', '/']) || literal.contains('}') {
            return None;
        }
        tokens.extend(literal_tokens(literal));
        tokens.push(if name.ends_with('+') { Token::Spanning } else { Token::InSegment });
        rest = after;
    }
    tokens.extend(literal_tokens(rest));
    (!rest.contains('}')).then_some(tokens)
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err(format!("an operation may be at most {MAX_PATTERN_BYTES} bytes long"));
        }
        let refuse = |why: &str| format!("the operation {text:?} {why}");
        let (method, path) = text
            .trim()
            .split_once(char::is_whitespace)
            .map(|(method, path)| (method, path.trim_start()))
            .filter(|(_, path)| path.starts_with('/'))
            .ok_or_else(|| refuse("must be a method and a path, such as \"GET /repos/{owner}\""))?;
        if path.contains(['?', '#']) {
            return Err(refuse("must end with its path; leave out the query"));
        }
        path::check(path).map_err(refuse)?;
        let tokens = pattern_tokens(path)
            .ok_or_else(|| refuse("has a stray brace; write a parameter as {name} or {name+}"))?;
        Ok(Self { method: parse_method(method)?, path: path.to_owned(), tokens })
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pattern({self})")
    }
}

impl PartialSchema for Pattern {
    fn schema() -> RefOr<Schema> {
        String::schema()
    }
}

impl ToSchema for Pattern {}
