//! What a run would take, for each way of starting one. An estimate needs the rights that the run does.

use evalgate_core::case::Case;
use evalgate_core::estimate::{Estimate, Graders, Workload};
use evalgate_engine::estimate::{Forecast, Variant};
use evalgate_store::Dataset;

use super::checks::{self, NewCheck};
use super::evaluations::start::{self, NewEvaluation, Regrade, SuiteRun};
use super::find;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::services::catalog::{Connections, Reader, Survey, content};
use crate::services::planning::{Order, Recipe, Tested};

/// The rows after these are taken to be like them.
const CASES_READ: u64 = 4096;
const RUNS_READ: u64 = 10;

pub async fn of_evaluation(app: &App, who: &Actor, request: NewEvaluation) -> Result<Estimate> {
    of_order(app, who, &start::requested(app, who, request).await?).await
}

pub async fn of_running_again(app: &App, who: &Actor, id: &str) -> Result<Estimate> {
    of_order(app, who, &start::requested_again(app, who, id).await?).await
}

pub async fn of_regrade(app: &App, who: &Actor, id: &str, request: Regrade) -> Result<Estimate> {
    of_order(app, who, &start::requested_regrade(app, who, id, request).await?).await
}

pub async fn of_suite(app: &App, who: &Actor, flow_id: &str, request: SuiteRun) -> Result<Estimate> {
    of_order(app, who, &start::requested_suite(app, who, flow_id, request).await?).await
}

pub async fn of_check(app: &App, who: &Actor, flow_id: &str, request: NewCheck) -> Result<Estimate> {
    let (_, order, questions) = checks::requested(app, who, flow_id, request).await?;
    estimate(app, who, &order, &questions).await
}

async fn of_order(app: &App, who: &Actor, order: &Order) -> Result<Estimate> {
    start::check_flows(app, who, order).await?;
    estimate(app, who, order, &[]).await
}

async fn estimate(app: &App, who: &Actor, order: &Order, questions: &[Case]) -> Result<Estimate> {
    let db = app.db();
    let (workload, cases, survey) = workload(app, who, order, questions).await?;
    let recipe = Recipe::new(app, &db, who, order, survey).await?;
    let mut runs = db.latest_runs(&who.workspace, &order.related_series(), RUNS_READ).await?;
    runs.extend(db.runs(&who.workspace, RUNS_READ).await?);
    let mut earlier = Vec::new();
    for run in &runs {
        let variants = Recipe::of(run)?.into_iter().flat_map(|recipe| recipe.variants).enumerate();
        earlier.extend(variants.map(|(index, tested)| (run, index, tested)));
    }
    let flows = recipe.variants.iter().map(|tested| content::flow(&tested.content)).collect::<Result<Vec<_>>>()?;
    let variant = |(tested, flow): (&Tested, _)| {
        let mut alike: Vec<_> = earlier.iter().filter(|(_, _, then)| then.flow_id == tested.flow_id).collect();
        alike.sort_by_key(|(_, _, then)| then.content != tested.content);
        let earlier = alike.into_iter().map(|(run, index, _)| (*run, *index)).collect();
        Variant { flow: order.regrade_of.is_none().then_some(flow), earlier }
    };
    let evaluators: Vec<_> = recipe.evaluators.iter().map(|picked| picked.evaluator.clone()).collect();
    let judge = recipe.judge.as_ref();
    let samples = order.judge_samples;
    let stage = order.stage;
    let mut models = Connections::of(app, &db, &who.workspace).await?.models;
    models.simulator.clone_from(&recipe.simulator);
    let forecast = Forecast {
        variants: recipe.variants.iter().zip(&flows).map(variant).collect(),
        graders: Graders { evaluators: &evaluators, judge, samples, stage },
        workload: &workload,
        cases,
        repeats: order.reducer.repeats,
        models: &models,
    };
    Ok(forecast.estimate(Some(&app.store)).await?)
}

/// What the first cases ask for, how many there are in all, and the survey of those that were read.
async fn workload(
    app: &App,
    who: &Actor,
    order: &Order,
    questions: &[Case],
) -> Result<(Workload, u64, Option<Survey>)> {
    let db = app.db();
    let mut workload = Workload::default();
    let Some(id) = &order.dataset_id else {
        questions.iter().for_each(|question| workload.add(question));
        return Ok((workload, questions.len() as u64, None));
    };
    let dataset: Dataset = find(&db, who, "Dataset", id).await?;
    let mut reader = Reader::new(dataset.clone(), order.stage);
    while let Some(page) = reader.next(&db).await? {
        page.iter().for_each(|case| workload.add(case));
        if workload.cases() > CASES_READ {
            return Ok((workload, db.row_count(&dataset).await?, Some(reader.finish())));
        }
    }
    let survey = reader.finish();
    Ok((workload, survey.found.cases, Some(survey)))
}
