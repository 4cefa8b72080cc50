//! An image or a PDF that goes with a case's first message.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{hash, limits, text, transcript};

pub const PDF: &str = "application/pdf";
/// These are the types that OpenAI, Anthropic and Gemini have in common, and GIF, which the first two take.
const MEDIA_TYPES: &[&str] = &["image/png", "image/jpeg", "image/webp", "image/gif", PDF];

/// A case names its file by the hash of the content, so the store keeps that content once.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = CaseAttachment)]
pub struct Attachment {
    /// The file's path, relative to the dataset. On a server it is only a name.
    pub file: String,
    /// Evalgate fills this in from the content, as it does `hash`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub media_type: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hash: String,
    /// It is here only while the file is being stored, sent or shown.
    #[serde(skip)]
    pub content: Option<Arc<[u8]>>,
}

impl Attachment {
    pub fn new(file: &str, content: Vec<u8>) -> Result<Self, String> {
        let name = text::one_line(file, 100);
        limits::get().attachment_bytes.check(&format!("the attachment {name}"), content.len())?;
        let media_type = infer::get(&content).map(|kind| kind.mime_type()).filter(|it| MEDIA_TYPES.contains(it));
        let refusal = || format!("the attachment {name} is no PNG, JPEG, WebP, GIF or PDF; save it as one of those");
        Ok(Self {
            file: file.to_owned(),
            media_type: media_type.ok_or_else(refusal)?.to_owned(),
            hash: hash::of_bytes(&content),
            content: Some(content.into()),
        })
    }

    pub fn reference(&self) -> transcript::File {
        transcript::File { hash: self.hash.clone(), media_type: self.media_type.clone() }
    }
}
