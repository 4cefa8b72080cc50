//! The Publish check: the same questions to Live and to the draft.

pub mod questions;
pub mod view;

use evalgate_core::case::Case;
use evalgate_core::flow::{InTests, Start};
use evalgate_core::gate::FullGate;
use evalgate_core::reducer::Reducer;
use evalgate_store::{Purpose, Run, ServedFlow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::questions::{LONGEST_QUESTION, Question};
use self::view::{CaseOrder, CheckView, view};
use super::runs;
use super::runs::report::{self, ReportPage, ReportQuery};
use crate::access::Actor;
use crate::app::App;
use crate::paging::Paging;
use crate::permissions::Permission;
use crate::services::catalog::{self, DRAFT, FlowType, Verb, content};
use crate::services::planning::Order;
use crate::{Error, Result, input};

const DEFAULT_COUNT: usize = 4;

/// A request gives at most one of `count`, `questionIds`, `datasetId` and `suite`.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct NewCheck {
    /// How many recent questions: 4 by default.
    pub count: Option<usize>,
    #[serde(deserialize_with = "input::given_list")]
    pub question_ids: Option<Vec<String>>,
    pub dataset_id: Option<String>,
    /// The check runs the test set: the flow's own dataset, evaluators and threshold.
    pub suite: bool,
    /// These typed questions are asked on top of the recent or picked ones.
    #[serde(deserialize_with = "input::list")]
    pub questions: Vec<String>,
    #[serde(deserialize_with = "input::list")]
    pub evaluator_ids: Vec<String>,
    pub threshold: Option<f64>,
    /// The run asks recently failing rows first, and stops once the threshold is out of reach.
    pub fail_fast: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckOverview {
    /// Why no check can be started.
    unavailable: Option<String>,
    /// The recent ones that a check would ask.
    questions: Vec<Question>,
    risky_steps: Vec<RiskyStep>,
    limits: CheckLimits,
    live_empty: bool,
    /// The latest.
    check: Option<CheckView>,
}

/// A step of the draft that has an outside effect.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RiskyStep {
    step: String,
    in_tests: EffectInTests,
}

/// What a test does with a step that has an outside effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum EffectInTests {
    Sent,
    Stubbed,
    Error,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckLimits {
    default_count: usize,
    max_count: usize,
    max_question_length: usize,
}

pub async fn overview(app: &App, who: &Actor, id: &str) -> Result<CheckOverview> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, id, Verb::View).await?;
    let live = db.live(&flow).await?;
    let next = catalog::next_content(&db, &flow).await?.as_ref().map(content::flow).transpose()?;
    let risky_steps = next.iter().flat_map(|next| next.effects()).map(|effect| RiskyStep {
        step: effect.step.to_owned(),
        in_tests: match effect.in_tests {
            InTests::Sent => EffectInTests::Sent,
            InTests::Stubbed => EffectInTests::Stubbed,
            InTests::Refused => EffectInTests::Error,
        },
    });
    let risky_steps = risky_steps.collect();
    let max_count = app.config.check_count_max;
    let default_count = DEFAULT_COUNT.min(max_count);
    Ok(CheckOverview {
        unavailable: start_of_draft(&flow).err().map(|refusal| refusal.message),
        questions: questions::recent(&db, &flow, next.map_or(Start::Chat, |next| next.start), default_count).await?,
        risky_steps,
        limits: CheckLimits { default_count, max_count, max_question_length: LONGEST_QUESTION },
        live_empty: live.is_none(),
        check: match db.last_in_series(&who.workspace, Purpose::Check, id).await? {
            Some(run) => Some(
                view(app, who, &flow, &runs::as_it_is(app, &db, run).await?, CaseOrder::default(), Paging::default())
                    .await?,
            ),
            None => None,
        },
    })
}

fn start_of_draft(flow: &ServedFlow) -> Result<Start> {
    FlowType::of(flow)?.refuse_questions()?;
    Ok(content::flow(&catalog::required_draft(flow)?.content)?.start)
}

pub async fn start(app: &App, who: &Actor, id: &str, request: NewCheck) -> Result<CheckView> {
    let (flow, order, cases) = requested(app, who, id, request).await?;
    view(
        app,
        who,
        &flow,
        &runs::start(app, who, Purpose::Check, &order, &cases, None).await?,
        CaseOrder::default(),
        Paging::default(),
    )
    .await
}

/// The order, with the questions to ask if it has no dataset.
pub async fn requested(app: &App, who: &Actor, id: &str, request: NewCheck) -> Result<(ServedFlow, Order, Vec<Case>)> {
    let flow = catalog::open_flow(&app.db(), who, id, Verb::Update).await?;
    let order = order(&flow, &request)?;
    for (key, is_needed) in [
        (Permission::DatasetsView, order.dataset_id.is_some()),
        (Permission::EvaluatorsView, !order.evaluator_ids.is_empty()),
    ] {
        if is_needed {
            who.need(key)?;
        }
    }
    let start = start_of_draft(&flow)?;
    let mut cases = Vec::new();
    match order.dataset_id {
        Some(_) => content::refuse_dataset(start)?,
        None => {
            cases = gather(app, &flow, start, request).await?.into_iter().filter_map(|question| question.case).collect()
        }
    }
    Ok((flow, order, cases))
}

