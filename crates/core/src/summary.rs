//! A variant's totals, folded from its stored executions one case at a time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::breakdown::Breakdown;
use crate::compare::Comparison;
use crate::execution::Execution;
use crate::gate::{Evidence, Gate, PartRules, Regression, Required, Verdict};
use crate::reducer::{self, Reducer};
use crate::reliability::Reliability;
use crate::report::VariantSummary;
use crate::score::{Cause, Counts, Outcome, Score};
use crate::stage::{Meter, Reading, Stage};
use crate::text::{is_false, is_zero};
use crate::trail::{self, Mark};
use crate::usage::Usage;
use crate::{caution, hash, stats, text};

/// The little that totals need of an execution. It is stored beside it, so that summing never reads the answers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Digest {
    pub outcome: Outcome,
    pub scores: Counts,
    /// The result of each score in turn.
    pub results: Vec<Outcome>,
    /// The evaluator, the turn and the value of each of those scores.
    pub scored: Vec<Scored>,
    /// The `required` evaluators that did not pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<(String, Outcome)>,
    pub pass_chance: f64,
    /// Absent when the execution broke.
    pub latency_ms: Option<u64>,
    /// Equal for answers that differ only in letter case and spacing.
    pub answer_mark: Option<u64>,
    pub trail: Vec<Mark>,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub judge_usage: Usage,
    #[serde(skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// Only a stage run has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<Box<Reading>>,
    /// How many Errors the result replaced.
    #[serde(skip_serializing_if = "is_zero")]
    pub retried: u64,
    /// It replaced a reply that could not be used.
    #[serde(skip_serializing_if = "is_false")]
    pub flaky: bool,
    /// One of its Errors is an outage.
    #[serde(skip_serializing_if = "is_false")]
    pub outage: bool,
    /// The remarks of its scores, each with its evaluator's name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub simulator_usage: Usage,
    /// It has a score for its ending, which the run did not plan.
    #[serde(skip_serializing_if = "is_false")]
    pub has_ending_score: bool,
    /// Each of the execution's `sought_tools`, and whether it was called.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sought_tools: BTreeMap<String, bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found_calls: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scored {
    pub name: String,
    pub turn: Option<u32>,
    pub value: Option<f64>,
    /// Only a score whose samples disagreed has this.
    pub pass_chance: Option<f64>,
}

impl From<&Score> for Scored {
    fn from(score: &Score) -> Self {
        let pass_chance = (score.disagreed == Some(true)).then(|| score.pass_chance());
        Self { name: score.name.clone(), turn: score.turn, value: score.score, pass_chance }
    }
}

