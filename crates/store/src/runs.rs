//! Runs, and the frozen copy of their cases.

use std::ops::Range;

use evalgate_core::case::Case;
use evalgate_core::compare::expected_mark;
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::Settings;
use evalgate_core::stored::Stored;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::ExprTrait;
use sea_orm::{IntoActiveModel, NotSet, QueryOrder, QuerySelect, Set};

use crate::entities::{run, run_case};
use crate::paging::PAGE_ROWS;
use crate::{Db, Result, Timestamp, Tx, new_id};

/// A case's evaluators take many times their stored size once they are read.
const CASE_PAGE_BYTES: i64 = 32 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "camelCase")]
pub enum Purpose {
    /// Made by the command line, which alone may continue it.
    Suite,
    Evaluation,
    /// A Publish check.
    Check,
}

#[derive(Debug, Clone)]
pub struct Run {
    /// Private, so that a run's rows can be reached only by first finding the run in its workspace.
    pub(crate) key: i64,
    pub id: String,
    pub workspace_id: String,
    pub name: String,
    pub purpose: Purpose,
    /// What successive runs have in common: a suite's path, a flow's id, or the id of the first evaluation.
    pub series: String,
    /// Its place in the series, from 1.
    pub version: u32,
    pub status: Status,
    pub stop_reason: Option<String>,
    pub created: Timestamp,
    pub settings: Settings,
    /// The totals as they were computed from the executions when the run last stopped.
    pub summary: Option<Summary>,
    /// What a server needs to execute it. A server's run has none while its cases are being copied, and is not listed.
    pub recipe: Option<String>,
}

pub struct NewRun<'a> {
    pub workspace_id: &'a str,
    pub name: &'a str,
    pub purpose: Purpose,
    pub series: &'a str,
    pub settings: &'a Settings,
}

impl TryFrom<run::Model> for Run {
    type Error = crate::Error;

    fn try_from(row: run::Model) -> Result<Self> {
        Ok(Self {
            status: serde_json::from_value(row.status.into())?,
            settings: Settings::decode(&row.settings)?,
            summary: row.summary.as_deref().map(Summary::decode).transpose()?,
            key: row.key,
            version: row.version as u32,
            recipe: row.recipe,
            id: row.id,
            workspace_id: row.workspace_id,
            name: row.name,
            purpose: row.purpose,
            series: row.series,
            stop_reason: row.stop_reason,
            created: row.created,
        })
    }
}

pub(crate) fn runs_of(workspace: &str) -> Select<run::Entity> {
    let is_whole = run::Column::Purpose.eq(Purpose::Suite).or(run::Column::Recipe.is_not_null());
    run::Entity::find().filter(run::Column::WorkspaceId.eq(workspace)).filter(is_whole)
}

pub(crate) fn newest_first(workspace: &str) -> Select<run::Entity> {
    runs_of(workspace).order_by_desc(run::Column::Key)
}

impl Db {
    pub async fn runs(&self, workspace: &str, limit: u64) -> Result<Vec<Run>> {
        self.load_runs(newest_first(workspace).limit(limit)).await
    }

