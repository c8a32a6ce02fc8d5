//! Reads a response within a size limit, and explains why there was none.

use std::error::Error;

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use url::Url;

use crate::media::Media;
use crate::{Failure, FailureCode, Response};

/// `url` is the request's URL without credentials.
pub(super) async fn response(
    request: reqwest::RequestBuilder,
    url: &Url,
    max_bytes: usize,
) -> Result<Response, Failure> {
    let mut incoming = request.send().await.map_err(|error| explain(error, url))?;
    let announced_bytes = incoming.content_length().unwrap_or_default().min(max_bytes as u64);
    let mut body = Vec::with_capacity(announced_bytes as usize);
    // Chunks arrive decompressed, so the limit stops a compression bomb too.
    while let Some(chunk) = incoming.chunk().await.map_err(|error| explain(error, url))? {
        if body.len() + chunk.len() > max_bytes {
            return Err(Failure::too_large("the response", max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    let headers = incoming
        .headers()
        .iter()
        .map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        })
        .collect();
    let status = incoming.status().as_u16();
    let mut response =
        Response { status, url: url.to_string(), redirected: false, headers, body: body.into() };
    transcode(&mut response);
    Ok(response)
}

/// Turns text in another declared charset into UTF-8, which is what scrubbing and tools read.
fn transcode(response: &mut Response) -> Option<()> {
    let (_, content_type) = response.headers.iter_mut().find(|(name, _)| name == "content-type")?;
    let mime: Mime = content_type.parse().ok()?;
    let encoding =
        Encoding::for_label_no_replacement(mime.get_param(mime::CHARSET)?.as_str().as_bytes())?;
    if encoding != UTF_8 && Media::of(content_type).is_text() {
        response.body = encoding.decode(&response.body).0.into_owned().into();
        *content_type = format!("{}; charset=utf-8", mime.essence_str());
    }
    Some(())
}

fn explain(error: reqwest::Error, url: &Url) -> Failure {
    // The library's URL holds the credentials.
    let error = error.without_url();
    let mut cause: &(dyn Error + 'static) = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    if let Some(refusal) = cause.downcast_ref::<Failure>() {
        return refusal.clone();
    }
    let what = if error.is_connect() { "cannot connect to" } else { "no readable answer from" };
    let origin = url.origin().ascii_serialization();
    Failure::new(FailureCode::NetworkError, format!("{what} {origin}: {cause}"))
}
