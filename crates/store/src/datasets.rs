//! Queries about a dataset's rows. Each takes the dataset, which was found through its workspace.

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Func};
use sea_orm::{QueryOrder, QuerySelect};

use crate::entities::dataset_row::{Column, Entity};
use crate::runs::{PAGE_ROWS, fill_page};
use crate::{Dataset, DatasetRow, Db, Page, Result, Timestamp, Tx};

fn rows_of(dataset: &Dataset) -> Select<Entity> {
    Entity::find().filter(Column::DatasetId.eq(&dataset.id))
}

impl Db {
    pub async fn rows(&self, dataset: &Dataset, page: Option<Page>) -> Result<(Vec<DatasetRow>, u64)> {
        self.page(rows_of(dataset).order_by_asc(Column::Sequence), page).await
    }

    /// The next rows from sequence number `from` on, as many as fit a page.
    pub async fn rows_from(&self, dataset: &Dataset, from: i64) -> Result<Vec<DatasetRow>> {
        let sql = "SELECT sequence AS position, CAST(octet_length(body) AS BIGINT) AS bytes FROM dataset_rows \
            WHERE dataset_id = $1 AND sequence >= $2 ORDER BY sequence LIMIT $3";
        let sizes = self.query(sql, [dataset.id.as_str().into(), from.into(), PAGE_ROWS.into()]).await?;
        let Some(last) = fill_page(&sizes)?.pop() else { return Ok(Vec::new()) };
        self.all(rows_of(dataset).filter(Column::Sequence.between(from, last)).order_by_asc(Column::Sequence)).await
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

    pub async fn next_sequence(&self, dataset: &Dataset) -> Result<i64> {
        let last =
            rows_of(dataset).select_only().expr(Func::max(Expr::col(Column::Sequence))).into_tuple::<Option<i64>>();
        Ok(last.one(&self.sql()).await?.flatten().map_or(0, |last| last + 1))
    }

    pub async fn row(&self, workspace: &str, id: &str) -> Result<Option<(Dataset, DatasetRow)>> {
        let Some(row) = self.one(Entity::find_by_id(id)).await? else { return Ok(None) };
        Ok(self.find::<Dataset>(workspace, &row.dataset_id).await?.map(|dataset| (dataset, row)))
    }

    pub async fn row_from_source(&self, dataset: &Dataset, source_id: &str) -> Result<Option<DatasetRow>> {
        self.one(rows_of(dataset).filter(Column::SourceId.eq(source_id))).await
    }

    pub async fn row_with_case_id(&self, dataset: &Dataset, case_ids: Vec<&str>) -> Result<Option<DatasetRow>> {
        if case_ids.is_empty() {
            Ok(None)
        } else {
            self.one(rows_of(dataset).filter(Column::CaseId.is_in(case_ids))).await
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
