//! A retrieval's documents as resource links, which a client can show as sources.

use rmcp::model::{ContentBlock, ProtocolVersion, Resource};
use serde_json::Value;
use shared::text;

use super::server::Context;

/// Links repeat the output, and do not count towards its limit.
const MAX_LINKS: usize = 20;
const MAX_URL_BYTES: usize = 2048;

pub fn to_documents(context: &Context, output: &Value) -> Vec<ContentBlock> {
    // An older client refuses a whole result over content of a type that it does not know.
    let knows_links =
        context.protocol_version().is_some_and(|it| it >= ProtocolVersion::V_2025_06_18);
    let documents = output["documents"].as_array().filter(|_| knows_links);
    documents.into_iter().flatten().filter_map(link).take(MAX_LINKS).collect()
}

fn link(document: &Value) -> Option<ContentBlock> {
    let is_web = |url: &&str| url.starts_with("https://") || url.starts_with("http://");
    let url = document["url"].as_str().filter(is_web).filter(|url| url.len() <= MAX_URL_BYTES)?;
    let title = text::clip(document["title"].as_str()?, 200);
    Some(ContentBlock::resource_link(Resource::new(url, title)))
}
