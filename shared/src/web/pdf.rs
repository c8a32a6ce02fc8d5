//! A PDF's text. The extractor trusts its input, so the plain ways to exhaust it are taken out
//! first. That is no bound on memory: a stream that is compressed twice, for one, gets through.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::iter::successors;
use std::time::{Duration, Instant};

use flate2::read::ZlibDecoder;
use pdf_extract::{Dictionary, Document, LoadOptions, Object, ObjectId, PlainTextOutput, Stream};

const MAX_STREAM_BYTES: u64 = 4 << 20;
const MAX_PAGES: usize = 1000;
const MAX_PAGE_TREE_DEPTH: usize = 64;
const PATIENCE: Duration = Duration::from_secs(10);

/// As many pages as there is time for. A page that cannot be read is passed over.
pub fn text(bytes: &[u8]) -> Result<String, String> {
    let deadline = Instant::now() + PATIENCE;
    let options = LoadOptions { filter: Some(tamed), ..LoadOptions::default() };
    let mut document = Document::load_mem_with_options(bytes, options)
        .map_err(|why| format!("the PDF is malformed ({why})"))?;
    blank_drawings(&mut document);
    let mut text = String::new();
    for (number, id) in document.get_pages().into_iter().take(MAX_PAGES) {
        if Instant::now() > deadline || text.len() > super::content::MAX_TEXT_BYTES {
            break;
        }
        let parent = |&id: &ObjectId| {
            document.get_dictionary(id).ok()?.get(b"Parent").ok()?.as_reference().ok()
        };
        if successors(Some(id), parent).nth(MAX_PAGE_TREE_DEPTH).is_none() {
            let extract = std::panic::AssertUnwindSafe(|| {
                pdf_extract::output_doc_page(
                    &document,
                    &mut PlainTextOutput::new(&mut text),
                    number,
                )
            });
            _ = std::panic::catch_unwind(extract);
            text.push_str("\n\n");
        }
    }
    Ok(text)
}

/// Empties the streams that inflate too far.
fn tamed(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    if let Object::Stream(stream) = object {
        let mut inflated = ZlibDecoder::new(stream.content.as_slice()).take(MAX_STREAM_BYTES);
        if io::copy(&mut inflated, &mut io::sink()).is_ok_and(|n| n == MAX_STREAM_BYTES) {
            stream.set_plain_content(Vec::new());
        }
    }
    Some((id, object.clone()))
}

/// Points every image and form at an empty stream, since a form can draw itself without end.
fn blank_drawings(document: &mut Document) {
    let blank = document.add_object(Stream::new(Dictionary::new(), Vec::new()));
    let is_dictionary =
        |(&id, object): (&ObjectId, &Object)| Some((id, object.as_dict().ok()?.clone()));
    let dictionaries: BTreeMap<_, _> = document.objects.iter().filter_map(is_dictionary).collect();
    let mut pending: Vec<&mut Object> = document.objects.values_mut().collect();
    while let Some(object) = pending.pop() {
        let Object::Dictionary(dictionary) = object else { continue };
        for (key, value) in dictionary.iter_mut() {
            if key != b"XObject" {
                pending.push(value);
                continue;
            }
            let shared = value.as_reference().ok().and_then(|id| dictionaries.get(&id));
            let mut drawings = shared.or(value.as_dict().ok()).cloned().unwrap_or_default();
            drawings.iter_mut().for_each(|(_, drawing)| *drawing = blank.into());
            *value = drawings.into();
        }
    }
}
