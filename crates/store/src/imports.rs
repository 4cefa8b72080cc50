//! An import that is written in short transactions, and that readers see whole or not at all.
//!
//! Its rows are staged beyond the end of the dataset's window. A dataset has one import at a time, and takes no other
//! row meanwhile. A new dataset waits in limbo until its import has finished.

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::ExprTrait;

use crate::entities::dataset::{Column, Entity};
use crate::purging::LIMBO;
use crate::{Dataset, Result, Timestamp, Tx, new_id};

/// An import that has not been heard of for this long has died, and its rows are purged.
const LEASE_SECONDS: i64 = 30;

pub(crate) fn has_no_importer() -> Expr {
    Column::Importer.is_null().or(Column::ImporterSeen.lt(Timestamp::now().plus_seconds(-LEASE_SECONDS)))
}

impl Dataset {
    /// A dataset with no rows.
    pub fn new(workspace_id: String, name: String, description: String, now: Timestamp) -> Self {
        Self {
            id: new_id(),
            created: now,
            updated: now,
            workspace_id,
            name,
            description,
            revision: 0,
            first_sequence: 0,
            staged_from: None,
            importer: None,
            importer_seen: None,
            imported: None,
        }
    }
}

impl Tx {
    /// Stores a new dataset where no reader finds it.
    pub async fn insert_unseen(&self, dataset: &mut Dataset) -> Result<()> {
        self.open_limbo().await?;
        dataset.workspace_id = LIMBO.to_owned();
        self.insert(dataset).await
    }

    /// The dataset must have no import. Returns the sequence number of the import's first row.
    pub async fn begin_import(&self, dataset: &mut Dataset) -> Result<i64> {
        let first = self.next_sequence(dataset).await?;
        dataset.staged_from = Some(first);
        dataset.importer = Some(new_id());
        dataset.importer_seen = Some(Timestamp::now());
        self.update(dataset).await.map(|()| first)
    }

    /// Renews the lease of the import that `begun` has, and returns the dataset as it is now. It is `None` if the
    /// dataset was deleted, or the import was given up for dead.
    pub async fn continue_import(&self, begun: &Dataset) -> Result<Option<Dataset>> {
        let own = Entity::find_by_id(&begun.id).filter(Column::Importer.eq(begun.importer.as_deref()));
        let Some(mut dataset) = self.one(own).await? else { return Ok(None) };
        dataset.importer_seen = Some(Timestamp::now());
        self.update(&dataset).await.map(|()| Some(dataset))
    }

    /// Shows the staged rows to readers in `workspace`, after the old ones or in their place.
    pub async fn finish_import(
        &self,
        dataset: &mut Dataset,
        workspace: &str,
        replaces: bool,
        now: Timestamp,
    ) -> Result<()> {
        if let Some(first) = dataset.staged_from.take().filter(|_| replaces) {
            dataset.first_sequence = first;
            dataset.imported = Some(now);
        }
        dataset.importer = None;
        dataset.importer_seen = None;
        dataset.workspace_id = workspace.to_owned();
        self.touch_dataset(dataset, now).await
    }

    /// Leaves the staged rows to be purged.
    pub async fn abandon_import(&self, begun: &Dataset) -> Result<()> {
        match self.continue_import(begun).await? {
            Some(dataset) => self.update(&Dataset { importer: None, ..dataset }).await,
            None => Ok(()),
        }
    }
}
