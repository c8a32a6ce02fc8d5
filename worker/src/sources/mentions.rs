//! The requests that a text spells out: `GET /path`, a curl command, a bare URL or path.

use std::sync::LazyLock;

use regex::Regex;

const MAX_COMMAND_WORDS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Stated,
    Curl,
    Bare,
}

#[derive(Debug)]
pub struct Mention {
    pub form: Form,
    pub method: Option<String>,
    /// With its port. None for a path alone, and where a variable stands for the host.
    pub host: Option<String>,
    /// Without its query, and with `{name}` for each `:name` or `<name>`.
    pub path: String,
}

static CURL: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bcurl(?:\.exe)?[ \t]"));
static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:\b(?<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|^(?i:get|post|put|patch|delete))[ \t`*|:"']+|^|[\s`"'(])(?<url>(?:https?://|/|\$\{?\w+\}?/|\{\{?\w+\}\}?/)[^\s`"'|*]*)"#,
    )
});
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(/):(\w+)|<([\w:-]+)>|\{\{([\w.]+)\}\}|\$\{?(\w+)\}?"));

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub fn find(mut text: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    while let Some(command) = CURL.find(text) {
        mentions.extend(in_prose(&text[..command.start()]));
        let (words, rest) = shell_words(&text[command.end()..]);
        mentions.extend(in_curl(&words));
        text = rest;
    }
    mentions.extend(in_prose(text));
    mentions
}

fn in_prose(text: &str) -> impl Iterator<Item = Mention> {
    REQUEST.captures_iter(text).filter_map(|found| {
        let method = found.name("method").map(|method| method.as_str().to_uppercase());
        let form = if method.is_some() { Form::Stated } else { Form::Bare };
        mention(form, method, &found["url"])
    })
}

fn mention(form: Form, method: Option<String>, url: &str) -> Option<Mention> {
    let url = url.split(['?', '#']).next()?.trim_end_matches(['.', ',', ';', ':', ')', '[', '{']);
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = host.rsplit('@').next().filter(|it| !it.is_empty() && !it.contains(['$', '{', '<']));
    let path = PARAMETER.replace_all(path, "$1{$2$3$4$5}").into_owned();
    let says_something = path.len() > 1 || form != Form::Bare;
    says_something.then(|| Mention { form, method, host: host.map(str::to_lowercase), path })
}

/// `words` follow `curl`.
fn in_curl(words: &[String]) -> Option<Mention> {
    const TAKE_VALUE: &str = "--header --user --cookie --output --user-agent --referer --proxy \
        --write-out --max-time --connect-timeout --retry --cacert --cert --key --url-query";
    let (mut stated, mut implied, mut url) = (None, None, None);
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if word.starts_with("--") {
            let (flag, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            let mut value = || attached.or_else(|| words.next());
            match flag {
                "--request" => stated = value(),
                "--url" => url = value(),
                "--get" => implied = Some("GET"),
                "--head" => implied = Some("HEAD"),
                "--upload-file" => implied = value().and(Some("PUT")),
                _ if ["--data", "--form", "--json"].iter().any(|it| flag.starts_with(it)) => {
                    implied = value().and(implied.or(Some("POST")));
                }
                _ if TAKE_VALUE.split(' ').any(|it| it == flag) => _ = value(),
                _ => {}
            }
        } else if let Some(letters) = word.strip_prefix('-') {
            // Switches run together until one that takes a value: `-sSXPOST`.
            let at = letters.find(|c| "XdFTHubocAexwmE".contains(c)).unwrap_or(letters.len());
            let (switches, rest) = letters.split_at(at);
            implied = switches.contains('G').then_some("GET").or(implied);
            implied = switches.contains('I').then_some("HEAD").or(implied);
            let Some((flag, attached)) = rest.split_at_checked(1) else { continue };
            let value = if attached.is_empty() { words.next() } else { Some(attached) };
            match flag {
                "X" => stated = value,
                "d" | "F" => implied = implied.or(Some("POST")),
                "T" => implied = Some("PUT"),
                _ => {}
            }
        } else if word.contains('/') {
            url = url.or(Some(word));
        }
    }
    mention(Form::Curl, Some(stated.or(implied).unwrap_or("GET").to_uppercase()), url?)
}

/// Splits one command as a shell does, and gives the text after it. Unlike a shell, it takes
/// typographic quotes, Windows line continuations and a quote that never closes.
fn shell_words(text: &str) -> (Vec<String>, &str) {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut chars = text.chars();
    while let Some(character) = chars.next().filter(|_| words.len() < MAX_COMMAND_WORDS) {
        let rest = chars.as_str();
        let next_line = || rest.trim_start_matches([' ', '\r']).strip_prefix('\n');
        match (character, quote) {
            (_, Some(closing)) if character == closing => quote = None,
            ('\\' | '^' | '`', None) if next_line().is_some() => {
                chars = next_line().unwrap_or_default().chars();
            }
            ('\\', None | Some('"')) => word.extend(chars.next()),
            (_, Some(_)) => word.push(character),
            ('$' | '^', None) if rest.starts_with(['\'', '"']) => {}
            ('\'' | '"', None) => quote = Some(character),
            ('‘', None) => quote = Some('’'),
            ('“', None) => quote = Some('”'),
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
