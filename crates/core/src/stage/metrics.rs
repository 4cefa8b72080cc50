//! A candidate's figures, folded from its stored executions one case at a time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Stage;
use crate::execution::{Execution, StepRecord};
use crate::flow::StepKind;
use crate::flow::{AnswerKind, Confidence, Origin};
use crate::score::{Counts, Outcome};
use crate::stats::{self, Interval};
use crate::summary::Digest;
use crate::usage::Usage;

const THRESHOLDS: [f64; 10] = [0.0, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99];

/// Rates run from 0 to 1, and a figure with nothing to rest on is null.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
#[schema(as = StageMetrics)]
pub struct Metrics {
    /// The accuracy is a share of the scored cases. An Error counts as wrong.
    #[schema(required)]
    pub accuracy: Option<f64>,
    #[schema(required)]
    pub accuracy_interval: Option<Interval>,
    #[schema(required)]
    pub scored_cases: u64,
    /// The share of the judges' scores that passed.
    #[schema(required)]
    pub quality: Option<f64>,
    /// The cost leaves out retrieval. It, the tokens and the latencies cover the executions that did not break, so that
    /// failing does not make a model look cheap or quick.
    #[schema(required)]
    pub cost_usd: Option<f64>,
    #[schema(required)]
    pub tokens: Option<f64>,
    #[schema(required)]
    pub latency_ms: Option<f64>,
    #[schema(required)]
    pub latency_median_ms: Option<u64>,
    #[schema(required)]
    pub latency_p95_ms: Option<u64>,
    #[schema(required)]
    pub autonomy: Option<f64>,
    #[schema(required)]
    pub error_rate: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub confusion: Vec<Confusion>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<AtThreshold>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub confidence_from: Vec<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hit_rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_reciprocal_rank: Option<f64>,
}

/// One cell of a confusion matrix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Confusion {
    pub expected: String,
    /// No route is taken where routing broke.
    pub taken: Option<String>,
    pub count: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AtThreshold {
    pub threshold: f64,
    /// The share of all executions that would skip the classifier.
    pub coverage: f64,
    /// The precision is the share that is right, of the cases that have an expected route.
    pub precision: Option<f64>,
}

/// What a score adds to a stage's figures, beyond its result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Basis {
    Route {
        expected: String,
        taken: Option<String>,
    },
    /// The place, from 1, of the first passage from an expected source.
    Source {
        rank: Option<u32>,
    },
    Judge,
}

/// The little that the figures need of one execution.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reading {
    pub is_scored: bool,
    is_autonomous: bool,
    usage: Usage,
    confidence: Option<Confidence>,
    findings: Vec<(Basis, Outcome)>,
}

impl Reading {
    pub fn new(stage: Stage, execution: &Execution) -> Self {
        let is_retrieval = |it: &StepRecord| {
            it.kind.is(StepKind::Retrieve) || (it.kind.is(StepKind::Rerank) && stage != Stage::Reranker)
        };
        let confidences = execution.steps.iter().filter_map(|step| step.choice.as_ref()?.confidence);
        Self {
            is_scored: !execution.scores.is_empty(),
            is_autonomous: execution.failure.is_none() && execution.answer_kind == AnswerKind::Answered,
            usage: execution.steps.iter().filter(|step| !is_retrieval(step)).map(|step| step.usage).sum(),
            confidence: confidences.min_by(|a, b| a.value.total_cmp(&b.value)).filter(|_| execution.failure.is_none()),
            findings: execution.scores.iter().filter_map(|it| Some((it.basis.clone()?, it.result))).collect(),
        }
    }

    /// A case may name its route twice, by id and by name, and still counts once.
    fn route(&self) -> Option<(&String, &Option<String>)> {
        self.findings.iter().find_map(|(basis, _)| match basis {
            Basis::Route { expected, taken } => Some((expected, taken)),
            _ => None,
        })
    }

