//! The fields of an `auth`, for a connection or an external server. No secret is ever sent back.

use maud::{Markup, html};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use shared::{Error, Result};

use super::{Form, ui};

/// The first is where the domain places its refusals.
const SLOTS: [&str; 4] = ["auth", "auth2", "auth3", "auth4"];
const OAUTH: &str = "oauth2";

/// A kind's `type` and label, and the name and label of each field. The last field is the secret.
type Kind = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const KINDS: [Kind; 5] = [
    ("bearer", "Bearer token", &[("token", "Token")]),
    ("header", "API key in a header", &[("name", "Header name"), ("value", "Header value")]),
    ("query", "API key in the query", &[("name", "Parameter name"), ("value", "Parameter value")]),
    ("basic", "User name and password", &[("username", "User name"), ("password", "Password")]),
    ("path", "Secret path prefix", &[("value", "Prefix")]),
];

pub fn label(kind: &str) -> &str {
    KINDS.iter().find(|known| known.0 == kind).map_or("OAuth 2", |known| known.1)
}

/// What a form starts with.
pub fn defaults(form: Form) -> Form {
    form.with("grant_type", "authorization_code")
}

/// A slot for each stored kind, because new credentials replace all of them.
pub fn like(kinds: &[String]) -> Form {
    let mut kinds = Vec::from_iter(kinds);
    // Only the first slot offers it.
    kinds.sort_by_key(|kind| *kind != OAUTH);
    SLOTS.iter().zip(kinds).fold(Form::default(), |form, (slot, kind)| form.with(slot, kind))
}

/// With `callback_url`, the start of OAuth's redirect URI, OAuth is on offer too.
pub fn fields(form: &Form, callback_url: Option<&str>) -> Markup {
    let [first, others @ ..] = SLOTS;
    let others = others.map(|slot| (form.optional(slot).is_some(), one(form, slot, None)));
    html! { (one(form, first, callback_url)) (ui::rows("another credential", others)) }
}

fn one(form: &Form, slot: &str, callback_url: Option<&str>) -> Markup {
    let kinds = KINDS.iter().map(|(kind, label, _)| (*kind, *label));
    let oauth = callback_url.map(|_| (OAUTH, label(OAUTH)));
    let options = [("", "None")].into_iter().chain(kinds).chain(oauth);
    html! {
        (form.field(slot, "Authentication").select(options))
        @for (kind, _, fields) in KINDS {
            (ui::when(form, slot, &[kind], html! {
                .columns {
                    @for (index, (name, label)) in fields.iter().enumerate() {
                        @let name = format!("{slot}-{kind}-{name}");
                        @let field = form.field(&name, label);
                        // Some APIs take the key as either half of a login.
                        @let field = if kind == "basic" { field } else { field.required() };
                        (if index + 1 == fields.len() { field.password() } else { field.text() })
                    }
                }
            }))
        }
        @if let Some(url) = callback_url {
            (ui::when(form, slot, &[OAUTH], oauth_fields(form, url)))
        }
    }
}

fn oauth_fields(form: &Form, callback_url: &str) -> Markup {
    let grants = [
        ["authorization_code", "A person consents", "Authorization code, with PKCE."],
        ["client_credentials", "No person is involved", "Client credentials."],
    ];
    let for_person = |fields| ui::when(form, "grant_type", &["authorization_code"], fields);
    let redirect_uri = html! {
        "Register " code { (callback_url) "HOST" } " as the redirect URI, where " code { "HOST" }
        " is the token URL's host."
    };
    let rarely_needed = ["client_auth", "audience", "authorization_params", "token_params"];
    let one_a_line = ui::prose("One `name=value` a line.");
    html! {
        (form.field("grant_type", "Grant").radios(grants))
        (for_person(
            form.field("authorization_url", "Authorization URL")
                .hint(redirect_uri)
                .required()
                .input("url"),
        ))
        (form.field("token_url", "Token URL").required().input("url"))
        .columns {
            (form.field("client_id", "Client ID").required().text())
            (form.field("client_secret", "Client secret").password())
        }
        (form.field("scopes", "Scopes").hint("Separated by spaces.").text())
        (ui::more(form, "More OAuth settings", &rarely_needed, html! {
            .columns {
                (form.field("client_auth", "Send the client secret")
                    .select([("", "In a header"), ("body", "In the body")]))
                (form.field("audience", "Audience").text())
            }
            (for_person(
                form.field("authorization_params", "Parameters for the consent page")
                    .placeholder("access_type=offline")
                    .hint(&one_a_line)
                    .code(2),
            ))
            (form.field("token_params", "Parameters for token requests").hint(&one_a_line).code(2))
        }))
    }
}

/// Goes through the reader that REST uses, so the two refuse the same things.
pub fn read<T: DeserializeOwned>(form: &Form) -> Result<T> {
    let mut parts = Vec::new();
    for slot in SLOTS {
        let kind = form.text(slot);
        if kind == OAUTH {
            parts.push(read_oauth(form)?);
        } else if !kind.is_empty() {
            let mut part = json!({"type": kind});
            for (name, _) in KINDS.iter().filter(|known| known.0 == kind).flat_map(|known| known.2)
            {
                part[name] = form.text(&format!("{slot}-{kind}-{name}")).into();
            }
            parts.push(part);
        }
    }
    serde_json::from_value(parts.into())
        .map_err(|why| Error::invalid("invalid_auth", "auth", format!("Check this: {why}.")))
}

fn read_oauth(form: &Form) -> Result<Value> {
    Ok(json!({
        "type": OAUTH,
        "grant_type": form.text("grant_type"),
        "authorization_url": form.optional("authorization_url"),
        "token_url": form.text("token_url").trim(),
        "client_id": form.text("client_id"),
        "client_secret": form.optional("client_secret"),
        "client_auth": form.optional("client_auth").as_deref().unwrap_or("basic"),
        "scopes": Vec::from_iter(form.text("scopes").split_whitespace()),
        "audience": form.optional("audience"),
        "authorization_params": form.assignments("authorization_params")?,
        "token_params": form.assignments("token_params")?,
    }))
}
