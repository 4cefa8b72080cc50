//! Queries about a dataset's rows. Each takes the dataset, which was found through its workspace.
//!
//! A dataset's rows are those in a window of sequence numbers. `imports` writes outside it, and then moves it.

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Func, Query};
use sea_orm::{Order, QueryOrder, QuerySelect};

use crate::entities::dataset;
use crate::entities::dataset_row::{Column, Entity};
use crate::paging::{PAGE_BYTES, PAGE_ROWS};
use crate::{Dataset, DatasetRow, Db, Error, Page, Result, Scroll, Timestamp, Tx};

/// The window is read by the same statement as the rows, so that the two always agree.
fn in_window(dataset: &Dataset, sequence: Expr) -> Expr {
    use dataset::Column::{FirstSequence, Id, StagedFrom, WorkspaceId};
    let bound = |bound: Expr| {
        let own = Id.eq(&dataset.id).and(WorkspaceId.eq(&dataset.workspace_id));
        Expr::from(Query::select().expr(bound).from(dataset::Entity).and_where(own).take())
    };
    let past = Func::coalesce([Expr::col(StagedFrom), Expr::val(i64::MAX)]);
    let within = sequence.clone().gte(bound(Expr::col(FirstSequence))).and(sequence.lt(bound(past.into())));
    Column::DatasetId.eq(&dataset.id).and(within)
}

/// For a lookup by another column. Adding nought keeps the database from choosing the index of sequence numbers.
pub(crate) fn is_row_of(dataset: &Dataset) -> Expr {
    in_window(dataset, Expr::col(Column::Sequence).add(Expr::cust("0")))
}

pub(crate) fn rows_of(dataset: &Dataset) -> Select<Entity> {
    Entity::find().filter(in_window(dataset, Expr::col(Column::Sequence)))
}

impl Db {
    pub async fn rows(&self, dataset: &Dataset, page: Option<Page>) -> Result<(Vec<DatasetRow>, u64)> {
        self.page(rows_of(dataset).order_by_asc(Column::Sequence), page).await
    }

    pub fn scroll_rows(&self, dataset: &Dataset) -> Scroll<DatasetRow> {
        // Given two lower bounds that it can seek to, SQLite takes the first, and reads each piece from the start.
        self.scroll_by(Entity::find().filter(is_row_of(dataset)), vec![Column::Sequence], Order::Asc, Ok)
    }

    /// The next rows from sequence number `from` on, as many as fit a page. A reader whose rows have been replaced
    /// since it found the dataset gets an error, and never a mixture or a short list.
    pub async fn rows_from(&self, dataset: &Dataset, from: i64) -> Result<Vec<DatasetRow>> {
        let sizes = "SELECT sequence AS position, octet_length(body) AS bytes FROM dataset_rows \
            WHERE dataset_id = $1 AND sequence >= $2 ORDER BY sequence LIMIT $3";
        let from = Ord::max(from, dataset.first_sequence);
        let values = [dataset.id.as_str().into(), from.into(), PAGE_ROWS.into()];
        let last = self.last_on_page(sizes, values, PAGE_BYTES).await?.unwrap_or(from);
        let page = Entity::find().filter(Column::DatasetId.eq(&dataset.id).and(Column::Sequence.between(from, last)));
        let rows = self.all(page.filter(is_row_of(dataset)).order_by_asc(Column::Sequence)).await?;
        let now = self.find::<Dataset>(&dataset.workspace_id, &dataset.id).await?;
        now.filter(|now| now.first_sequence == dataset.first_sequence).ok_or(Error::Superseded)?;
        Ok(rows)
    }

    pub async fn row_count(&self, dataset: &Dataset) -> Result<u64> {
        self.count(rows_of(dataset).select_only().column(Column::Sequence)).await
    }

    /// The rows' ids and sequence numbers, in order.
    pub async fn row_order(&self, dataset: &Dataset) -> Result<Vec<(String, i64)>> {
        let query =
            rows_of(dataset).order_by_asc(Column::Sequence).select_only().columns([Column::Id, Column::Sequence]);
        Ok(query.into_tuple().all(&self.sql()).await?)
    }

    /// The number after every row that is stored, inside the window or not.
    pub async fn next_sequence(&self, dataset: &Dataset) -> Result<i64> {
        let stored = Entity::find().filter(Column::DatasetId.eq(&dataset.id));
        let last = stored.select_only().expr(Func::max(Expr::col(Column::Sequence))).into_tuple::<Option<i64>>();
        let next = last.one(&self.sql()).await?.flatten().map_or(0, |last| last + 1);
        Ok(Ord::max(next, dataset.first_sequence))
    }

    pub async fn row(&self, workspace: &str, id: &str) -> Result<Option<(Dataset, DatasetRow)>> {
        let Some(row) = self.one(Entity::find_by_id(id)).await? else { return Ok(None) };
        let holds = |it: &Dataset| (it.first_sequence..it.staged_from.unwrap_or(i64::MAX)).contains(&row.sequence);
        Ok(self.find::<Dataset>(workspace, &row.dataset_id).await?.filter(holds).map(|dataset| (dataset, row)))
    }

    /// When the rows were created that came with the dataset's file. Release 0.1.0 did not note it, but there an import
    /// that replaced rows left none older than its own.
    pub async fn time_of_import(&self, dataset: &Dataset) -> Result<Option<Timestamp>> {
        if dataset.imported.is_some() {
            return Ok(dataset.imported);
        }
        let oldest = rows_of(dataset).filter(Column::Origin.is_null()).select_only().expr(Column::Created.min());
        Ok(oldest.into_tuple::<Option<i64>>().one(&self.sql()).await?.flatten().map(Timestamp))
    }

    pub async fn row_from_source(&self, dataset: &Dataset, source_id: &str) -> Result<Option<DatasetRow>> {
        self.one(Entity::find().filter(is_row_of(dataset)).filter(Column::SourceId.eq(source_id))).await
    }

    pub async fn row_with_case_id(&self, dataset: &Dataset, case_ids: Vec<&str>) -> Result<Option<DatasetRow>> {
        if case_ids.is_empty() {
            Ok(None)
        } else {
            self.one(Entity::find().filter(is_row_of(dataset)).filter(Column::CaseId.is_in(case_ids))).await
        }
    }
}

impl Tx {
    /// Must accompany every change to the rows: a gate trusts an unchanged revision.
    pub async fn touch_dataset(&self, dataset: &mut Dataset, now: Timestamp) -> Result<()> {
        dataset.revision += 1;
        dataset.updated = now;
        self.update(dataset).await
    }

    pub async fn move_row(&self, dataset: &Dataset, id: &str, sequence: i64) -> Result<()> {
        let row = Column::DatasetId.eq(&dataset.id).and(Column::Id.eq(id));
        Entity::update_many().col_expr(Column::Sequence, Expr::val(sequence)).filter(row).exec(&self.sql()).await?;
        Ok(())
    }

    pub async fn clear_rows(&self, dataset: &Dataset) -> Result<()> {
        self.delete_where::<Entity>(Column::DatasetId.eq(&dataset.id)).await.map(drop)
    }
}
