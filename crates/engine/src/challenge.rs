//! Grades the decoys' answers to a suite's cases. It asks no flow, and stores nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::challenge::{Bans, ChallengeReport, Decoy, DecoyTally, Donors, Gap, Surroundings};
use evalgate_core::evaluator::Evaluator;
use evalgate_core::execution::Execution;
use evalgate_core::gate::FullGate;
use evalgate_core::score::{Cause, Outcome, Score};
use evalgate_core::summary::Digest;
use evalgate_core::usage::Usage;
use futures::{StreamExt, stream};

use crate::{Grader, Models};

pub struct Examiner<'a> {
    pub grader: &'a Grader,
    pub models: &'a Models,
    pub surroundings: Surroundings,
    pub timeout: Duration,
    pub concurrency: usize,
    /// Without it, an evaluator that would call a model is taken to pass.
    pub asks_models: bool,
}

/// A case, and the answers that a stored run has to it.
pub struct Sample {
    pub case: Arc<Case>,
    pub stored: Vec<Execution>,
}

/// Each case goes to `preview`, and after all of them each goes to `grade`.
pub struct Challenge<'a> {
    examiner: Examiner<'a>,
    gate: FullGate,
    tallies: Vec<DecoyTally>,
    donors: Donors,
    bans: Option<Bans>,
    /// What grading has spent on each model.
    pub spent: BTreeMap<String, Usage>,
}

struct Trial {
    execution: Execution,
    gap: Gap,
    spent: Vec<(String, Usage)>,
}

impl Sample {
    fn passing(&self) -> Option<&Execution> {
        self.stored.iter().find(|execution| execution.outcome() == Outcome::Pass)
    }
}

impl<'a> Challenge<'a> {
    pub fn new(examiner: Examiner<'a>, gate: FullGate, has_run: bool) -> Self {
        let decoys =
            [Decoy::Nothing, Decoy::Echo, Decoy::Swapped].into_iter().chain(has_run.then_some(Decoy::Corrupted));
        let tallies = decoys.map(|decoy| DecoyTally::new(decoy, &gate)).collect();
        Self {
            examiner,
            gate,
            tallies,
            donors: Donors::default(),
            bans: has_run.then(Bans::default),
            spent: BTreeMap::new(),
        }
    }

    /// The most answers that one case can be graded on. `corrupted` may have two.
    pub fn answers_per_case(has_run: bool) -> u32 {
        if has_run { 5 } else { 3 }
    }

    pub fn preview(&mut self, sample: &Sample) {
        self.donors.offer(&sample.case, sample.passing());
        self.bans.iter_mut().for_each(|bans| bans.add(&sample.case, &self.examiner.grader.evaluators));
    }

    /// Takes each answer of the stored run, also to the cases that are not graded.
    pub fn look_for_banned(&mut self, execution: &Execution) {
        self.bans.iter_mut().for_each(|bans| bans.look_at(execution));
    }

    pub async fn grade(&mut self, samples: &[Sample]) {
        for tally in &mut self.tallies {
            let trials: Vec<_> =
                samples.iter().map(|it| self.examiner.try_decoy(tally.decoy(), it, &self.donors)).collect();
            let trials: Vec<Option<Trial>> = stream::iter(trials).buffered(self.examiner.concurrency).collect().await;
            for (sample, Trial { execution, gap, spent }) in
                samples.iter().zip(trials).filter_map(|(a, b)| Some((a, b?)))
            {
                let grader = self.examiner.grader;
                let is_ungraded = execution.scores.iter().any(is_ungraded)
                    || grader.evaluators.iter().chain(sample.case.all_evaluators()).any(|it| grader.leaves_out(it));
                tally.add(&sample.case, &Digest::from(&execution), gap, is_ungraded);
                spent.into_iter().for_each(|(model, usage)| *self.spent.entry(model).or_default() += usage);
            }
        }
    }

    pub fn finish(self, is_partial: bool) -> ChallengeReport {
        let decoys = self.tallies.into_iter().map(|tally| tally.finish(&self.gate)).collect();
        ChallengeReport::new(decoys, self.bans.map(Bans::idle).unwrap_or_default(), is_partial)
    }
}

/// A program that breaks on a decoy's answer has caught it. A model that gives no verdict has not.
fn is_ungraded(score: &Score) -> bool {
    score.cause.is_some_and(|cause| cause != Cause::Unusable || !score.usage.is_empty())
}

impl Examiner<'_> {
    /// The decoy's first answer that passes, or else its last.
    async fn try_decoy(&self, decoy: Decoy, sample: &Sample, donors: &Donors) -> Option<Trial> {
        let case = &sample.case;
        let evaluators = || self.grader.evaluators.iter().chain(case.all_evaluators());
        let mut last: Option<Trial> = None;
        for (mut execution, gap) in decoy.answers(case, sample.passing(), donors) {
            self.surroundings.add_to(&mut execution);
            let unasked = evaluators().enumerate().filter(|(_, it)| !self.asks_models && it.calls_a_model());
            execution.scores = unasked.map(taken_to_pass).collect();
            let (_, spent) = self.grader.grade_and_count(case, &mut execution, self.models, 0, self.timeout).await;
            let spent = last.take().into_iter().flat_map(|trial| trial.spent).chain(spent).collect();
            let asked = evaluators().filter(|it| self.asks_models || !it.calls_a_model());
            let trial = last.insert(Trial { gap: gap.unwrap_or_else(|| Gap::among(decoy, asked)), execution, spent });
            if trial.execution.outcome() == Outcome::Pass {
                break;
            }
        }
        last
    }
}

/// The grader keeps a score that is decided already.
fn taken_to_pass((index, evaluator): (usize, &Evaluator)) -> Score {
    Score {
        name: evaluator.name().to_owned(),
        evaluator: Some(index),
        result: Outcome::Pass,
        score: Some(1.0),
        ..Score::default()
    }
}
