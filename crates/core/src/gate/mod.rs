//! The rule that a run must meet.

mod parts;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::parts::{FullGate, PartRules};
#[allow(deprecated)]
pub use crate::compat::MISSED_MARK;
use crate::score::Counts;
use crate::stats::{Change, Pairs};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct Gate {
    /// The percentage that must pass. It is 100 by default.
    #[serde(default = "Gate::full_marks")]
    #[schema(minimum = 0, maximum = 100)]
    pub threshold: f64,
    #[serde(default)]
    pub count: Count,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_regression: Option<NoRegression>,
}

crate::checked_when_read!(Gate);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Count {
    #[default]
    Cases,
    Scores,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum NoRegression {
    Significant,
    Any,
}

/// Ordered from best to worst, so the verdict of several is their maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Passed,
    Undecided,
    /// Even if every Error and every unfinished case were to pass.
    Failed,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Undecided => "undecided",
            Self::Failed => "failed",
        }
    }
}

/// What one variant achieved.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub cases: Counts,
    pub scores: Counts,
    /// Cases with no evaluator.
    pub unscored: u64,
    pub required: Required,
    pub regression: Option<Regression>,
}

/// The scores of `required` evaluators that did not pass.
#[derive(Debug, Clone, Default)]
pub struct Required {
    pub failed: u64,
    pub errored: u64,
    /// The first of them: the evaluator's name and the case's id. A Fail displaces an Error.
    pub example: Option<(String, String)>,
}

/// The pairing with the baseline.
#[derive(Debug, Clone, Copy, Default)]
pub struct Regression {
    pub pairs: Pairs,
    /// The cases that passed in the baseline, and have no verdict now.
    pub unknown_after_pass: u64,
    /// The cases with no verdict on one side or both that could turn out fixed.
    pub unknown_after_fail: u64,
    /// The cases that have no verdict in the baseline, and do not pass now.
    pub unknown_before: u64,
    /// The cases that do not pass now, and may be cases of the baseline with another id or expected output.
    pub unpaired: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    pub verdict: Verdict,
    /// The messages of `objections`.
    pub reasons: Vec<String>,
    pub objections: Vec<Objection>,
}

/// One reason why a variant did not pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Objection {
    pub code: ObjectionCode,
    pub message: String,
}

/// Programs read this code, as an objection's message may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ObjectionCode {
    /// Too few cases or scores passed.
    Threshold,
    /// A `required` score did not pass.
    Required,
    /// `noRegression` is broken, or could be.
    Regression,
    /// The run is unfinished, has no cases, or scored nothing.
    Incomplete,
    /// Too few of the cases with a tag passed, or none of them was asked.
    Tag,
    /// An evaluator's mean score is too low, or is not known.
    Mean,
}

impl Default for Gate {
    fn default() -> Self {
        Self { threshold: Self::full_marks(), count: Count::Cases, no_regression: None }
    }
}

impl Gate {
    fn full_marks() -> f64 {
        100.0
    }

