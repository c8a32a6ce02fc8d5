//! The console's cookies. No script can read them, and no other site's form sends them.

use std::time::Duration;

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use cookie::{Cookie, SameSite};
use shared::App;

pub const SESSION: &str = "toolsmith_session";
pub const FLASH: &str = "toolsmith_flash";
pub const BROWSER: &str = "toolsmith_browser";

pub type SetCookie = [(HeaderName, String); 1];

pub fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

pub fn set(app: &App, name: &str, value: &str, lasts: Duration) -> SetCookie {
    let cookie = Cookie::build((name, value))
        .path(super::HOME)
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(app.settings.public_url().starts_with("https://"))
        .max_age(lasts.try_into().unwrap_or_default());
    [(SET_COOKIE, cookie.to_string())]
}

pub fn clear(app: &App, name: &str) -> SetCookie {
    set(app, name, "", Duration::ZERO)
}
