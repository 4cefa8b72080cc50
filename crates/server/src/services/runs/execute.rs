//! Carries a run out, and stores its end together with all that follows from it.

use std::sync::Arc;

use evalgate_core::report::Status;
use evalgate_engine::Grader;
use evalgate_engine::run::{Plan, Slice};
use evalgate_engine::totals::{self, Ending};
use evalgate_store::{Purpose, Run};

use super::Recipe;
use super::account::Account;
use super::running::Claim;
use crate::app::App;
use crate::services::connections::Usable;
use crate::services::flows::content;
use crate::services::gate::{NOT_SAVED, attempts};
use crate::services::{knowledge, schedules};
use crate::{Error, Result};

pub async fn resume_all(app: &App) -> Result<()> {
    for run in app.db().unfinished_server_runs().await? {
        if let Some(recipe) = Recipe::of(&run)? {
            tracing::info!(run = run.id, "continuing a run");
            spawn(app, claim(app, &run)?, run, recipe, false);
        }
    }
    Ok(())
}

/// Finishes a run that had stopped, and tries its Errors again.
pub async fn resume(app: &App, mut run: Run, recipe: Recipe) -> Result<Run> {
    Account::new(app, &run.workspace_id, &recipe)?.admit().await?;
    let (claim, tx) = (claim(app, &run)?, app.begin().await?);
    // One that was stopped stays stopped, whatever its run goes on to do.
    if !tx.attempts_by(&run).await?.iter().all(attempts::was_stopped) {
        return Err(Error::conflict("EVIDENCE", "This run decided a gate, so it stays as it is. Run it again."));
    }
    (run.status, run.stop_reason, run.summary) = (Status::Running, None, None);
    tx.update_run(&run).await?;
    tx.commit().await?;
    spawn(app, claim, run.clone(), recipe, true);
    Ok(run)
}

pub(super) fn claim(app: &App, run: &Run) -> Result<Claim> {
    app.running.claim(&run.id).ok_or_else(|| Error::conflict("RUNNING", "This run is still going on."))
}

pub(super) fn spawn(app: &App, claim: Claim, run: Run, recipe: Recipe, retry_errors: bool) {
    let (tasks, app) = (&app.tasks, app.clone());
    tasks.spawn(async move {
        // A server that is stopping leaves the run as running, and the next start continues it.
        let Some(executed) = app.stopping.run_until_cancelled(execute(&app, &claim, &run, &recipe, retry_errors)).await
        else {
            return;
        };
        let ending = match executed {
            Ok(_) if claim.cancel.is_cancelled() => {
                Ending { status: Status::Cancelled, reasons: vec!["It was stopped.".into()] }
            }
            Ok(reasons) => Ending { status: Status::Failed, reasons },
            Err(error) => Ending { status: Status::Failed, reasons: vec![error.told().to_owned()] },
        };
        if let Err(error) = conclude(&app, run.clone(), &recipe, ending).await {
            tracing::error!(run = run.id, cause = error.message, "a run's result could not be saved");
            // Its attempts stay without a result, so the gate stays shut even if this fails too.
            let _ = record_unsaved(&app, run).await;
        }
    });
}

/// Returns why any work was left undone.
async fn execute(app: &App, claim: &Claim, run: &Run, recipe: &Recipe, retry_errors: bool) -> Result<Vec<String>> {
    // Someone is waiting for a check, so it never queues behind evaluations.
    let _slot = match run.purpose {
        Purpose::Check => None,
        Purpose::Evaluation | Purpose::Suite => claim.cancel.run_until_cancelled(app.evaluation_slots.acquire()).await,
    };
    let (plan, positions) = (Arc::new(plan(app, run, recipe).await?), 0..run.settings.cases);
    let slice = Slice {
        store: &app.store,
        run,
        plan: plan.clone(),
        positions,
        retry_errors,
        cancel: &claim.cancel,
        on_saved: &|_, _| {},
    };
    let reasons = slice.execute().await?;
    for (tested, runnable) in recipe.variants.iter().zip(&plan.variants) {
        knowledge::keep_embeddings(app, &run.workspace_id, tested.content.knowledge.as_ref(), runnable, &plan.models)
            .await;
    }
    Ok(reasons)
}

async fn plan(app: &App, run: &Run, recipe: &Recipe) -> Result<Plan> {
    let usable = Usable::of(app, &app.db(), &run.workspace_id).await?;
    if usable.identities(recipe.connections.keys().map(String::as_str)) != recipe.connections {
        return Err(Error::invalid("A connection has changed since this run began. Run it again."));
    }
    let mut variants = Vec::new();
    for tested in &recipe.variants {
        variants.push(content::runnable(app, &run.workspace_id, &tested.content).await?);
    }
    let evaluators = recipe.evaluators.iter().map(|picked| picked.evaluator.clone()).collect();
    Ok(Plan {
        variants,
        grader: Grader {
            evaluators,
            judge: recipe.judge.clone(),
            judge_samples: recipe.order.judge_samples,
            folders: None,
        },
        models: usable.models,
        timeout: app.config.timeout,
        concurrency: app.config.run_concurrency,
        max_cost_usd: None,
        budget: Some(Arc::new(Account::new(app, &run.workspace_id, recipe)?)),
    })
}

async fn conclude(app: &App, mut run: Run, recipe: &Recipe, ending: Ending) -> Result<()> {
    let summary = totals::conclude(&app.store, &mut run, ending, None).await?;
    let attempts = attempts::settled(app, &run).await?;
    let report = schedules::report(app, &run, recipe, &summary).await?;
    let tx = app.begin().await?;
    tx.update_run(&run).await?;
    for attempt in &attempts {
        tx.update(attempt).await?;
    }
    if let Some(report) = report {
        report.store(app, &tx).await?;
    }
    tx.commit().await?;
    tracing::info!(run = run.id, status = run.status.name(), verdict = summary.verdict.name(), "a run ended");
    Ok(())
}

async fn record_unsaved(app: &App, mut run: Run) -> Result<()> {
    (run.status, run.stop_reason) = (Status::Failed, Some(NOT_SAVED.to_owned()));
    let tx = app.begin().await?;
    tx.update_run(&run).await?;
    Ok(tx.commit().await?)
}
