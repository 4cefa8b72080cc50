//! Tries an evaluator on an answer that someone typed.

use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::execution::Execution;
use evalgate_core::knowledge::Passage;
use evalgate_core::score::Score;
use evalgate_engine::Grader;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{EvaluatorFields, parse};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services::catalog::{self, Connections};
use crate::services::usage::{self, Payer, Purpose};
use crate::{Error, Result, input};

#[derive(Deserialize, ToSchema)]
pub struct EvaluatorTrial {
    /// It needs no name, and need not be saved.
    evaluator: EvaluatorFields,
    input: Option<String>,
    expected: Option<String>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    vars: Option<Map<String, Value>>,
    answer: String,
    /// The texts that the answer was to rest on.
    #[serde(default)]
    passages: Vec<String>,
}

pub async fn try_out(app: &App, who: &Actor, trial: EvaluatorTrial) -> Result<Score> {
    who.need_any(&[Permission::EvaluatorsView, Permission::EvaluatorsCreate, Permission::EvaluatorsUpdate])?;
    let evaluator = parse_unnamed(trial.evaluator.0)?;
    let input = trial.input.unwrap_or_default();
    let vars = trial.vars.unwrap_or_default();
    let case = Case { input, expected: trial.expected, vars, ..Case::default() };
    input::cell("input", &case.input)?;
    input::cell("expected", case.expected.as_deref().unwrap_or_default())?;
    input::cell("answer", &trial.answer)?;
    // A typed answer took no time and no route, which a limit or a `not` would pass.
    if evaluator.reads_execution() {
        let message = "This evaluator checks how a flow ran, which a typed answer cannot show. Run an evaluation.";
        return Ok(evaluator.finish(Score::error(message)));
    }
    let connections = Connections::of(app, &app.db(), &who.workspace).await?;
    let judge = model(app, who, &evaluator).await?;

    judge.iter().try_for_each(|model| connections.check_task(model, evaluator.task()))?;
    let grader = Grader { evaluators: vec![evaluator], judge, judge_samples: 1, folders: None };
    let passage = |(text, number): (String, u32)| {
        let title = format!("Passage {number}");
        Passage { source: title.clone(), source_title: None, url: None, title, text, score: 0.0 }
    };
    let passages = trial.passages.into_iter().zip(1..).map(passage).collect();
    let mut execution =
        Execution { output: Some(trial.answer), passages, redacted: Some(false), ..Execution::default() };
    grader.grade(&Arc::new(case), &mut execution, &connections.models, 0, app.config.timeout).await;
    let score = execution.scores.pop().ok_or_else(|| Error::internal("an evaluator gave no score"))?;
    let spent = grader.judge.filter(|_| !score.usage.is_empty()).map(|model| (model.to_string(), score.usage));
    let payer = Payer { workspace: &who.workspace, flow_id: "evaluator-trials", flow_name: "Evaluator trials" };
    usage::charge(app, payer, Purpose::Judge, spent.into_iter().collect()).await;
    Ok(score)
}

fn parse_unnamed(mut fields: Map<String, Value>) -> Result<Evaluator> {
    if fields.get("name").and_then(Value::as_str).is_none_or(evalgate_core::text::is_blank) {
        fields.insert("name".into(), "Evaluator".into());
    }
    parse(fields)
}

/// The model that it would call, if any. That costs money, so looking at evaluators is not right enough.
async fn model(app: &App, who: &Actor, evaluator: &Evaluator) -> Result<Option<ModelRef>> {
    if !evaluator.calls_a_model() {
        return Ok(None);
    }
    who.need_any(&[Permission::EvaluatorsCreate, Permission::EvaluatorsUpdate])?;
    let default = catalog::default_judge(&app.db(), &who.workspace).await?;
    let refusal = || Error::invalid("Give this evaluator a `model`, or give the workspace a default judge.");
    evaluator.model().cloned().or(default).ok_or_else(refusal).map(Some)
}
