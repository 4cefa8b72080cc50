//! A check as a caller may see it: Live beside the draft.

use evalgate_core::rate::Rate;
use evalgate_core::report::{CaseResults, Status, Summary, VariantSummary};
use evalgate_core::score::{self, Counts};
use evalgate_core::stats::{Change, Difference, Interval};
use evalgate_core::summary::Digest;
use evalgate_core::trail::Phase;
use evalgate_engine::totals;
use evalgate_store::{Db, Run, ServedFlow};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::Actor;
use crate::app::App;
use crate::paging::Paging;
use crate::permissions::Permission;
use crate::services::gate::GateOutcome;
use crate::services::gate::attempts::AttemptState;
use crate::services::planning::Recipe;
use crate::services::runs::Figures;
use crate::{Error, Result};

const SHOWN_CHARACTERS: usize = 4000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckView {
    pub id: String,
    pub status: CheckStatus,
    pub stop_reason: Option<String>,
    pub error: Option<String>,
    /// `total` and `completed` count questions.
    pub total: u64,
    pub completed: u64,
    pub draft_hash: String,
    pub draft_changed: bool,
    pub matches_publish_gate: bool,
    pub dataset_id: Option<String>,
    /// The first 200, unless `page` and `limit` say otherwise. Failing fast, only those that were asked.
    pub cases: Vec<CheckCase>,
    pub summary: CheckSummary,
    /// Live has its figures first, if it was asked, and the draft last.
    #[serde(default)]
    #[schema(required)]
    pub figures: Vec<Figures>,
    /// It is null until a dataset check is done.
    pub verdict: Option<CheckVerdict>,
    /// The draft against Live, case by case, once it is done.
    pub comparison: Option<CheckComparison>,
    /// Settings that may not do what their author expects. They quote evaluators and cases, so not everyone gets them.
    #[serde(default)]
    #[schema(required)]
    pub notes: Vec<String>,
    pub created_date: String,
}

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct CaseOrder {
    /// Once the check has ended, the cases that the draft did not pass come first, and those not asked are left out.
    #[serde(default)]
    failures_first: bool,
}