    fn check(&self) -> Result<(), &'static str> {
        match self.threshold {
            // 0.9 is far more often meant as 90%, and would let nearly anything through.
            share if share > 0.0 && share < 1.0 => Err("the gate's `threshold` is a percentage: write 90, not 0.9"),
            0.0..=100.0 => Ok(()),
            _ => Err("the gate's `threshold` must be from 0 to 100"),
        }
    }

    pub fn decide(&self, evidence: &Evidence) -> Decision {
        self.decide_with(evidence, Vec::new())
    }

    /// `further` has the findings of the rules on parts.
    pub(crate) fn decide_with(
        &self,
        evidence: &Evidence,
        further: Vec<(ObjectionCode, Option<(Verdict, String)>)>,
    ) -> Decision {
        let findings = [
            (ObjectionCode::Threshold, self.shortfall(evidence)),
            (ObjectionCode::Required, required(&evidence.required)),
            (ObjectionCode::Regression, self.regression(evidence)),
            (ObjectionCode::Incomplete, unfinished(evidence, self.threshold)),
        ];
        let mut found: Vec<(Verdict, Objection)> = findings
            .into_iter()
            .chain(further)
            .filter_map(|(code, finding)| finding.map(|(verdict, message)| (verdict, Objection { code, message })))
            .collect();
        found.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
        Decision {
            verdict: found.first().map_or(Verdict::Passed, |(verdict, _)| *verdict),
            reasons: found.iter().map(|(_, objection)| objection.message.clone()).collect(),
            objections: found.into_iter().map(|(_, objection)| objection).collect(),
        }
    }

    /// The counts that decide.
    pub fn counts(&self, cases: Counts, scores: Counts) -> Counts {
        if self.count == Count::Cases { cases } else { scores }
    }

    /// In whole numbers, so that no rounding can open the gate.
    fn passes_needed(&self, total: u64) -> u64 {
        let billionths = (self.threshold * 1e7).round() as u128;
        (u128::from(total) * billionths).div_ceil(1_000_000_000) as u64
    }

    fn shortfall(&self, evidence: &Evidence) -> Option<(Verdict, String)> {
        self.shortfall_of(
            &format!("The threshold of {}%", self.threshold),
            self.counts(evidence.cases, evidence.scores),
        )
    }

    fn shortfall_of(&self, rule: &str, counts: Counts) -> Option<(Verdict, String)> {
        let needed = self.passes_needed(counts.total);
        let of = text::count(counts.total, if self.count == Count::Cases { "case" } else { "score" });
        let passed = text::grouped(counts.passed);
        let missed = format!("{rule} needs {} of {of}, and {passed} passed.", text::grouped(needed));
        if counts.total - counts.failed < needed {
            Some((Verdict::Failed, missed))
        } else if counts.passed + counts.pending() < needed {
            Some((Verdict::Undecided, format!("{missed} Only Errors are in the way.")))
        } else {
            None
        }
    }

    fn regression(&self, evidence: &Evidence) -> Option<(Verdict, String)> {
        let rule = self.no_regression?;
        let Regression { pairs, unknown_after_pass, unknown_after_fail, unknown_before, unpaired } =
            evidence.regression.unwrap_or_default();
        let refuses = |pairs: Pairs| match rule {
            NoRegression::Any => pairs.regressed > 0,
            NoRegression::Significant => pairs.change() == Change::Worse,
        };
        let at_best = Pairs { fixed: pairs.fixed + unknown_after_fail, ..pairs };
        let at_worst = Pairs { regressed: pairs.regressed + unknown_after_pass, ..pairs };
        let finding = format!(
            "{} regressed against the baseline, and {} improved",
            text::count(at_worst.regressed, "case"),
            pairs.fixed
        );
        if refuses(at_best) {
            Some((Verdict::Failed, format!("{finding}.")))
        } else if refuses(at_worst) {
            Some((Verdict::Undecided, format!("{finding}, counting those with no verdict now as not passed.")))
        } else if refuses(Pairs { regressed: at_worst.regressed + unknown_before + unpaired, ..pairs }) {
            let unknown = (unknown_before > 0).then(|| {
                format!(
                    "{} did not pass and may have regressed, as the baseline has no Pass or Fail for them. Compare with \
                    a baseline that has no such Errors.",
                    text::count(unknown_before, "case")
                )
            });
            let unpaired = (unpaired > 0).then(|| {
                format!(
                    "{} did not pass and may be cases of the baseline with another id or expected output. Give each \
                    case an `id`, or make a new baseline by running these cases on the earlier version.",
                    text::count(unpaired, "case")
                )
            });
            Some((Verdict::Undecided, unknown.into_iter().chain(unpaired).collect::<Vec<_>>().join(" ")))
        } else if pairs.total() == 0 {
            Some((Verdict::Undecided, "No case can be compared with the baseline.".to_owned()))
        } else {
            None
        }
    }
}

fn required(required: &Required) -> Option<(Verdict, String)> {
    let (evaluator, case) = required.example.as_ref()?;
    let (verdict, what) =
        if required.failed > 0 { (Verdict::Failed, "failed") } else { (Verdict::Undecided, "gave an Error") };
    let others = match required.failed + required.errored - 1 {
        0 => String::new(),
        more => format!(" {} did not pass either.", text::count(more, "other required score")),
    };
    Some((verdict, format!("The required evaluator `{evaluator}` {what} on case {case}.{others}")))
}

