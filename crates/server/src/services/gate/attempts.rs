//! Attempts on a gate. Each is recorded as its run starts, and gets its result as the run is concluded.

use evalgate_core::gate::{Gate, ObjectionCode, Verdict};
use evalgate_core::rate::Rate;
use evalgate_core::report::{Status, VariantSummary};
use evalgate_engine::totals;
use evalgate_store::{Attempt, Db, Json, Purpose, Run, ServedFlow, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Suite;
use super::subject::Subject;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::services::flows::{self, versions};
use crate::services::runs::{Grading, Recipe};

const RUNNING: &str = "running";
const STOPPED: &str = "stopped";

/// How a variant did against a mark.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub has_passed: bool,
    pub threshold: f64,
    pub pass_rate: f64,
    pub passed: u64,
    pub failed: u64,
    pub errored: u64,
    /// It stopped once it could not pass. The figures are then only of what it asked, which is no random sample.
    #[serde(default, skip_serializing_if = "evalgate_core::text::is_false")]
    pub stopped_early: bool,
    /// Why it failed, beyond missing the mark.
    pub objections: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateResult {
    pub check_id: String,
    draft_hash: String,
    /// `passed` or `failed`.
    verdict: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    checked_at: String,
}

pub enum State {
    Running,
    Stopped,
    /// Its run is over, and left no result.
    Unsaved,
    Decided(GateResult),
}

/// Where in its run an attempt is to be looked for, and what it is held to.
#[derive(Serialize, Deserialize)]
struct Terms {
    variant: usize,
    baseline: Option<usize>,
    gate: Gate,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttemptView {
    run_id: String,
    run_path: Option<String>,
    draft_hash: String,
    is_current_draft: bool,
    /// `running`, `passed`, `failed`, `stopped` or `unsaved`.
    state: &'static str,
    result: Option<GateResult>,
    author: String,
    created_date: String,
}

impl Outcome {
    /// None if the variant did not get far enough to have one.
    pub fn of(run: &Run, variant: &VariantSummary, gate: &Gate) -> Option<Self> {
        // Live may be so broken that it is stopped. That must not keep its repair from passing.
        let stands_alone =
            run.status == Status::Failed && gate.no_regression.is_none() && variant.scores.pending() == 0;
        let stopped_early =
            run.status == Status::Cancelled && run.settings.fail_fast.is_some() && variant.verdict == Verdict::Failed;
        let counts = gate.counts(variant.cases, variant.scores);
        (run.status == Status::Completed || stands_alone || stopped_early).then(|| Self {
            has_passed: variant.verdict == Verdict::Passed,
            threshold: gate.threshold,
            pass_rate: Rate::of_finished(counts).against(gate.threshold).rounded(1),
            passed: counts.passed,
            failed: counts.failed,
            errored: counts.errored,
            stopped_early,
            objections: (variant.objections.iter())
                .filter(|objection| objection.code != ObjectionCode::Threshold)
                .map(|objection| objection.message.clone())
                .collect(),
        })
    }

    pub fn word(&self) -> &'static str {
        if self.has_passed { "passed" } else { "failed" }
    }

    /// Objections name evaluators and cases.
    pub fn shown_to(mut self, who: &Actor) -> Self {
        if !who.can("evaluators:view") || !who.can("datasets:view") {
            self.objections.clear();
        }
        self
    }
}

impl GateResult {
    pub(super) fn stored(attempt: &Attempt) -> Result<Option<Self>> {
        Ok(attempt.result.as_deref().map(Self::deserialize).transpose()?)
    }

    pub(super) fn shown_to(self, who: &Actor) -> Self {
        Self { outcome: self.outcome.shown_to(who), ..self }
    }
}

/// Records an attempt for each gated flow whose draft the run tests under that gate's own settings.
/// `recipe` must have been made in `tx`, so that what is recorded is what runs.
pub async fn open(app: &App, tx: &Tx, who: &Actor, run: &Run, recipe: &Recipe) -> Result<()> {
    let order = &recipe.order;
    for (variant, tested) in recipe.variants.iter().enumerate() {
        let Some(flow) = tx.find::<ServedFlow>(&who.workspace, &tested.flow_id).await? else { continue };
        let suite = Suite::of(&flow)?;
        if !suite.enabled || flow.draft.as_ref().is_none_or(|draft| draft.content.sha != tested.content.sha) {
            continue;
        }
        let live = tx.live(&flow).await?.filter(|_| suite.no_regression.is_some());
        let baseline = live.as_ref().and_then(|live| recipe.variants.iter().position(|it| it.content.sha == live.sha));
        let (picked, survey) = (&recipe.evaluators, recipe.survey.as_ref());
        let grading =
            Grading::resolve(tx, &flow, Some(&tested.content), picked, survey, suite.judge_model.as_ref()).await?;
        let has_its_settings =
            (&order.dataset_id, order.evaluator_ids.iter().collect(), order.reducer, order.judge_samples)
                == (&suite.dataset_id, suite.evaluator_set(), suite.reducer(), suite.judge_samples);
        // A check has a mark of its own. An evaluation is held to the gate's.
        let has_its_mark = run.purpose != Purpose::Check || order.gate == suite.gate();
        if !(order.is_plain() && has_its_settings && has_its_mark && grading.judge == recipe.judge)
            || live.is_some() != baseline.is_some()
        {
            continue;
        }
        let terms = Terms {
            variant,
            baseline,
            gate: Gate { no_regression: baseline.and(suite.no_regression), ..suite.gate() },
        };
        let attempt = Attempt {
            id: new_id(),
            created: app.now(),
            workspace_id: who.workspace.clone(),
            flow_id: flow.id.clone(),
            number: tx.latest_attempt(&flow).await?.map_or(1, |latest| latest.number + 1),
            run_id: run.id.clone(),
            author: who.label(),
            subject: Json(
                json!({"tested": Subject::now(app, tx, &flow, &tested.content, survey).await?, "terms": terms}),
            ),
            state: RUNNING.to_owned(),
            result: None,
        };
        tx.insert(&attempt).await?;
    }
    Ok(())
}

/// The run's attempts with their results, to be stored in the transaction that stores its end.
pub async fn settled(app: &App, run: &Run) -> Result<Vec<Attempt>> {
    let mut attempts = app.db().attempts_by(run).await?;
    attempts.retain(|attempt| attempt.state == RUNNING);
    for attempt in &mut attempts {
        let Terms { variant, baseline, gate } = Terms::deserialize(&attempt.subject["terms"])?;
        let judged = totals::judge_variant(&app.store, run, variant, baseline, &gate).await?;
        let Some(outcome) = judged.and_then(|judged| Outcome::of(run, &judged, &gate)) else {
            attempt.state = STOPPED.to_owned();
            continue;
        };
        attempt.state = outcome.word().to_owned();
        let (check_id, draft_hash, verdict) = (run.id.clone(), Subject::stored(attempt)?.sha, attempt.state.clone());
        attempt.result =
            Some(Json(json!(GateResult { check_id, draft_hash, verdict, outcome, checked_at: app.now().to_string() })));
    }
    Ok(attempts)
}

pub fn was_stopped(attempt: &Attempt) -> bool {
    attempt.state == STOPPED
}

pub(super) async fn state(db: &Db, attempt: &Attempt) -> Result<State> {
    let mut latest = None;
    if attempt.state == RUNNING {
        if db.is_going(&attempt.run_id).await? {
            return Ok(State::Running);
        }
        // It may have ended since it was read.
        latest = db.find::<Attempt>(&attempt.workspace_id, &attempt.id).await?;
    }
    let attempt = latest.as_ref().unwrap_or(attempt);
    Ok(match GateResult::stored(attempt)? {
        Some(result) => State::Decided(result),
        None if was_stopped(attempt) => State::Stopped,
        None => State::Unsaved,
    })
}

/// The newest first, so that trying until it passes can be seen.
pub async fn list(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<Listing<AttemptView>> {
    let (db, mut views) = (app.db(), Vec::new());
    let flow = flows::open(&db, who, id, "view").await?;
    for attempt in db.attempts(&flow).await? {
        let (state, result) = match state(&db, &attempt).await? {
            State::Running => (RUNNING, None),
            State::Stopped => (STOPPED, None),
            State::Unsaved => ("unsaved", None),
            State::Decided(result) => (result.outcome.word(), Some(result.shown_to(who))),
        };
        let draft_hash = Subject::stored(&attempt)?.sha;
        views.push(AttemptView {
            run_path: versions::run_path(&db, &who.workspace, id, &attempt.run_id).await?,
            run_id: attempt.run_id,
            is_current_draft: flow.draft.as_ref().is_some_and(|draft| draft.content.sha == draft_hash),
            draft_hash,
            state,
            result,
            author: attempt.author,
            created_date: attempt.created.to_string(),
        });
    }
    paging.slice(views)
}
