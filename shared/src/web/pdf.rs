//! A PDF's text.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use pdf_extract::{Dictionary, Document, Object, ObjectId, PlainTextOutput, Stream};

const MAX_PAGES: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(10);

pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"%PDF-")
}

/// As many pages as there is time for. A page that cannot be read is passed over.
pub fn text(bytes: &[u8]) -> Result<String, String> {
    let deadline = Instant::now() + PATIENCE;
    let mut document =
        Document::load_mem(bytes).map_err(|why| format!("the PDF is malformed ({why})"))?;
    blank_drawings(&mut document);
    let mut text = String::new();
    for (read, page) in document.page_iter().enumerate().take(MAX_PAGES + 1).collect::<Vec<_>>() {
        if read == MAX_PAGES || Instant::now() > deadline || text.len() > super::MAX_TEXT_BYTES {
            text.push_str(super::CUT_SHORT);
            break;
        }
        list_only(&mut document, page);
        _ = catch_unwind(AssertUnwindSafe(|| {
            pdf_extract::output_doc_page(&document, &mut PlainTextOutput::new(&mut text), 1)
        }));
        text.push_str("\n\n");
    }
    Ok(text)
}

/// The extractor lists all pages in order to find one, which would take quadratic time.
fn list_only(document: &mut Document, page: ObjectId) {
    let pages = document.add_object(Dictionary::from_iter([("Kids", vec![page.into()].into())]));
    if let Ok(catalog) = document.catalog_mut() {
        catalog.set("Pages", pages);
    }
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
