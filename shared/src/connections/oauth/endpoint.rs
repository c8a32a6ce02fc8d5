//! One request to a provider's token endpoint, and the many ways in which providers answer it.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use sandbox::{Credentials, Response};
use serde_json::Value;
use url::form_urlencoded;

use super::client::{Client, ClientAuth};
use crate::{App, text};

pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 256 * 1024;
const MAX_LIFETIME_SECONDS: f64 = 10.0 * 365.0 * 24.0 * 3600.0;
/// The standard's word for a dead refresh token, then GitHub's and Slack's.
const DEAD_GRANT: [&str; 3] = ["invalid_grant", "bad_refresh_token", "invalid_refresh_token"];

/// What is offered in return for an access token.
#[derive(Clone, Copy)]
pub(super) enum Offer<'a> {
    ClientCredentials,
    Code { code: &'a str, verifier: &'a str, redirect_uri: &'a str },
    RefreshToken(&'a str),
}

pub(super) struct Issued {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub lifetime: Option<Duration>,
}

pub(super) struct Denial {
    /// Holds no secret.
    pub why: String,
    /// Offering the same again cannot succeed.
    pub is_grant_dead: bool,
}

/// `known` withholds the secrets that a provider's error might repeat.
pub(super) async fn ask(
    app: &App,
    client: &Client,
    offer: Offer<'_>,
    known: Credentials,
) -> Result<Issued, Denial> {
    let (form, basic) = request(client, offer);
    let authorization = basic.as_ref().map(|basic| format!("Basic {basic}"));
    let egress = app.sandbox.egress();
    let asking =
        egress.post_form(&client.token_url, authorization.as_deref(), form, MAX_ANSWER_BYTES);
    let no_answer = |why| Denial { why, is_grant_dead: false };
    let answer = match tokio::time::timeout(TIMEOUT, asking).await {
        Ok(Ok(response)) => read(&response),
        Ok(Err(failure)) => Err(no_answer(format!("failed: {failure}"))),
        Err(_) => Err(no_answer(format!("did not answer within {} s", TIMEOUT.as_secs()))),
    };
    answer.map_err(|denial| {
        let why = known.withholding(basic).scrubbed(denial.why);
        let why = text::clip(why.trim_end_matches('.'), 400);
        Denial { why: format!("the token endpoint at {} {why}", client.provider()), ..denial }
    })
}

/// The form, and the token for Basic authentication if the client uses that.
fn request(client: &Client, offer: Offer) -> (String, Option<String>) {
    let mut form = form_urlencoded::Serializer::new(String::new());
    match offer {
        Offer::ClientCredentials => form
            .append_pair("grant_type", "client_credentials")
            .extend_pairs(client.access_params()),
        Offer::Code { code, verifier, redirect_uri } => form.extend_pairs([
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", redirect_uri),
        ]),
        Offer::RefreshToken(token) => {
            form.extend_pairs([("grant_type", "refresh_token"), ("refresh_token", token)])
        }
    };
    form.extend_pairs(&client.token_params);
    let basic = match (&client.client_secret, client.client_auth) {
        // RFC 6749, 2.3.1: each half is form-encoded first.
        (Some(secret), ClientAuth::Basic) => {
            let halves = [&client.client_id, secret]
                .map(|half| form_urlencoded::byte_serialize(half.as_bytes()).collect::<String>());
            Some(BASE64_STANDARD.encode(halves.join(":")))
        }
        (secret, _) => {
            form.append_pair("client_id", &client.client_id);
            form.extend_pairs(secret.iter().map(|secret| ("client_secret", secret)));
            None
        }
    };
    (form.finish(), basic)
}

/// Goes by the body, since some providers send a form, or an error with status 200. Only the
/// error's own fields are quoted: the rest of a body that we cannot read may hold a token.
fn read(response: &Response) -> Result<Issued, Denial> {
    let Response { status, body, .. } = response;
    let answer: Value = serde_json::from_slice(body)
        .unwrap_or_else(|_| form_urlencoded::parse(body.trim_ascii()).collect());
    let text = |pointer: &str| answer.pointer(pointer)?.as_str().filter(|text| !text.is_empty());
    if let (200..300, Some(access_token)) = (status, text("/access_token")) {
        let seconds = answer["expires_in"].as_f64().or_else(|| text("/expires_in")?.parse().ok());
        // Some providers say "never" with 0 or -1.
        let seconds = seconds.filter(|seconds| *seconds > 0.0);
        return Ok(Issued {
            access_token: access_token.to_owned(),
            refresh_token: text("/refresh_token").map(str::to_owned),
            lifetime: seconds.map(|it| Duration::from_secs_f64(it.min(MAX_LIFETIME_SECONDS))),
        });
    }
    let said = ["/error", "/error_description", "/error/message", "/message"].map(text);
    let said: Vec<_> = said.into_iter().flatten().collect();
    let why = match (status, said.as_slice()) {
        (300..400, _) => {
            "redirects, and secrets follow no redirect; correct `token_url`".to_owned()
        }
        (_, []) => format!("answered {status} without an access token"),
        (_, said) => format!("answered {status}: {}", said.join(": ")),
    };
    let is_grant_dead = *status < 500 && text("/error").is_some_and(|it| DEAD_GRANT.contains(&it));
    Err(Denial { why, is_grant_dead })
}
