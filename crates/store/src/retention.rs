//! Deletes what has grown too old to keep, in every workspace, a bounded batch at a time.

use evalgate_core::report::Status;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};
use sea_orm::{QuerySelect, QueryTrait};

use crate::entities::attempt;
use crate::entities::run::{self, Column};
use crate::purging::LIMBO;
use crate::{ChatMessage, Purpose, Record, Recording, Result, Timestamp, Tx};

const BATCH: u64 = 2000;

impl Tx {
    /// Messages with their ratings, and recorded executions. False once there are no more.
    pub async fn delete_traffic_before(&self, moment: Timestamp) -> Result<bool> {
        Ok(self.delete_before::<ChatMessage>(moment).await? + self.delete_before::<Recording>(moment).await? > 0)
    }

    async fn delete_before<R: Record>(&self, moment: Timestamp) -> Result<u64> {
        let batch = R::Table::find().filter(R::CREATED.lt(moment)).select_only().column(R::ID).limit(BATCH);
        self.delete_where::<R::Table>(R::ID.in_subquery(batch.into_query())).await
    }

    /// One run that has stopped, and was no attempt on a gate. False once there are no more.
    pub async fn delete_run_before(&self, moment: Timestamp) -> Result<bool> {
        let old = run::Entity::find().filter(can_go(moment)).filter(Column::WorkspaceId.ne(LIMBO));
        let one = old.select_only().column(Column::Key).limit(1).into_query();
        Ok(self.discard_runs(Column::Key.in_subquery(one)).await? > 0)
    }

    /// Deletes finished checks that decided no gate, and runs whose start was cut short.
    pub async fn delete_spent_runs(&self, checks_before: Timestamp, unstarted_before: Timestamp) -> Result<()> {
        let checks = Column::Purpose.eq(Purpose::Check).and(can_go(checks_before));
        let unstarted =
            Column::Purpose.ne(Purpose::Suite).and(Column::Recipe.is_null()).and(Column::Created.lt(unstarted_before));
        self.discard_runs(checks.or(unstarted)).await.map(drop)
    }
}

/// Whether a row belongs to a run that stopped before `moment`, and is no gate's evidence.
fn can_go(moment: Timestamp) -> Expr {
    let evidence = Query::select().column(attempt::Column::RunId).from(attempt::Entity).to_owned();
    Column::Status.ne(Status::Running.name()).and(Column::Updated.lt(moment)).and(Column::Id.not_in_subquery(evidence))
}
