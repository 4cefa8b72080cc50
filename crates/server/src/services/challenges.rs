//! Says how an application that is surely bad would do against a flow's suite.

use std::sync::Arc;

use evalgate_core::challenge::{ChallengeReport, Surroundings};
use evalgate_core::flow::Blueprint;
use evalgate_engine::Grader;
use evalgate_engine::challenge::{Challenge, Examiner, Sample};
use evalgate_store::Dataset;
use serde::Serialize;
use utoipa::ToSchema;

use super::catalog::{self, Connections, Reader, Suite, Verb};
use super::planning::{self, Order};
use super::usage::{self, Payer, Purpose};
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::permissions::{Permission, RUNNERS};

/// Someone waits for the reply, so a challenge takes only the first cases.
const MOST_CASES: usize = 1000;
const MOST_JUDGED_CASES: usize = 20;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChallengeView {
    #[serde(flatten)]
    report: ChallengeReport,
    /// It is there if evaluators that call a model were not asked, and were taken to pass.
    judging: Option<Judging>,
}

/// What asking those evaluators would take.
#[derive(Serialize, ToSchema)]
#[schema(as = ChallengeJudging)]
pub struct Judging {
    cases: u64,
    /// It makes at most this many calls.
    calls: u64,
}

pub async fn by_rules(app: &App, who: &Actor, flow_id: &str) -> Result<ChallengeView> {
    challenge(app, who, flow_id, false).await
}

pub async fn with_judges(app: &App, who: &Actor, flow_id: &str) -> Result<ChallengeView> {
    who.need_any(RUNNERS)?;
    challenge(app, who, flow_id, true).await
}

async fn challenge(app: &App, who: &Actor, flow_id: &str, asks_models: bool) -> Result<ChallengeView> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, flow_id, Verb::View).await?;
    who.need(Permission::DatasetsView).and(who.need(Permission::EvaluatorsView))?;
    let suite = Suite::of(&flow)?;
    let dataset_id = Order::of_suite(&flow, catalog::DRAFT)?.need_dataset()?.dataset_id.unwrap_or_default();
    let mut reader = Reader::new(super::find::<Dataset>(&db, who, "Dataset", &dataset_id).await?, None);
    let most = if asks_models { MOST_JUDGED_CASES } else { MOST_CASES };
    let mut samples = Vec::new();
    let mut bytes = 0;
    let mut is_partial = false;
    while let Some(page) = reader.next(&db).await? {
        is_partial = samples.len() + page.len() > most || bytes > evalgate_core::limits::get().transcript_bytes.max;
        bytes += serde_json::to_vec(&page)?.len();
        samples.extend(page.into_iter().map(|case| Sample { case: Arc::new(case), stored: Vec::new() }));
        if is_partial {
            break;
        }
    }
    samples.truncate(most);

    let picked = catalog::pick_evaluators(&db, &who.workspace, &suite.evaluator_ids).await?;
    let tested = catalog::next_content(&db, &flow).await?;
    let spec = planning::suite_spec(&db, &flow, &suite, tested.as_ref(), &picked, Some(&reader.finish())).await?;
    let surroundings =
        spec.variants.first().map(|it| Surroundings::of(&it.flow, Arc::new(Blueprint::new(&it.flow, None))));
    let grader =
        Grader { evaluators: spec.evaluators, judge: spec.judge, judge_samples: spec.judge_samples, folders: None };
    let models = Connections::of(app, &db, &who.workspace).await?.models;
    let examiner = Examiner {
        grader: &grader,
        models: &models,
        surroundings: surroundings.unwrap_or_default(),
        timeout: app.config.timeout,
        concurrency: app.config.run_concurrency,
        asks_models,
    };
    let mut challenge = Challenge::new(examiner, spec.gate, false);
    samples.iter().for_each(|sample| challenge.preview(sample));
    for some in samples.chunks(MOST_JUDGED_CASES) {
        challenge.grade(some).await;
        tokio::task::yield_now().await;
    }
    let payer = Payer { workspace: &who.workspace, flow_id: &flow.id, flow_name: &flow.name };
    usage::charge(app, payer, Purpose::Judge, std::mem::take(&mut challenge.spent)).await;

    let calls = |sample: &Sample| {
        let evaluators = grader.evaluators.iter().chain(sample.case.all_evaluators());
        evaluators.map(|it| u64::from(it.calls_per_answer(grader.judge_samples))).sum::<u64>()
    };
    let judging = (!asks_models && samples.iter().any(|sample| calls(sample) > 0)).then(|| Judging {
        cases: samples.len().min(MOST_JUDGED_CASES) as u64,
        calls: samples.iter().take(MOST_JUDGED_CASES).map(calls).sum::<u64>()
            * u64::from(Challenge::answers_per_case(false)),
    });
    Ok(ChallengeView { report: challenge.finish(is_partial), judging })
}
