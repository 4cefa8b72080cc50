//! Evaluations: a dataset against one or more flows. The command line's runs in the same folder are listed too.

pub mod grid;
pub mod results;
pub mod stages;
pub mod start;
pub mod uploads;

use std::collections::BTreeMap;

use evalgate_core::gate::Verdict;
use evalgate_core::rate::Rate;
use evalgate_core::report::{Status, Summary};
use evalgate_core::score::Counts;
use evalgate_core::stage::Stage;
use evalgate_core::stats::Interval;
use evalgate_store::{Dataset, Db, Purpose, Run, ServedFlow, Upload};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Deleted;
use super::runs::{self, Figures};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Paging, StreamedListing};
use crate::permissions::{Permission, RUNNERS};
use crate::services::catalog::{self, Connections, DRAFT, Picked, Survey, Verb};
use crate::services::planning::{Order, Recipe};
use crate::{Error, Result, input};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvaluationView {
    pub id: String,
    pub name: String,
    pub version: u32,
    pub status: EvaluationStatus,
    pub stop_reason: Option<String>,
    /// An evaluation has a verdict once it has ended.
    pub verdict: Option<Verdict>,
    /// The pass rate pools all scores that were planned, of every variant under test, from 0 to 100 with two decimals. It
    /// is there once the evaluation has ended. `figures` has each variant on its own.
    pub pass_rate: Option<f64>,
    /// `cases` and `interval` describe the variant under test, or the last of several, once the evaluation has ended.
    pub cases: Option<Counts>,
    pub interval: Option<Interval>,
    /// Each variant has its figures, once the evaluation has ended.
    #[serde(default)]
    #[schema(required)]
    pub figures: Vec<Figures>,
    /// `total` and `completed` count executions.
    pub total: u64,
    pub completed: u64,
    pub dataset_id: Option<String>,
    pub dataset_name: Option<String>,
    /// This list, `chatflowName` and `chatflowSha` have one item for each variant.
    pub chatflow_id: Vec<String>,
    pub chatflow_name: Vec<String>,
    pub chatflow_sha: Vec<String>,
    pub evaluator_ids: Vec<String>,
    pub judge: Option<String>,
    pub stage: Option<Stage>,
    /// The evaluation whose stored answers were scored.
    pub regrade_of: Option<String>,
    /// It stopped once it could not pass, so it has no `passRate` or `interval`.
    pub stopped_early: bool,
    /// Filters left some of the suite's cases out.
    #[serde(default)]
    #[schema(required)]
    pub partial: bool,
    /// These say what was tested, such as the `commit` and the `branch`.
    #[serde(default)]
    #[schema(required)]
    pub labels: BTreeMap<String, String>,
    /// The revision of an application that a command line ran for the gate.
    #[serde(default)]
    pub revision: Option<String>,
    /// Who sent this run of a command line to the server.
    #[serde(default)]
    pub uploaded_by: Option<String>,
    /// It is null for a run of the command line.
    pub author: Option<String>,
    pub run_date: String,
    pub created_date: String,
}

/// A run's status, in the words of the routes for evaluations.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum EvaluationStatus {
    Pending,
    Completed,
    Cancelled,
    Error,
}

impl From<Status> for EvaluationStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Running => Self::Pending,
            Status::Completed => Self::Completed,
            Status::Cancelled => Self::Cancelled,
            Status::Interrupted | Status::Failed => Self::Error,
        }
    }
}

