//! The files that cases attach. A workspace keeps each content once, under its hash.

use evalgate_core::attachment::Attachment;
use sea_orm::sea_query::OnConflict;
use sea_orm::{EntityTrait, IntoActiveModel, QuerySelect};

use crate::entities::attachment::{Column, Entity, Model};
use crate::{Db, Result, Tx};

impl Db {
    /// The attachment has its content, and no name.
    pub async fn attachment(&self, workspace: &str, hash: &str) -> Result<Option<Attachment>> {
        let row = Entity::find_by_id((workspace.to_owned(), hash.to_owned())).one(&self.sql()).await?;
        Ok(row.map(|Model { hash, media_type, content, .. }| Attachment {
            file: String::new(),
            media_type,
            hash,
            content: Some(content.into()),
        }))
    }

    pub async fn attachment_type(&self, workspace: &str, hash: &str) -> Result<Option<String>> {
        let found = Entity::find_by_id((workspace.to_owned(), hash.to_owned())).select_only().column(Column::MediaType);
        Ok(found.into_tuple().one(&self.sql()).await?)
    }

    /// Fills in the content of each file that is stored.
    pub async fn load_attachments(&self, workspace: &str, files: &mut [Attachment]) -> Result<()> {
        for file in files {
            if let Some(stored) = self.attachment(workspace, &file.hash).await? {
                (file.media_type, file.content) = (stored.media_type, stored.content);
            }
        }
        Ok(())
    }
}

impl Tx {
    /// Does nothing for a file that has no content, or that is stored already.
    pub async fn keep_attachment(&self, workspace: &str, file: &Attachment) -> Result<()> {
        let Some(content) = &file.content else { return Ok(()) };
        if self.attachment_type(workspace, &file.hash).await?.is_some() {
            return Ok(());
        }
        let (hash, media_type) = (file.hash.clone(), file.media_type.clone());
        let row = Model { workspace_id: workspace.to_owned(), hash, media_type, content: content.to_vec() };
        let keep_first = OnConflict::columns([Column::WorkspaceId, Column::Hash]).do_nothing().to_owned();
        Entity::insert(row.into_active_model()).on_conflict(keep_first).exec_without_returning(&self.sql()).await?;
        Ok(())
    }
}
