//! What is fixed when a run starts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::evaluator::Evaluator;
use crate::gate::Gate;
use crate::hash::Hasher;
use crate::reducer::Reducer;
use crate::stage::Stage;

pub const MAX_VARIANTS: usize = 16;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub variants: Vec<String>,
    /// The first variant is there only to be compared with, and has no part in the verdict.
    pub first_is_baseline: bool,
    pub gate: Gate,
    /// The variants are this stage's, as `Stage::variants` made them.
    pub stage: Option<Stage>,
    /// The run only compares. It can neither pass nor fail, so its verdict is always undecided.
    pub ungated: bool,
    pub reducer: Reducer,
    /// The cases are the turns of one conversation.
    pub conversation: bool,
    /// Stop once the run cannot pass, and first ask what failed in the latest runs of these series.
    pub fail_fast: Option<Vec<String>>,
    /// The id of the run whose answers are scored, with no call to a flow.
    pub regrade_of: Option<String>,
    pub cases: u64,
    /// For one repeat of one variant.
    pub scores: u64,
    pub notes: Vec<String>,
    pub fingerprint: Fingerprint,
    /// The way from the data folder to the suite's file, which stays the same when the two are moved together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite_path: Option<String>,
}

impl Settings {
    pub fn executions(&self) -> u64 {
        self.cases * self.executions_per_case()
    }

    /// How many cases and scores each variant is to get.
    pub fn planned(&self) -> (u64, u64) {
        (self.cases, self.scores * u64::from(self.reducer.repeats))
    }

    pub fn executions_per_case(&self) -> u64 {
        self.variants.len() as u64 * u64::from(self.reducer.repeats)
    }
}

/// A hash for each part of what is tested, under the name by which users know it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub BTreeMap<String, String>);

impl Fingerprint {
    pub fn set(&mut self, part: impl Into<String>, content: &impl Serialize) {
        self.0.insert(part.into(), crate::hash::of(content));
    }

    pub fn changed_parts<'a>(&'a self, other: &'a Fingerprint) -> Vec<&'a str> {
        let parts: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
        parts.into_iter().filter(|part| self.0.get(*part) != other.0.get(*part)).map(String::as_str).collect()
    }
}

/// Counts and hashes the cases of a run as they stream past.
#[derive(Default)]
pub struct Census {
    shared_evaluators: usize,
    stage: Option<Stage>,
    hasher: Hasher,
    pub cases: u64,
    pub scores: u64,
    /// Cases with no evaluator at all.
    pub unscored: u64,
}

impl Census {
    /// Leaves out the evaluators that the stage, if there is one, does not score.
    pub fn of_stage(stage: Option<Stage>, shared_evaluators: &[Evaluator]) -> Self {
        Self { stage, shared_evaluators: counted(stage, shared_evaluators), ..Self::default() }
    }

    /// Returns the case's size, for callers that fill batches.
    pub fn add(&mut self, case: &Case) -> usize {
        let evaluators = self.shared_evaluators + counted(self.stage, &case.evaluators);
        self.cases += 1;
        self.scores += evaluators.max(1) as u64;
        self.unscored += u64::from(evaluators == 0);
        self.hasher.add(&crate::hashed::case(case))
    }

    pub fn hash(&self) -> String {
        self.hasher.clone().finish()
    }
}

fn counted(stage: Option<Stage>, evaluators: &[Evaluator]) -> usize {
    evaluators.iter().filter(|evaluator| stage.is_none_or(|stage| stage.counts(evaluator))).count()
}
