//! A server's view of runs: listing, resuming and clearing them away.

use evalgate_core::report::Status;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};
use sea_orm::{QuerySelect, QueryTrait};

use crate::entities::run::{Column, Entity};
use crate::entities::{attempt, slice};
use crate::runs::newest_first;
use crate::{Db, Page, Purpose, Result, Run, Timestamp, Tx};

impl Db {
    pub async fn run(&self, workspace: &str, id: &str) -> Result<Option<Run>> {
        Ok(self.load_runs(newest_first(workspace).filter(Column::Id.eq(id))).await?.pop())
    }

    /// Every run but the Publish checks, the newest first.
    pub async fn evaluations(
        &self,
        workspace: &str,
        series: Option<&str>,
        page: Option<Page>,
    ) -> Result<(Vec<Run>, u64)> {
        self.evaluations_of(workspace, series, None, page).await
    }

    /// Like `evaluations`, and perhaps only those that compare a stage, or only the others.
    pub async fn evaluations_of(
        &self,
        workspace: &str,
        series: Option<&str>,
        is_stage: Option<bool>,
        page: Option<Page>,
    ) -> Result<(Vec<Run>, u64)> {
        let query = newest_first(workspace).filter(Column::Purpose.ne(Purpose::Check));
        let query = query.apply_if(is_stage, |query, is_stage| query.filter(Column::IsStage.eq(is_stage)));
        let (rows, total) =
            self.page(query.apply_if(series, |query, series| query.filter(Column::Series.eq(series))), page).await?;
        Ok((rows.into_iter().map(Run::try_from).collect::<Result<_>>()?, total))
    }

    /// The one that started last, which is the one with the highest version.
    pub async fn last_in_series(&self, workspace: &str, purpose: Purpose, series: &str) -> Result<Option<Run>> {
        let mut query =
            newest_first(workspace).filter(Column::Purpose.eq(purpose).and(Column::Series.eq(series))).limit(1);
        QueryTrait::query(&mut query).clear_order_by().order_by(Column::Version, sea_orm::Order::Desc);
        Ok(self.load_runs(query).await?.pop())
    }

    /// Of every workspace, for the server's own clock.
    pub async fn going_runs(&self) -> Result<Vec<Run>> {
        let going = Query::select().column(slice::Column::RunId).from(slice::Entity).to_owned();
        self.load_runs(Entity::find().filter(Column::Id.in_subquery(going))).await
    }
}

impl Tx {
    pub async fn delete_run(&self, run: &Run) -> Result<()> {
        self.delete_where::<Entity>(Column::Key.eq(run.key)).await.map(drop)
    }

    /// Deletes finished checks that decided no gate, and runs whose start was cut short.
    pub async fn delete_spent_runs(&self, checks_before: Timestamp, unstarted_before: Timestamp) -> Result<()> {
        let evidence = Query::select().column(attempt::Column::RunId).from(attempt::Entity).to_owned();
        let is_over = Column::Status.ne(Status::Running.name()).and(Column::Updated.lt(checks_before));
        let checks = Column::Purpose.eq(Purpose::Check).and(is_over).and(Column::Id.not_in_subquery(evidence));
        let unstarted =
            Column::Purpose.ne(Purpose::Suite).and(Column::Recipe.is_null()).and(Column::Created.lt(unstarted_before));
        self.delete_where::<Entity>(checks.or(unstarted)).await.map(drop)
    }
}
