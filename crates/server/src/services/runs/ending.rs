//! Ends a run once its slices are done, and stores its end together with all that follows from it.

use evalgate_core::report::Status;
use evalgate_engine::comparison::Results;
use evalgate_engine::totals::{self, Ending};
use evalgate_store::{Run, StoredSlice};
use futures::future::OptionFuture;

use super::awaiting;
use crate::app::App;
use crate::services::gate::{NOT_SAVED, attempts, baseline};
use crate::services::planning::Recipe;
use crate::services::schedules;
use crate::{Error, Result, input};

/// Returns once the run's end is stored. It needs no worker.
pub async fn stop(app: &App, run_id: &str) -> Result<()> {
    let tx = app.store.begin_beside().await?;
    awaiting::cancel(app, &tx, run_id).await?;
    tx.cancel_slices(run_id).await?;
    tx.commit().await?;
    app.slices_changed.send_replace(());
    conclude_if_done(app, run_id).await
}

/// Several processes may get here at once. The first to commit decides.
pub(super) async fn conclude_if_done(app: &App, run_id: &str) -> Result<()> {
    let db = app.db();
    if db.has_slices_to_do(run_id).await? {
        return Ok(());
    }
    let slices = db.slices(run_id).await?;
    let Some(slice) = slices.first().filter(|_| slices.iter().all(|slice| slice.is_done)) else { return Ok(()) };
    let Some(run) = db.run(&slice.workspace_id, run_id).await? else { return Ok(()) };
    app.prepared.forget(&slice.round);
    let ending = if slices.iter().any(|slice| slice.is_cancelled) {
        Ending { status: Status::Cancelled, reasons: vec!["It was stopped.".into()] }
    } else {
        let reasons = slices.iter().flat_map(|slice| slice.reasons.0.clone());
        Ending { status: Status::Failed, reasons: input::distinct(reasons.collect()) }
    };
    match conclude(app, run.clone(), slice, ending).await {
        Err(error) if !error.is_transient() => {
            tracing::error!(run = run_id, cause = error.message, "a run's result could not be saved");
            // Its attempts stay without a result, so the gate stays shut.
            match give_up(app, slice, Some(run)).await {
                Err(_) => give_up(app, slice, None).await,
                recorded => recorded,
            }
        }
        concluded => concluded,
    }
}

async fn conclude(app: &App, mut run: Run, slice: &StoredSlice, ending: Ending) -> Result<()> {
    let recipe = Recipe::of(&run)?.ok_or_else(|| Error::not_found("Run"))?;
    let earlier = match recipe.baseline_run_id() {
        Some(id) => app.db().run(&run.workspace_id, id).await?,
        None => None,
    };
    let earlier = OptionFuture::from(earlier.map(|run| Results::of_run(&app.store, run))).await.transpose()?;
    let mut summary = totals::conclude(&app.store, &mut run, ending, earlier.as_ref()).await?;
    baseline::object_if_outdated(&mut summary, recipe.baseline.as_ref());
    run.summary = Some(summary.clone());
    let attempts = attempts::settled(app, &run).await?;
    let report = schedules::report(app, &run, &recipe, &summary).await?;
    let tx = app.begin().await?;
    if !tx.end_round(slice).await? {
        return Ok(());
    }
    tx.update_run(&run).await?;
    for attempt in &attempts {
        tx.update(attempt).await?;
    }
    if let Some(report) = report {
        report.store(app, &tx).await?;
    }
    tx.commit().await?;
    app.telemetry.metrics.run_ended(&summary);
    tracing::info!(run = run.id, status = run.status.name(), verdict = summary.verdict.name(), "a run ended");
    if recipe.revision().is_some() {
        awaiting::forget_answers(app, &run).await?;
    }
    Ok(())
}

async fn give_up(app: &App, slice: &StoredSlice, run: Option<Run>) -> Result<()> {
    let tx = app.begin().await?;
    if tx.end_round(slice).await?
        && let Some(mut run) = run
    {
        run.status = Status::Failed;
        run.stop_reason = Some(NOT_SAVED.to_owned());
        tx.update_run(&run).await?;
    }
    Ok(tx.commit().await?)
}
