//! One evaluator's outcome on one answer, and counts of outcomes.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::stage::Basis;
use crate::stats;
use crate::text::is_false;
use crate::usage::Usage;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Outcome {
    Pass,
    Fail,
    #[default]
    Error,
    /// The case has no evaluator. It counts as one Error.
    Unscored,
}

impl Outcome {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "Pass",
            Self::Fail => "Fail",
            Self::Error => "Error",
            Self::Unscored => "Unscored",
        }
    }

    pub fn is_decided(self) -> bool {
        matches!(self, Self::Pass | Self::Fail)
    }
}

/// Why a call or a step gave an Error, as far as that bears on trying it again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// A service was down or out of credit, which says nothing about the application.
    Outage,
    /// A service turned the request or the key down.
    Rejected,
    /// A reply came, and could not be used. A retry that hides this hides a fault of the application.
    Unusable,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Score {
    /// The name of the evaluator.
    #[schema(required)]
    pub name: String,
    /// The evaluator's index among the run's evaluators, followed by the case's own. Only the store keeps it.
    #[serde(skip)]
    pub evaluator: Option<usize>,
    /// The turn that was scored, counted from 0. It is absent for a score of the whole conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    #[schema(required)]
    pub result: Outcome,
    #[schema(required)]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disagreed: Option<bool>,
    /// A grader's reply that held no usable verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
    /// What grading spent.
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    /// Only a stage run has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// A remark for the report, on a check that may not do what its author expects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Why a model or a program gave no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// What a function printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The tool calls that did not match.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
}

/// An expected tool call, beside the call that came closest to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = CallMismatch)]
pub struct Mismatch {
    /// It is null for a call that was not expected.
    #[schema(required)]
    pub expected: Option<String>,
    /// It is null if no such call was made.
    #[schema(required)]
    pub actual: Option<String>,
    /// This says which argument differs, and how.
    #[schema(required)]
    pub difference: Option<String>,
}

/// One of a judge's verdicts on an answer.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = JudgeSample)]
pub struct Sample {
    pub result: Outcome,
    pub score: Option<f64>,
    /// The judge's reason, or the cause of an Error.
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
}

impl Score {
    /// The name of the score that a conversation fails when it reaches `maxSteps` or `maxTurns`.
    pub const ENDING: &str = "ending";

    pub fn decided(passed: bool, message: impl Into<String>) -> Self {
        Self { result: Outcome::of(passed), message: Some(message.into()), ..Self::default() }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self { result: Outcome::Error, message: Some(message.into()), ..Self::default() }
    }

    /// Whether a judge's samples are evenly split.
    pub(crate) fn is_tie(&self) -> bool {
        let passing = self.samples.iter().filter(|sample| sample.result == Outcome::Pass).count();
        passing > 0 && passing * 2 == self.samples.len()
    }

    /// The chance that scoring the same answer again would pass it.
    pub fn pass_chance(&self) -> f64 {
        if !self.result.is_decided() || self.disagreed != Some(true) {
            return f64::from(self.result == Outcome::Pass);
        }
        let total = self.samples.len() as u64;
        let passing = self.samples.iter().filter(|sample| sample.result == Outcome::Pass).count() as u64;
        let chance = stats::majority_chance(passing, total);
        // Samples are kept as the judge gave them, so a result against their majority was swapped by `not`.
        if (passing * 2 > total) == (self.result == Outcome::Pass) { chance } else { 1.0 - chance }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    /// In a summary this counts all that the run planned, finished or not.
    pub total: u64,
    pub passed: u64,
    pub failed: u64,
    pub errored: u64,
}

impl Counts {
    pub fn record(&mut self, outcome: Outcome) {
        self.record_many(outcome, 1);
    }

    pub fn record_many(&mut self, outcome: Outcome, times: u64) {
        self.total += times;
        match outcome {
            Outcome::Pass => self.passed += times,
            Outcome::Fail => self.failed += times,
            Outcome::Error | Outcome::Unscored => self.errored += times,
        }
    }

    pub fn pending(&self) -> u64 {
        self.total.saturating_sub(self.passed + self.failed + self.errored)
    }
}

impl FromIterator<Outcome> for Counts {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut counts = Self::default();
        outcomes.into_iter().for_each(|outcome| counts.record(outcome));
        counts
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.total += other.total;
        self.passed += other.passed;
        self.failed += other.failed;
        self.errored += other.errored;
    }
}
