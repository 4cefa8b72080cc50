//! Queries about the scores of a flow's live answers. `evaluators` is as in `LiveScore`.

use evalgate_core::score::Outcome;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};
use sea_orm::{FromQueryResult, QueryOrder, QuerySelect, QueryTrait};

use crate::datasets::is_row_of;
use crate::entities::live_score::{Column, Entity};
use crate::entities::{dataset_row, message};
use crate::records::{newest, of};
use crate::{Dataset, Db, LiveScore, Page, Result, ServedFlow, Timestamp};

/// How many of a version's sampled answers are alike.
#[derive(FromQueryResult)]
pub struct LiveCount {
    pub version_sha: String,
    pub evaluators: String,
    pub result: Option<String>,
    pub answers: i64,
    pub waiting: i64,
    pub latest: i64,
}

impl Db {
    /// This looks in every workspace, for the server's own clock.
    pub async fn due_live_scores(&self, now: Timestamp, limit: u64) -> Result<Vec<LiveScore>> {
        self.all(Entity::find().filter(Column::Due.lte(now)).order_by_asc(Column::Due).limit(limit)).await
    }

    pub async fn live_counts(&self, flow: &ServedFlow, since: Timestamp) -> Result<Vec<LiveCount>> {
        let sql = "SELECT version_sha, evaluators, result, CAST(COUNT(*) AS BIGINT) AS answers, \
            CAST(COUNT(due) AS BIGINT) AS waiting, CAST(MAX(created) AS BIGINT) AS latest FROM live_scores \
            WHERE workspace_id = $1 AND flow_id = $2 AND created >= $3 GROUP BY version_sha, evaluators, result";
        let rows = self.query(sql, [flow.workspace_id.as_str().into(), flow.id.as_str().into(), since.into()]).await?;
        rows.iter().map(|row| Ok(LiveCount::from_query_result(row, "")?)).collect()
    }

    /// The newest first. With `not_in`, only those that are no row of that dataset.
    pub async fn live_scores(
        &self,
        flow: &ServedFlow,
        (evaluators, result): (&str, Outcome),
        since: Timestamp,
        not_in: Option<&Dataset>,
        page: Page,
    ) -> Result<(Vec<LiveScore>, u64)> {
        let alike = Column::Evaluators.eq(evaluators).and(Column::Result.eq(result.name()));
        let query = of::<LiveScore>(&flow.workspace_id).filter(Column::FlowId.eq(&flow.id)).filter(alike);
        let query = query.filter(Column::Created.gte(since)).apply_if(not_in, |query, dataset| {
            use dataset_row::Column::SourceId;
            let mut saved = Query::select();
            saved.column(SourceId).from(dataset_row::Entity);
            saved.and_where(is_row_of(dataset).and(SourceId.is_not_null()));
            // A row that was saved from a message names that, and not its recording.
            let mut of_messages = Query::select();
            of_messages.column(message::Column::RecordingId).from(message::Entity);
            of_messages.and_where(message::Column::Id.in_subquery(saved.clone()));
            of_messages.and_where(message::Column::RecordingId.is_not_null());
            query.filter(Column::Id.not_in_subquery(saved)).filter(Column::Id.not_in_subquery(of_messages))
        });
        self.page(newest::<LiveScore>(query), Some(page)).await
    }
}
