//! What the executions of an earlier run took.

use std::collections::BTreeMap;

use super::guess::Role;
use super::{Calls, Sum};
use crate::connection::ModelRef;
use crate::execution::Execution;
use crate::flow::StepKind;
use crate::transcript::SpanKind;
use crate::usage::Usage;

#[derive(Default)]
pub struct Measured {
    executions: u64,
    /// By kind of step and model.
    steps: BTreeMap<(SpanKind, String), Sum>,
    /// By the evaluator's name.
    graders: BTreeMap<String, Sum>,
    simulator: Option<Sum>,
}

impl Measured {
    pub fn is_empty(&self) -> bool {
        self.executions == 0
    }

    pub fn add(&mut self, execution: &Execution) {
        if execution.failure.is_some() {
            return;
        }
        self.executions += 1;
        for step in &execution.steps {
            // A shared step is counted as often as it ran, since the estimate gives it to the first variant alone.
            if let Some((model, [calls, input, output])) = step.model.as_ref().zip(reported(step.usage)) {
                self.steps.entry((step.kind, model.clone())).or_default().add(calls, input, output);
            }
        }
        if let Some([calls, input, output]) = reported(execution.simulator_usage()) {
            self.simulator.get_or_insert_default().add(calls, input, output);
        }
        for score in execution.scores.iter().filter(|score| score.usage.cached_calls == 0) {
            if let Some([calls, input, output]) = reported(score.usage) {
                self.graders.entry(score.name.clone()).or_default().add(calls, input, output);
            }
        }
    }

    /// For one execution. A model that is new to the flow takes the figures of the one that it replaced.
    pub(super) fn step(&self, kind: StepKind, model: &ModelRef, planned: &[Role<'_>]) -> Option<Calls> {
        let is_planned = |then: &str| planned.iter().any(|role| role.0 == kind && role.1.to_string() == then);
        let replaced = || self.steps.iter().find(|((its_kind, then), _)| its_kind.is(kind) && !is_planned(then));
        let sum = self.steps.get(&(SpanKind::Step(kind), model.to_string())).or_else(|| Some(replaced()?.1))?;
        Some(sum.per(self.executions as f64))
    }

    pub(super) fn simulator(&self) -> Option<Calls> {
        Some(self.simulator?.per(self.executions as f64))
    }

    pub(super) fn grader(&self, name: &str) -> Option<Calls> {
        Some(self.graders.get(name)?.per(self.executions as f64))
    }
}

/// Calls, input tokens and output tokens.
fn reported(usage: Usage) -> Option<[f64; 3]> {
    (!usage.is_empty()).then_some([usage.calls, usage.input_tokens?, usage.output_tokens?].map(|count| count as f64))
}
