//! The requests that a text spells out: `GET /path`, a curl command, a bare URL or path.

use regex::regex;
use shared::pasted::Curl;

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

pub fn find(mut text: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    while let Some((before, command, rest)) = Curl::find(text) {
        mentions.extend(in_prose(before));
        mentions.extend(command.and_then(|curl| mention(Form::Curl, Some(curl.method), &curl.url)));
        text = rest;
    }
    mentions.extend(in_prose(text));
    mentions
}

fn in_prose(text: &str) -> impl Iterator<Item = Mention> {
    let request = regex!(
        r#"(?:\b(?<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|^(?i:get|post|put|patch|delete))[ \t`*|:"']+|^|[\s`"'(])(?<url>(?:https?://|/|\$\{?\w+\}?/|\{\{?\w+\}\}?/)[^\s`"'|*]*)"#
    );
    request.captures_iter(text).filter_map(|found| {
        let method = found.name("method").map(|method| method.as_str().to_uppercase());
        let form = if method.is_some() { Form::Stated } else { Form::Bare };
        mention(form, method, &found["url"])
    })
}

fn mention(form: Form, method: Option<String>, url: &str) -> Option<Mention> {
    let parameter = regex!(r"(/):(\w+)|<([\w:-]+)>|\{\{([\w.]+)\}\}|\$\{?(\w+)\}?");
    let url = url.split(['?', '#']).next()?.trim_end_matches(['.', ',', ';', ':', ')', '[', '{']);
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = host.rsplit('@').next().filter(|it| !it.is_empty() && !it.contains(['$', '{', '<']));
    let path = parameter.replace_all(path, "$1{$2$3$4$5}").into_owned();
    let says_something = path.len() > 1 || form != Form::Bare;
    says_something.then(|| Mention { form, method, host: host.map(str::to_lowercase), path })
}
