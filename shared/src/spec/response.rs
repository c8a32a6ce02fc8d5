//! What an operation answers when it succeeds.

use serde_json::Value;

use super::document::{Document, entries};
use super::media::Media;

pub struct Response<'a> {
    pub status: &'a str,
    /// Absent where no body is described.
    pub content: Option<(Media<'a>, &'a Value)>,
    /// Set where the response is a reference that cannot be followed.
    pub is_unknown: bool,
    pub paging_headers: Vec<&'a str>,
}

/// The 2xx responses, lowest first, or else a redirect or the default response.
pub fn successes<'a>(document: &'a Document, definition: &'a Value) -> Vec<Response<'a>> {
    let with_status = |start| {
        entries(&definition["responses"]).filter(move |(status, _)| status.starts_with(start))
    };
    let mut responses: Vec<_> = with_status("2").collect();
    if responses.is_empty() {
        responses.extend(with_status("3").chain(with_status("default")).next());
    }
    responses.sort_by_key(|&(status, _)| status);
    let read = |(status, response)| {
        let resolved = document.resolve(response);
        let is_unknown = resolved.is_err();
        let response = resolved.unwrap_or(&Value::Null);
        let content = match response.get("schema") {
            Some(schema) => {
                Some((Media::listed(document, definition, "produces", response), schema))
            }
            None => Media::of_content(document, response)
                .map(|(media, holder)| (media, &holder["schema"])),
        };
        let headers = entries(&response["headers"]).map(|(name, _)| name);
        let paging_headers = headers.filter(|name| is_about_paging(name)).collect();
        Response { status, content, is_unknown, paging_headers }
    };
    responses.into_iter().map(read).collect()
}

fn is_about_paging(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    ["link", "page", "pagin", "total", "cursor", "next", "more", "range", "offset", "continuation"]
        .iter()
        .any(|sign| header.contains(sign))
}
