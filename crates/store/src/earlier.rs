//! What a run takes from earlier runs: the cases that failed, the answers, and what they cost.

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::report::Status;
use evalgate_core::score::Outcome;
use evalgate_core::stored::Stored;
use sea_orm::entity::prelude::*;
use sea_orm::{QuerySelect, QueryTrait};

use crate::entities::{execution, run};
use crate::runs::newest_first;
use crate::{Db, Purpose, Result, Run, Slot};

impl Db {
    /// The latest runs of any of these series, the newest first.
    pub async fn latest_runs(&self, workspace: &str, series: &[String], limit: u64) -> Result<Vec<Run>> {
        self.load_runs(newest_first(workspace).filter(run::Column::Series.is_in(series)).limit(limit)).await
    }

    /// The newest run of each suite that the command line has run.
    pub async fn newest_of_each_suite(&self, workspace: &str) -> Result<Vec<Run>> {
        let of_suites = run::Entity::find()
            .filter(run::Column::WorkspaceId.eq(workspace))
            .filter(run::Column::Purpose.eq(Purpose::Suite));
        let newest = of_suites.select_only().expr(run::Column::Key.max()).group_by(run::Column::Series).into_query();
        self.load_runs(newest_first(workspace).filter(run::Column::Key.in_subquery(newest))).await
    }

    /// The latest run of any of these series that is not complete.
    pub async fn latest_unfinished_run(&self, workspace: &str, series: &[String]) -> Result<Option<Run>> {
        let query = newest_first(workspace).filter(run::Column::Series.is_in(series));
        Ok(self.load_runs(query.filter(run::Column::Status.ne(Status::Completed.name())).limit(1)).await?.pop())
    }

    /// The runs of these series that began after `run`, the newest first.
    pub async fn runs_after(&self, run: &Run, series: &[String], limit: u64) -> Result<Vec<Run>> {
        let query = newest_first(&run.workspace_id).filter(run::Column::Series.is_in(series));
        self.load_runs(query.filter(run::Column::Key.gt(run.key)).limit(limit)).await
    }

    /// Like `latest_runs`, as it stood when `run` began.
    pub async fn runs_before(&self, run: &Run, series: &[String], limit: u64) -> Result<Vec<Run>> {
        let query = newest_first(&run.workspace_id).filter(run::Column::Series.is_in(series));
        self.load_runs(query.filter(run::Column::Key.lt(run.key)).limit(limit)).await
    }

    /// Where `run` has the cases that failed in `earlier`, other than in its baseline.
    pub async fn positions_that_failed_in(&self, run: &Run, earlier: &Run, limit: usize) -> Result<Vec<u64>> {
        let sql = "SELECT position FROM run_cases WHERE run = $1 AND case_id IN (\
            SELECT c.case_id FROM executions e JOIN run_cases c ON c.run = e.run AND c.position = e.position \
            WHERE e.run = $2 AND e.variant >= $3 AND e.outcome = 'Fail') ORDER BY position LIMIT $4";
        let first_tested = i32::from(earlier.settings.first_is_baseline);
        let rows = self.query(sql, [run.key.into(), earlier.key.into(), first_tested.into(), (limit as i64).into()]);
        rows.await?.iter().map(|row| Ok(row.try_get::<i64>("", "position")? as u64)).collect()
    }

    pub async fn has_a_fail(&self, run: &Run) -> Result<bool> {
        let rows = execution::Entity::find().filter(execution::Column::Run.eq(run.key));
        let failed = rows.filter(execution::Column::Outcome.eq(Outcome::Fail.name()));
        let first = failed.select_only().column(execution::Column::Position).into_tuple::<i64>();
        Ok(first.one(&self.sql()).await?.is_some())
    }

    /// The case with this id in the run `source` of the same workspace: its position, and its execution for the
    /// variant and repeat of `slot`.
    pub async fn answer_in(
        &self,
        run: &Run,
        source: &str,
        case_id: &str,
        slot: Slot,
    ) -> Result<Option<(u64, Case, Execution)>> {
        let sql = "SELECT c.position, c.body AS asked, e.body AS answered FROM run_cases c \
            JOIN executions e ON e.run = c.run AND e.position = c.position \
            WHERE c.run = (SELECT r.key FROM runs r WHERE r.workspace_id = $1 AND r.id = $2) \
            AND c.case_id = $3 AND e.variant = $4 AND e.repeat = $5";
        let names = [&*run.workspace_id, source, case_id].map(Value::from);
        let values = names.into_iter().chain([slot.variant as i32, slot.repeat as i32].map(Value::from));
        let Some(row) = self.query(sql, values).await?.pop() else { return Ok(None) };
        let text = |column| row.try_get::<String>("", column);
        let position = row.try_get::<i64>("", "position")? as u64;
        Ok(Some((position, Case::decode(&text("asked")?)?, Execution::decode(&text("answered")?)?)))
    }

    /// How many of the cases of `run` have an id that `other` has too.
    pub async fn cases_in_common(&self, run: &Run, other: &Run) -> Result<u64> {
        let sql = "SELECT CAST(COUNT(*) AS BIGINT) AS shared FROM run_cases a \
            JOIN run_cases b ON b.case_id = a.case_id WHERE a.run = $1 AND b.run = $2";
        let row = self.query(sql, [run.key.into(), other.key.into()]).await?.pop();
        Ok(row.map(|row| row.try_get::<i64>("", "shared")).transpose()?.unwrap_or(0) as u64)
    }
}
