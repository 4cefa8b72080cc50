//! The `numeric` evaluator: a figure of the execution against a number.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::finding::Finding;
use super::operand::Operand;
use super::rule::{Look, Reads};
use super::{Spec, Subject};
use crate::transcript::{Span, SpanKind};
use crate::{folding, text};

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum Measure {
    TotalTokens,
    PromptTokens,
    CompletionTokens,
    ApiLatency,
    Llm,
    Chain,
    ResponseLength,
    CostUsd,
    ToolCalls,
    ToolErrors,
    Turns,
    FirstTokenMs,
}

#[derive(Debug, Clone, Copy)]
struct Comparison {
    holds: fn(&f64, &f64) -> bool,
    words: &'static str,
}

const COMPARISONS: &[(&str, Comparison)] = &[
    ("equals", Comparison { holds: f64::eq, words: "exactly" }),
    ("notEquals", Comparison { holds: f64::ne, words: "anything but" }),
    ("greaterThan", Comparison { holds: f64::gt, words: "more than" }),
    ("lessThan", Comparison { holds: f64::lt, words: "less than" }),
    ("greaterThanOrEquals", Comparison { holds: f64::ge, words: "at least" }),
    ("lessThanOrEquals", Comparison { holds: f64::le, words: "at most" }),
];

#[derive(Debug)]
pub(super) struct MeasureRule {
    measure: Measure,
    comparison: Comparison,
    value: Operand,
}

impl MeasureRule {
    pub fn new(spec: &Spec) -> Result<Self, String> {
        let value = spec.value_or_expected()?.single()?;
        value.constants().map(|constant| number(&constant.concat())).transpose()?;
        Ok(Self { measure: spec.need("measure", &spec.measure)?, comparison: spec.operator(COMPARISONS)?, value })
    }
}

impl Look for MeasureRule {
    fn reads(&self) -> Reads {
        if matches!(self.measure, Measure::ResponseLength) { Reads::WholeAnswer } else { Reads::Execution }
    }

    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let bound = number(&self.value.render_one(subject.scope)?)?;
        let (what, figure) = self.measure.read(subject);
        let cause = match self.measure {
            Measure::CostUsd => "no model reported it, or it has no price",
            Measure::ToolCalls | Measure::ToolErrors => "the application does not report its tool calls",
            Measure::ApiLatency | Measure::Chain | Measure::FirstTokenMs => "it was not measured for this answer",
            _ => "no model reported it",
        };
        let figure = figure.ok_or_else(|| format!("{what} is not known: {cause}."))?;
        let message = format!("{what} is {figure}; expected {} {bound}", self.comparison.words);
        Ok(Finding::new((self.comparison.holds)(&figure, &bound), message))
    }
}

impl Measure {
    fn read(self, subject: &Subject<'_>) -> (&'static str, Option<f64>) {
        let execution = subject.execution;
        let usage = execution.measured_usage();
        let model_times = execution.steps.iter().filter(|step| step.model.is_some()).map(|step| step.ms);
        // An application's own work is already in the time of the step that called it.
        let is_within_application =
            |step: &Span| step.parent.and_then(|it| execution.steps.get(it)).is_some_and(|it| it.kind.is_outside());
        let is_own =
            |step: &&Span| !matches!(step.kind, SpanKind::Setup | SpanKind::Teardown) && !is_within_application(step);
        let (what, count) = match self {
            Self::CostUsd => return ("The cost in USD", usage.cost_usd),
            Self::TotalTokens => ("The total of tokens", usage.total_tokens()),
            Self::PromptTokens => ("The number of prompt tokens", usage.input_tokens),
            Self::CompletionTokens => ("The number of completion tokens", usage.output_tokens),
            Self::ApiLatency => ("The latency in ms", Some(execution.latency_ms).filter(|_| !execution.is_untimed)),
            Self::Chain => (
                "The flow's time in ms",
                Some(execution.steps.iter().filter(is_own).map(|step| step.ms).sum()).filter(|_| !execution.is_untimed),
            ),
            Self::Llm => ("The models' time in ms", model_times.reduce(|a, b| a + b)),
            Self::ToolCalls => ("The number of tool calls", execution.tool_calls().map(|calls| calls.len() as u64)),
            Self::ToolErrors => {
                let errors =
                    execution.tool_calls().map(|calls| calls.iter().filter(|call| call.is_error).count() as u64);
                ("The number of tool errors", errors)
            }
            Self::Turns => ("The number of turns", Some(execution.turn_count().into())),
            Self::FirstTokenMs => ("The time to the first token in ms", execution.first_token_ms),
            Self::ResponseLength => {
                ("The length", Some(folding::canonical(subject.answer).trim().chars().count() as u64))
            }
        };
        (what, count.map(|count| count as f64))
    }
}

fn number(value: &str) -> Result<f64, String> {
    let number = value.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    number.ok_or_else(|| format!("`value` must be a number, not `{}`", text::one_line(value, 40)))
}
