//! Asks a judge about labelled answers, and corrects its pass rate in a run.

use std::sync::Arc;
use std::time::Duration;

use evalgate_core::calibration::{Agreement, Correction, Judged};
use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::score::{Counts, Score};
use evalgate_store::{Result, Run, Store};

use crate::{Grader, Models};

/// The score of the grader's one evaluator.
pub async fn verdict(grader: &Grader, judged: &Judged, models: &Models, timeout: Duration) -> Score {
    let case = Case { evaluators: Vec::new(), ..judged.case.clone() };
    let mut execution = judged.execution();
    grader.grade(&Arc::new(case), &mut execution, models, 0, timeout).await;
    execution.scores.pop().unwrap_or_default()
}

/// Where the run's executions have the score of its evaluator number `index`. None if its stage leaves that out.
pub fn place<'a>(run: &Run, evaluators: impl IntoIterator<Item = &'a Evaluator>, index: usize) -> Option<usize> {
    let counted =
        evaluators.into_iter().enumerate().filter(|(_, it)| run.settings.stage.is_none_or(|at| at.counts(it)));
    counted.map(|(own, _)| own).position(|own| own == index)
}

/// For each variant, over each case's first repeat: further repeats are not further evidence.
pub async fn corrections(store: &Store, run: &Run, place: usize, agreement: &Agreement) -> Result<Vec<Correction>> {
    let (mut counts, mut position) = (vec![Counts::default(); run.settings.variants.len()], 0);
    while let Some(page) = store.read().next_digests(run, &mut position).await? {
        for case in page {
            for (counts, repeats) in counts.iter_mut().zip(case.variants) {
                counts.record(repeats.first().and_then(|first| first.results.get(place)).copied().unwrap_or_default());
            }
        }
    }
    Ok(run.settings.variants.iter().zip(counts).map(|(variant, cases)| agreement.correct(variant, cases)).collect())
}
