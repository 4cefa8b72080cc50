//! Deletes what is large without holding the store up.
//!
//! Every query names its workspace, so a record that is moved to one that nobody has is gone for all readers at once.
//! Its rows are then purged, a short transaction at a time.

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};
use sea_orm::{QueryOrder, QuerySelect, QueryTrait};

use crate::entities::{
    dataset, dataset_row, execution, former_name, message, recording, run, run_case, schedule, slice, workspace,
};
use crate::imports::has_no_importer;
use crate::records::of;
use crate::{Dataset, Db, Result, Run, ServedFlow, Store, Timestamp, Tx, Workspace};

/// The workspace that nobody has.
pub(crate) const LIMBO: &str = "limbo";
const BATCH: u64 = 1000;

/// Something that no reader sees any more.
enum Leftover {
    Run(i64),
    Flow(Box<ServedFlow>),
    Dataset(Dataset),
    StagedRows(Dataset),
    ReplacedRows(Dataset),
}

impl Store {
    /// Does one transaction. It is false once nothing is left to purge.
    pub async fn purge_some(&self) -> Result<bool> {
        if self.read().next_leftover().await?.is_none() {
            return Ok(false);
        }
        let tx = self.begin().await?;
        if let Some(leftover) = tx.next_leftover().await? {
            tx.purge_some(leftover).await?;
        }
        tx.commit().await.map(|()| true)
    }
}

impl Db {
    /// Staged rows come first, as their dataset takes no other row until they are gone.
    async fn next_leftover(&self) -> Result<Option<Leftover>> {
        use dataset::Column::{FirstSequence, Id, StagedFrom, WorkspaceId};
        let unattended = || dataset::Entity::find().filter(has_no_importer());
        if let Some(dataset) = self.one(unattended().filter(StagedFrom.is_not_null())).await? {
            return Ok(Some(Leftover::StagedRows(dataset)));
        }
        if let Some(dataset) = self.one(unattended().filter(WorkspaceId.eq(LIMBO))).await? {
            return Ok(Some(Leftover::Dataset(dataset)));
        }
        let mut replaced = Query::select();
        replaced.expr(Expr::cust("1")).from(dataset_row::Entity);
        replaced.and_where(dataset_row::Column::DatasetId.into_expr().equals((dataset::Entity, Id)));
        replaced.and_where(dataset_row::Column::Sequence.into_expr().lt(Expr::col((dataset::Entity, FirstSequence))));
        let has_replaced = FirstSequence.gt(0).and(Expr::exists(replaced));
        if let Some(dataset) = self.one(dataset::Entity::find().filter(has_replaced)).await? {
            return Ok(Some(Leftover::ReplacedRows(dataset)));
        }
        if let Some(flow) = self.one(of::<ServedFlow>(LIMBO)).await? {
            return Ok(Some(Leftover::Flow(Box::new(flow))));
        }
        let runs =
            run::Entity::find().filter(run::Column::WorkspaceId.eq(LIMBO)).select_only().column(run::Column::Key);
        Ok(runs.into_tuple().one(&self.sql()).await?.map(Leftover::Run))
    }
}

impl Tx {
    pub(crate) async fn open_limbo(&self) -> Result<()> {
        if self.one(workspace::Entity::find_by_id(LIMBO)).await?.is_none() {
            self.insert(&Workspace {
                id: LIMBO.into(),
                created: Timestamp(0),
                name: String::new(),
                default_judge: None,
            })
            .await?;
        }
        Ok(())
    }

    pub async fn discard_dataset(&self, dataset: Dataset) -> Result<()> {
        self.open_limbo().await?;
        self.update(&Dataset { workspace_id: LIMBO.into(), importer: None, ..dataset }).await
    }

    pub async fn discard_flow(&self, flow: ServedFlow) -> Result<()> {
        self.open_limbo().await?;
        // These are reached without a workspace, or without the flow.
        self.delete_where::<schedule::Entity>(schedule::Column::FlowId.eq(&flow.id)).await?;
        self.delete_where::<former_name::Entity>(former_name::Column::FlowId.eq(&flow.id)).await?;
        self.update(&ServedFlow { workspace_id: LIMBO.into(), is_public: false, ..flow }).await
    }

