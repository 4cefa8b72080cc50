//! What a run is likely to take in calls, tokens and money.
//!
//! `measured` has what earlier runs took. `guess` stands in for it where there are none.

mod guess;
mod measured;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::measured::Measured;
use crate::case::Case;
use crate::connection::ModelRef;
use crate::evaluator::{Check, Evaluator};
use crate::flow::{Flow, Step};
use crate::stage::Stage;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    pub executions: u64,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The cost is absent if any model has no price.
    pub cost_usd: Option<f64>,
    pub models: Vec<Line>,
    /// The ids of the earlier runs that were read.
    pub based_on: Vec<String>,
    /// The flow calls a service or a command, whose own use of models cannot be seen.
    pub has_outside_steps: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ModelEstimate)]
pub struct Line {
    pub model: String,
    pub is_judge: bool,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
    /// No earlier run shows this work, so its tokens come from the length of the text.
    pub is_guess: bool,
}

/// Calls of one kind to one model. The tokens are those of each call.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Calls {
    pub count: f64,
    pub input: f64,
    pub output: f64,
}

pub struct Work<'a> {
    pub model: &'a ModelRef,
    pub is_judge: bool,
    pub calls: Calls,
    pub is_guess: bool,
}

/// What a run's cases ask for, summed as they stream past.
#[derive(Default)]
pub struct Workload {
    cases: u64,
    /// The cases that can be asked, and the characters in those.
    asked: f64,
    question_characters: f64,
    expected_characters: f64,
    /// How many turns those cases have. A simulated user is taken to use half of its own.
    turns: f64,
    simulated_turns: f64,
    simulated_cases: f64,
    /// The cases' own evaluators that call a model: the first of each name and model, and how many there are.
    graders: BTreeMap<(String, Option<ModelRef>), (Evaluator, f64)>,
}

/// How a run grades.
pub struct Graders<'a> {
    pub evaluators: &'a [Evaluator],
    pub judge: Option<&'a ModelRef>,
    pub samples: u32,
    pub stage: Option<Stage>,
}

impl Workload {
    pub fn add(&mut self, case: &Case) {
        self.cases += 1;
        if !case.can_be_asked() {
            return;
        }
        let history: usize = case.history.iter().map(|turn| turn.content.len()).sum();
        let vars: usize = case.vars.values().map(|value| value.to_string().len()).sum();
        self.asked += 1.0;
        self.question_characters += (case.opening().len() + history + vars) as f64;
        let simulated = case.simulated_user.as_ref().map_or(0.0, |user| (user.max_turns() as f64 / 2.0).ceil());
        self.turns += (case.scripted_inputs().count() as f64 + simulated).max(1.0);
        self.simulated_turns += simulated;
        self.simulated_cases += f64::from(case.simulated_user.is_some());
        self.expected_characters += case.expected.as_ref().map_or(0, String::len) as f64;
        for evaluator in case.all_evaluators().filter(|it| it.calls_a_model()) {
            let key = (evaluator.name().to_owned(), evaluator.model().cloned());
            self.graders.entry(key).or_insert_with(|| (evaluator.clone(), 0.0)).1 += 1.0;
        }
    }

    pub fn cases(&self) -> u64 {
        self.cases
    }

