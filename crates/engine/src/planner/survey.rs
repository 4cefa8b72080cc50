//! Counts and hashes the cases of a run as they stream past.

use std::collections::{BTreeMap, BTreeSet};

use evalgate_core::case::Case;
use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::flow::FunctionRef;
use evalgate_core::hash::Hasher;
use evalgate_core::stage::Stage;
use evalgate_core::{hashed, tag};
use serde::{Deserialize, Serialize};

const MOST_NAMES: usize = 10_000;

/// What a run's cases hold. A server stores it, without the fields that only the start of a run needs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Survey {
    /// The hash of all the cases, in their order.
    pub hash: String,
    pub cases: u64,
    /// How many cases have an input or variables.
    pub askable: u64,
    /// How many evaluators the cases have of their own. The fields below are about those evaluators.
    pub own_evaluators: u64,
    /// How many cases have none.
    pub bare_cases: u64,
    pub needs_judge: bool,
    pub measures_cost: bool,
    pub connections: BTreeSet<String>,
    #[serde(default)]
    pub has_simulated_user: bool,
    #[serde(skip)]
    pub functions: BTreeSet<FunctionRef>,
    /// Each tool that a mock or an evaluator names, with the id of the first such case.
    #[serde(skip)]
    pub(super) tools: BTreeMap<String, String>,
    #[serde(skip)]
    pub(super) models: BTreeSet<ModelRef>,
    /// The names of those that the stage does not score.
    #[serde(skip)]
    pub(super) left_out: BTreeSet<String>,
    /// The names of the variables that any case has.
    #[serde(skip)]
    pub(super) variables: BTreeSet<String>,
    #[serde(skip)]
    pub has_expected: bool,
    /// The tags, as `tag::key` spells them.
    #[serde(skip)]
    pub tags: BTreeSet<String>,
    /// The name of each of the cases' own evaluators, and why it can have no mean.
    #[serde(skip)]
    pub(super) evaluators: BTreeSet<(String, Option<&'static str>)>,
    /// There are more tags or evaluators than are kept.
    #[serde(skip)]
    pub(super) has_more_names: bool,
}

impl Survey {
    /// Stands for cases of which only the hash is known.
    pub fn of_hash(hash: String) -> Self {
        Self { hash, ..Self::default() }
    }

    /// How many cases have no evaluator at all.
    pub fn unscored(&self, shared_evaluators: usize) -> u64 {
        if shared_evaluators == 0 { self.bare_cases } else { 0 }
    }

    /// How many scores one repeat of one variant gets. A case with no evaluator counts as one Error.
    pub fn scores(&self, shared_evaluators: usize) -> u64 {
        self.own_evaluators + self.cases * shared_evaluators as u64 + self.unscored(shared_evaluators)
    }
}

#[derive(Default)]
pub struct Surveyor {
    survey: Survey,
    stage: Option<Stage>,
    hasher: Hasher,
}

impl Surveyor {
    pub fn new(stage: Option<Stage>) -> Self {
        Self { stage, ..Self::default() }
    }

    /// Returns the case's size in bytes, for callers that fill batches.
    pub fn add(&mut self, case: &Case) -> usize {
        let survey = &mut self.survey;
        let before = survey.own_evaluators;
        for evaluator in case.all_evaluators() {
            if !is_scored(self.stage, evaluator) {
                survey.left_out.insert(evaluator.name().to_owned());
                continue;
            }
            survey.own_evaluators += 1;
            survey.needs_judge |= evaluator.needs_judge();
            survey.measures_cost |= evaluator.measures_cost();
            survey.connections.extend(evaluator.model().map(|model| model.connection.clone()));
            survey.functions.extend(evaluator.function().cloned());
            survey.models.extend(evaluator.model().cloned());
        }
        survey.has_more_names |= survey.tags.len().max(survey.evaluators.len()) >= MOST_NAMES;
        if !survey.has_more_names {
            survey.tags.extend(case.tags.iter().map(|it| tag::key(it)));
            survey.evaluators.extend(case.all_evaluators().map(|it| (it.name().to_owned(), it.mean_refusal())));
        }
        for name in case.tool_names() {
            survey.tools.entry(name).or_insert_with(|| case.id.clone());
        }
        survey.has_simulated_user |= case.simulated_user.is_some();
        survey.cases += 1;
        survey.askable += u64::from(case.can_be_asked());
        survey.bare_cases += u64::from(survey.own_evaluators == before);
        survey.has_expected |= case.expectation().is_some();
        survey.variables.extend(case.vars.keys().cloned());
        self.hasher.add(&hashed::case(case))
    }

    pub fn finish(self) -> Survey {
        Survey { hash: self.hasher.finish(), ..self.survey }
    }
}

pub(super) fn is_scored(stage: Option<Stage>, evaluator: &Evaluator) -> bool {
    stage.is_none_or(|stage| stage.counts(evaluator))
}