    /// At most two, which is enough to know whether the start of an id is ambiguous.
    pub async fn runs_by_prefix(&self, workspace: &str, prefix: &str) -> Result<Vec<Run>> {
        if prefix.is_empty() || !prefix.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
            return Ok(Vec::new());
        }
        self.load_runs(newest_first(workspace).filter(run::Column::Id.starts_with(prefix)).limit(2)).await
    }

    pub async fn latest_run(&self, workspace: &str, series: &str, unfinished_only: bool) -> Result<Option<Run>> {
        let mut query = newest_first(workspace).filter(run::Column::Series.eq(series));
        if unfinished_only {
            query = query.filter(run::Column::Status.ne(Status::Completed.name()));
        }
        Ok(self.load_runs(query.limit(1)).await?.pop())
    }

    pub(crate) async fn load_runs(&self, query: Select<run::Entity>) -> Result<Vec<Run>> {
        query.all(&self.sql()).await?.into_iter().map(Run::try_from).collect()
    }

    /// The first page of the cases in `range`, with their positions.
    pub async fn run_cases(&self, run: &Run, range: Range<u64>) -> Result<Vec<(u64, Case)>> {
        let sizes = "SELECT position, octet_length(body) AS bytes FROM run_cases \
            WHERE run = $1 AND position >= $2 AND position < $3 ORDER BY position LIMIT $4";
        let values = [run.key, range.start as i64, range.end as i64, PAGE_ROWS].map(Value::from);
        let Some(last) = self.last_on_page(sizes, values, CASE_PAGE_BYTES).await? else { return Ok(Vec::new()) };
        self.run_cases_where(run, run_case::Column::Position.between(range.start as i64, last)).await
    }

    pub(crate) async fn run_cases_at(&self, run: &Run, positions: &[i64]) -> Result<Vec<(u64, Case)>> {
        self.run_cases_where(run, run_case::Column::Position.is_in(positions.iter().copied())).await
    }

    async fn run_cases_where(&self, run: &Run, wanted: Expr) -> Result<Vec<(u64, Case)>> {
        let query = run_case::Entity::find().filter(run_case::Column::Run.eq(run.key).and(wanted));
        let query = query.select_only().columns([run_case::Column::Position, run_case::Column::Body]);
        let rows: Vec<(i64, String)> =
            query.order_by_asc(run_case::Column::Position).into_tuple().all(&self.sql()).await?;
        rows.into_iter().map(|(position, body)| Ok((position as u64, Case::decode(&body)?))).collect()
    }

    pub async fn positions_of(&self, run: &Run, case_ids: &[&str]) -> Result<Vec<u64>> {
        let query = run_case::Entity::find().filter(run_case::Column::Run.eq(run.key));
        let query = query.filter(run_case::Column::CaseId.is_in(case_ids.iter().copied()));
        let query = query.select_only().column(run_case::Column::Position).into_tuple::<i64>();
        Ok(query.all(&self.sql()).await?.into_iter().map(|position| position as u64).collect())
    }
}

impl Tx {
    pub async fn create_run(&self, new: NewRun<'_>) -> Result<Run> {
        let row = run::ActiveModel {
            key: NotSet,
            id: Set(new_id()),
            workspace_id: Set(new.workspace_id.to_owned()),
            name: Set(new.name.to_owned()),
            purpose: Set(new.purpose),
            series: Set(new.series.to_owned()),
            status: Set(Status::Running.name().to_owned()),
            stop_reason: Set(None),
            created: Set(Timestamp::now()),
            updated: Set(Timestamp::now()),
            settings: Set(new.settings.encode()?),
            summary: Set(None),
            version: Set(1),
            is_stage: Set(new.settings.stage.is_some()),
            recipe: Set(None),
        };
        row.insert(&self.sql()).await?.try_into()
    }

    pub async fn add_run_cases(&self, run: &Run, first_position: u64, cases: &[Case]) -> Result<()> {
        let rows = cases.iter().zip(first_position as i64..).map(|(case, position)| {
            let case_id = case.id.clone();
            let expected_mark = expected_mark(case.expected.as_deref());
            let tags = Some(serde_json::to_string(&case.tags)?);
            let body = case.encode()?;
            Ok(run_case::Model { run: run.key, position, case_id, expected_mark, tags, body }.into_active_model())
        });
        run_case::Entity::insert_many(rows.collect::<Result<Vec<_>>>()?).exec_without_returning(&self.sql()).await?;
        Ok(())
    }

    /// Writes what can change about a run: its status, version, settings, summary and recipe.
    pub async fn update_run(&self, run: &Run) -> Result<()> {
        let row = run::ActiveModel {
            status: Set(run.status.name().to_owned()),
            stop_reason: Set(run.stop_reason.clone()),
            settings: Set(run.settings.encode()?),
            summary: Set(run.summary.as_ref().map(Summary::encode).transpose()?),
            updated: Set(Timestamp::now()),
            version: Set(run.version as i32),
            is_stage: Set(run.settings.stage.is_some()),
            recipe: Set(run.recipe.clone()),
            ..Default::default()
        };
        run::Entity::update_many().set(row).filter(run::Column::Key.eq(run.key)).exec(&self.sql()).await?;
        Ok(())
    }
}
