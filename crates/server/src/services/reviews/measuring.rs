//! Asks a judge about the labels that it has not seen. What is left to do is whatever has no stored verdict.

use evalgate_core::score::Score;
use evalgate_core::usage::Usage;
use evalgate_engine::calibration;
use evalgate_store::{Json, Label, LabelScore, Measurement, SavedEvaluator, Timestamp, Tx, new_id};
use futures::future::join_all;

use super::judge::Judge;
use crate::app::App;
use crate::services::catalog::Connections;
use crate::services::usage::{self, Payer, Purpose};
use crate::{Result, backlog};

/// Belongs in the transaction of any change to an evaluator or its labels.
pub async fn request(app: &App, tx: &Tx, evaluator: &SavedEvaluator) -> Result<()> {
    let id = evaluator.id.clone();
    let workspace_id = evaluator.workspace_id.clone();
    let now = app.now();
    // One that is under way looks again before it ends.
    if tx.find::<Measurement>(&workspace_id, &id).await?.is_none() && work(app, tx, evaluator).await?.is_some() {
        tx.insert(&Measurement { id, created: now, workspace_id, due: now }).await?;
    }
    Ok(())
}

/// The judge, and the next labels to ask it about. None if there is nothing that can be done.
async fn work(app: &App, tx: &Tx, evaluator: &SavedEvaluator) -> Result<Option<(Judge, Vec<Label>)>> {
    if !evaluator.body.calls_a_model() || tx.label_count(evaluator).await? == 0 {
        return Ok(None);
    }
    let judge = Judge::now(app, tx, evaluator).await?;
    let labels = tx.unmeasured_labels(evaluator, &judge.key, app.config.run_concurrency as u64).await?;
    Ok((judge.model.is_some() && !labels.is_empty()).then_some((judge, labels)))
}

/// Does one batch. False if none was due.
pub async fn advance(app: &App) -> Result<bool> {
    if app.db().due_measurement(app.now()).await?.is_none() {
        return Ok(false);
    }
    let tx = app.begin().await?;
    let Some(measurement) = tx.due_measurement(app.now()).await? else { return Ok(false) };
    let workspace = &measurement.workspace_id;
    let Some(evaluator) = tx.find::<SavedEvaluator>(workspace, &measurement.id).await? else { return Ok(false) };
    let Some((judge, labels)) = work(app, &tx, &evaluator).await? else {
        tx.delete(&measurement).await?;
        tx.commit().await?;
        return Ok(true);
    };
    let due_at = |due: Timestamp| Measurement { due, ..measurement.clone() };
    tx.update(&due_at(backlog::lease(app))).await?;
    tx.commit().await?;

    let grader = judge.grader();
    let models = Connections::of(app, &app.db(), workspace).await?.models;
    let verdicts = labels.iter().map(|label| calibration::verdict(&grader, &label.body, &models, app.config.timeout));
    let verdicts = join_all(verdicts).await;
    let spent = judge.model.iter().map(|model| (model.to_string(), verdicts.iter().map(|it| it.usage).sum()));
    let payer = Payer { workspace, flow_id: "judge-calibration", flow_name: "Judge calibration" };
    usage::charge(app, payer, Purpose::Judge, spent.filter(|(_, usage): &(_, Usage)| !usage.is_empty()).collect())
        .await;

    let tx = app.begin().await?;
    for (label, verdict) in labels.iter().zip(verdicts) {
        if tx.find::<Label>(workspace, &label.id).await?.is_some() {
            keep_verdict(app, &tx, label, &judge, verdict).await?;
        }
    }
    tx.update(&due_at(app.now())).await?;
    tx.commit().await?;
    Ok(true)
}

/// The first verdict stands, so that no judge gets a second try at an answer.
pub(super) async fn keep_verdict(app: &App, tx: &Tx, label: &Label, judge: &Judge, verdict: Score) -> Result<()> {
    if tx.label_score(label, &judge.key).await?.is_none() {
        let score = LabelScore {
            id: new_id(),
            created: app.now(),
            workspace_id: label.workspace_id.clone(),
            label_id: label.id.clone(),
            judge: judge.key.clone(),
            result: verdict.result.name().to_owned(),
            body: Json(verdict),
        };
        tx.insert(&score).await?;
    }
    Ok(())
}