    pub async fn discard_run(&self, run: &Run) -> Result<()> {
        self.discard_runs(run::Column::Key.eq(run.key)).await.map(drop)
    }

    /// Returns how many there were.
    pub(crate) async fn discard_runs(&self, condition: Expr) -> Result<u64> {
        let chosen = condition.and(run::Column::WorkspaceId.ne(LIMBO));
        let ids = run::Entity::find().filter(chosen.clone()).select_only().column(run::Column::Id);
        if self.count(ids.clone()).await? == 0 {
            return Ok(0);
        }
        self.open_limbo().await?;
        self.delete_where::<slice::Entity>(slice::Column::RunId.in_subquery(ids.into_query())).await?;
        let change = run::Entity::update_many().col_expr(run::Column::WorkspaceId, Expr::val(LIMBO));
        Ok(change.filter(chosen).exec(&self.sql()).await?.rows_affected)
    }

    /// The workspace must have no flow left.
    pub async fn discard_workspace(&self, workspace: &Workspace) -> Result<()> {
        for dataset in self.every::<Dataset>(&workspace.id).await? {
            self.discard_dataset(dataset).await?;
        }
        self.discard_runs(run::Column::WorkspaceId.eq(&workspace.id)).await?;
        self.delete(workspace).await
    }

    async fn purge_some(&self, leftover: Leftover) -> Result<()> {
        let sequence = dataset_row::Column::Sequence;
        match leftover {
            Leftover::Run(key) => {
                if self.purge(execution::Entity, execution::Column::Position, execution::Column::Run.eq(key)).await?
                    && self.purge(run_case::Entity, run_case::Column::Position, run_case::Column::Run.eq(key)).await?
                {
                    self.delete_where::<run::Entity>(run::Column::Key.eq(key)).await?;
                }
            }
            Leftover::Flow(flow) => {
                let flow = *flow;
                if self.purge(message::Entity, message::Column::Number, message::Column::FlowId.eq(&flow.id)).await?
                    && self
                        .purge(recording::Entity, recording::Column::Created, recording::Column::FlowId.eq(&flow.id))
                        .await?
                {
                    self.delete(&flow).await?;
                }
            }
            Leftover::Dataset(dataset) => {
                if self.purge(dataset_row::Entity, sequence, stored_in(&dataset)).await? {
                    self.delete(&dataset).await?;
                }
            }
            Leftover::StagedRows(dataset) => {
                let is_done = self
                    .purge(dataset_row::Entity, sequence, stored_in(&dataset).and(sequence.gte(dataset.staged_from)))
                    .await?;
                // An importer that was only slow must not go on after its first rows are gone.
                let staged_from = dataset.staged_from.filter(|_| !is_done);
                self.update(&Dataset { staged_from, importer: None, importer_seen: None, ..dataset }).await?;
            }
            Leftover::ReplacedRows(dataset) => {
                self.purge(dataset_row::Entity, sequence, stored_in(&dataset).and(sequence.lt(dataset.first_sequence)))
                    .await?;
            }
        }
        Ok(())
    }

    /// Deletes the first of the rows in the order of a number that is indexed. It is true if those were all.
    pub(crate) async fn purge<E: EntityTrait>(&self, _: E, number: E::Column, rows: Expr) -> Result<bool> {
        let in_order = E::find().filter(rows.clone()).select_only().column(number).order_by_asc(number);
        let last: Option<i64> = in_order.offset(BATCH).limit(1).into_tuple().one(&self.sql()).await?;
        self.delete_where::<E>(rows.and(number.lte(last.unwrap_or(i64::MAX)))).await?;
        Ok(last.is_none())
    }
}

fn stored_in(dataset: &Dataset) -> Expr {
    dataset_row::Column::DatasetId.eq(&dataset.id)
}
