//! People's labels on judged answers, and how a judge does against them.
//!
//! A label keeps its own copy of the answer. Nothing here writes to a run or a gate.

pub mod corrected;
mod judge;
pub mod labels;
pub mod measuring;
pub mod queue;

use evalgate_core::calibration::{Agreement, Rate};
use evalgate_store::{Db, Measurement, SavedEvaluator};
use serde::Serialize;
use utoipa::ToSchema;

use self::judge::Judge;
use super::find;
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::{Error, Result};

/// How well a judge, as it is now, agrees with its labels.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Calibration {
    /// It is null if the judge has no model and the workspace has no default.
    model: Option<String>,
    labels: u64,
    /// Labels that this judge has not been asked about.
    unmeasured: u64,
    measured: u64,
    /// The answers labelled right, and those labelled wrong, that it gave a Pass or a Fail.
    right_answers: u64,
    wrong_answers: u64,
    is_measuring: bool,
    /// The counts say how the judge scored the answers that were labelled right and wrong.
    agreement: Agreement,
    /// The share of right answers that it passes: `rate`, `low` and `high`.
    sensitivity: Option<Rate>,
    /// The share of wrong answers that it fails.
    specificity: Option<Rate>,
}

async fn viewable(db: &Db, who: &Actor, id: &str) -> Result<SavedEvaluator> {
    who.need(Permission::EvaluationsView).and(who.need(Permission::EvaluatorsView))?;
    let evaluator: SavedEvaluator = find(db, who, "Evaluator", id).await?;
    if !evaluator.body.calls_a_model() {
        return Err(Error::conflict(
            ErrorCode::NotAJudge,
            "This evaluator is a rule, so it has no judgement to review.",
        ));
    }
    Ok(evaluator)
}

async fn reviewable(db: &Db, who: &Actor, id: &str) -> Result<SavedEvaluator> {
    who.need(Permission::EvaluationsUpdate)?;
    viewable(db, who, id).await
}

pub async fn calibration(app: &App, who: &Actor, id: &str) -> Result<Calibration> {
    let db = app.db();
    let evaluator = viewable(&db, who, id).await?;
    // Read first, so that figures which are not said to be changing are whole.
    let is_measuring = db.find::<Measurement>(&who.workspace, id).await?.is_some();
    let judge = Judge::now(app, &db, &evaluator).await?;
    let labels = db.label_count(&evaluator).await?;
    let agreement = db.agreement(&evaluator, &judge.key).await?;
    Ok(Calibration {
        model: judge.model.map(String::from),
        labels,
        unmeasured: labels.saturating_sub(agreement.total()),
        measured: agreement.total(),
        right_answers: agreement.right_passed + agreement.right_failed,
        wrong_answers: agreement.wrong_passed + agreement.wrong_failed,
        is_measuring,
        agreement,
        sensitivity: agreement.sensitivity(),
        specificity: agreement.specificity(),
    })
}

/// Asks the judge about the labels that it has not seen, and those on which it gave an Error.
pub async fn measure(app: &App, who: &Actor, id: &str) -> Result<Calibration> {
    let evaluator = reviewable(&app.db(), who, id).await?;
    let judge = Judge::now(app, &app.db(), &evaluator).await?;
    if judge.model.is_none() {
        return Err(Error::invalid("Give this evaluator a `model`, or give the workspace a default judge."));
    }
    let tx = app.begin().await?;
    tx.forget_errors_of(&evaluator, &judge.key).await?;
    measuring::request(app, &tx, &evaluator).await?;
    tx.commit().await?;
    calibration(app, who, id).await
}