impl From<&Execution> for Digest {
    fn from(execution: &Execution) -> Self {
        let outcome = execution.outcome();
        let scores = &execution.scores;
        let unmet = scores.iter().filter(|score| score.required && score.result != Outcome::Pass);
        let calls = Some(execution).filter(|it| !it.sought_tools.is_empty()).and_then(Execution::tool_calls);
        let was_called = |name: &String| Some((name.clone(), calls.as_ref()?.iter().any(|call| call.name == *name)));
        Self {
            found_calls: execution.found_calls,
            simulator_usage: execution.simulator_usage(),
            has_ending_score: execution.failure.is_none() && execution.ended_by.failure().is_some(),
            sought_tools: execution.sought_tools.iter().filter_map(was_called).collect(),
            outcome,
            scores: if scores.is_empty() {
                [outcome].into_iter().collect()
            } else {
                scores.iter().map(|s| s.result).collect()
            },
            results: scores.iter().map(|score| score.result).collect(),
            scored: scores.iter().map(Scored::from).collect(),
            required: unmet.map(|score| (score.name.clone(), score.result)).collect(),
            pass_chance: if scores.is_empty() { 0.0 } else { scores.iter().map(|score| score.pass_chance()).product() },
            latency_ms: (execution.failure.is_none() && !execution.is_untimed).then_some(execution.latency_ms),
            answer_mark: execution
                .output
                .as_ref()
                .map(|answer| hash::short(&text::one_line(answer, usize::MAX).to_lowercase())),
            trail: trail::of(&execution.steps),
            usage: execution.spent(),
            judge_usage: execution.judge_usage(),
            truncated: execution.steps.iter().any(|step| step.truncated),
            reading: execution.stage.map(|stage| Box::new(Reading::new(stage, execution))),
            retried: execution.retried,
            flaky: execution.is_flaky(),
            outage: execution.has_error_of(Cause::Outage),
            notes: scores
                .iter()
                .filter_map(|score| Some((score.name.clone(), score.note.clone()?)))
                .chain(caution::of_answer(execution))
                .collect(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Tally {
    reducer: Reducer,
    cases: Counts,
    scores: Counts,
    required: Required,
    noise: f64,
    flaky: u64,
    unscored: u64,
    truncated: u64,
    retried: u64,
    outages: u64,
    /// The first remark of each evaluator, by its name.
    notes: BTreeMap<String, String>,
    pub usage: Usage,
    pub judge_usage: Usage,
    simulator_usage: Usage,
    ending_scores: u64,
    /// How many cases have passed exactly 0, 1, 2 … of their repeats.
    cases_by_passes: Vec<u64>,
    sought_tools: BTreeSet<String>,
    called_tools: BTreeSet<String>,
    found_calls: Option<bool>,
    answers: u64,
    latency_ms: u64,
    meter: Option<(Stage, Meter)>,
    rules: PartRules,
    breakdown: Breakdown,
}

const NO_CALLS_FOUND: &str = "The `toolCalls` path matched nothing in any reply. Check that it is the right path.";
/// Cases can bring evaluators of their own, so a report could otherwise have a note for each.
const MOST_NOTES: usize = 10;

impl Tally {
    /// With a stage, its summary has `metrics`.
    pub fn of_stage(reducer: Reducer, stage: Option<Stage>) -> Self {
        Self { meter: stage.map(|stage| (stage, Meter::default())), reducer, ..Self::default() }
    }

    /// Its verdict also heeds these rules.
    pub fn with_rules(self, rules: PartRules) -> Self {
        Self { breakdown: Breakdown::for_rules(&rules), rules, ..self }
    }

    /// Drops the rules on a tag or an evaluator that none of its cases has.
    pub(crate) fn without_idle_rules(mut self) -> Self {
        let scored = self.breakdown.by_evaluator(false);
        self.rules.tags.retain(|tag, _| self.breakdown.cases_tagged(tag).total > 0);
        self.rules.means.retain(|name, _| scored.iter().any(|it| it.name == *name));
        self
    }

    /// Takes the finished repeats of one case.
    pub fn add(&mut self, case_id: &str, repeats: &[Digest]) {
        self.add_tagged(case_id, &[], repeats);
    }

    /// A tag's total is right only if the unfinished cases are added too.
    pub fn add_tagged(&mut self, case_id: &str, tags: &[String], repeats: &[Digest]) {
        for digest in repeats {
            self.scores += digest.scores;
            self.usage += digest.usage;
            self.judge_usage += digest.judge_usage;
            self.simulator_usage += digest.simulator_usage;
            self.found_calls = self.found_calls.max(digest.found_calls);
            self.ending_scores += u64::from(digest.has_ending_score);
            for (name, was_called) in &digest.sought_tools {
                if *was_called { &mut self.called_tools } else { &mut self.sought_tools }.insert(name.clone());
            }
            self.truncated += u64::from(digest.truncated);
            self.retried += digest.retried;
            self.outages += u64::from(digest.outage);
            for (name, note) in digest.notes.iter().take(MOST_NOTES.saturating_sub(self.notes.len())) {
                self.notes.entry(name.clone()).or_insert_with(|| note.clone());
            }
            self.answers += u64::from(digest.latency_ms.is_some());
            self.latency_ms += digest.latency_ms.unwrap_or(0);
            digest.required.iter().for_each(|(name, result)| self.add_required(name, *result, case_id));
        }
        let outcomes: Vec<Outcome> = repeats.iter().map(|digest| digest.outcome).collect();
        if self.reducer.repeats > 1 && outcomes.len() == self.reducer.repeats as usize {
            self.cases_by_passes.resize(outcomes.len() + 1, 0);
            self.cases_by_passes[outcomes.iter().filter(|outcome| **outcome == Outcome::Pass).count()] += 1;
        }
        let outcome = self.reducer.outcome(&outcomes);
        if let Some((_, meter)) = &mut self.meter {
            meter.add(repeats, outcome);
        }
        let chance = self.reducer.pass_chance(repeats.iter().map(|digest| digest.pass_chance));
        self.breakdown.add(tags, repeats, outcome.map(|outcome| (outcome, chance)), &self.reducer);
        let Some(outcome) = outcome else { return };
        self.cases.record(outcome);
        self.flaky += u64::from(reducer::is_flaky(&outcomes) || repeats.iter().any(|digest| digest.flaky));
        self.unscored += u64::from(outcome == Outcome::Unscored);
        self.noise += chance * (1.0 - chance);
    }

    fn add_required(&mut self, name: &str, result: Outcome, case_id: &str) {
        let required = &mut self.required;
        let failed = result == Outcome::Fail;
        if required.example.is_none() || (failed && required.failed == 0) {
            required.example = Some((name.to_owned(), case_id.to_owned()));
        }
        *(if failed { &mut required.failed } else { &mut required.errored }) += 1;
    }

    /// What the scores remarked on, as a report words it.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let uncalled = self.sought_tools.difference(&self.called_tools).take(MOST_NOTES);
        let uncalled = uncalled
            .map(|name| format!("No execution called the tool `{name}`, so nothing shows that it is spelt right."));
        self.notes
            .iter()
            .map(|(name, note)| caution::about(name, note))
            .chain(uncalled)
            .chain(self.breakdown.notes())
            .chain((self.found_calls == Some(false)).then(|| NO_CALLS_FOUND.to_owned()))
    }

    pub fn mean_latency_ms(&self) -> Option<f64> {
        (self.answers > 0).then(|| self.latency_ms as f64 / self.answers as f64)
    }

    /// `planned` is the number of cases and of scores that the run set out to get.
    pub fn finish(
        self,
        name: String,
        planned: (u64, u64),
        gate: &Gate,
        baseline: Option<Comparison>,
    ) -> VariantSummary {
        let latency_ms = self.mean_latency_ms();
        let cases = Counts { total: planned.0, ..self.cases };
        let scores = Counts { total: planned.1 + self.ending_scores, ..self.scores };
        let has_every_repeat = cases.total > 0 && self.cases_by_passes.iter().sum::<u64>() == cases.total;
        let regression: Option<Regression> = baseline.as_ref().map(Comparison::regression);
        let evidence = Evidence { cases, scores, unscored: self.unscored, required: self.required, regression };
        let decision = gate.decide_with(&evidence, self.rules.findings(&self.breakdown, cases.total));
        // The cases that an unfinished run reached are no random sample.
        let noise = (cases.pending() == 0).then_some(self.noise);
        VariantSummary {
            name,
            verdict: decision.verdict,
            reasons: decision.reasons,
            objections: decision.objections,
            cases,
            scores,
            interval: noise.map(|noise| stats::interval(cases.passed, cases.total, noise)),
            metrics: self.meter.map(|(stage, meter)| meter.finish(stage, noise)),
            by_tag: self.breakdown.by_tag(),
            by_evaluator: self.breakdown.by_evaluator(cases.pending() == 0),
            flaky: self.flaky,
            unscored: self.unscored,
            truncated: self.truncated,
            retried: self.retried,
            outages: self.outages,
            usage: self.usage,
            judge_usage: self.judge_usage,
            simulator_usage: self.simulator_usage,
            reliability: has_every_repeat.then(|| Reliability::new(&self.cases_by_passes)),
            latency_ms,
            baseline,
            against_first: None,
        }
    }
}

/// Every variant must pass on its own.
pub fn verdict(variants: &[VariantSummary]) -> Verdict {
    variants.iter().map(|variant| variant.verdict).max().unwrap_or(Verdict::Undecided)
}
