//! A run's report in the pieces from which the command line writes its own.

use evalgate_core::report::{CaseResults, Status, Summary};
use evalgate_engine::totals;
use evalgate_store::{Run, Selection};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Result;
use crate::app::App;

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct ReportQuery {
    /// The position of the first case wanted. Without it, the summary comes in place of cases.
    from: Option<u32>,
    /// The page leaves out the cases that passed.
    #[serde(default)]
    not_passed: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ReportPage {
    /// `total` and `completed` count executions.
    pub total: u64,
    pub completed: u64,
    /// It is null while the run goes on.
    pub summary: Option<Summary>,
    /// The list is empty past the end.
    pub cases: Vec<CaseResults>,
}

/// How many executions it has, and how many of them are stored.
pub async fn progress(app: &App, run: &Run) -> Result<(u64, u64)> {
    let total = run.settings.executions();
    let left = if run.status == Status::Completed { 0 } else { app.db().slots_to_do(run, false).await? };
    Ok((total, total - left))
}

pub async fn page(app: &App, run: &Run, query: ReportQuery) -> Result<ReportPage> {
    let (total, completed) = progress(app, run).await?;
    let mut page = ReportPage { total, completed, summary: None, cases: Vec::new() };
    let selection = if query.not_passed { Selection::NotPassed } else { Selection::All };
    match query.from {
        Some(from) => page.cases = app.db().results(run, from.into(), selection).await?,
        None if run.status != Status::Running => page.summary = Some(totals::summary(&app.store, run).await?),
        None => {}
    }
    Ok(page)
}
