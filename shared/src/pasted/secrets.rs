//! Finding the secrets in pasted text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex, regex};
use sandbox::SCRUB_MARKER;

use super::shell;
use crate::search::words;

/// Where a secret may stand, as the group `secret`, and whether what stands there is one.
type Rule = (Regex, fn(&Captures) -> bool);

const SCHEME: &str = r"(?:(?:bearer|basic|token|bot|api-?key|key|ssws|oauth|[a-z-]+-token) +)?";
/// Flags of curl that take no value, and so may run into one that does.
const SWITCHES: &str = "-[sSLkvifgGIjJnNOq46#]*";
/// Up to whatever ends a word in a shell, in JSON or in Markdown.
const WORD: &str = r#"[^\s"'`\\]+"#;

const HARMLESS: &str = "page next continuation cursor sync pagination idempotency type id name";
const NO_CREDENTIAL: &str = "idempotency idempotence partition routing row cache websocket content \
    match etag version host trace traceparent tracestate newrelic data request correlation \
    nonce digest checksum organization project account tenant workspace";

/// An opening quote, and one character inside it.
const QUOTED: [(&str, &str); 3] =
    [("\"", r#"(?:\\.|[^"\n])"#), ("'", r#"(?:'\\''|'"'"'|[^'\n])"#), (r"\$'", r"(?:\\.|[^'\n])")];

fn rule(pattern: &str, applies: fn(&Captures) -> bool) -> Rule {
    (Regex::new(&format!("(?i){pattern}")).expect("a valid pattern"), applies)
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let header = format!(r"(?<name>[a-z0-9_-]+): *{SCHEME}");
    let flag = format!(r"(?:^|\s)(?:(?-i:{SWITCHES}H)|--header)[ =]*\$?");
    let in_header = |found: &Captures| {
        let (name, value) = (&found["name"], &found["secret"]);
        is_secret_header(name, value) || is_opaque_header(name, value)
    };
    let mut rules = vec![
        rule(&format!(r"{flag}{header}(?<secret>{WORD})"), in_header),
        // A raw request, or headers in code. Prose has colons too, so the value must look the part.
        rule(
            &format!(
                r#"(?<name>[a-z0-9_-]*(?:authorization|api[_-]?key|-(?:token|secret|key|auth)))\\?["']? *: *\\?["'`]?{SCHEME}(?<secret>{WORD})"#
            ),
            |found| {
                is_secret_header(&found["name"], &found["secret"])
                    && looks_random(&found["secret"], 8)
            },
        ),
        rule(r#"cookie["']?: *["']?(?<secret>[^\s="']+=[^\r\n"'`]+)"#, |_| true),
        rule(r"bearer +(?<secret>[a-z0-9._~+/=-]+[a-z0-9=])", |it| looks_random(&it["secret"], 12)),
        rule(r#"[a-z]://(?<secret>[^\s/?#"'`]+)@"#, |_| true),
        rule(r#"(?<in_url>[?&])?(?<name>[a-z0-9_-]+)=["']?(?<secret>[^\s&#"'`\\)?]+)"#, |found| {
            is_secret_parameter(&found["name"], &found["secret"], found.name("in_url").is_some())
        }),
    ];
    // A bare `token` or `key` in JSON is as often sample data.
    let field = r#"(?:[a-z_-]*(?:password|passwd|secret)|(?:access|refresh|auth|api)_?token|(?:private|secret)_?key)\\?["']\s*:\s*"#;
    let is_no_type = |found: &Captures| &found["secret"] != "string";
    rules.extend([
        rule(&format!(r#"{field}"(?<secret>(?:[^"\\\n]|\\.)+)""#), is_no_type),
        rule(&format!(r#"{field}(?:'|\\")(?<secret>[^'"\\\n]+)"#), is_no_type),
    ]);
    let cookies = r"(?:^|\s)(?:(?-i:-b)|--cookie) +\$?";
    for (quote, rest) in QUOTED {
        rules.extend([
            rule(&format!("{flag}{quote}{header}(?<secret>{rest}+)"), in_header),
            rule(&format!("{cookies}{quote}(?<secret>{rest}+={rest}+)"), |_| true),
        ]);
    }
    rules.push(rule(&format!(r"{cookies}(?<secret>\w+={WORD})"), |_| true));
    rules
});

/// Only within a curl command, since other programs have a `-u` and a `-d` too.
static CURL_RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let login = format!(r"\s(?:(?-i:{SWITCHES}[uU])|--(?:proxy-)?user)[ =]*");
    let secret = r"\s--(?:oauth2-bearer|pass)[ =]+";
    let field = format!(r"\s(?:(?-i:{SWITCHES}[dF])|--(?:data|form|url-query)[a-z-]*)[ =]*");
    let name = r"(?<name>[a-z0-9_-]+)=";
    let is_secret_field =
        |found: &Captures| is_secret_parameter(&found["name"], &found["secret"], true);
    let mut rules = vec![
        rule(&format!(r#"{login}(?<secret>[^\s"'`\\]*:(?:\\\S|[^\s"'`\\])*)"#), |_| true),
        // Some APIs take the key as the user name.
        rule(&format!("{login}(?<secret>{WORD})"), |found| looks_random(&found["secret"], 12)),
        rule(&format!("{secret}(?<secret>{WORD})"), |_| true),
        // In a body that is sent, it is no sample.
        rule(r#""token\\?"\s*:\s*\\?"(?<secret>[^"\\\n]+)"#, |it| looks_random(&it["secret"], 12)),
        rule(&format!(r#"{field}(?:\$?["'])?{name}["']?(?<secret>[^&"'\s]+)"#), is_secret_field),
    ];
    for (quote, rest) in QUOTED {
        rules.push(rule(&format!("(?:{login}|{secret}){quote}(?<secret>{rest}+)"), |_| true));
        // These take one field, so its value may hold a space or an `&`.
        let whole =
            format!(r#"\s(?:(?-i:-F)|--form|--data-urlencode) +{quote}{name}(?<secret>{rest}+)"#);
        rules.push(rule(&whole, is_secret_field));
    }
    rules
});

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let noun = "(?i:(?:api|access|auth|bearer)?[_-]?(?:token|key|secret))";
    let forms = [
        r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$\{.*\}|\$\(.*|%\w+%|<.*|\{.*",
        r"(?i:x{3,})|\*+|\.{3}|…",
        &format!(r"{noun}|(?i:your)[A-Za-z_-]*|(?:[A-Z]+_)+(?:TOKEN|KEY|SECRET|PASSWORD|HERE)"),
        &regex::escape(SCRUB_MARKER),
    ];
    // In `user:$PASSWORD` and `session=$ID` the placeholder is the part that would be secret.
    Regex::new(&format!(r"^(?:[^:=;]*[:=])?(?:{}):?$", forms.join("|"))).expect("a valid pattern")
});

/// Replaces the secrets in headers, logins, URLs and JSON. Placeholders, prose and sample data stay.
pub fn without_credentials(text: &str) -> String {
    let text = &shell::plain(text);
    let mut secrets = secrets_in(text, 0, &RULES);
    let mut read = 0;
    for (prose, command) in shell::passages(text) {
        secrets.extend(secrets_in(command, read + prose.len(), &CURL_RULES));
        read += prose.len() + command.len();
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut kept, mut done) = (String::new(), 0);
    for secret in secrets {
        if secret.start >= done {
            kept.extend([&text[done..secret.start], SCRUB_MARKER]);
        }
        done = done.max(secret.end);
    }
    kept + &text[done..]
}

/// `text` begins at `offset`.
fn secrets_in(text: &str, offset: usize, rules: &[Rule]) -> Vec<Range<usize>> {
    let found =
        rules.iter().flat_map(|(pattern, applies)| pattern.captures_iter(text).filter(applies));
    let values = found.filter_map(|found| found.name("secret"));
    let secrets = values.filter(|value| !is_placeholder(value.as_str()));
    secrets.map(|secret| offset + secret.start()..offset + secret.end()).collect()
}

pub(super) fn is_placeholder(value: &str) -> bool {
    // Some APIs take the key as the user name, with any password.
    let user = value.split_once(':').map_or("", |(user, _)| user);
    PLACEHOLDER.is_match(value.trim()) && !looks_random(user, 20)
}

/// `is_sent` where it stands in a URL or a form, and cannot be prose.
pub(crate) fn is_secret_parameter(name: &str, value: &str, is_sent: bool) -> bool {
    match name.to_lowercase().as_str() {
        // Often the name of a record.
        "key" | "appid" | "auth" => looks_random(value, 20),
        _ => names_secret(name) && (is_sent || looks_random(value, 8)),
    }
}

/// Vendors name these headers as they like, so the value counts too.
pub(super) fn is_secret_header(name: &str, value: &str) -> bool {
    let is_key = || has_word(name, "key") && looks_random(value, 12) && !value.contains(' ');
    names_secret(name) || is_key() && !has_word(name, NO_CREDENTIAL)
}

/// Nothing but its value suggests a secret: a long run of letters and digits.
pub(super) fn is_opaque_header(name: &str, value: &str) -> bool {
    let is_mixed = |run: &str| run.contains(char::is_numeric) && run.contains(char::is_alphabetic);
    regex!(r"^[[:alnum:]_+/=-]+$").is_match(value)
        && regex!("[[:alnum:]]{16,}").find_iter(value).any(|run| is_mixed(run.as_str()))
        && !has_word(name, HARMLESS)
        && !has_word(name, NO_CREDENTIAL)
}

fn names_secret(name: &str) -> bool {
    const SECRET: &str = "authorization authentication auth cookie token apikey apitoken \
        accesstoken authtoken secret password passwd pwd signature sig jwt session credential";
    const KINDS_OF_KEY: &str = "x api access private subscription license app application master";
    let has = |list| has_word(name, list);
    name.eq_ignore_ascii_case("x-session-id")
        || (has(SECRET) || has("key") && has(KINDS_OF_KEY)) && !has(HARMLESS)
}

fn has_word(name: &str, list: &str) -> bool {
    words(name).any(|word| list.split(' ').any(|known| known.eq_ignore_ascii_case(word)))
}

/// Unlike a word of prose: it has a digit, capitals inside it, or unusual length.
fn looks_random(value: &str, min_chars: usize) -> bool {
    let has_inner_capital = value.chars().skip(1).any(char::is_uppercase);
    let is_odd = value.contains(|c: char| c.is_ascii_digit()) || has_inner_capital;
    value.len() >= min_chars && (is_odd || value.len() >= 20) && !PLACEHOLDER.is_match(value)
}
