//! Queries about knowledge snapshots.

use evalgate_core::hash;
use evalgate_core::knowledge::Source;
use sea_orm::QuerySelect;
use sea_orm::entity::prelude::*;

use crate::entities::{embeddings, snapshot};
use crate::records::{newest, of};
use crate::{Db, Embeddings, KnowledgeBase, Result, Scroll, Snapshot, SourceText, Timestamp, Tx};

impl Db {
    /// The newest first.
    pub async fn snapshots(&self, base: &KnowledgeBase) -> Result<Vec<Snapshot>> {
        self.all(newest::<Snapshot>(of::<Snapshot>(&base.workspace_id).filter(snapshot::Column::BaseId.eq(&base.id))))
            .await
    }

    /// The newest first.
    pub fn scroll_snapshots(&self, base: &KnowledgeBase) -> Scroll<Snapshot> {
        self.scroll_newest(of::<Snapshot>(&base.workspace_id).filter(snapshot::Column::BaseId.eq(&base.id)))
    }

    pub async fn embeddings(&self, snapshot: &Snapshot) -> Result<Vec<Embeddings>> {
        self.all(of::<Embeddings>(&snapshot.workspace_id).filter(embeddings::Column::SnapshotId.eq(&snapshot.id))).await
    }

    pub async fn has_embeddings(&self, workspace: &str, snapshot_id: &str, key: &str) -> Result<bool> {
        let found = of::<Embeddings>(workspace).filter(embeddings::Column::SnapshotId.eq(snapshot_id));
        Ok(self
            .count(found.filter(embeddings::Column::Key.eq(key)).select_only().column(embeddings::Column::Id))
            .await?
            > 0)
    }

    pub async fn sources(&self, snapshot: &Snapshot) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for (name, text_id) in snapshot.sources.iter() {
            let stored = self.find::<SourceText>(&snapshot.workspace_id, text_id).await?;
            let text = stored.ok_or_else(|| DbErr::RecordNotFound(format!("the text of {name}")))?.text;
            sources.push(Source { name: name.clone(), text });
        }
        Ok(sources)
    }
}

impl SourceText {
    /// The hash of the text that has this id.
    pub fn hash_in(id: &str) -> &str {
        id.rsplit('/').next().unwrap_or(id)
    }
}

impl Tx {
    /// Returns the text's id, storing it unless the workspace has it already.
    pub async fn keep_source_text(&self, workspace: &str, text: String, now: Timestamp) -> Result<String> {
        let id = format!("{workspace}/{}", hash::of(&text));
        if self.find::<SourceText>(workspace, &id).await?.is_none() {
            self.insert(&SourceText { id: id.clone(), created: now, workspace_id: workspace.to_owned(), text }).await?;
        }
        Ok(id)
    }
}
