//! A server's view of runs: listing, resuming and deleting them.

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};
use sea_orm::{Order, QueryOrder, QuerySelect, QueryTrait};

use crate::entities::run::{Column, Entity};
use crate::entities::slice;
use crate::runs::{newest_first, runs_of};
use crate::{Db, Page, Purpose, Result, Run, Scroll, Tx};

fn evaluations_in(workspace: &str, series: Option<&str>, is_stage: Option<bool>) -> Select<Entity> {
    runs_of(workspace)
        .filter(Column::Purpose.ne(Purpose::Check))
        .apply_if(is_stage, |query, is_stage| query.filter(Column::IsStage.eq(is_stage)))
        .apply_if(series, |query, series| query.filter(Column::Series.eq(series)))
}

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
        let query = evaluations_in(workspace, series, is_stage).order_by_desc(Column::Key);
        let (rows, total) = self.page(query, page).await?;
        Ok((rows.into_iter().map(Run::try_from).collect::<Result<_>>()?, total))
    }

    /// Like `evaluations_of`, a piece at a time.
    pub fn scroll_evaluations(&self, workspace: &str, series: Option<&str>, is_stage: Option<bool>) -> Scroll<Run> {
        self.scroll_by(evaluations_in(workspace, series, is_stage), vec![Column::Key], Order::Desc, Run::try_from)
    }

    /// The one that started last, which is the one with the highest version.
    pub async fn last_in_series(&self, workspace: &str, purpose: Purpose, series: &str) -> Result<Option<Run>> {
        let mut query =
            newest_first(workspace).filter(Column::Purpose.eq(purpose).and(Column::Series.eq(series))).limit(1);
        QueryTrait::query(&mut query).clear_order_by().order_by(Column::Version, Order::Desc);
        Ok(self.load_runs(query).await?.pop())
    }

    /// This covers every workspace, for the server's own clock.
    pub async fn going_runs(&self) -> Result<Vec<Run>> {
        let going = Query::select().column(slice::Column::RunId).from(slice::Entity).to_owned();
        self.load_runs(Entity::find().filter(Column::Id.in_subquery(going))).await
    }
}

impl Tx {
    pub async fn delete_run(&self, run: &Run) -> Result<()> {
        self.delete_where::<Entity>(Column::Key.eq(run.key)).await.map(drop)
    }
}
