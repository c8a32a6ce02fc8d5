//! What a curl command asks for, and how it signs in.

use percent_encoding::percent_decode_str;
use regex::regex;
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::secrets::{is_opaque_header, is_placeholder, is_secret_header, is_secret_parameter};
use super::shell;

const SHORT_FLAGS: [(char, &str); 9] = [
    ('X', "--request"),
    ('H', "--header"),
    ('u', "--user"),
    ('b', "--cookie"),
    ('d', "--data"),
    ('F', "--form"),
    ('T', "--upload-file"),
    ('G', "--get"),
    ('I', "--head"),
];
const SHORT_WITH_VALUE: &str = "XHubdFTocAexwmEUDKr";
const LONG_WITH_VALUE: &str = "--request --url --header --user --cookie --oauth2-bearer --json \
    --upload-file --output --user-agent --referer --proxy --proxy-user --write-out --max-time \
    --connect-timeout --retry --cacert --cert --key --url-query --cookie-jar --dump-header --config";

/// Holds live credentials, so it has no `Debug`.
#[derive(Default)]
pub struct Curl {
    /// In capitals.
    pub method: String,
    /// As it was written, which may be with variables.
    pub url: String,
    headers: Vec<(String, String)>,
    /// What flags add to the query.
    parameters: Vec<(String, String)>,
    login: Option<String>,
}

impl Curl {
    /// The text before the first `curl`, the command if it has a URL, and the text after it.
    pub fn find(text: &str) -> Option<(&str, Option<Self>, &str)> {
        let start = regex!(r"\b(?:curl|Curl|CURL)(?:\.exe)?[ \t]").find(text)?;
        let (words, rest) = shell::words(&text[start.end()..]);
        Some((&text[..start.start()], Self::of(&words), rest))
    }

    /// The first command in a text, in any shell's form.
    pub fn first(text: &str) -> Option<Self> {
        let text = shell::plain(text);
        let mut rest = text.as_str();
        loop {
            match Self::find(rest)? {
                (_, None, after) => rest = after,
                (_, command, _) => return command,
            }
        }
    }

    fn of(words: &[String]) -> Option<Self> {
        let mut curl = Self::default();
        let (mut stated, mut implied, mut url) = (None, None, None);
        let arguments = arguments(words);
        let sends_data_in_query = arguments.iter().any(|(flag, _)| *flag == "--get");
        for (flag, value) in arguments {
            if flag == "--url-query" || sends_data_in_query && flag.starts_with("--data") {
                curl.parameters.extend(parameters(flag, value));
            }
            let mut header = |name: &str, value: &str| {
                curl.headers.push((name.trim().to_owned(), value.trim().to_owned()));
            };
            match flag {
                "" if value.contains('/') => url = url.or(Some(value)),
                "--url" => url = Some(value),
                "--request" => stated = Some(value),
                "--get" => implied = Some("GET"),
                "--head" => implied = Some("HEAD"),
                "--upload-file" => implied = Some("PUT"),
                "--header" => _ = value.split_once(':').map(|(name, value)| header(name, value)),
                "--cookie" if value.contains('=') => header("Cookie", value),
                "--oauth2-bearer" => header("Authorization", &format!("Bearer {value}")),
                "--user" => curl.login = Some(value.to_owned()),
                _ if sends_body(flag) => implied = implied.or(Some("POST")),
                _ => {}
            }
        }
        let method = stated.or(implied).unwrap_or("GET").to_uppercase();
        Some(Self { method, url: url?.to_owned(), ..curl })
    }

    /// Such as `https://api.example.com`. None where a variable stands for it.
    pub fn origin(&self) -> Option<String> {
        self.address().map(|url| url.origin().ascii_serialization())
    }

    /// Its credentials as a connection's `auth`. An error never quotes one.
    pub fn auth(&self) -> Result<Vec<Value>, String> {
        let real =
            |place: &str, value: &str| match value.rsplit(' ').next().is_some_and(is_placeholder)
                || is_placeholder(value)
            {
                true => Err(format!("its {place} holds a placeholder, and no credential")),
                false => Ok(value.to_owned()),
            };
        let mut auth = Vec::new();
        let is_credential =
            |(name, value): &&(String, String)| is_secret_header(name, value) && !value.is_empty();
        for (name, value) in self.headers.iter().filter(is_credential) {
            let value = real(&format!("{name} header"), value)?;
            auth.push(json!({"type": "header", "name": name, "value": value}));
        }
        let url = self.address();
        let in_query = url.iter().flat_map(|url| url.query_pairs().into_owned());
        for (name, value) in in_query.chain(self.parameters.clone()) {
            if is_secret_parameter(&name, &value, true) && !value.is_empty() {
                let value = real(&format!("`{name}` parameter"), &value)?;
                auth.push(json!({"type": "query", "name": name, "value": value}));
            }
        }
        let in_url = url.filter(|url| url.authority().contains('@')).map(|url| {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            percent_decode_str(&login).decode_utf8_lossy().into_owned()
        });
        if let Some(login) = self.login.as_ref().or(in_url.as_ref()) {
            let login = real("login", login)?;
            let (username, password) = login.split_once(':').unwrap_or((&login, ""));
            auth.push(json!({"type": "basic", "username": username, "password": password}));
        }
        // A credential is sent with every call and scrubbed from results, so a guess comes last.
        let opaque = self.headers.iter().filter(|(name, value)| is_opaque_header(name, value));
        if let ([], [(name, value)]) = (&auth[..], &opaque.collect::<Vec<_>>()[..]) {
            auth.push(json!({"type": "header", "name": name, "value": value}));
        }
        Ok(auth)
    }

    fn address(&self) -> Option<Url> {
        let is_real = |url: &Url| url.host_str().is_some_and(|host| !host.contains(['$', '{']));
        Url::parse(&self.url).ok().filter(|url| url.scheme().starts_with("http") && is_real(url))
    }
}

fn parameters(flag: &str, value: &str) -> Vec<(String, String)> {
    match flag {
        // These take one parameter, which is not yet encoded.
        "--url-query" | "--data-urlencode" => {
            Vec::from_iter(value.split_once('=').map(|(name, value)| (name.into(), value.into())))
        }
        _ => form_urlencoded::parse(value.as_bytes()).into_owned().collect(),
    }
}

fn sends_body(flag: &str) -> bool {
    ["--data", "--form", "--json"].iter().any(|start| flag.starts_with(start))
}

/// Each flag by its long name, with its value. A word that is no flag has an empty name.
fn arguments(words: &[String]) -> Vec<(&str, &str)> {
    let mut arguments = Vec::new();
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if word.starts_with("--") {
            let takes_value = sends_body(word) || LONG_WITH_VALUE.split(' ').any(|it| it == word);
            let next = || (word, takes_value.then(|| words.next()).flatten().unwrap_or_default());
            arguments.push(word.split_once('=').unwrap_or_else(next));
        } else if let Some(letters) = word.strip_prefix('-') {
            // Switches run together until one that takes a value: `-sSXPOST`.
            for (at, letter) in letters.char_indices() {
                let known = SHORT_FLAGS.iter().find(|(short, _)| *short == letter);
                let flag = known.map_or("-", |(_, long)| long);
                if !SHORT_WITH_VALUE.contains(letter) {
                    arguments.push((flag, ""));
                    continue;
                }
                let attached = Some(&letters[at + 1..]).filter(|it| !it.is_empty());
                arguments.push((flag, attached.or_else(|| words.next()).unwrap_or_default()));
                break;
            }
        } else {
            arguments.push(("", word));
        }
    }
    arguments
}
