//! The credentials that the flags of `toolsmith build` give, or its curl command.

use anyhow::{Context, anyhow, ensure};
use serde_json::{Value, json};
use shared::pasted::Curl;
use url::Url;

use crate::client::text;
use crate::input;

#[derive(clap::Args)]
pub struct Login {
    /// A bearer token, or @FILE
    #[arg(long, value_name = "TOKEN", visible_alias = "token")]
    bearer: Option<String>,
    /// A header that authenticates, or @FILE
    #[arg(long, value_name = "'NAME: VALUE'")]
    header: Vec<String>,
    /// Basic authentication, or @FILE
    #[arg(long, value_name = "USER:PASSWORD")]
    basic: Option<String>,
    /// Any credentials, in the form that the REST API takes, or @FILE
    #[arg(long, value_name = "JSON", conflicts_with_all = ["bearer", "header", "basic"])]
    auth: Option<String>,
}

impl Login {
    /// As the `auth` of a connection to `base_url`.
    pub fn auth(
        &self,
        curl: Option<&Curl>,
        base_url: Option<&Url>,
    ) -> anyhow::Result<Option<Value>> {
        if let Some(auth) = &self.auth {
            return input::json("--auth", auth).map(Some);
        }
        let mut parts = Vec::new();
        if let Some(token) = &self.bearer {
            parts.push(json!({"type": "bearer", "token": input::text(token)?}));
        }
        for header in &self.header {
            let (name, value) = halves("--header", header)?;
            parts.push(json!({"type": "header", "name": name, "value": value}));
        }
        if let Some(basic) = &self.basic {
            let (username, password) = halves("--basic", basic)?;
            parts.push(json!({"type": "basic", "username": username, "password": password}));
        }
        if let Some(curl) = curl.filter(|_| self.bearer.is_none() && self.basic.is_none()) {
            let taken: Vec<_> = parts.iter().filter_map(header_of).collect();
            let is_free = |part: &Value| header_of(part).is_none_or(|name| !taken.contains(&name));
            match credentials_of(curl, base_url) {
                Ok(found) => parts.extend(found.into_iter().filter(is_free)),
                // A `--header` may be the real credential, or only something more to send.
                Err(_) if !parts.is_empty() => {}
                Err(why) => return Err(why),
            }
        }
        Ok((!parts.is_empty()).then(|| parts.into_iter().map(bearer_as_such).collect()))
    }
}

fn halves(flag: &str, argument: &str) -> anyhow::Result<(String, String)> {
    let whole = input::text(argument)?;
    // A password may end in a space, but not in a blank line.
    let line_end = whole.trim_end().len();
    let line_end = whole[line_end..].find(['\r', '\n']).map_or(whole.len(), |at| line_end + at);
    let halves = whole[..line_end].split_once(':');
    let (left, right) =
        halves.with_context(|| format!("{flag} needs a colon between its two parts"))?;
    Ok((left.to_owned(), right.to_owned()))
}

fn credentials_of(curl: &Curl, base_url: Option<&Url>) -> anyhow::Result<Vec<Value>> {
    let found = curl.auth().map_err(|why| {
        anyhow!("--curl: {why}; give the real one with --bearer, --header, --basic or --auth")
    })?;
    if let Some((base_url, origin)) = base_url.zip(curl.origin()) {
        ensure!(
            found.is_empty() || base_url.origin().ascii_serialization() == origin,
            "--curl has credentials for another host than that of {base_url}"
        );
    }
    Ok(found)
}

/// The header that a credential is sent in.
fn header_of(part: &Value) -> Option<String> {
    match text(part, "type") {
        "header" => Some(text(part, "name").trim().to_ascii_lowercase()),
        "bearer" | "basic" => Some("authorization".to_owned()),
        _ => None,
    }
}

/// One token is one credential, whether it came as `--bearer` or in a header.
fn bearer_as_such(part: Value) -> Value {
    match (header_of(&part).as_deref(), text(&part, "value").trim().strip_prefix("Bearer ")) {
        (Some("authorization"), Some(token)) => json!({"type": "bearer", "token": token}),
        _ => part,
    }
}