fn order(flow: &ServedFlow, request: &NewCheck) -> Result<Order> {
    let has_dataset = request.dataset_id.is_some() || request.suite;
    let sources =
        [request.count.is_some(), request.question_ids.is_some(), request.dataset_id.is_some(), request.suite];
    if sources.into_iter().filter(|is_given| *is_given).count() > 1 || (has_dataset && !request.questions.is_empty()) {
        return Err(Error::invalid(
            "Send one of `count`, `questionIds`, `datasetId` and `suite`. Typed `questions` go only with the first two.",
        ));
    }
    if request.fail_fast && !has_dataset {
        return Err(Error::invalid("`failFast` needs a threshold to miss. Send `datasetId` or `suite` with it."));
    }
    let series = flow.id.clone();
    let fail_fast = request.fail_fast;
    let suite = Order { series, beside_live: true, fail_fast, ..Order::of_suite(flow, DRAFT)? };
    if request.suite {
        if request.threshold.is_some() || !request.evaluator_ids.is_empty() {
            return Err(Error::invalid(
                "`suite` brings its own evaluators and threshold. To use others, send `datasetId`.",
            ));
        }
        return suite.need_dataset();
    }
    let is_its_dataset = has_dataset && request.dataset_id == suite.dataset_id;
    let threshold = input::threshold(request.threshold.unwrap_or(100.0))?.into();
    // The rules on tags and means name parts of the suite, which other rows or evaluators may not have.
    let has_its_parts = is_its_dataset && suite.evaluator_ids.iter().all(|id| request.evaluator_ids.contains(id));
    let gate = if has_its_parts { suite.gate.clone() } else { FullGate::from(suite.gate.overall) };
    Ok(Order {
        gate: gate.with_threshold(threshold).comparing(is_its_dataset),
        reducer: if is_its_dataset { suite.reducer } else { Reducer::default() },
        dataset_id: request.dataset_id.clone(),
        evaluator_ids: input::distinct(request.evaluator_ids.clone()),
        ..suite
    })
}

async fn gather(app: &App, flow: &ServedFlow, start: Start, request: NewCheck) -> Result<Vec<Question>> {
    let db = app.db();
    let most = app.config.check_count_max;
    let default_count = DEFAULT_COUNT.min(most.saturating_sub(request.questions.len()));
    let count = request.question_ids.as_ref().map(Vec::len).or(request.count).unwrap_or(default_count);
    if count.saturating_add(request.questions.len()) > most {
        return Err(Error::invalid(format!("A check asks at most {most} questions. For more, use a dataset.")));
    }
    let mut questions = match request.question_ids {
        Some(ids) => questions::picked(&db, flow, ids).await?,
        None => questions::recent(&db, flow, start, count).await?,
    };
    questions::add_mocks(&db, flow, &mut questions).await?;
    for typed in &request.questions {
        questions.push(Question::typed(typed)?);
    }
    if questions.is_empty() {
        return Err(Error::invalid("There are no questions to ask yet. Type some, or choose a dataset."));
    }
    Ok(questions)
}

async fn find(app: &App, flow: &ServedFlow, check_id: &str) -> Result<Run> {
    let run = app.db().run(&flow.workspace_id, check_id).await?;
    let run = run.filter(|run| run.purpose == Purpose::Check && run.series == flow.id);
    runs::as_it_is(app, &app.db(), run.ok_or_else(|| Error::not_found("Check"))?).await
}

pub async fn read(
    app: &App,
    who: &Actor,
    id: &str,
    check_id: &str,
    order: CaseOrder,
    paging: Paging,
) -> Result<CheckView> {
    let flow = catalog::open_flow(&app.db(), who, id, Verb::View).await?;
    view(app, who, &flow, &find(app, &flow, check_id).await?, order, paging).await
}

pub async fn report(app: &App, who: &Actor, id: &str, check_id: &str, query: ReportQuery) -> Result<ReportPage> {
    let flow = catalog::open_flow(&app.db(), who, id, Verb::View).await?;
    who.need(Permission::DatasetsView).and(who.need(Permission::EvaluatorsView))?;
    report::page(app, &find(app, &flow, check_id).await?, query).await
}

pub async fn stop(app: &App, who: &Actor, id: &str, check_id: &str) -> Result<CheckView> {
    let flow = catalog::open_flow(&app.db(), who, id, Verb::Update).await?;
    runs::stop(app, &find(app, &flow, check_id).await?.id).await?;
    view(app, who, &flow, &find(app, &flow, check_id).await?, CaseOrder::default(), Paging::default()).await
}
