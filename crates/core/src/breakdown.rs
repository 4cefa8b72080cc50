//! A variant's results by tag and by evaluator. As everywhere, the unit of an interval is the case.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::gate::PartRules;
use crate::mean::{Mean, Moments};
use crate::reducer::Reducer;
use crate::score::{Counts, Outcome};
use crate::stats::{self, Interval};
use crate::summary::Digest;
use crate::tag;

/// Each case can bring a tag or an evaluator of its own, and a summary must stay small.
pub const MOST_GROUPS: usize = 200;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TagSummary {
    pub tag: String,
    pub cases: Counts,
    /// It is null until every case with the tag has finished.
    #[schema(required)]
    pub interval: Option<Interval>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvaluatorSummary {
    pub name: String,
    pub scores: Counts,
    /// The finished cases that it scored, each by its own scores alone.
    pub cases: Counts,
    /// The interval is that of `cases`. It is null for an unfinished run.
    #[schema(required)]
    pub interval: Option<Interval>,
    /// The mean is over the cases for which it gave a number every time. It is null if there are none.
    #[schema(required)]
    pub mean: Option<Mean>,
}

/// Totals by name, in the order in which the names were met.
#[derive(Debug, Clone, Default)]
pub(crate) struct Groups<T> {
    pub all: Vec<(String, T)>,
    places: HashMap<String, usize>,
    pub has_more: bool,
}

impl<T: Default> Groups<T> {
    /// Makes room for a group, however many there are.
    fn reserve(&mut self, key: &str, name: &str) -> usize {
        *self.places.entry(key.to_owned()).or_insert_with(|| {
            self.all.push((name.to_owned(), T::default()));
            self.all.len() - 1
        })
    }

    fn place(&mut self, key: &str, name: &str) -> Option<usize> {
        let known = self.places.get(key).copied();
        let place = known.or_else(|| (self.all.len() < MOST_GROUPS).then(|| self.reserve(key, name)));
        self.has_more |= place.is_none();
        place
    }

    pub fn named(&mut self, name: &str) -> Option<&mut T> {
        self.place(name, name).map(|place| &mut self.all[place].1)
    }

    /// Visits the group of each tag once, even if a case repeats the tag.
    pub fn each_tagged(&mut self, tags: &[String], mut visit: impl FnMut(&mut T)) {
        let mut places: Vec<usize> = tags.iter().filter_map(|it| self.place(&tag::key(it), it.trim())).collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().for_each(|place| visit(&mut self.all[place].1));
    }

    fn get(&self, key: &str) -> Option<&T> {
        self.places.get(key).map(|place| &self.all[*place].1)
    }
}

/// What the evaluators of one name made of one case.
pub struct Scoring<'a> {
    pub name: &'a str,
    scores: Counts,
    /// Each repeat has its scores' counts, and their chance to pass again.
    repeats: Vec<(Counts, f64)>,
    /// It is `None` once a score has no number.
    sum: Option<f64>,
}

