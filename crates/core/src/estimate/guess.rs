//! Calls and tokens from the text alone, for work that no earlier run shows.

use std::collections::BTreeMap;

use super::{Calls, Sum};
use crate::connection::ModelRef;
use crate::evaluator::{Check, Evaluator};
use crate::flow::{Flow, Step, StepKind, Tool};
use crate::stage::Stage;

const CHARACTERS_PER_TOKEN: f64 = 4.0;
const ANSWER_TOKENS: f64 = 200.0;
const PASSAGE_TOKENS: f64 = 200.0;
/// This is the length of what Evalgate itself says to a classifier or a judge, and of their replies.
const INSTRUCTION_TOKENS: f64 = 100.0;
const CHOICE_TOKENS: f64 = 15.0;
const VERDICT_TOKENS: f64 = 40.0;
/// A model with tools is taken to call them twice before it answers.
const CALLS_WITH_TOOLS: f64 = 3.0;

/// A kind of step, and the model that it calls.
pub(super) type Role<'a> = (StepKind, &'a ModelRef);

/// For one execution. Each route is taken to be as likely as another.
pub(super) fn steps(flow: &Flow, stage: Option<Stage>, is_first: bool, question: f64) -> BTreeMap<Role<'_>, Calls> {
    let mut walk = Walk { flow, stage, is_first, question: question / CHARACTERS_PER_TOKEN, sums: BTreeMap::new() };
    walk.steps(&flow.steps, 1.0, 0.0);
    walk.sums.into_iter().map(|(role, sum)| (role, sum.per(1.0))).collect()
}

pub(super) fn grader(evaluator: &Evaluator, case_characters: f64) -> Calls {
    let input = ANSWER_TOKENS + case_characters / CHARACTERS_PER_TOKEN;
    match evaluator.check() {
        Check::Similar(_) => Calls { count: 1.0, input, output: 0.0 },
        _ => {
            let rubric = tokens([serde_json::json!(evaluator).to_string().as_str()]);
            Calls { count: 1.0, input: input + rubric + INSTRUCTION_TOKENS, output: VERDICT_TOKENS }
        }
    }
}

pub(super) fn simulator(calls: f64, case_characters: f64) -> Calls {
    let input = INSTRUCTION_TOKENS + 2.0 * ANSWER_TOKENS + case_characters / CHARACTERS_PER_TOKEN;
    Calls { count: calls, input, output: VERDICT_TOKENS }
}

fn tokens<'a>(texts: impl IntoIterator<Item = &'a str>) -> f64 {
    texts.into_iter().map(str::len).sum::<usize>() as f64 / CHARACTERS_PER_TOKEN
}

struct Walk<'a> {
    flow: &'a Flow,
    stage: Option<Stage>,
    is_first: bool,
    /// In tokens.
    question: f64,
    sums: BTreeMap<Role<'a>, Sum>,
}

impl<'a> Walk<'a> {
    /// `share` of the executions get here, with so many tokens of `passages`.
    fn steps(&mut self, steps: &'a [Step], share: f64, mut passages: f64) {
        for step in steps {
            let (more_input, output) = match step {
                Step::Generate(generate) => {
                    let prompts = tokens(step.templates().into_iter().map(|template| template.source()));
                    let tools =
                        tokens([serde_json::json!(Vec::from_iter(generate.tools.iter().filter_map(Tool::offer)))
                            .to_string()
                            .as_str()]);
                    (
                        prompts + passages + if generate.tools.is_empty() { 0.0 } else { tools },
                        generate.max_tokens.map_or(ANSWER_TOKENS, f64::from).min(ANSWER_TOKENS),
                    )
                }
                Step::Route(_) | Step::Decide(_) => {
                    (INSTRUCTION_TOKENS + tokens(self.flow.routes().filter_map(|it| it.when.as_deref())), CHOICE_TOKENS)
                }
                Step::Retrieve(retrieve) => {
                    passages = retrieve.top as f64 * PASSAGE_TOKENS;
                    (0.0, 0.0)
                }
                Step::Rerank(rerank) => {
                    let all = passages;
                    passages = all.min(rerank.top as f64 * PASSAGE_TOKENS);
                    (all, 0.0)
                }
                Step::Reply(_) | Step::Http(_) | Step::Command(_) | Step::Function(_) | Step::Email(_) => (0.0, 0.0),
                Step::Load(_) | Step::Split(_) | Step::Embed(_) | Step::Index(_) => (0.0, 0.0),
            };
            if let Some(model) = self.model_paid_by(step) {
                let sum = self.sums.entry((step.step_kind(), model)).or_default();
                let has_tools = matches!(step, Step::Generate(step) if !step.tools.is_empty());
                let calls = if has_tools { share * CALLS_WITH_TOOLS } else { share };
                sum.add(calls, calls * (self.question + more_input), calls * output);
            }
            for route in step.routes() {
                self.steps(&route.steps, share / step.routes().len() as f64, passages);
            }
        }
    }

    fn model_paid_by(&self, step: &'a Step) -> Option<&'a ModelRef> {
        let (model, _) = step.task()?;
        match self.stage {
            Some(stage) if stage.shares(step) && !self.is_first => None,
            Some(stage) if stage.takes_down(self.flow, model) => {
                self.flow.reserves().next().filter(|_| !matches!(step, Step::Decide(_)))
            }
            _ => Some(model),
        }
    }
}
