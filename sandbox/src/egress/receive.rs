//! Reads a response within a size limit, and explains why there was none.

use std::error::Error;
use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::{GzDecoder, ZlibDecoder};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH};
use mime::Mime;
use regex::regex;
use url::Url;

use crate::media::Media;
use crate::{Failure, FailureCode, Response, bulk};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// How far into a page HTML lets its charset stand.
const PRESCAN_BYTES: usize = 1024;

/// `url` is the request's URL without credentials.
pub(super) async fn response(
    request: reqwest::RequestBuilder,
    url: &Url,
    max_bytes: usize,
) -> Result<Response, Failure> {
    let request = request.header(ACCEPT_ENCODING, "gzip");
    let mut incoming = request.send().await.map_err(|error| explain(error, url))?;
    let announced_bytes = incoming.content_length().unwrap_or_default().min(max_bytes as u64);
    let mut body = Vec::with_capacity(announced_bytes as usize);
    while let Some(chunk) = incoming.chunk().await.map_err(|error| explain(error, url))? {
        if body.len() + chunk.len() > max_bytes {
            return Err(Failure::too_large("the response", max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    let coding = incoming.headers().get(CONTENT_ENCODING).and_then(|value| value.to_str().ok());
    // Some servers put a charset there.
    let compressed = regex!(r"(?i-u)\b(gzip|deflate|br|zstd|compress)\b");
    if let Some(coding) = coding.filter(|it| !body.is_empty() && compressed.is_match(it)) {
        // Text often shrinks to a tenth.
        let plain = bulk::process(10 * body.len(), || decompress(coding, &body, max_bytes));
        body = plain.map_err(|error| unreadable("no readable answer from", url, &error))?;
        if body.len() > max_bytes {
            return Err(Failure::too_large("the response", max_bytes));
        }
        incoming.headers_mut().remove(CONTENT_ENCODING);
        incoming.headers_mut().remove(CONTENT_LENGTH);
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

/// Stops one byte past the limit. reqwest would stop without a word after gzip's first member.
fn decompress(coding: &str, mut body: &[u8], max_bytes: usize) -> io::Result<Vec<u8>> {
    let (mut plain, room) = (Vec::new(), max_bytes as u64 + 1);
    match coding.to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => loop {
            GzDecoder::new(&mut body).take(room - plain.len() as u64).read_to_end(&mut plain)?;
            // What follows the last member may be padding.
            if plain.len() > max_bytes || !body.starts_with(&GZIP_MAGIC) {
                break;
            }
        },
        "deflate" => _ = ZlibDecoder::new(body).take(room).read_to_end(&mut plain)?,
        other => {
            return Err(io::Error::other(format!("it sent `{other}`, but was asked for gzip")));
        }
    }
    Ok(plain)
}

/// Turns text into UTF-8, which is what scrubbing and tools read. As in a browser, its byte-order
/// mark comes first, then its header, and then what it says of itself.
fn transcode(response: &mut Response) -> Option<()> {
    let header = response.headers.iter_mut().find(|(name, _)| name == "content-type");
    let (content_type, body) = (header.map(|(_, value)| value), &response.body);
    let mime = content_type.as_ref().and_then(|text| text.parse::<Mime>().ok());
    let in_header = || {
        let charset = mime.as_ref()?.get_param(mime::CHARSET)?;
        Encoding::for_label_no_replacement(charset.as_str().as_bytes())
    };
    let in_markup = || {
        let head = &body[..body.len().min(PRESCAN_BYTES)];
        let head =
            String::from_utf8_lossy(Some(head).filter(|it| it.trim_ascii().starts_with(b"<"))?);
        let declaration =
            regex!(r#"(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=["'\s]*([\w-]+)"#);
        let label = declaration.captures(&head)?;
        Encoding::for_label_no_replacement(label[1].as_bytes()).map(Encoding::output_encoding)
    };
    let encoding =
        Encoding::for_bom(body).map(|(it, _)| it).or_else(in_header).or_else(in_markup)?;
    if encoding == UTF_8 || content_type.as_ref().is_some_and(|it| !Media::of(it).is_text()) {
        return None;
    }
    let (text, _, had_errors) = encoding.decode(body);
    // With no type, what does not decode is binary.
    if content_type.is_some() || !had_errors {
        response.body = text.into_owned().into();
        *content_type? = format!("{}; charset=utf-8", mime?.essence_str());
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
    // The TLS library's word for an answer that is not TLS.
    if cause.to_string().contains("InvalidContentType") {
        let origin = url.origin().ascii_serialization();
        let message = format!("cannot connect to {origin}: it does not speak TLS; try http://");
        return Failure::new(FailureCode::NetworkError, message);
    }
    let what = if error.is_connect() { "cannot connect to" } else { "no readable answer from" };
    unreadable(what, url, cause)
}

fn unreadable(what: &str, url: &Url, cause: &dyn Error) -> Failure {
    let origin = url.origin().ascii_serialization();
    Failure::new(FailureCode::NetworkError, format!("{what} {origin}: {cause}"))
}
