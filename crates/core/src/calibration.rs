//! How often a judge agrees with labels, and its pass rate corrected for that (after Lee et al. 2025, arXiv 2511.21140).

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::case::Case;
use crate::evaluator::Evaluator;
use crate::execution::Execution;
use crate::knowledge::Passage;
use crate::score::{Counts, Outcome};
use crate::stats::{self, Z};
use crate::{hash, text};

/// All that a judge is shown of one answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judged {
    pub case: Case,
    pub answer: String,
    pub passages: Vec<Passage>,
}

impl Judged {
    /// Equal for the same answer to the same case, wherever it was met, so that none is counted twice.
    pub fn key(&self, evaluator: &Evaluator) -> String {
        let case = &self.case;
        let is_read = |name: &str| {
            text::is_blank(&case.input)
                || evaluator.templates().iter().any(|(template, _)| template.uses(name) || template.uses("vars"))
        };
        let vars: Vec<_> = case.vars.iter().filter(|(name, _)| is_read(name)).collect();
        let passages: Vec<_> = self.passages.iter().filter(|_| evaluator.reads_passages()).map(|it| &it.text).collect();
        hash::of(&(
            &case.input,
            crate::hashed::messages(&case.history),
            case.expectation(),
            vars,
            &self.answer,
            passages,
        ))
    }

    /// With no scores yet.
    pub fn execution(&self) -> Execution {
        // A label is about the text as it stands, whatever was taken out of it before.
        Execution {
            output: Some(self.answer.clone()),
            passages: self.passages.clone(),
            redacted: Some(false),
            ..Execution::default()
        }
    }
}

/// The judge's verdicts on labelled answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agreement {
    pub right_passed: u64,
    pub right_failed: u64,
    pub wrong_passed: u64,
    pub wrong_failed: u64,
    /// The judge gave these no verdict. They are in neither rate.
    pub errored: u64,
}

/// A share, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(as = EstimatedRate)]
pub struct Rate {
    pub rate: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    fn of(part: u64, whole: u64) -> Option<Self> {
        let interval = stats::wilson(part, whole);
        (whole > 0).then(|| Self { rate: part as f64 / whole as f64, low: interval.low, high: interval.high })
    }
}

/// One judge's pass rate over one variant's cases.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Correction {
    pub variant: String,
    pub cases: Counts,
    pub raw: Option<Rate>,
    pub corrected: Option<Rate>,
    /// Why there is no corrected rate.
    pub reason: Option<&'static str>,
}

impl Agreement {
    pub fn record(&mut self, is_right: bool, verdict: Outcome, times: u64) {
        *match (is_right, verdict) {
            (true, Outcome::Pass) => &mut self.right_passed,
            (true, Outcome::Fail) => &mut self.right_failed,
            (false, Outcome::Pass) => &mut self.wrong_passed,
            (false, Outcome::Fail) => &mut self.wrong_failed,
            (_, Outcome::Error | Outcome::Unscored) => &mut self.errored,
        } += times;
    }

    pub fn total(&self) -> u64 {
        self.right() + self.wrong() + self.errored
    }

    pub fn right(&self) -> u64 {
        self.right_passed + self.right_failed
    }

    pub fn wrong(&self) -> u64 {
        self.wrong_passed + self.wrong_failed
    }

    /// The share of right answers that it passes.
    pub fn sensitivity(&self) -> Option<Rate> {
        Rate::of(self.right_passed, self.right())
    }

    /// The share of wrong answers that it fails.
    pub fn specificity(&self) -> Option<Rate> {
        Rate::of(self.wrong_failed, self.wrong())
    }

    /// A case with no verdict stays in the denominator as not passed, in both rates.
    pub fn correct(&self, variant: &str, cases: Counts) -> Correction {
        let judged = cases.passed + cases.failed;
        let share = judged as f64 / cases.total as f64;
        let scale = |it: Rate| Rate { rate: it.rate * share, low: it.low * share, high: it.high * share };
        let corrected = self.corrected(cases.passed, judged).map(scale);
        let raw = Rate::of(cases.passed, cases.total);
        Correction { variant: variant.to_owned(), cases, raw, corrected: corrected.ok(), reason: corrected.err() }
    }

