//! The text and title of a PDF.

use std::io::{self, Read};
use std::panic;

use flate2::read::ZlibDecoder;
use pdf_extract::content::Content as Drawing;
use pdf_extract::{Dictionary, Document, Object, PlainTextOutput, decode_text_string, output_doc};

use super::source::{Content, plain_line};
use crate::{Problem, limits, text};

/// Real files nest their forms a few deep, and draw some thousands.
const MAX_FORM_DEPTH: usize = 16;
const MAX_FORMS_DRAWN: usize = 100_000;

pub(super) fn read(bytes: &[u8]) -> Result<Content, Problem> {
    refuse_if_huge(bytes)?;
    // The extractor panics on much that it does not understand.
    let read = panic::catch_unwind(|| extract(bytes)).unwrap_or_else(|_| Err("its layout is not understood".into()));
    read.map_err(|cause| Problem::new(format!("this PDF cannot be read ({cause}); export it again, or save its text")))
}

/// The extractor unpacks streams whole, some as soon as it opens the file, so they are first unpacked into nothing.
fn refuse_if_huge(bytes: &[u8]) -> Result<(), Problem> {
    let limit = limits::get().workbook_bytes;
    let mut unpacked = 0;
    let starts = bytes.windows(7).enumerate().filter(|(_, word)| matches!(*word, b"stream\n" | b"stream\r"));
    for packed in starts.map(|(start, _)| bytes[start + 7..].trim_ascii_start()) {
        let once = || ZlibDecoder::new(packed);
        for stream in [&mut once() as &mut dyn Read, &mut ZlibDecoder::new(once())] {
            let room = (limit.max - unpacked) as u64 + 1;
            let mut stream = stream.take(room);
            // One that is packed in another way ends in an error, and counts for what came before it.
            let _ = io::copy(&mut stream, &mut io::sink());
            unpacked += (room - stream.limit()) as usize;
            limit.admit("the unpacked PDF", unpacked)?;
        }
    }
    Ok(())
}

fn extract(bytes: &[u8]) -> Result<Content, String> {
    let document = Document::load_mem(bytes).map_err(|error| error.to_string())?;
    if document.is_encrypted() {
        return Err("it needs a password".to_owned());
    }
    let mut forms_left = MAX_FORMS_DRAWN;
    for page in document.page_iter() {
        let mut tree = std::iter::successors(document.get_dictionary(page).ok(), |it| child(&document, it, b"Parent"));
        let resources = tree.by_ref().take(64).find_map(|node| child(&document, node, b"Resources"));
        let drawing = document.get_page_content(page).map_err(|error| error.to_string())?;
        resources.map_or(Ok(()), |resources| check_forms(&document, &drawing, resources, 0, &mut forms_left))?;
    }
    let mut extracted = String::new();
    output_doc(&document, &mut PlainTextOutput::new(&mut extracted)).map_err(|error| error.to_string())?;
    let title = child(&document, &document.trailer, b"Info")
        .and_then(|info| decode_text_string(info.get_deref(b"Title", &document).ok()?).ok())
        .filter(|title| !text::is_blank(title));
    Ok(Content { title, url: None, body: extracted.trim().lines().map(plain_line).collect() })
}

/// The extractor follows forms by recursion, so one that draws itself would end the process.
fn check_forms(
    document: &Document,
    drawing: &[u8],
    resources: &Dictionary,
    depth: usize,
    forms_left: &mut usize,
) -> Result<(), String> {
    let Some(forms) = child(document, resources, b"XObject") else { return Ok(()) };
    let operations = Drawing::decode(drawing).map(|drawing| drawing.operations).unwrap_or_default();
    for operation in operations.iter().filter(|operation| operation.operator == "Do") {
        let name = operation.operands.first().and_then(|name| name.as_name().ok()).unwrap_or_default();
        let Ok(form) = forms.get_deref(name, document).and_then(Object::as_stream) else { continue };
        *forms_left = forms_left.checked_sub(1).filter(|_| depth < MAX_FORM_DEPTH).ok_or("its drawings never end")?;
        let drawing = form.decompressed_content().ok().filter(|_| form.filters().is_ok());
        let resources = child(document, &form.dict, b"Resources").unwrap_or(resources);
        check_forms(document, drawing.as_ref().unwrap_or(&form.content), resources, depth + 1, forms_left)?;
    }
    Ok(())
}

fn child<'a>(document: &'a Document, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
    parent.get_deref(key, document).and_then(Object::as_dict).ok()
}
