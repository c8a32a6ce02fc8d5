//! A response as a template's output, or as its failure.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use serde_json::{Value, json};

use crate::media::Media;
use crate::outcome::preview;
use crate::{Failure, FailureCode, Response, json};

/// The paths that find something in an output that is not JSON.
const FOR_ANY_BODY: [&str; 3] = ["$", "$.base64", "$.content_type"];

/// Any other `path` needs JSON, and would silently find nothing in a login page.
pub(super) fn read(response: &Response, path: Option<&str>) -> Result<Value, Failure> {
    if response.status >= 400 {
        return Err(api_error(response));
    }
    let content_type = response.header("content-type");
    let media = content_type.map(Media::of);
    let body = response.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&response.body);
    let is_json = matches!(media, Some(Media::Json) | None);
    if body.is_empty() || (is_json && body.trim_ascii().is_empty()) {
        return Ok(Value::Null);
    }
    // Plain text such as `007` or `true` stays text.
    let is_text = media.is_some_and(Media::is_text);
    let may_be_json = is_json
        || (is_text
            && media != Some(Media::JsonLines)
            && matches!(body.trim_ascii_start().first(), Some(b'{' | b'[')));
    let needs_json = path.is_some_and(|path| !FOR_ANY_BODY.contains(&path.trim()));
    if may_be_json || needs_json {
        match json::read(body) {
            Ok(value) => return Ok(value),
            Err(why) if needs_json => {
                let message = format!(
                    "the API's answer is not the JSON that `output` needs ({why}): {}",
                    preview(body)
                );
                return Err(Failure::new(FailureCode::NetworkError, message));
            }
            Err(_) => {}
        }
    }
    let may_be_text = content_type.is_none_or(|content_type| content_type.contains("charset="));
    if is_text || (may_be_text && str::from_utf8(body).is_ok()) {
        return Ok(String::from_utf8_lossy(body).into());
    }
    let content_type = content_type.unwrap_or("application/octet-stream");
    Ok(json!({"content_type": content_type, "base64": BASE64_STANDARD.encode(&response.body)}))
}

/// Quotes the body whole, up to a limit: APIs keep their message and its details under any name.
fn api_error(response: &Response) -> Failure {
    let reason =
        StatusCode::from_u16(response.status).ok().and_then(|status| status.canonical_reason());
    let mut message = format!("the API answered {}", response.status);
    message.extend(reason.map(|reason| format!(" {reason}")));
    message.extend(
        response
            .header("retry-after")
            .map(|wait| format!(" (Retry-After: {})", preview(wait.as_bytes()))),
    );
    // Written again, JSON loses its indentation and its `\u` escapes.
    let compact = json::read(&response.body).map(|value| value.to_string());
    let said = preview(compact.as_ref().map_or(response.body.trim_ascii(), String::as_bytes));
    if !said.is_empty() {
        message = format!("{message}: {said}");
    }
    Failure::new(FailureCode::ApiError, message)
}