fn unfinished(evidence: &Evidence, threshold: f64) -> Option<(Verdict, String)> {
    match (evidence.cases.total, evidence.cases.pending(), evidence.scores.pending()) {
        (0, ..) => Some("There are no cases.".to_owned()),
        (total, ..) if total == evidence.unscored => Some("Nothing was scored.".to_owned()),
        // Even a threshold of 0 is not met by Errors alone.
        (_, 0, 0) if threshold == 0.0 && evidence.scores.errored == evidence.scores.total => {
            Some("Nothing was scored.".to_owned())
        }
        (_, 0, 0) => None,
        (_, 0, _) => Some("Some repeats did not run.".to_owned()),
        (_, pending, _) => Some(format!("{} did not finish.", text::count(pending, "case"))),
    }
    .map(|reason| (Verdict::Undecided, reason))
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Failed, Passed, Undecided};
    use super::*;

    fn evidence(total: u64, passed: u64, failed: u64, errored: u64) -> Evidence {
        let counts = Counts { total, passed, failed, errored };
        Evidence { cases: counts, scores: counts, ..Evidence::default() }
    }

    fn verdict(threshold: f64, evidence: &Evidence) -> Verdict {
        Gate { threshold, ..Gate::default() }.decide(evidence).verdict
    }

    #[test]
    fn compares_counts_with_the_mark() {
        for (threshold, evidence, expected) in [
            (90.0, evidence(10, 9, 1, 0), Passed),
            (90.0, evidence(10, 9, 0, 1), Passed),
            (90.0, evidence(10, 8, 1, 1), Undecided),
            (90.0, evidence(10, 7, 2, 1), Failed),
            (100.0, evidence(1_000_000, 999_999, 1, 0), Failed),
            (66.7, evidence(3, 2, 1, 0), Failed),
            (57.0, evidence(100, 57, 43, 0), Passed),
            (50.0, evidence(10, 9, 0, 0), Undecided),
            (90.0, evidence(10, 0, 2, 0), Failed),
            (0.0, evidence(0, 0, 0, 0), Undecided),
            (0.0, evidence(3, 0, 0, 3), Undecided),
            (0.0, Evidence { unscored: 2, ..evidence(2, 0, 0, 2) }, Undecided),
        ] {
            assert_eq!(verdict(threshold, &evidence), expected, "{threshold} {evidence:?}");
        }
    }

    #[test]
    fn a_verdict_holds_however_the_unknown_cases_turn_out() {
        for (threshold, passed, failed) in (0..=100).step_by(5).flat_map(|t| (0..49).map(move |n| (t, n / 7, n % 7))) {
            let (threshold, failed) = (f64::from(threshold), failed + u64::from(threshold == 0));
            let now = verdict(threshold, &evidence(passed + failed + 3, passed, failed, 3));
            let later =
                [0, 3].map(|won| verdict(threshold, &evidence(passed + failed + 3, passed + won, failed + 3 - won, 0)));
            assert_eq!(later, if now == Undecided { [Failed, Passed] } else { [now, now] });
        }
    }

    #[test]
    fn no_regression() {
        let check = |rule, [both_pass, regressed, fixed]: [u64; 3], unknown_after_pass| {
            let pairs = Pairs { both_pass, regressed, fixed, both_fail: 0 };
            let regression = Some(Regression { pairs, unknown_after_pass, ..Regression::default() });
            let gate = Gate { threshold: 0.0, count: Count::Cases, no_regression: Some(rule) };
            gate.decide(&Evidence { regression, ..evidence(1, 1, 0, 0) }).verdict
        };
        assert_eq!(check(NoRegression::Any, [9, 0, 1], 0), Passed);
        assert_eq!(check(NoRegression::Any, [9, 1, 5], 0), Failed);
        assert_eq!(check(NoRegression::Any, [9, 0, 0], 1), Undecided);
        assert_eq!(check(NoRegression::Any, [0, 0, 0], 0), Undecided);
        assert_eq!(check(NoRegression::Significant, [9, 5, 0], 0), Passed);
        assert_eq!(check(NoRegression::Significant, [9, 6, 0], 0), Failed);
        assert_eq!(check(NoRegression::Significant, [9, 5, 0], 1), Undecided);
    }
}
