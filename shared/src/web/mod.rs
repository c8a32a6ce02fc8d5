//! The open web, for research and for the tools `web_fetch` and `web_search`.

mod call;
mod content;
pub(crate) mod converter;
mod html;
mod pdf;
mod search;
mod tool;

use sandbox::{Errand, Failure, FailureCode, Fetch, Response};
use url::Url;

pub use content::Content;
pub use search::{Hit, SearchEngine, SearchSettings};
pub use tool::fill_defaults;
pub(crate) use tool::{CONNECTOR, NO_PROVIDER, Tool};

use crate::documents::MAX_DOCUMENT_BYTES;

/// What is read of one document.
const MAX_TEXT_BYTES: usize = 2 << 20;

/// GETs a page, never with credentials. Any status but a success is a failure.
pub async fn fetch(errand: &mut Errand, url: &str) -> Result<(Url, Response), Failure> {
    let failed = |code, why: &str| Failure { code, ..unreadable(why) };
    let url = Url::parse(url.trim())
        .map_err(|why| failed(FailureCode::InvalidInput, &format!("that is not a URL ({why})")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(failed(FailureCode::InvalidInput, "its URL holds a user name or password"));
    }
    let answer = errand.fetch(&Fetch::get(&url), None, MAX_DOCUMENT_BYTES).await;
    let response = answer.map_err(|failure| failed(failure.code, &failure.message))?;
    if !(200..300).contains(&response.status) {
        let why = format!("the server answered {}", response.status);
        return Err(failed(FailureCode::ApiError, &why));
    }
    Ok((url, response))
}

pub fn unreadable(why: &str) -> Failure {
    Failure::new(FailureCode::NetworkError, format!("The page cannot be read: {why}."))
}

const CUT_SHORT: &str = "\n\n[The document is too long to read whole, and is cut here.]";

/// With its notice, it is still within the limit.
fn within_limit(text: &str) -> String {
    match text.len() > MAX_TEXT_BYTES {
        true => {
            text[..text.floor_char_boundary(MAX_TEXT_BYTES - CUT_SHORT.len())].to_owned()
                + CUT_SHORT
        }
        false => text.to_owned(),
    }
}
