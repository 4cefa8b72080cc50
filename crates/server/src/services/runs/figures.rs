//! A variant's results as every page shows them, so that no two figures count in different ways.

use evalgate_core::gate::{Count, Verdict};
use evalgate_core::rate::Rate;
use evalgate_core::reliability::Reliability;
use evalgate_core::report::{Status, Summary, VariantSummary};
use evalgate_core::score::Counts;
use evalgate_core::stats::Interval;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub variant: String,
    /// The variant ran only to be compared with.
    pub is_baseline: bool,
    /// It is null while the run goes on, if nothing was scored, and if the run only compares.
    pub verdict: Option<Verdict>,
    /// The one of `cases` and `scores` that the threshold is held against. It is null if nothing was scored.
    pub counted: Option<Share>,
    pub cases: Option<Share>,
    pub scores: Option<Share>,
    /// The interval is that of `cases`, once the run is complete.
    pub interval: Option<Interval>,
    /// Only a complete run with repeats has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reliability: Option<Reliability>,
    /// The remaining fields count cases, and no case is in two of them.
    pub failed: u64,
    pub errors: u64,
    /// No evaluator scores these. They count against a threshold, and are left out of a stage's shares.
    pub unscored: u64,
    /// These have not been asked, and are left out of every share.
    pub unasked: u64,
}

/// How many passed, of those that have finished.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[schema(as = PassedShare)]
pub struct Share {
    pub unit: Count,
    pub passed: u64,
    pub total: u64,
    /// It has one decimal, and is never rounded up to the threshold.
    pub percent: f64,
}

impl Figures {
    pub fn of_all(summary: &Summary, first_is_baseline: bool) -> Vec<Self> {
        let figures = |(index, variant)| Self::of(summary, variant, first_is_baseline && index == 0);
        summary.variants.iter().enumerate().map(figures).collect()
    }

    fn of(summary: &Summary, variant: &VariantSummary, is_baseline: bool) -> Self {
        let finished = |counts: Counts| counts.total - counts.pending();
        let is_scored = variant.unscored < finished(variant.cases);
        let left_out = if summary.stage.is_some() { variant.unscored } else { 0 };
        let share = |unit: Count, counts: Counts, left_out: u64| {
            let total = finished(counts).saturating_sub(left_out);
            let percent = Rate::new(counts.passed, total).against(summary.gate.threshold).rounded(1);
            is_scored.then_some(Share { unit, passed: counts.passed, total, percent })
        };
        let cases = share(Count::Cases, variant.cases, left_out);
        let scores = share(Count::Scores, variant.scores, left_out * u64::from(summary.repeats));
        let interval = variant.metrics.as_ref().map_or(variant.interval, |metrics| metrics.accuracy_interval);
        let has_verdict = is_scored && !is_baseline && !summary.ungated && summary.status != Status::Running;
        Self {
            variant: variant.name.clone(),
            is_baseline,
            verdict: has_verdict.then_some(variant.verdict),
            counted: if summary.gate.count == Count::Cases || summary.ungated { cases } else { scores },
            cases,
            scores,
            interval: interval.filter(|_| is_scored && variant.cases.pending() == 0),
            reliability: variant.reliability.clone().filter(|_| is_scored),
            failed: variant.cases.failed,
            errors: variant.cases.errored.saturating_sub(variant.unscored),
            unscored: variant.unscored,
            unasked: variant.cases.pending(),
        }
    }
}
