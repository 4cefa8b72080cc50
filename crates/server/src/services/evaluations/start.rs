//! The ways to start an evaluation.

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Judge;
use evalgate_core::gate::{Count, Gate};
use evalgate_core::reducer::Reducer;
use evalgate_core::report::Status;
use evalgate_core::stage::Stage;
use evalgate_store::{Dataset, Db, Purpose, Schedule, ServedFlow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{EvaluationView, find, repeatable_recipe, view};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::{Permission, RUNNERS};
use crate::services::catalog::{self, Connections, LIVE, Verb};
use crate::services::planning::{FlowVersion, Order};
use crate::services::{self, runs};
use crate::{Error, Result, input};

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NewEvaluation {
    /// The dataset's by default. Evaluations of one name are versions of each other.
    pub name: Option<String>,
    pub dataset_id: Option<String>,
    #[serde(deserialize_with = "input::list")]
    pub chatflow_id: Vec<String>,
    /// Each flow in turn has a version: `live` (the default), `draft` or a sha.
    #[serde(deserialize_with = "input::list")]
    pub versions: Vec<String>,
    #[serde(deserialize_with = "input::list")]
    pub selected_simple_evaluators: Vec<String>,
    #[serde(rename = "selectedLLMEvaluators", deserialize_with = "input::list")]
    pub selected_llm_evaluators: Vec<String>,
    /// The judge's connection. Without it, `model` is written `connection/model`.
    pub credential_id: Option<String>,
    pub model: Option<String>,
    pub dataset_as_one_conversation: Option<bool>,
    pub repeats: Option<u32>,
    pub case_threshold: Option<f64>,
    pub judge_samples: Option<u32>,
    /// It plays the simulated users. The default is the one of the first flow's test set.
    pub simulator_model: Option<ModelRef>,
    /// The threshold for its verdict: 100 by default. Without it, a stage has no verdict.
    pub threshold: Option<f64>,
    /// The evaluation compares `models` in this part of one flow.
    pub stage: Option<Stage>,
    #[serde(deserialize_with = "input::list")]
    pub models: Vec<ModelRef>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SuiteRun {
    /// The version is `live` (the default), `draft` or a sha.
    pub version: Option<String>,
    /// The run asks recently failing rows first, and stops once the threshold is out of reach.
    #[serde(default)]
    pub fail_fast: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Regrade {
    /// The evaluation's own by default, as they are now. So it is with the other fields.
    #[serde(default, deserialize_with = "input::given_list")]
    evaluator_ids: Option<Vec<String>>,
    /// The judge, written `connection/model`.
    model: Option<String>,
    judge_samples: Option<u32>,
    threshold: Option<f64>,
}

pub async fn create(app: &App, who: &Actor, request: NewEvaluation) -> Result<EvaluationView> {
    start(app, who, &requested(app, who, request).await?, None).await
}

pub async fn requested(app: &App, who: &Actor, request: NewEvaluation) -> Result<Order> {
    who.need(Permission::EvaluationsCreate)?;
    let db = app.db();
    let flows = wanted(request.chatflow_id, request.versions)?;
    let dataset_id =
        input::filled(request.dataset_id).ok_or_else(|| Error::invalid("An evaluation needs a `datasetId`."))?;
    let dataset: Dataset = services::find(&db, who, "Dataset", &dataset_id).await?;
    let name = input::name(input::filled(request.name).or(Some(dataset.name)).as_deref(), "Evaluation")?;
    let threshold = input::threshold(request.threshold.unwrap_or(100.0))?.into();
    if request.stage.is_some() == request.models.is_empty() {
        return Err(Error::invalid("`stage` and `models` go together. Send both or neither."));
    }
    if request.stage.is_some() && request.dataset_as_one_conversation == Some(true) {
        return Err(Error::invalid(
            "A stage cannot be compared over one conversation. Give the cases `history` instead.",
        ));
    }
    Connections::of(app, &db, &who.workspace).await?.check_models(&request.simulator_model)?;
    Ok(Order {
        simulator: request.simulator_model,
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
        gate: Gate { threshold, count: Count::Scores, no_regression: None }.into(),
        reducer: Reducer::new(request.repeats.unwrap_or(1), request.case_threshold).map_err(Error::invalid)?,
        conversation: request.dataset_as_one_conversation.unwrap_or(false),
        ..Order::default()
    })
}

pub async fn run_again(app: &App, who: &Actor, id: &str) -> Result<EvaluationView> {
    start(app, who, &requested_again(app, who, id).await?, None).await
}

pub async fn requested_again(app: &App, who: &Actor, id: &str) -> Result<Order> {
    who.need_any(RUNNERS)?;
    let db = app.db();
    let recipe = repeatable_recipe(&find(app, &db, who, id).await?)?;
    let remaining = catalog::remaining_evaluators(&db, &who.workspace, &recipe.order.evaluator_ids).await?;
    let evaluators = recipe.evaluators.iter().filter(|then| remaining.iter().all(|now| now.id != then.id));
    let mut gone: Vec<String> = evaluators.map(|it| format!("the evaluator {}", it.evaluator.name())).collect();
    if db.find::<Dataset>(&who.workspace, recipe.order.dataset_id.as_deref().unwrap_or_default()).await?.is_none() {
        gone.extend(recipe.dataset_name.map(|name| format!("the dataset {name}")));
    }
    for tested in &recipe.variants {
        if db.find::<ServedFlow>(&who.workspace, &tested.flow_id).await?.is_none() {
            gone.push(format!("the flow {}", tested.flow_name));
        }
    }
    if gone.is_empty() {
        return Ok(recipe.order);
    }
    let gone = input::distinct(gone).join(", and ");
    let message = format!("This cannot be run again, because someone has deleted {gone}. Start a new evaluation.");
    Err(Error { message, ..Error::not_found("It") })
}

pub async fn regrade(app: &App, who: &Actor, id: &str, request: Regrade) -> Result<EvaluationView> {
    start(app, who, &requested_regrade(app, who, id, request).await?, None).await
}

/// The rows are the dataset's as they are now, so that an expected output can be put right.
pub async fn requested_regrade(app: &App, who: &Actor, id: &str, request: Regrade) -> Result<Order> {
    who.need(Permission::EvaluationsCreate).and(who.need(Permission::EvaluationsView))?;
    let db = app.db();
    let source = find(app, &app.db(), who, id).await?;
    if source.status == Status::Running {
        return Err(Error::conflict(ErrorCode::Running, "This run is still going on."));
    }
    if source.summary.as_ref().is_some_and(|summary| summary.stopped_early) {
        return Err(Error::conflict(
            ErrorCode::StoppedEarly,
            "This run failed fast, so most rows have no answer to score.",
        ));
    }
    let was = repeatable_recipe(&source)?.order;
    let threshold = request.threshold.map(input::threshold).transpose()?;
    let mut gate = was.gate.clone().with_threshold(threshold.map_or(was.gate.threshold, f64::from));
    if request.evaluator_ids.as_ref().is_some_and(|ids| was.evaluator_ids.iter().any(|id| !ids.contains(id))) {
        gate.parts.means.clear();
    }
    Ok(Order {
        name: format!("{} (regraded)", was.name.trim_end_matches(" (regraded)")),
        series: if was.regrade_of.is_some() { was.series.clone() } else { format!("regrade:{id}") },
        evaluator_ids: request.evaluator_ids.map_or_else(|| was.evaluator_ids.clone(), input::distinct),
        judge: judge(app, &db, who, None, input::filled(request.model)).await?.or(was.judge.clone()),
        judge_samples: Judge::check_samples(request.judge_samples.unwrap_or(was.judge_samples))
            .map_err(Error::invalid)?,
        gate,
        ungated: was.ungated && threshold.is_none(),
        fail_fast: false,
        regrade_of: Some(source.id),
        ..was
    })
}

pub async fn resume(app: &App, who: &Actor, id: &str) -> Result<EvaluationView> {
    who.need_any(RUNNERS)?;
    let mut run = find(app, &app.db(), who, id).await?;
    run.settings.fail_fast = None;
    let recipe = repeatable_recipe(&run)?;
    check_flows(app, who, &recipe.order).await?;
    view(app, &runs::resume(app, run, recipe).await?).await
}

pub async fn run_suite(app: &App, who: &Actor, flow_id: &str, request: SuiteRun) -> Result<EvaluationView> {
    start(app, who, &requested_suite(app, who, flow_id, request).await?, None).await
}

pub async fn requested_suite(app: &App, who: &Actor, flow_id: &str, request: SuiteRun) -> Result<Order> {
    let flow = catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    who.need_any(RUNNERS)?;
    let version = request.version.as_deref().unwrap_or(LIVE);
    Ok(Order { fail_fast: request.fail_fast, ..suite_order(&flow, version)? })
}

pub async fn start_suite(
    app: &App,
    who: &Actor,
    flow: &ServedFlow,
    version: &str,
    schedule: Option<&Schedule>,
) -> Result<EvaluationView> {
    start(app, who, &suite_order(flow, version)?, schedule).await
}

fn suite_order(flow: &ServedFlow, version: &str) -> Result<Order> {
    Order::of_suite(flow, version)?.need_dataset()
}

async fn start(app: &App, who: &Actor, order: &Order, schedule: Option<&Schedule>) -> Result<EvaluationView> {
    check_flows(app, who, order).await?;
    view(app, &runs::start(app, who, Purpose::Evaluation, order, &[], schedule).await?).await
}

pub async fn check_flows(app: &App, who: &Actor, order: &Order) -> Result<()> {
    for wanted in &order.flows {
        catalog::open_flow(&app.db(), who, &wanted.flow_id, Verb::View).await?;
    }
    Ok(())
}

fn wanted(ids: Vec<String>, mut versions: Vec<String>) -> Result<Vec<FlowVersion>> {
    let is_id =
        |id: &String| (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if ids.is_empty() || !ids.iter().all(is_id) {
        return Err(Error::invalid("`chatflowId` must be a list of one or more flow ids."));
    }
    if versions.is_empty() {
        versions = vec![LIVE.to_owned(); ids.len()];
    }
    if versions.len() != ids.len() {
        return Err(Error::invalid("`versions` needs one entry for each in `chatflowId`."));
    }
    let wanted: Vec<_> =
        ids.into_iter().zip(versions).map(|(flow_id, version)| FlowVersion { flow_id, version }).collect();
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
            connection: catalog::usable_credential(db, who, &id).await?.name,
            name: model.ok_or_else(|| Error::invalid("`credentialId` needs a `model` to grade with."))?,
        },
    };
    Connections::of(app, db, &who.workspace).await?.check_models([&judge])?;
    Ok(Some(judge))
}