/// A run's status, in the words of the routes for checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum CheckStatus {
    Running,
    Done,
    Stopped,
    Failed,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CheckVerdict {
    /// It is `passed` or `failed`.
    pub result: AttemptState,
    #[serde(flatten)]
    pub outcome: GateOutcome,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckComparison {
    /// This says how the draft did against Live.
    pub verdict: Change,
    pub p_value: Option<f64>,
    pub difference: Option<Difference>,
    pub regressed: u64,
    pub fixed: u64,
    /// Where they began, the most regressions first.
    pub groups: Vec<FlipGroup>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlipGroup {
    pub began_at: Phase,
    pub regressed: usize,
    pub fixed: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CheckCase {
    pub question: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    pub live: Option<CheckSide>,
    pub draft: Option<CheckSide>,
    /// The two answers are the same, apart from letter case and spacing.
    pub same: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckSide {
    /// No evaluator scores this case.
    #[serde(default)]
    #[schema(required)]
    pub is_unscored: bool,
    pub text: String,
    pub error: Option<String>,
    pub tokens: Option<u64>,
    pub ms: u64,
    pub estimated_cost_usd: Option<f64>,
    pub scores: Vec<SideScore>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SideScore {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub result: score::Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckSummary {
    pub ran: u64,
    pub same: u64,
    pub changed: u64,
    pub errors: u64,
    pub live_tokens: Option<u64>,
    pub draft_tokens: Option<u64>,
    pub live_median_ms: Option<u64>,
    pub draft_median_ms: Option<u64>,
    pub scores: BothScores,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct BothScores {
    pub live: Option<SideScores>,
    pub draft: Option<SideScores>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SideScores {
    pub passed: u64,
    pub failed: u64,
    pub errored: u64,
    /// It is null while nothing is scored.
    pub pass_rate: Option<f64>,
    /// The same by cases, which is what the interval is over.
    pub cases: Counts,
    pub interval: Option<Interval>,
}

impl SideScores {
    fn of(variant: &VariantSummary, recipe: &Recipe) -> Self {
        let is_scored = recipe.has_evaluators() && variant.scores.pending() < variant.scores.total;
        let scores = if is_scored { variant.scores } else { Counts::default() };
        let Counts { passed, failed, errored, .. } = scores;
        let pass_rate = is_scored.then(|| Rate::of_finished(scores).against(recipe.order.gate.threshold).rounded(1));
        let interval = variant.interval.filter(|_| is_scored);
        Self { passed, failed, errored, pass_rate, cases: variant.cases, interval }
    }
}

pub(super) async fn view(
    app: &App,
    who: &Actor,
    flow: &ServedFlow,
    run: &Run,
    order: CaseOrder,
    paging: Paging,
) -> Result<CheckView> {
    let db = app.db();
    let page = paging.page_or_first(200)?;
    let totals = totals::summary(&app.store, run).await?;
    let recipe = Recipe::of(run)?.ok_or_else(|| Error::not_found("Check"))?;
    let (draft, tested) =
        totals.variants.last().zip(recipe.variants.last()).ok_or_else(|| Error::not_found("Check"))?;
    let outcome = GateOutcome::of(run, draft, &run.settings.gate).filter(|_| run.summary.is_some());
    let status = match run.status {
        Status::Running => CheckStatus::Running,
        _ if outcome.is_some() => CheckStatus::Done,
        Status::Cancelled => CheckStatus::Stopped,
        _ => CheckStatus::Failed,
    };
    let summary = summarize(&db, run, &recipe, &totals).await?;
    let is_worst_first = order.failures_first && run.status != Status::Running;
    let positions = match run.settings.fail_fast {
        _ if is_worst_first => db.positions_worst_first(run, totals.variants.len() - 1, page).await?,
        Some(_) if run.status != Status::Completed => db.positions_asked(run, page).await?,
        _ => (page.offset..page.offset + page.limit).collect(),
    };
    let mut shown = db.results_at(run, &positions).await?;
    shown.sort_by_key(|results| positions.iter().position(|position| *position == results.position));
    let paired = draft.baseline.as_ref().filter(|paired| outcome.is_some() && paired.pairs.total() > 0);
    Ok(CheckView {
        id: run.id.clone(),
        status,
        stop_reason: run.stop_reason.clone().filter(|_| status != CheckStatus::Failed),
        error: run.stop_reason.clone().filter(|_| status == CheckStatus::Failed),
        total: run.settings.cases,
        completed: summary.ran,
        draft_hash: tested.content.sha.clone(),
        draft_changed: flow.draft.as_ref().is_none_or(|draft| draft.content.sha != tested.content.sha),
        matches_publish_gate: !db.attempts_by(run).await?.is_empty(),
        dataset_id: recipe.order.dataset_id.clone(),
        cases: shown.iter().map(|results| case(who, run, &recipe, results)).collect(),
        summary,
        figures: Figures::of_all(&totals, run.settings.first_is_baseline),
        notes: if who.can(Permission::EvaluatorsView) && who.can(Permission::DatasetsView) {
            totals.notes.clone()
        } else {
            Vec::new()
        },
        comparison: paired.map(|it| CheckComparison {
            verdict: it.verdict,
            p_value: it.p_value,
            difference: it.difference,
            regressed: it.pairs.regressed,
            fixed: it.pairs.fixed,
            groups: (it.groups.iter())
                .map(|it| FlipGroup { began_at: it.began_at, regressed: it.regressed.len(), fixed: it.fixed.len() })
                .collect(),
        }),
        verdict: (outcome.filter(|_| recipe.order.dataset_id.is_some()))
            .map(|outcome| CheckVerdict { result: outcome.state(), outcome: outcome.shown_to(who) }),
        created_date: run.created.to_string(),
    })
}

fn case(who: &Actor, run: &Run, recipe: &Recipe, results: &CaseResults) -> CheckCase {
    let sees_case = recipe.order.dataset_id.is_none() || who.can(Permission::DatasetsView);
    let sees_evaluators = who.can(Permission::EvaluatorsView);
    let start = |text: &str| text.chars().take(SHOWN_CHARACTERS).collect::<String>();
    let shown = |variant: usize| results.representative(variant, &run.settings.reducer);
    let draft = shown(results.variants.len() - 1);
    let live = run.settings.first_is_baseline.then(|| shown(0)).flatten();
    let [live_mark, draft_mark] = [live, draft].map(|side| side.and_then(|side| Digest::from(side).answer_mark));
    let [live, draft] = [live, draft].map(|side| {
        let execution = side?;
        let scores = execution.scores.iter().enumerate().map(|(index, score)| SideScore {
            id: recipe.evaluators.get(index).map(|picked| picked.id.clone()).filter(|_| sees_evaluators),
            name: sees_evaluators.then(|| score.name.clone()),
            result: score.result,
            // A message quotes what was looked for, which is often the expected answer.
            message: score.message.clone().filter(|_| sees_evaluators && sees_case),
        });
        Some(CheckSide {
            is_unscored: execution.outcome() == score::Outcome::Unscored,
            text: execution.output.as_deref().map(start).unwrap_or_default(),
            error: execution.failure.as_ref().map(|failure| failure.message.clone()),
            tokens: execution.spent().total_tokens(),
            ms: execution.latency_ms,
            estimated_cost_usd: execution.spent().cost_usd,
            scores: scores.collect(),
        })
    });
    CheckCase {
        question: if sees_case {
            start(if results.case.is_conversation() { results.case.opening() } else { &results.case.input })
        } else {
            String::new()
        },
        expected: results.case.expected.as_deref().filter(|_| sees_case).map(start),
        same: (live.is_some() && draft.is_some()).then_some(live_mark.is_some() && live_mark == draft_mark),
        live,
        draft,
    }
}

async fn summarize(db: &Db, run: &Run, recipe: &Recipe, totals: &Summary) -> Result<CheckSummary> {
    let mut summary = CheckSummary::default();
    let mut position = 0;
    let mut latencies = vec![Vec::new(); totals.variants.len()];
    while let Some(page) = db.next_digests(run, &mut position).await? {
        for case in page.iter().filter(|case| case.variants.iter().all(|side| side.len() as u32 == totals.repeats)) {
            for (latencies, repeats) in latencies.iter_mut().zip(&case.variants) {
                latencies.extend(repeats.iter().filter_map(|digest| digest.latency_ms));
            }
            let marks: Vec<Option<u64>> = case.variants.iter().flatten().map(|digest| digest.answer_mark).collect();
            let is_same = case.variants.len() > 1 && marks.iter().all(|mark| *mark == marks[0]);
            summary.ran += 1;
            if marks.contains(&None) {
                summary.errors += 1;
            } else if is_same {
                summary.same += 1;
            } else {
                summary.changed += 1;
            }
        }
    }
    let mut sides = totals.variants.iter().zip(latencies).rev().map(|(variant, latencies)| {
        (variant.usage.total_tokens(), median(latencies), Some(SideScores::of(variant, recipe)))
    });
    (summary.draft_tokens, summary.draft_median_ms, summary.scores.draft) = sides.next().unwrap_or_default();
    (summary.live_tokens, summary.live_median_ms, summary.scores.live) = sides.next().unwrap_or_default();
    Ok(summary)
}

fn median(mut values: Vec<u64>) -> Option<u64> {
    values.sort_unstable();
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}
