//! What `URL` and `URLSearchParams` are made of.

use rquickjs::{Ctx, Object, Result};
use url::{Url, form_urlencoded, quirks};

use crate::text::Text;

pub fn parse(ctx: Ctx, input: Text, base: Option<Text>) -> Result<Option<Object>> {
    let url = match base {
        Some(base) => Url::parse(&base.0).and_then(|base| base.join(&input.0)),
        None => Url::parse(&input.0),
    };
    url.ok().map(|url| parts(ctx, &url)).transpose()
}

pub fn set_part(ctx: Ctx, href: Text, part: Text, value: Text) -> Result<Option<Object>> {
    let Ok(mut url) = Url::parse(&href.0) else { return Ok(None) };
    let value = &value.0;
    // The standard ignores a value that does not fit its part.
    match part.0.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => {}
    }
    parts(ctx, &url).map(Some)
}

fn parts<'js>(ctx: Ctx<'js>, url: &Url) -> Result<Object<'js>> {
    let parts = Object::new(ctx)?;
    parts.set("href", quirks::href(url))?;
    parts.set("origin", quirks::origin(url))?;
    parts.set("protocol", quirks::protocol(url))?;
    parts.set("username", quirks::username(url))?;
    parts.set("password", quirks::password(url))?;
    parts.set("host", quirks::host(url))?;
    parts.set("hostname", quirks::hostname(url))?;
    parts.set("port", quirks::port(url))?;
    parts.set("pathname", quirks::pathname(url))?;
    parts.set("search", quirks::search(url))?;
    parts.set("hash", quirks::hash(url))?;
    Ok(parts)
}

pub fn parse_query(query: Text) -> Vec<Vec<String>> {
    let pairs = form_urlencoded::parse(query.0.as_bytes());
    pairs.map(|(name, value)| vec![name.into(), value.into()]).collect()
}

pub fn encode_query_part(part: Text) -> String {
    form_urlencoded::byte_serialize(part.0.as_bytes()).collect()
}
