//! Acts on schedules that are due, and on how their runs end.

use evalgate_core::gate::Verdict;
use evalgate_core::report::{Status, Summary};
use evalgate_core::stats::Change;
use evalgate_engine::comparison::{self, Results};
use evalgate_store::{Run, Schedule, ServedFlow, Tx};
use serde_json::{Value, json};

use super::{START, Timetable, webhook};
use crate::access::Actor;
use crate::app::App;
use crate::services::evaluations::start::start_suite;
use crate::services::flows::versions::DRAFT;
use crate::services::runs::Recipe;
use crate::services::traffic::Turn;
use crate::{Error, Result};

const NOT_DUE: &str = "NOT_DUE";

pub async fn fire_due(app: &App) -> Result<()> {
    for schedule in app.db().due_schedules(app.now()).await? {
        match fire(app, &schedule).await {
            Err(error) if error.code != NOT_DUE => {
                tracing::error!(schedule = schedule.id, cause = error.message, "a schedule failed")
            }
            _ => {}
        }
    }
    Ok(())
}

/// Moves the schedule on, in the transaction of what its due time brings about, so that this happens once.
/// Times that passed while the server was down count as one.
pub async fn use_due_time(app: &App, tx: &Tx, seen: &Schedule, last_error: Option<String>) -> Result<()> {
    let stored = tx.find::<Schedule>(&seen.workspace_id, &seen.id).await?.filter(|stored| stored.due == seen.due);
    let schedule = stored.ok_or_else(|| Error::conflict(NOT_DUE, "The schedule is no longer due."))?;
    let due = Timetable::new(&schedule.cron, Some(&schedule.timezone))?.after(app.now()).ok();
    Ok(tx.update(&Schedule { due, last_error, ..schedule }).await?)
}

async fn fire(app: &App, schedule: &Schedule) -> Result<()> {
    let Some(flow) = app.db().find::<ServedFlow>(&schedule.workspace_id, &schedule.flow_id).await? else {
        return Ok(());
    };
    if schedule.target == START {
        // Real effects must not be repeated, so the time is used up first.
        use_up(app, schedule, None, None).await?;
        app.tasks.spawn(run_flow(app.clone(), flow, schedule.id.clone()));
        return Ok(());
    }
    let is_its_own =
        |run: &Run| Recipe::of(run).is_ok_and(|it| it.is_some_and(|it| it.schedule_id.as_ref() == Some(&schedule.id)));
    if app.db().going_runs().await?.iter().any(is_its_own) {
        return use_up(app, schedule, Some("A time was skipped, as the last run was still going on."), None).await;
    }
    if schedule.target == DRAFT && flow.draft.is_none() {
        return use_up(app, schedule, Some("A time was skipped, as there was no draft."), None).await;
    }
    match start_suite(app, &Actor::system("schedule", &flow.workspace_id), &flow, &schedule.target, Some(schedule))
        .await
    {
        Err(refusal) if !refusal.is_internal() => {
            let event = json!({"event": "run.notStarted", "flowId": flow.id, "flowName": flow.name, "reasons": [refusal.message]});
            use_up(app, schedule, Some(&refusal.message), Some(event)).await
        }
        started => started.map(drop),
    }
}

/// Nobody waits for its answer, so a failure is kept on the schedule.
async fn run_flow(app: App, flow: ServedFlow, schedule_id: String) {
    let workspace = flow.workspace_id.clone();
    let Err(error) = async { Turn::scheduled(&app, flow).await?.run(&app, None).await }.await else { return };
    tracing::error!(schedule = schedule_id, code = error.code, "a scheduled flow failed");
    let keep = async {
        let tx = app.begin().await?;
        if let Some(schedule) = tx.find::<Schedule>(&workspace, &schedule_id).await? {
            tx.update(&Schedule { last_error: Some(error.told().to_owned()), ..schedule }).await?;
        }
        Ok::<_, Error>(tx.commit().await?)
    };
    if let Err(error) = keep.await {
        tracing::error!(schedule = schedule_id, cause = error.message, "a schedule's failure could not be stored");
    }
}

/// Uses the due time up without a run.
async fn use_up(app: &App, schedule: &Schedule, why: Option<&str>, event: Option<Value>) -> Result<()> {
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
    let (db, tested) = (app.db(), summary.variants.len() - 1);
    let schedule = db.find::<Schedule>(&run.workspace_id, recipe.schedule_id.as_deref().unwrap_or_default()).await?;
    let Some(schedule) = schedule.filter(|_| run.status != Status::Cancelled) else { return Ok(None) };
    let mut against_last = None;
    if let Some(last) = db.run(&run.workspace_id, schedule.last_run_id.as_deref().unwrap_or_default()).await? {
        let (then, now) = (Results::of_run(&app.store, last).await?, Results::of_run(&app.store, run.clone()).await?);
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
