//! Deletes what has grown too old to keep, in every workspace, a bounded batch at a time.

use evalgate_core::report::Status;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};
use sea_orm::{QuerySelect, QueryTrait};

use crate::entities::{attempt, run};
use crate::{ChatMessage, Record, Recording, Result, Timestamp, Tx};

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
        use run::Column;
        let evidence = Query::select().column(attempt::Column::RunId).from(attempt::Entity).to_owned();
        let is_over = Column::Status.ne(Status::Running.name()).and(Column::Updated.lt(moment));
        let old = run::Entity::find().filter(is_over.and(Column::Id.not_in_subquery(evidence)));
        let one = old.select_only().column(Column::Key).limit(1).into_query();
        Ok(self.delete_where::<run::Entity>(Column::Key.in_subquery(one)).await? > 0)
    }
}
