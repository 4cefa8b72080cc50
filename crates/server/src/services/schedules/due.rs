//! Uses a schedule's due time up, and acts on how its run ends.

use evalgate_core::gate::Verdict;
use evalgate_core::report::{Status, Summary};
use evalgate_core::stats::Change;
use evalgate_engine::comparison::{self, Results};
use evalgate_store::{Run, Schedule, Tx};
use serde_json::{Value, json};

use super::webhook;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::catalog::Timetable;
use crate::services::planning::Recipe;
use crate::{Error, Result};

/// Moves the schedule on, in the transaction of what its due time brings about, so that this happens once.
/// Times that passed while the server was down count as one.
pub async fn use_due_time(app: &App, tx: &Tx, seen: &Schedule, last_error: Option<String>) -> Result<()> {
    let stored = tx.find::<Schedule>(&seen.workspace_id, &seen.id).await?.filter(|stored| stored.due == seen.due);
    let schedule = stored.ok_or_else(|| Error::conflict(ErrorCode::NotDue, "The schedule is no longer due."))?;
    let due = Timetable::new(&schedule.cron, Some(&schedule.timezone))?.after(app.now()).ok();
    Ok(tx.update(&Schedule { due, last_error, ..schedule }).await?)
}

/// Uses the due time up without a run.
pub async fn use_up(app: &App, schedule: &Schedule, why: Option<&str>, event: Option<Value>) -> Result<()> {
    let tx = app.begin().await?;
    use_due_time(app, &tx, schedule, why.map(str::to_owned)).await?;
    if let Some(event) = event {
        webhook::queue(app, &tx, schedule, event).await?;
    }
    Ok(tx.commit().await?)
}

/// What the end of a scheduled run means for its schedule.
pub struct Report {
    schedule: Schedule,
    completed_run: Option<String>,
    event: Option<Value>,
}

pub async fn report(app: &App, run: &Run, recipe: &Recipe, summary: &Summary) -> Result<Option<Report>> {
    let db = app.db();
    let tested = summary.variants.len() - 1;
    let schedule = db.find::<Schedule>(&run.workspace_id, recipe.schedule_id.as_deref().unwrap_or_default()).await?;
    let Some(schedule) = schedule.filter(|_| run.status != Status::Cancelled) else { return Ok(None) };
    let mut against_last = None;
    if let Some(last) = db.run(&run.workspace_id, schedule.last_run_id.as_deref().unwrap_or_default()).await? {
        let then = Results::of_run(&app.store, last).await?;
        let now = Results::of_run(&app.store, run.clone()).await?;
        against_last = Some(comparison::compare((&then, then.sides.len() - 1), (&now, tested)).await?);
    }
    let name = match &against_last {
        _ if summary.verdict != Verdict::Passed => Some("run.failed"),
        Some(compared) if compared.verdict == Change::Worse => Some("run.worse"),
        _ => None,
    };
    let variant = &summary.variants[tested];
    let event = name.map(|name| {
        json!({
            "event": name, "flowId": schedule.flow_id, "flowName": run.name, "runId": run.id, "verdict": summary.verdict,
            "cases": variant.cases, "scores": variant.scores,
            "reasons": variant.reasons.iter().chain(&run.stop_reason).collect::<Vec<_>>(),
            "againstLast": against_last.map(|it| json!({"runId": it.a.run, "verdict": it.verdict, "pValue": it.p_value, "pairs": it.pairs})),
        })
    });
    Ok(Some(Report { schedule, completed_run: (run.status == Status::Completed).then(|| run.id.clone()), event }))
}

impl Report {
    pub async fn store(self, app: &App, tx: &Tx) -> Result<()> {
        let Some(mut schedule) = tx.find::<Schedule>(&self.schedule.workspace_id, &self.schedule.id).await? else {
            return Ok(());
        };
        schedule.last_run_id = self.completed_run.or(schedule.last_run_id);
        tx.update(&schedule).await?;
        match self.event {
            Some(event) => webhook::queue(app, tx, &schedule, event).await,
            None => Ok(()),
        }
    }
}
