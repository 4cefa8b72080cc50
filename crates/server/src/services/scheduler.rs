//! Starts the runs and the flows whose schedules are due.

use evalgate_store::{Run, Schedule, ServedFlow};
use serde_json::json;

use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::catalog::DRAFT;
use crate::services::evaluations::start::start_suite;
use crate::services::planning::Recipe;
use crate::services::schedules::{START, use_up};
use crate::services::traffic::Turn;
use crate::{Error, Result};

pub async fn fire_due(app: &App) -> Result<()> {
    for schedule in app.db().due_schedules(app.now()).await? {
        match fire(app, &schedule).await {
            Err(error) if error.code != ErrorCode::NotDue => {
                tracing::error!(schedule = schedule.id, cause = error.message, "a schedule failed")
            }
            _ => {}
        }
    }
    Ok(())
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
    tracing::error!(schedule = schedule_id, code = ?error.code, "a scheduled flow failed");
    let keep = async {
        let tx = app.begin().await?;
        if let Some(schedule) = tx.find::<Schedule>(&workspace, &schedule_id).await? {
            tx.update(&Schedule { last_error: Some(error.public_message().to_owned()), ..schedule }).await?;
        }
        Ok::<_, Error>(tx.commit().await?)
    };
    if let Err(error) = keep.await {
        tracing::error!(schedule = schedule_id, cause = error.message, "a schedule's failure could not be stored");
    }
}
