//! Pictures and sound in an output, which a model can take in only as content of their own.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::ContentBlock;
use serde_json::Value;

/// Model APIs refuse a whole request over a larger picture, or one of another type.
const MAX_BASE64_BYTES: usize = 5_000_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Moves the media out of a binary response, or out of MCP's own `content`.
pub fn take(output: &mut Value) -> Vec<ContentBlock> {
    let mut room_bytes = MAX_BASE64_BYTES;
    match output.get_mut("content") {
        Some(Value::Array(parts)) => {
            let take = |part| take_one(part, "mimeType", "data", &mut room_bytes);
            parts.iter_mut().filter_map(take).collect()
        }
        _ => Vec::from_iter(take_one(output, "content_type", "base64", &mut room_bytes)),
    }
}

fn take_one(
    part: &mut Value,
    type_field: &str,
    data_field: &str,
    room_bytes: &mut usize,
) -> Option<ContentBlock> {
    let kind = part[type_field].as_str()?.split(';').next()?.trim();
    let data = part[data_field].as_str().filter(|data| (1..=*room_bytes).contains(&data.len()))?;
    BASE64_STANDARD.decode(data).ok()?;
    let block = match kind {
        _ if IMAGE_TYPES.contains(&kind) => ContentBlock::image(data, kind),
        _ if kind.starts_with("audio/") => ContentBlock::audio(data, kind),
        _ => return None,
    };
    *room_bytes -= data.len();
    part[data_field] = "(attached)".into();
    Some(block)
}
