//! The ways to start an evaluation.

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Judge;
use evalgate_core::gate::{Count, Gate};
use evalgate_core::reducer::Reducer;
use evalgate_core::stage::Stage;
use evalgate_store::{Dataset, Db, Purpose, Schedule, ServedFlow};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{EvaluationView, find, own_recipe, view};
use crate::access::Actor;
use crate::app::App;
use crate::services;
use crate::services::connections::{self, Usable};
use crate::services::flows::{self, versions};
use crate::services::runs::{self, Order, Wanted};
use crate::{Error, Result, input};

const RUNNERS: &[&str] = &["evaluations:run", "evaluations:create"];

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NewEvaluation {
    /// The dataset's by default. Evaluations of one name are versions of each other.
    name: Option<String>,
    dataset_id: Option<String>,
    #[serde(deserialize_with = "input::list")]
    chatflow_id: Vec<String>,
    /// For each flow in turn: `live` (the default), `draft` or a sha.
    #[serde(deserialize_with = "input::list")]
    versions: Vec<String>,
    #[serde(deserialize_with = "input::list")]
    selected_simple_evaluators: Vec<String>,
    #[serde(rename = "selectedLLMEvaluators", deserialize_with = "input::list")]
    selected_llm_evaluators: Vec<String>,
    /// The judge's connection. Without it, `model` is written `connection/model`.
    credential_id: Option<String>,
    model: Option<String>,
    dataset_as_one_conversation: Option<bool>,
    repeats: Option<u32>,
    case_threshold: Option<f64>,
    judge_samples: Option<u32>,
    /// The mark for its verdict: 100 by default. Without it, a stage has no verdict.
    threshold: Option<f64>,
    /// Compares `models` in this part of one flow.
    #[schema(value_type = Option<String>)]
    stage: Option<Stage>,
    #[serde(deserialize_with = "input::list")]
    #[schema(value_type = Vec<String>)]
    models: Vec<ModelRef>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteRun {
    /// `live` (the default), `draft` or a sha.
    version: Option<String>,
}

pub async fn create(app: &App, who: &Actor, request: NewEvaluation) -> Result<EvaluationView> {
    who.need("evaluations:create")?;
    let (db, flows) = (app.db(), wanted(request.chatflow_id, request.versions)?);
    let dataset_id =
        input::filled(request.dataset_id).ok_or_else(|| Error::invalid("An evaluation needs a `datasetId`."))?;
    let dataset: Dataset = services::find(&db, who, "Dataset", &dataset_id).await?;
    let name = input::name(input::filled(request.name).or(Some(dataset.name)).as_deref(), "Evaluation")?;
    let threshold = input::mark(request.threshold.unwrap_or(100.0))?.into();
    if request.stage.is_some() == request.models.is_empty() {
        return Err(Error::invalid("`stage` and `models` go together. Send both or neither."));
    }
    if request.stage.is_some() && request.dataset_as_one_conversation == Some(true) {
        return Err(Error::invalid(
            "A stage cannot be compared over one conversation. Give the cases `history` instead.",
        ));
    }
    let order = Order {
        series: format!("{}:{name}", request.stage.map_or("name", Stage::name)),
        stage: request.stage,
        models: request.models,
        ungated: request.stage.is_some() && request.threshold.is_none(),
        name,
        flows,
        dataset_id: Some(dataset_id),
        evaluator_ids: input::distinct([request.selected_simple_evaluators, request.selected_llm_evaluators].concat()),
        judge: judge(app, &db, who, input::filled(request.credential_id), input::filled(request.model)).await?,
        judge_samples: Judge::check_samples(request.judge_samples.unwrap_or(1)).map_err(Error::invalid)?,
        gate: Gate { threshold, count: Count::Scores, no_regression: None },
        reducer: Reducer::new(request.repeats.unwrap_or(1), request.case_threshold).map_err(Error::invalid)?,
        conversation: request.dataset_as_one_conversation.unwrap_or(false),
        ..Order::default()
    };
    start(app, who, &order, None).await
}

pub async fn run_again(app: &App, who: &Actor, id: &str) -> Result<EvaluationView> {
    who.need_any(RUNNERS)?;
    start(app, who, &own_recipe(&find(app, &app.db(), who, id).await?)?.order, None).await
}

pub async fn resume(app: &App, who: &Actor, id: &str) -> Result<EvaluationView> {
    who.need_any(RUNNERS)?;
    let run = find(app, &app.db(), who, id).await?;
    let recipe = own_recipe(&run)?;
    check_flows(app, who, &recipe.order).await?;
    view(app, &runs::resume(app, run, recipe).await?).await
}

pub async fn run_suite(app: &App, who: &Actor, flow_id: &str, request: SuiteRun) -> Result<EvaluationView> {
    let flow = flows::open(&app.db(), who, flow_id, "view").await?;
    who.need_any(RUNNERS)?;
    start_suite(app, who, &flow, request.version.as_deref().unwrap_or(versions::LIVE), None).await
}

pub async fn start_suite(
    app: &App,
    who: &Actor,
    flow: &ServedFlow,
    version: &str,
    schedule: Option<&Schedule>,
) -> Result<EvaluationView> {
    let order = Order::of_suite(flow, version)?;
    if order.dataset_id.is_none() {
        return Err(Error::conflict("NO_SUITE", "This flow has no suite yet. Give it a dataset in its settings."));
    }
    start(app, who, &order, schedule).await
}

async fn start(app: &App, who: &Actor, order: &Order, schedule: Option<&Schedule>) -> Result<EvaluationView> {
    check_flows(app, who, order).await?;
    view(app, &runs::start(app, who, Purpose::Evaluation, order, &[], schedule).await?).await
}

async fn check_flows(app: &App, who: &Actor, order: &Order) -> Result<()> {
    for wanted in &order.flows {
        flows::open(&app.db(), who, &wanted.flow_id, "view").await?;
    }
    Ok(())
}

fn wanted(ids: Vec<String>, mut versions: Vec<String>) -> Result<Vec<Wanted>> {
    let is_id =
        |id: &String| (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if ids.is_empty() || !ids.iter().all(is_id) {
        return Err(Error::invalid("`chatflowId` must be a list of one or more flow ids."));
    }
    if versions.is_empty() {
        versions = vec![versions::LIVE.to_owned(); ids.len()];
    }
    if versions.len() != ids.len() {
        return Err(Error::invalid("`versions` needs one entry for each in `chatflowId`."));
    }
    let wanted: Vec<_> = ids.into_iter().zip(versions).map(|(flow_id, version)| Wanted { flow_id, version }).collect();
    if wanted.iter().take(100).enumerate().any(|(index, one)| wanted[..index].contains(one)) {
        return Err(Error::invalid("A flow is listed twice at the same version. To ask it twice, set `repeats`."));
    }
    Ok(wanted)
}

async fn judge(
    app: &App,
    db: &Db,
    who: &Actor,
    connection_id: Option<String>,
    model: Option<String>,
) -> Result<Option<ModelRef>> {
    let judge = match (connection_id, model) {
        (None, None) => return Ok(None),
        (None, Some(model)) => ModelRef::try_from(model).map_err(Error::invalid)?,
        (Some(id), model) => ModelRef {
            connection: connections::usable(db, who, &id).await?.name,
            name: model.ok_or_else(|| Error::invalid("`credentialId` needs a `model` to grade with."))?,
        },
    };
    Usable::of(app, db, &who.workspace).await?.check_models([&judge])?;
    Ok(Some(judge))
}
