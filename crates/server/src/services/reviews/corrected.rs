//! Each judge's pass rate in an evaluation, beside what the labels say that it really is.

use evalgate_core::calibration::{Agreement, Correction};
use evalgate_core::report::Status;
use evalgate_engine::calibration;
use evalgate_store::SavedEvaluator;
use serde::Serialize;
use utoipa::ToSchema;

use super::judge::Use;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::services::evaluations;
use crate::services::planning::Recipe;

#[derive(Serialize, ToSchema)]
pub struct Corrected {
    /// The list is empty until the evaluation is complete.
    judges: Vec<CorrectedJudge>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CorrectedJudge {
    evaluator_id: String,
    name: String,
    /// This is the agreement of the rubric and the model that the evaluation used.
    agreement: Agreement,
    /// How many labels the correction rests on.
    labels: u64,
    /// Each has `variant`, `cases`, `raw`, and `corrected` or else a `reason`. Empty while that judge has no labels.
    variants: Vec<Correction>,
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<Corrected> {
    let db = app.db();
    let run = evaluations::viewable(app, who, id).await?;
    let mut judges = Vec::new();
    let recipe = Recipe::of(&run)?.filter(|_| run.status == Status::Completed);
    for picked in recipe.into_iter().flat_map(|recipe| recipe.evaluators) {
        let saved = db.find::<SavedEvaluator>(&who.workspace, &picked.id).await?;
        let Some((saved, source)) = saved.zip(Use::of(&run, &picked.id)?) else { continue };
        let agreement = db.agreement(&saved, &source.judge.key).await?;
        let variants = match agreement.total() {
            0 => Vec::new(),
            _ => calibration::corrections(&app.store, &run, source.place, &agreement).await?,
        };
        let name = picked.evaluator.name().to_owned();
        judges.push(CorrectedJudge {
            evaluator_id: picked.id,
            name,
            labels: agreement.total() - agreement.errored,
            agreement,
            variants,
        });
    }
    Ok(Corrected { judges })
}
