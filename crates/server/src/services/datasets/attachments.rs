//! The images and PDFs that cases attach.

use base64::prelude::*;
use evalgate_core::attachment::Attachment;
use evalgate_core::{limits, text};
use evalgate_store::Db;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::EDITORS;
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::{Error, Result, input};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAttachment {
    /// The file's name.
    pub file: String,
    /// The content is in Base64.
    pub content: String,
}

/// An attachment's content, as a reply.
pub struct Stored(pub Attachment);

pub fn need_to_upload(who: &Actor) -> Result<()> {
    who.need_any(EDITORS)
}

/// Returns what a row puts among its `attachments`. The same content is stored once, however often it is sent.
pub async fn create(app: &App, who: &Actor, request: NewAttachment) -> Result<Attachment> {
    need_to_upload(who)?;
    let content = BASE64_STANDARD.decode(&request.content).map_err(|_| Error::invalid("`content` must be Base64."))?;
    limits::get().attachment_bytes.check("the attachment", content.len()).map_err(Error::too_large)?;
    let attachment = Attachment::new(&input::name(Some(&request.file), "File")?, content).map_err(Error::invalid)?;
    let tx = app.begin().await?;
    tx.keep_attachment(&who.workspace, &attachment).await?;
    tx.commit().await?;
    Ok(attachment)
}

pub async fn read(app: &App, who: &Actor, hash: &str) -> Result<Stored> {
    who.need_any(&[Permission::DatasetsView, Permission::EvaluationsView])?;
    app.db().attachment(&who.workspace, hash).await?.map(Stored).ok_or_else(|| Error::not_found("Attachment"))
}

/// Refuses a file that has not been uploaded, and gives each of the others its type.
pub(super) async fn check(db: &Db, who: &Actor, attachments: &mut [Attachment]) -> Result<()> {
    for attachment in attachments {
        let media_type = db.attachment_type(&who.workspace, &attachment.hash).await?;
        attachment.media_type = media_type.ok_or_else(|| Error::invalid(not_uploaded(attachment)))?;
    }
    Ok(())
}

pub(super) fn not_uploaded(attachment: &Attachment) -> String {
    let name = text::one_line(&attachment.file, 100);
    format!(
        "The attachment {name} is not on this server. Attach it to the row, or send the suite with `evalgate push`."
    )
}