    /// The calls of one repeat of one variant. Only the first variant of a stage pays for the steps that all share.
    pub fn of_flow<'a>(&self, flow: &'a Flow, stage: Option<Stage>, is_first: bool, seen: &Measured) -> Vec<Work<'a>> {
        let mut guesses = guess::steps(flow, stage, is_first, self.mean(self.question_characters));
        let planned: Vec<_> = guesses.keys().copied().collect();
        let mut work = Vec::new();
        while let Some(((kind, model), guess)) = guesses.pop_first() {
            let measured = seen.step(kind, model, &planned);
            let calls = measured.unwrap_or(Calls { count: guess.count * self.mean(self.turns), ..guess });
            let calls = Calls { count: calls.count * self.asked, ..calls };
            work.push(Work { model, is_judge: false, calls, is_guess: measured.is_none() });
        }
        work
    }

    /// Likewise, for its simulated users. Each is asked once more than it speaks, to end the conversation.
    pub fn of_simulator<'a>(&self, model: &'a ModelRef, seen: &Measured) -> Option<Work<'a>> {
        let measured = seen.simulator().map(|each| Calls { count: each.count * self.asked, ..each });
        let guess = guess::simulator(self.simulated_turns + self.simulated_cases, self.mean(self.question_characters));
        (self.simulated_cases > 0.0).then(|| Work {
            model,
            is_judge: false,
            calls: measured.unwrap_or(guess),
            is_guess: measured.is_none(),
        })
    }

    /// Likewise, for grading it.
    pub fn of_grading<'a>(&'a self, graders: &Graders<'a>, seen: &Measured) -> Vec<Work<'a>> {
        let shared = graders.evaluators.iter().map(|evaluator| (evaluator, self.asked));
        let all = shared.chain(self.graders.values().map(|(evaluator, cases)| (evaluator, *cases)));
        let counted = all.filter(|(it, _)| it.calls_a_model() && graders.stage.is_none_or(|stage| stage.counts(it)));
        let work = |(evaluator, cases): (&'a Evaluator, f64)| {
            let samples = match evaluator.check() {
                Check::Judge(judge) => judge.samples.unwrap_or(graders.samples),
                _ => 1,
            };
            let measured = seen.grader(evaluator.name());
            let case_characters = self.mean(self.question_characters + self.expected_characters);
            let each = measured.unwrap_or_else(|| guess::grader(evaluator, case_characters));
            let calls = Calls { count: cases * f64::from(samples), ..each };
            Some(Work {
                model: evaluator.model().or(graders.judge)?,
                is_judge: true,
                calls,
                is_guess: measured.is_none(),
            })
        };
        counted.filter_map(work).collect()
    }

    fn mean(&self, characters: f64) -> f64 {
        characters / self.asked.max(1.0)
    }
}

pub fn has_outside_steps(flow: &Flow) -> bool {
    flow.all_steps().any(Step::is_outside) || flow.tools().any(|tool| tool.has_body() && tool.stub.is_none())
}

impl Estimate {
    /// Each piece of `work` is done `times` over. `price` gives the cost of one call's input and output tokens.
    pub fn add_up(work: &[Work<'_>], times: f64, price: impl Fn(&ModelRef, u64, u64) -> Option<f64>) -> Self {
        let mut by_model = BTreeMap::<_, Vec<&Work<'_>>>::new();
        work.iter().for_each(|one| by_model.entry((one.is_judge, one.model)).or_default().push(one));
        let line = |((is_judge, model), work): ((bool, &ModelRef), Vec<&Work<'_>>)| {
            let sum = |each: fn(Calls) -> f64| {
                (times * work.iter().map(|one| one.calls.count * each(one.calls)).sum::<f64>()).round() as u64
            };
            let cost = |Calls { count, input, output }| {
                Some(times * count * price(model, input.round() as u64, output.round() as u64)?)
            };
            Line {
                model: model.to_string(),
                is_judge,
                calls: sum(|_| 1.0),
                input_tokens: sum(|calls| calls.input),
                output_tokens: sum(|calls| calls.output),
                cost_usd: work.iter().map(|one| cost(one.calls)).sum(),
                is_guess: work.iter().any(|one| one.is_guess),
            }
        };
        let models: Vec<Line> = by_model.into_iter().map(line).collect();
        Self {
            calls: models.iter().map(|line| line.calls).sum(),
            input_tokens: models.iter().map(|line| line.input_tokens).sum(),
            output_tokens: models.iter().map(|line| line.output_tokens).sum(),
            cost_usd: models.iter().try_fold(0.0, |sum, line| Some(sum + line.cost_usd?)),
            models,
            ..Self::default()
        }
    }
}

/// Calls being added up.
#[derive(Debug, Clone, Copy, Default)]
struct Sum {
    calls: f64,
    input: f64,
    output: f64,
}

impl Sum {
    fn add(&mut self, calls: f64, input: f64, output: f64) {
        *self = Self { calls: self.calls + calls, input: self.input + input, output: self.output + output };
    }

    /// The calls for each of so many executions.
    fn per(self, executions: f64) -> Calls {
        Calls { count: self.calls / executions, input: self.input / self.calls, output: self.output / self.calls }
    }
}