impl<'a> Scoring<'a> {
    pub fn of_case(repeats: &'a [Digest]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (repeat, digest) in repeats.iter().enumerate() {
            // The score of an ending belongs to no evaluator.
            let own = digest.scored.len().saturating_sub(digest.has_ending_score.into());
            for (scored, result) in digest.scored[..own].iter().zip(&digest.results) {
                let place = all.iter().position(|it| it.name == scored.name).unwrap_or_else(|| {
                    let repeats = vec![(Counts::default(), 1.0); repeats.len()];
                    all.push(Self { name: &scored.name, scores: Counts::default(), repeats, sum: Some(0.0) });
                    all.len() - 1
                });
                let scoring = &mut all[place];
                scoring.scores.record(*result);
                scoring.repeats[repeat].0.record(*result);
                scoring.repeats[repeat].1 *= scored.pass_chance.unwrap_or(f64::from(*result == Outcome::Pass));
                scoring.sum = scoring.sum.zip(scored.value.filter(|_| result.is_decided())).map(|(sum, it)| sum + it);
            }
        }
        all
    }

    /// The mean of each evaluator that gave the case a number.
    pub fn means(repeats: &[Digest], reducer: &Reducer) -> Vec<(String, f64)> {
        if repeats.iter().flat_map(|digest| &digest.scored).all(|scored| scored.value.is_none()) {
            return Vec::new();
        }
        Scoring::of_case(repeats).iter().filter_map(|it| Some((it.name.to_owned(), it.mean(reducer)?))).collect()
    }

    /// The mean over the case's repeats and turns, if each has a number.
    pub fn mean(&self, reducer: &Reducer) -> Option<f64> {
        let scored_repeats = self.repeats.iter().filter(|(scores, _)| scores.total > 0).count();
        self.sum.filter(|_| scored_repeats == reducer.repeats as usize).map(|sum| sum / self.scores.total as f64)
    }

    pub fn outcome(&self, reducer: &Reducer) -> Option<Outcome> {
        let outcome = |(scores, _): &(Counts, f64)| match scores {
            Counts { failed: 1.., .. } => Outcome::Fail,
            Counts { errored: 1.., .. } | Counts { total: 0, .. } => Outcome::Error,
            _ => Outcome::Pass,
        };
        reducer.outcome(&self.repeats.iter().map(outcome).collect::<Vec<_>>())
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Share {
    cases: Counts,
    noise: f64,
}

impl Share {
    fn record(&mut self, outcome: Outcome, pass_chance: f64) {
        self.cases.record(outcome);
        self.noise += pass_chance * (1.0 - pass_chance);
    }

    fn interval(&self) -> Option<Interval> {
        (self.cases.pending() == 0).then(|| stats::interval(self.cases.passed, self.cases.total, self.noise))
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct EvaluatorTotals {
    share: Share,
    scores: Counts,
    means: Moments,
    /// The finished cases for which it gave no number.
    missing: u64,
    is_above_one: bool,
}

/// What a rule on a mean is held against.
pub(crate) struct MeanEvidence {
    pub mean: Option<Mean>,
    pub missing: u64,
    /// No case has scored above 1, so one that is not known could score at most that.
    pub is_share: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Breakdown {
    tags: Groups<Share>,
    evaluators: Groups<EvaluatorTotals>,
    /// The cases that have all their repeats.
    pub whole_cases: u64,
}

impl Breakdown {
    /// What the gate names is always counted.
    pub fn for_rules(rules: &PartRules) -> Self {
        let mut breakdown = Self::default();
        for name in rules.tags.keys() {
            breakdown.tags.reserve(&tag::key(name), name);
        }
        for name in rules.means.keys() {
            breakdown.evaluators.reserve(name, name);
        }
        breakdown
    }

    /// `result` is the case's outcome and its chance to pass again, unless the case is unfinished.
    pub fn add(&mut self, tags: &[String], repeats: &[Digest], result: Option<(Outcome, f64)>, reducer: &Reducer) {
        self.tags.each_tagged(tags, |share| match result {
            Some((outcome, chance)) => share.record(outcome, chance),
            None => share.cases.total += 1,
        });
        let is_whole = repeats.len() == reducer.repeats as usize;
        self.whole_cases += u64::from(is_whole);
        for scoring in Scoring::of_case(repeats) {
            let Some(totals) = self.evaluators.named(scoring.name) else { continue };
            totals.scores += scoring.scores;
            if let Some(outcome) = scoring.outcome(reducer) {
                totals.share.record(outcome, reducer.pass_chance(scoring.repeats.iter().map(|(_, chance)| *chance)));
            }
            match scoring.mean(reducer) {
                Some(mean) => {
                    totals.means.add(mean);
                    totals.is_above_one |= mean > 1.0;
                }
                None => totals.missing += u64::from(is_whole),
            }
        }
    }

    pub fn cases_tagged(&self, name: &str) -> Counts {
        self.tags.get(&tag::key(name)).map(|share| share.cases).unwrap_or_default()
    }

    pub fn mean_of(&self, name: &str) -> MeanEvidence {
        let totals = self.evaluators.get(name).copied().unwrap_or_default();
        MeanEvidence { mean: totals.means.mean(), missing: totals.missing, is_share: !totals.is_above_one }
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let cut = [("tag", self.tags.has_more), ("evaluator", self.evaluators.has_more)];
        let cut = cut.into_iter().filter(|(_, has_more)| *has_more);
        cut.map(|(what, _)| format!("The results by {what} cover only the first {MOST_GROUPS} {what}s."))
    }

    pub fn by_tag(&self) -> Vec<TagSummary> {
        let met = self.tags.all.iter().filter(|(_, share)| share.cases.total > 0);
        let mut all: Vec<TagSummary> = met
            .map(|(tag, share)| TagSummary { tag: tag.clone(), cases: share.cases, interval: share.interval() })
            .collect();
        all.sort_by_cached_key(|it| tag::key(&it.tag));
        all
    }

    pub fn by_evaluator(&self, is_finished: bool) -> Vec<EvaluatorSummary> {
        let summary = |(name, totals): &(String, EvaluatorTotals)| EvaluatorSummary {
            name: name.clone(),
            scores: totals.scores,
            cases: totals.share.cases,
            interval: totals.share.interval().filter(|_| is_finished),
            mean: totals.means.mean(),
        };
        self.evaluators.all.iter().filter(|(_, totals)| totals.scores.total > 0).map(summary).collect()
    }
}