#[derive(Deserialize, IntoParams)]
pub struct KindFilter {
    /// With true the list has only the evaluations that compare a stage, and with false only the others.
    stage: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct EvaluationVersions {
    /// The oldest first.
    versions: Vec<EvaluationVersion>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvaluationVersion {
    id: String,
    run_date: String,
    version: u32,
    branch: Option<String>,
    /// The figures are those of its last variant, if the run is complete.
    figures: Option<Figures>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outdated {
    is_outdated: bool,
    changed: Vec<OutdatedPart>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum OutdatedPart {
    Dataset,
    Evaluators,
    Flows,
    Connections,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvaluationDeletion {
    #[serde(deserialize_with = "input::list")]
    ids: Vec<String>,
    is_delete_all_version: Option<bool>,
}

async fn find(app: &App, db: &Db, who: &Actor, id: &str) -> Result<Run> {
    let run = db.run(&who.workspace, id).await?.filter(|run| run.purpose != Purpose::Check);
    runs::as_it_is(app, db, run.ok_or_else(|| Error::not_found("Evaluation"))?).await
}

pub async fn viewable(app: &App, who: &Actor, id: &str) -> Result<Run> {
    who.need(Permission::EvaluationsView)?;
    find(app, &app.db(), who, id).await
}

fn own_recipe(run: &Run) -> Result<Recipe> {
    Recipe::of(run)?
        .ok_or_else(|| Error::conflict(ErrorCode::LocalRun, "The command line made this run, and only it can do that."))
}

/// The recipe of a run whose flows the server can ask again.
fn repeatable_recipe(run: &Run) -> Result<Recipe> {
    let recipe = own_recipe(run)?;
    if recipe.revision().is_some() {
        let message = "A command line ran this revision. To run it again, use `evalgate check --revision`.";
        return Err(Error::conflict(ErrorCode::LocalRun, message));
    }
    Ok(recipe)
}

pub async fn list(
    app: &App,
    who: &Actor,
    filter: KindFilter,
    paging: Paging,
) -> Result<StreamedListing<EvaluationView>> {
    listing(app, who, None, filter.stage, paging).await
}

pub async fn list_suite_runs(
    app: &App,
    who: &Actor,
    flow_id: &str,
    paging: Paging,
) -> Result<StreamedListing<EvaluationView>> {
    catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    listing(app, who, Some(&Order::suite_series(flow_id)), None, paging).await
}

async fn listing(
    app: &App,
    who: &Actor,
    series: Option<&str>,
    is_stage: Option<bool>,
    paging: Paging,
) -> Result<StreamedListing<EvaluationView>> {
    who.need(Permission::EvaluationsView)?;
    let found = app.db().scroll_evaluations(&who.workspace, series, is_stage);
    let app = app.clone();
    let view = move |run| {
        let app = app.clone();
        async move { view(&app, &runs::as_it_is(&app, &app.db(), run).await?).await }
    };
    paging.stream(found, view).await
}

/// Without its results.
pub async fn overview(app: &App, who: &Actor, id: &str) -> Result<EvaluationView> {
    view(app, &viewable(app, who, id).await?).await
}

pub async fn list_versions(app: &App, who: &Actor, id: &str) -> Result<EvaluationVersions> {
    let (found, _) = app.db().evaluations(&who.workspace, Some(&viewable(app, who, id).await?.series), None).await?;
    let version = |mut run: Run| EvaluationVersion {
        run_date: run.created.to_string(),
        version: run.version,
        branch: run.settings.labels.remove("branch"),
        figures: (run.summary.as_ref().filter(|_| run.status == Status::Completed))
            .and_then(|summary| Figures::of_all(summary, run.settings.first_is_baseline).pop()),
        id: run.id,
    };
    Ok(EvaluationVersions { versions: found.into_iter().rev().map(version).collect() })
}

pub async fn is_outdated(app: &App, who: &Actor, id: &str) -> Result<Outdated> {
    let db = app.db();
    let recipe = own_recipe(&viewable(app, who, id).await?)?;
    let workspace = &who.workspace;
    let dataset = db.find::<Dataset>(workspace, recipe.order.dataset_id.as_deref().unwrap_or_default()).await?;
    let has_same_cases = match dataset.zip(recipe.survey) {
        Some((dataset, then)) => {
            then.describes(&dataset) || Survey::of(app, &db, dataset).await?.found.hash == then.found.hash
        }
        None => false,
    };
    let mut has_same_flows = true;
    // Running a regrade again would score the same answers, whatever has become of the flows.
    for tested in
        recipe.variants.iter().filter(|_| recipe.order.regrade_of.is_none() && recipe.order.submitted.is_none())
    {
        has_same_flows &= match db.find::<ServedFlow>(workspace, &tested.flow_id).await? {
            Some(flow) if flow.draft.is_none() && tested.version == DRAFT => {
                db.live(&flow).await?.is_some_and(|live| live.sha == tested.content.sha)
            }
            Some(flow) => catalog::content_at(&db, &flow, &tested.version).await?.sha == tested.content.sha,
            None => false,
        };
    }
    let picked = catalog::remaining_evaluators(&db, workspace, &recipe.order.evaluator_ids).await?;
    let connections =
        Connections::of(app, &db, workspace).await?.models.identities(recipe.connections.keys().map(String::as_str));
    let substance = |picked: &Picked| picked.evaluator.substance();
    let parts = [
        (OutdatedPart::Dataset, has_same_cases),
        (OutdatedPart::Evaluators, picked.iter().map(substance).eq(recipe.evaluators.iter().map(substance))),
        (OutdatedPart::Flows, has_same_flows),
        (OutdatedPart::Connections, connections == recipe.connections),
    ];
    let changed: Vec<_> = parts.into_iter().filter_map(|(part, is_same)| (!is_same).then_some(part)).collect();
    Ok(Outdated { is_outdated: !changed.is_empty(), changed })
}

pub async fn cancel(app: &App, who: &Actor, id: &str) -> Result<EvaluationView> {
    who.need_any(RUNNERS)?;
    own_recipe(&find(app, &app.db(), who, id).await?)?;
    runs::stop(app, id).await?;
    view(app, &find(app, &app.db(), who, id).await?).await
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    delete_many(app, who, EvaluationDeletion { ids: vec![id.to_owned()], is_delete_all_version: None }).await
}

pub async fn delete_many(app: &App, who: &Actor, request: EvaluationDeletion) -> Result<Deleted> {
    who.need(Permission::EvaluationsDelete)?;
    for run in deletable(app, &app.db(), who, &request).await? {
        runs::stop(app, &run.id).await?;
    }
    let tx = app.begin().await?;
    let runs = deletable(app, &tx, who, &request).await?;
    for run in &runs {
        tx.discard_run(run).await?;
    }
    tx.commit().await?;
    app.discarded.notify_one();
    Ok(Deleted { affected: runs.len() as u64 })
}

async fn deletable(app: &App, db: &Db, who: &Actor, request: &EvaluationDeletion) -> Result<Vec<Run>> {
    let mut chosen = BTreeMap::new();
    for id in &request.ids {
        let run = find(app, db, who, id).await?;
        let versions = match request.is_delete_all_version {
            Some(true) => db.evaluations(&who.workspace, Some(&run.series), None).await?.0,
            _ => vec![run],
        };
        chosen.extend(versions.into_iter().map(|run| (run.id.clone(), run.with_true_status(&app.config.data_dir))));
    }
    for run in chosen.values() {
        if !db.attempts_by(run).await?.is_empty() {
            let message =
                format!("Version {} of {} was an attempt on a gate, and is kept as evidence.", run.version, run.name);
            return Err(Error::conflict(ErrorCode::Evidence, message));
        }
        if run.purpose == Purpose::Suite && run.status == Status::Running {
            return Err(Error::conflict(
                ErrorCode::Running,
                "The command line is still running this. Stop it there first.",
            ));
        }
    }
    Ok(chosen.into_values().collect())
}

async fn view(app: &App, run: &Run) -> Result<EvaluationView> {
    let recipe = Recipe::of(run)?;
    let (total, completed) = runs::report::progress(app, run).await?;
    let variants = || recipe.iter().flat_map(|recipe| &recipe.variants);
    let pass_rate = |summary: &Summary| {
        let mut scores = Counts::default();
        summary
            .variants
            .iter()
            .skip(run.settings.first_is_baseline.into())
            .for_each(|variant| scores += variant.scores);
        if run.settings.ungated {
            scores.total -= summary.variants.iter().map(|it| it.unscored * u64::from(summary.repeats)).sum::<u64>();
        }
        let is_scored = scores.total > 0 && recipe.as_ref().is_none_or(Recipe::has_evaluators);
        is_scored.then(|| Rate::new(scores.passed, scores.total).against(summary.gate.threshold).rounded(2))
    };
    let stopped_early = run.summary.as_ref().is_some_and(|summary| summary.stopped_early);
    let tested = run.summary.as_ref().and_then(|summary| summary.variants.last());
    Ok(EvaluationView {
        id: run.id.clone(),
        name: run.name.clone(),
        version: run.version,
        status: run.status.into(),
        stop_reason: run.stop_reason.clone(),
        verdict: run.summary.as_ref().filter(|_| !run.settings.ungated).map(|summary| summary.verdict),
        pass_rate: run.summary.as_ref().filter(|_| !stopped_early).and_then(pass_rate),
        figures: run.summary.iter().flat_map(|it| Figures::of_all(it, run.settings.first_is_baseline)).collect(),
        regrade_of: run.settings.regrade_of.clone(),
        stopped_early,
        partial: run.settings.is_partial(),
        labels: run.settings.labels.clone(),
        revision: recipe.as_ref().and_then(Recipe::revision).map(str::to_owned),
        uploaded_by: match recipe {
            None => app.db().find::<Upload>(&run.workspace_id, &run.id).await?.map(|upload| upload.author),
            Some(_) => None,
        },
        cases: tested.map(|variant| variant.cases),
        interval: tested.and_then(|variant| variant.interval),
        total,
        completed,
        dataset_id: recipe.as_ref().and_then(|recipe| recipe.order.dataset_id.clone()),
        dataset_name: recipe.as_ref().and_then(|recipe| recipe.dataset_name.clone()),
        chatflow_id: variants().map(|tested| tested.flow_id.clone()).collect(),
        chatflow_name: variants().map(|tested| tested.flow_name.clone()).collect(),
        chatflow_sha: variants().map(|tested| tested.content.sha.clone()).collect(),
        evaluator_ids: recipe.iter().flat_map(|recipe| recipe.order.evaluator_ids.clone()).collect(),
        stage: run.settings.stage,
        judge: recipe.as_ref().and_then(|recipe| recipe.judge.clone()).map(String::from),
        author: recipe.as_ref().map(|recipe| recipe.author.clone()),
        run_date: run.created.to_string(),
        created_date: run.created.to_string(),
    })
}