    fn corrected(&self, passed: u64, judged: u64) -> Result<Rate, &'static str> {
        let Some((sensitivity, specificity)) = self.sensitivity().zip(self.specificity()) else {
            return Err("It takes labels of both kinds, right and wrong.");
        };
        if judged == 0 {
            return Err("The judge gave no verdict in this run.");
        }
        let [k, n, m1, m0] = [passed, judged, self.right() + 2, self.wrong() + 2].map(|count| count as f64);
        let q1 = (self.right_passed + 1) as f64 / m1;
        let q0 = (self.wrong_failed + 1) as f64 / m0;
        let skill = q0 + q1 - 1.0;
        // In whole numbers: rates that add up to exactly 1 may not do so as fractions.
        if self.right_passed * self.wrong_failed <= self.right_failed * self.wrong_passed || skill < 1e-9 {
            return Err("On these labels the judge does no better than chance.");
        }
        let rate = (k / n + specificity.rate - 1.0) / (specificity.rate + sensitivity.rate - 1.0);
        let n = n + Z * Z;
        let p = (k + Z * Z / 2.0) / n;
        let t = (p + q0 - 1.0) / skill;
        let v0 = q0 * (1.0 - q0) / m0;
        let v1 = q1 * (1.0 - q1) / m1;
        let centre = t + 2.0 * Z * Z * (t * v1 - (1.0 - t) * v0);
        let arm = Z * (p * (1.0 - p) / n + (1.0 - t).powi(2) * v0 + t * t * v1).sqrt() / skill;
        let [rate, low, high] = [rate, centre - arm, centre + arm].map(|share| share.clamp(0.0, 1.0));
        Ok(Rate { rate, low, high })
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn agreement([right_passed, right, wrong_failed, wrong]: [u64; 4]) -> Agreement {
        let (right_failed, wrong_passed) = (right - right_passed, wrong - wrong_failed);
        Agreement { right_passed, right_failed, wrong_passed, wrong_failed, errored: 0 }
    }

    fn cases(passed: u64, failed: u64, errored: u64) -> Counts {
        Counts { total: passed + failed + errored, passed, failed, errored }
    }

    /// The first two were computed with SciPy.
    #[test]
    fn corrects_a_pass_rate() {
        for (cases, labels, expected) in [
            (cases(400, 600, 0), [180, 200, 140, 200], [0.166667, 0.056351, 0.262733]),
            (cases(160, 40, 0), [28, 30, 21, 30], [0.789474, 0.644052, 0.992674]),
            (cases(160, 40, 200), [28, 30, 21, 30], [0.394737, 0.322026, 0.496337]),
        ] {
            let Rate { rate, low, high } = agreement(labels).correct("a", cases).corrected.unwrap();
            assert!([rate, low, high].iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{rate} {low} {high}");
        }
    }

    #[test]
    fn gives_none_without_evidence_of_skill() {
        for labels in [[0, 0, 0, 0], [9, 9, 0, 0], [1, 3, 2, 3], [10, 10, 0, 10], [2, 10, 3, 10], [1, 1, 1, 10]] {
            let correction = agreement(labels).correct("a", cases(8, 2, 0));
            assert!(correction.corrected.is_none() && correction.reason.is_some(), "{labels:?}");
        }
        assert!(agreement([9, 10, 9, 10]).correct("a", cases(0, 0, 5)).corrected.is_none());
    }

    #[test]
    fn the_interval_holds_the_true_rate_of_a_lenient_judge() {
        const TRIALS: usize = 1000;
        let mut random = StdRng::seed_from_u64(11);
        let mut successes = |of: u64, chance: f64| (0..of).filter(|_| random.random_bool(chance)).count() as u64;
        for truth in [0.5, 0.7, 0.9] {
            let (mut raw, mut corrected) = (0, 0);
            for _ in 0..TRIALS {
                let labels = agreement([successes(30, 0.95), 30, successes(30, 0.7), 30]);
                let passed = successes(200, truth * 0.95 + (1.0 - truth) * 0.3);
                let found = labels.correct("a", cases(passed, 200 - passed, 0));
                let holds = |it: Option<Rate>| usize::from(it.is_some_and(|it| (it.low..=it.high).contains(&truth)));
                (raw, corrected) = (raw + holds(found.raw), corrected + holds(found.corrected));
            }
            println!("true rate {truth}: raw interval {raw}, corrected {corrected}, of {TRIALS}");
            assert!(corrected >= 940 && raw < corrected, "{truth}: {raw} {corrected}");
        }
    }
}
