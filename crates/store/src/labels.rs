//! Queries about an evaluator's labels. A `judge` is as in `LabelScore`.

use evalgate_core::calibration::Agreement;
use evalgate_core::score::Outcome;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, SelectStatement};
use sea_orm::{QueryOrder, QuerySelect, QueryTrait};

use crate::entities::{label, label_score, measurement};
use crate::records::{newest, of};
use crate::{Db, Label, LabelScore, Measurement, Page, Result, SavedEvaluator, Scroll, Timestamp, Tx};

fn labels_of(evaluator: &SavedEvaluator) -> Select<label::Entity> {
    of::<Label>(&evaluator.workspace_id).filter(label::Column::EvaluatorId.eq(&evaluator.id))
}

/// The score of the outer query's label, if it has one, and perhaps only with this result.
fn score_by(judge: &str, result: Option<Outcome>) -> SelectStatement {
    let is_its = label_score::Column::LabelId.into_expr().equals((label::Entity, label::Column::Id));
    let scores = label_score::Entity::find().filter(is_its).filter(label_score::Column::Judge.eq(judge));
    let scores = scores.apply_if(result, |scores, result| scores.filter(label_score::Column::Result.eq(result.name())));
    scores.select_only().column(label_score::Column::Id).into_query()
}

impl Db {
    /// The newest first. With `misjudged_by`, only those on which that judge is wrong or gave an Error.
    pub async fn labels(
        &self,
        evaluator: &SavedEvaluator,
        misjudged_by: Option<&str>,
        page: Page,
    ) -> Result<(Vec<Label>, u64)> {
        let query = labels_of(evaluator).apply_if(misjudged_by, |labels, judge| {
            let got = |result| Expr::exists(score_by(judge, Some(result)));
            let is_wrong = |is_right: bool| label::Column::IsRight.eq(is_right).and(got(Outcome::of(!is_right)));
            labels.filter(is_wrong(true).or(is_wrong(false)).or(got(Outcome::Error)))
        });
        self.page(newest::<Label>(query), Some(page)).await
    }

    /// The newest first.
    pub fn scroll_labels(&self, evaluator: &SavedEvaluator) -> Scroll<Label> {
        self.scroll_newest(labels_of(evaluator))
    }

    pub async fn label_count(&self, evaluator: &SavedEvaluator) -> Result<u64> {
        self.count(labels_of(evaluator).select_only().column(label::Column::Id)).await
    }

    pub async fn label_with_key(&self, evaluator: &SavedEvaluator, key: &str) -> Result<Option<Label>> {
        self.one(labels_of(evaluator).filter(label::Column::Key.eq(key))).await
    }

    pub async fn unmeasured_labels(&self, evaluator: &SavedEvaluator, judge: &str, limit: u64) -> Result<Vec<Label>> {
        self.all(labels_of(evaluator).filter(Expr::exists(score_by(judge, None)).not()).limit(limit)).await
    }

    pub async fn label_score(&self, label: &Label, judge: &str) -> Result<Option<LabelScore>> {
        let scores = of::<LabelScore>(&label.workspace_id).filter(label_score::Column::LabelId.eq(&label.id));
        self.one(scores.filter(label_score::Column::Judge.eq(judge))).await
    }

    pub async fn agreement(&self, evaluator: &SavedEvaluator, judge: &str) -> Result<Agreement> {
        let sql = "SELECT l.is_right, s.result, CAST(COUNT(*) AS BIGINT) AS times FROM labels l \
            JOIN label_scores s ON s.label_id = l.id \
            WHERE l.workspace_id = $1 AND l.evaluator_id = $2 AND s.judge = $3 GROUP BY l.is_right, s.result";
        let mut agreement = Agreement::default();
        for row in self.query(sql, [&*evaluator.workspace_id, &evaluator.id, judge].map(Value::from)).await? {
            let result = serde_json::from_value(row.try_get::<String>("", "result")?.into())?;
            agreement.record(row.try_get("", "is_right")?, result, row.try_get::<i64>("", "times")? as u64);
        }
        Ok(agreement)
    }

    /// This looks in every workspace, for the server's own clock.
    pub async fn due_measurement(&self, now: Timestamp) -> Result<Option<Measurement>> {
        let due = measurement::Entity::find().filter(measurement::Column::Due.lte(now));
        self.one(due.order_by_asc(measurement::Column::Due)).await
    }
}

impl Tx {
    /// So that the judge is asked about those labels again.
    pub async fn forget_errors_of(&self, evaluator: &SavedEvaluator, judge: &str) -> Result<()> {
        use label_score::Column;
        let labels = labels_of(evaluator).select_only().column(label::Column::Id).into_query();
        let errors = Column::Judge.eq(judge).and(Column::Result.eq(Outcome::Error.name()));
        self.delete_where::<label_score::Entity>(errors.and(Column::LabelId.in_subquery(labels))).await.map(drop)
    }
}
