//! Styles and scripts, embedded in the binary. An address holds the hash of its content, so a
//! browser keeps it for ever.

use std::collections::HashMap;
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use shared::ids;

/// A name, and the files in `assets/` that are served together under it.
macro_rules! asset {
    ($name:literal) => { asset!($name = $name) };
    ($name:literal = $($file:literal),+) => {
        ($name, concat!($(include_str!(concat!("assets/", $file))),+))
    };
}

const FILES: &[(&str, &str)] = &[
    asset!("console.css" = "tokens.css", "layout.css", "components.css", "forms.css", "code.css"),
    asset!("console.js"),
    asset!("icon.svg"),
    asset!("tools.css"),
    asset!("builds.css"),
    asset!("build.js"),
    asset!("quote.js"),
    asset!("chart.css"),
    asset!("countdown.js"),
    asset!("editor.js"),
    asset!("picker.js"),
    asset!("reveal.js"),
    asset!("shown-once.js"),
    asset!("spec-file.js"),
];

struct Asset {
    hash: String,
    content: &'static str,
}

static ASSETS: LazyLock<HashMap<&str, Asset>> = LazyLock::new(|| {
    let asset = |content| Asset { hash: ids::digest(content)[..12].to_owned(), content };
    FILES.iter().map(|&(name, content)| (name, asset(content))).collect()
});

pub fn url(name: &str) -> String {
    format!("/console/assets/{}/{name}", ASSETS[name].hash)
}

pub async fn serve(Path((hash, name)): Path<(String, String)>) -> Response {
    let Some(asset) = ASSETS.get(name.as_str()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    // During an upgrade, a page from one version may ask another for its assets.
    let keep = if hash == asset.hash { "public, max-age=31536000, immutable" } else { "no-store" };
    ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, keep)], asset.content).into_response()
}
