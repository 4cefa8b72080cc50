//! Attempts on a gate. Each is recorded as its run starts, and gets its result as the run is concluded.

use evalgate_core::gate::{Count, FullGate, Gate, ObjectionCode, Verdict};
use evalgate_core::rate::Rate;
use evalgate_core::report::{Status, VariantSummary};
use evalgate_core::stored;
use evalgate_engine::totals;
use evalgate_store::{Attempt, Db, Json, Purpose, Run, ServedFlow, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::subject::Subject;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Paging, StreamedListing};
use crate::permissions::Permission;
use crate::services::catalog::{self, RunKind, Suite, Verb};
use crate::services::planning::{self, Recipe};

/// Where an attempt on a gate stands. An attempt that is undecided has `failed`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum AttemptState {
    Running,
    Passed,
    Failed,
    Stopped,
    /// Its run is over, and left no result.
    Unsaved,
}

const RUNNING: &str = AttemptState::Running.into_str();
const STOPPED: &str = AttemptState::Stopped.into_str();

/// How a variant did against a threshold.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateOutcome {
    pub has_passed: bool,
    /// Only Errors were in the way, so the same draft may pass another time.
    #[serde(default, skip_serializing_if = "evalgate_core::text::is_false")]
    pub is_undecided: bool,
    pub threshold: f64,
    /// What `passRate`, `passed`, `failed` and `errored` count. Release 0.1.0 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<Count>,
    pub pass_rate: f64,
    pub passed: u64,
    pub failed: u64,
    pub errored: u64,
    /// It stopped once it could not pass. The figures are then only of what it asked, which is no random sample.
    #[serde(default, skip_serializing_if = "evalgate_core::text::is_false")]
    pub stopped_early: bool,
    /// Why it failed, beyond missing the threshold.
    pub objections: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateResult {
    pub check_id: String,
    pub draft_hash: String,
    /// It is `passed` or `failed`.
    pub verdict: AttemptState,
    #[serde(flatten)]
    pub outcome: GateOutcome,
    pub checked_at: String,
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
    gate: FullGate,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttemptView {
    pub run_id: String,
    run_path: Option<String>,
    run_kind: Option<RunKind>,
    draft_hash: String,
    is_current_draft: bool,
    state: AttemptState,
    result: Option<GateResult>,
    author: String,
    created_date: String,
}

impl GateOutcome {
    /// None if the variant did not get far enough to have one.
    pub(crate) fn of(run: &Run, variant: &VariantSummary, gate: &Gate) -> Option<Self> {
        // Live may be so broken that it is stopped. That must not keep its repair from passing.
        let stands_alone =
            run.status == Status::Failed && gate.no_regression.is_none() && variant.scores.pending() == 0;
        let stopped_early =
            run.status == Status::Cancelled && run.settings.fail_fast.is_some() && variant.verdict == Verdict::Failed;
        let counts = gate.counts(variant.cases, variant.scores);
        (run.status == Status::Completed || stands_alone || stopped_early).then(|| Self {
            has_passed: variant.verdict == Verdict::Passed,
            is_undecided: variant.verdict == Verdict::Undecided,
            threshold: gate.threshold,
            count: Some(gate.count),
            pass_rate: Rate::of_finished(counts).against(gate.threshold).rounded(1),
            passed: counts.passed,
            failed: counts.failed,
            errored: counts.errored,
            stopped_early,
            objections: (variant.objections.iter())
                .filter(|objection| objection.code != ObjectionCode::Threshold)
                .map(|objection| objection.message.clone())
                .chain(unscored_objection(variant))
                .collect(),
        })
    }

    pub fn state(&self) -> AttemptState {
        if self.has_passed { AttemptState::Passed } else { AttemptState::Failed }
    }

    /// Objections name evaluators and cases.
    pub(crate) fn shown_to(mut self, who: &Actor) -> Self {
        if !who.can(Permission::EvaluatorsView) || !who.can(Permission::DatasetsView) {
            self.objections.clear();
        }
        self
    }
}

fn unscored_objection(variant: &VariantSummary) -> Option<String> {
    let cases = evalgate_core::text::count(variant.unscored, "case");
    (variant.unscored > 0 && variant.verdict != Verdict::Passed)
        .then(|| format!("No evaluator scores {cases}. Give each case an evaluator, or add one to the test set."))
}

impl GateResult {
    pub(super) fn stored(attempt: &Attempt) -> Result<Option<Self>> {
        Ok(attempt.result.as_deref().map(stored::from_value).transpose()?)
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
        let revision = recipe.revision().map(str::to_owned);
        let is_draft = flow.draft.as_ref().is_some_and(|draft| draft.content.sha == tested.content.sha);
        if !suite.enabled || !(is_draft || revision.is_some()) {
            continue;
        }
        // A revision is compared with a stored run, and not with another variant.
        let live = tx.live(&flow).await?.filter(|_| suite.no_regression.is_some() && revision.is_none());
        let baseline = live.as_ref().and_then(|live| recipe.variants.iter().position(|it| it.content.sha == live.sha));
        let picked = &recipe.evaluators;
        let survey = recipe.survey.as_ref();
        let its_own = planning::suite_spec(tx, &flow, &suite, Some(&tested.content), picked, survey).await?;
        let has_its_settings =
            (&order.dataset_id, order.evaluator_ids.iter().collect(), order.reducer, order.judge_samples)
                == (&suite.dataset_id, suite.evaluator_set(), suite.reducer(), suite.judge_samples);
        // A check has a threshold of its own. An evaluation is held to the gate's.
        let has_its_mark = (run.purpose != Purpose::Check && revision.is_none()) || order.gate == suite.gate();
        if !(order.is_plain()
            && has_its_settings
            && has_its_mark
            && (&its_own.judge, &its_own.simulator) == (&recipe.judge, &recipe.simulator))
            || live.is_some() != baseline.is_some()
        {
            continue;
        }
        let terms = Terms {
            variant,
            baseline,
            gate: suite.gate().comparing(baseline.is_some() || recipe.baseline_run_id().is_some()),
        };
        let attempt = Attempt {
            id: new_id(),
            created: app.now(),
            workspace_id: who.workspace.clone(),
            flow_id: flow.id.clone(),
            number: tx.latest_attempt(&flow).await?.map_or(1, |latest| latest.number + 1),
            run_id: run.id.clone(),
            author: who.label(),
            revision,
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
        let Terms { variant, baseline, gate } = stored::from_value(&attempt.subject["terms"])?;
        let judged = match attempt.revision {
            // Its run has the gate's own settings, and has been compared with its baseline.
            Some(_) => run.summary.as_ref().and_then(|summary| summary.variants.get(variant).cloned()),
            None => totals::judge_variant(&app.store, run, variant, baseline, &gate).await?,
        };
        let Some(outcome) = judged.and_then(|judged| GateOutcome::of(run, &judged, &gate)) else {
            attempt.state = STOPPED.to_owned();
            continue;
        };
        attempt.state = outcome.state().into_str().to_owned();
        let check_id = run.id.clone();
        let draft_hash = Subject::stored(attempt)?.sha;
        let verdict = outcome.state();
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
pub async fn list(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<StreamedListing<AttemptView>> {
    let flow = catalog::open_flow(&app.db(), who, id, Verb::View).await?;
    let attempts = app.db().scroll_attempts(&flow);
    let draft_hash = flow.draft.map(|draft| draft.0.content.sha);
    let (app, who) = (app.clone(), who.clone());
    paging.stream(attempts, move |attempt| view(app.db(), who.clone(), draft_hash.clone(), attempt)).await
}

pub async fn view(db: Db, who: Actor, current_draft: Option<String>, attempt: Attempt) -> Result<AttemptView> {
    let (state, result) = match state(&db, &attempt).await? {
        State::Running => (AttemptState::Running, None),
        State::Stopped => (AttemptState::Stopped, None),
        State::Unsaved => (AttemptState::Unsaved, None),
        State::Decided(result) => (result.outcome.state(), Some(result.shown_to(&who))),
    };
    let draft_hash = Subject::stored(&attempt)?.sha;
    let run_kind = RunKind::of(&db, &who.workspace, &attempt.run_id).await?;
    Ok(AttemptView {
        run_path: run_kind.map(|kind| kind.path(&attempt.flow_id, &attempt.run_id)),
        run_kind,
        run_id: attempt.run_id,
        is_current_draft: current_draft.as_ref() == Some(&draft_hash),
        draft_hash,
        state,
        result,
        author: attempt.author,
        created_date: attempt.created.to_string(),
    })
}
