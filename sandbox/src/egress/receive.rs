//! Reads a response within a size limit, and explains why there was none.

use std::error::Error;
use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH};
use mime::Mime;
use url::Url;

use crate::media::Media;
use crate::{Failure, FailureCode, Response, bulk};

/// `url` is the request's URL without credentials.
pub(super) async fn response(
    request: reqwest::RequestBuilder,
    url: &Url,
    max_bytes: usize,
) -> Result<Response, Failure> {
    let request = request.header(ACCEPT_ENCODING, "gzip, deflate");
    let mut incoming = request.send().await.map_err(|error| explain(error, url))?;
    let announced_bytes = incoming.content_length().unwrap_or_default().min(max_bytes as u64);
    let mut body = Vec::with_capacity(announced_bytes as usize);
    while let Some(chunk) = incoming.chunk().await.map_err(|error| explain(error, url))? {
        if body.len() + chunk.len() > max_bytes {
            return Err(Failure::too_large("the response", max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    if let Some(plain) = decompress(incoming.headers(), &body, max_bytes) {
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
fn decompress(headers: &HeaderMap, body: &[u8], max_bytes: usize) -> Option<io::Result<Vec<u8>>> {
    let coding = headers.get(CONTENT_ENCODING).filter(|_| !body.is_empty())?;
    let reader: Box<dyn Read> = match &coding.as_bytes().to_ascii_lowercase()[..] {
        b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(body)),
        b"deflate" => Box::new(ZlibDecoder::new(body)),
        _ => return None,
    };
    let mut plain = Vec::new();
    // Text often shrinks to a tenth.
    let read = bulk::process(10 * body.len(), || {
        reader.take(max_bytes as u64 + 1).read_to_end(&mut plain)
    });
    Some(read.map(|_| plain))
}

/// Turns text into UTF-8, which is what scrubbing and tools read. Its byte-order mark outranks its
/// declared charset.
fn transcode(response: &mut Response) -> Option<()> {
    let header = response.headers.iter_mut().find(|(name, _)| name == "content-type");
    let content_type = header.map(|(_, value)| value);
    let mime = content_type.as_ref().and_then(|text| text.parse::<Mime>().ok());
    let declared = || {
        let charset = mime.as_ref()?.get_param(mime::CHARSET)?;
        Encoding::for_label_no_replacement(charset.as_str().as_bytes())
    };
    let encoding = Encoding::for_bom(&response.body).map(|(it, _)| it).or_else(declared)?;
    if encoding != UTF_8 && content_type.as_ref().is_none_or(|text| Media::of(text).is_text()) {
        response.body = encoding.decode(&response.body).0.into_owned().into();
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
    let what = if error.is_connect() { "cannot connect to" } else { "no readable answer from" };
    unreadable(what, url, cause)
}

fn unreadable(what: &str, url: &Url, cause: &dyn Error) -> Failure {
    let origin = url.origin().ascii_serialization();
    Failure::new(FailureCode::NetworkError, format!("{what} {origin}: {cause}"))
}