    fn ranks(&self) -> impl Iterator<Item = Option<u32>> {
        self.findings
            .iter()
            .filter_map(|(basis, _)| if let Basis::Source { rank } = basis { Some(*rank) } else { None })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Meter {
    cases: Counts,
    executions: u64,
    autonomous: u64,
    usage: Usage,
    /// How many answers took each number of milliseconds.
    latencies: BTreeMap<u64, u64>,
    judged: Counts,
    confusion: BTreeMap<(String, Option<String>), u64>,
    /// For each threshold: how many guesses reach it, and how those with an expected route came out.
    covered: [(u64, Counts); THRESHOLDS.len()],
    origins: Vec<Origin>,
    hits: Counts,
    reciprocal_ranks: f64,
}

impl Meter {
    /// Takes the finished repeats of one case, with its outcome if they settle it.
    pub fn add(&mut self, repeats: &[Digest], outcome: Option<Outcome>) {
        let readings = || repeats.iter().filter_map(|digest| Some((digest.reading.as_deref()?, digest.latency_ms)));
        if let Some(outcome) = outcome.filter(|_| readings().any(|(reading, _)| reading.is_scored)) {
            self.cases.record(outcome);
        }
        for (reading, latency_ms) in readings() {
            self.executions += 1;
            self.autonomous += u64::from(reading.is_autonomous);
            if let Some(latency_ms) = latency_ms {
                *self.latencies.entry(latency_ms).or_default() += 1;
                self.usage += reading.usage;
            }
            let judged = reading.findings.iter().filter(|(basis, _)| *basis == Basis::Judge);
            self.judged += judged.map(|(_, result)| *result).collect();
            self.add_routing(reading);
            if reading.ranks().next().is_some() {
                let rank = reading.ranks().flatten().min();
                self.hits.record(Outcome::of(rank.is_some()));
                self.reciprocal_ranks += rank.map_or(0.0, |rank| f64::from(rank).recip());
            }
        }
    }

    fn add_routing(&mut self, reading: &Reading) {
        if let Some((expected, taken)) = reading.route() {
            *self.confusion.entry((expected.clone(), taken.clone())).or_default() += 1;
        }
        let Some(Confidence { value, origin }) = reading.confidence else { return };
        if !self.origins.contains(&origin) {
            self.origins.push(origin);
        }
        let is_right = reading.route().map(|(expected, taken)| taken.as_ref() == Some(expected));
        for (_, (covered, checked)) in THRESHOLDS.iter().zip(&mut self.covered).filter(|(mark, _)| value >= **mark) {
            *covered += 1;
            *checked += is_right.map(Outcome::of).into_iter().collect();
        }
    }

    /// `noise` is the judges', and is absent while the run is unfinished and so has no interval.
    pub fn finish(self, stage: Stage, noise: Option<f64>) -> Metrics {
        let answers: u64 = self.latencies.values().sum();
        let rate = |counts: Counts| mean(counts.passed as f64, counts.total);
        let mut metrics = Metrics {
            accuracy: rate(self.cases),
            accuracy_interval: noise
                .filter(|_| self.cases.total > 0)
                .map(|noise| stats::interval(self.cases.passed, self.cases.total, noise)),
            scored_cases: self.cases.total,
            quality: rate(self.judged),
            cost_usd: self.usage.cost_usd.and_then(|cost| mean(cost, answers)),
            tokens: self.usage.total_tokens().and_then(|tokens| mean(tokens as f64, answers)),
            latency_ms: mean(self.latencies.iter().map(|(ms, count)| (ms * count) as f64).sum(), answers),
            latency_median_ms: self.latency_at(answers.div_ceil(2)),
            latency_p95_ms: self.latency_at((answers * 95).div_ceil(100)),
            autonomy: mean(self.autonomous as f64, self.executions),
            error_rate: mean((self.executions - answers) as f64, self.executions),
            ..Metrics::default()
        };
        if matches!(stage, Stage::Classifier | Stage::Orchestration | Stage::Preflight) {
            let cells =
                self.confusion.into_iter().map(|((expected, taken), count)| Confusion { expected, taken, count });
            metrics.confusion = cells.collect();
        }
        if stage == Stage::Preflight {
            let rows = THRESHOLDS.into_iter().zip(self.covered).filter_map(|(threshold, (covered, checked))| {
                Some(AtThreshold {
                    threshold,
                    coverage: mean(covered as f64, self.executions)?,
                    precision: rate(checked),
                })
            });
            metrics.thresholds = rows.collect();
            metrics.confidence_from = self.origins;
        }
        if stage == Stage::Reranker {
            metrics.hit_rate = rate(self.hits);
            metrics.mean_reciprocal_rank = mean(self.reciprocal_ranks, self.hits.total);
        }
        metrics
    }

    /// The latency of the answer at this place, from 1, when they are sorted.
    fn latency_at(&self, place: u64) -> Option<u64> {
        let mut seen = 0;
        self.latencies.iter().find_map(|(ms, count)| {
            seen += count;
            (seen >= place).then_some(*ms)
        })
    }
}

fn mean(sum: f64, count: u64) -> Option<f64> {
    (count > 0).then(|| sum / count as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latencies_leave_out_what_broke() {
        let mut meter = Meter::default();
        let answers = (1..=19).chain([1010]).map(|latency_ms| Execution { latency_ms, ..Execution::default() });
        for execution in answers.chain(vec![Execution::broken("generate", "down"); 5]) {
            meter.add(&[Digest::from(&Execution { stage: Some(Stage::Answer), ..execution })], Some(Outcome::Error));
        }
        let it = meter.finish(Stage::Answer, Some(0.0));
        assert_eq!((it.latency_ms, it.latency_median_ms, it.latency_p95_ms), (Some(60.0), Some(10), Some(19)));
        assert_eq!((it.error_rate, it.accuracy, it.accuracy_interval, it.cost_usd), (Some(0.2), None, None, None));
    }
}
