//! Evaluators: what each type checks, and how its result becomes a score.
//!
//! Rules are decided here. For the types that need a model or a program, this module words the question and reads
//! the reply, and the engine makes the call.

mod command;
mod json;
mod judge;
mod llm;
mod measure;
mod number;
mod operand;
mod rule;
pub mod samples;
mod sections;
mod similar;
mod spec;
mod trace;
pub(crate) mod verdict;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::command::CommandCheck;
pub use self::judge::Judge;
pub use self::llm::Llm;
pub use self::rule::Rule;
pub use self::sections::Question;
pub use self::similar::Similar;
pub use self::spec::{Spec, Type};
use crate::case::Case;
use crate::connection::{ModelRef, Task};
use crate::execution::Execution;
use crate::score::{Outcome, Score};
use crate::stage::Basis;
use crate::template::{Scope, Template};

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Spec")]
pub struct Evaluator {
    spec: Arc<Spec>,
    check: Arc<Check>,
}

#[derive(Debug)]
pub enum Check {
    Rule(Rule),
    Judge(Judge),
    Llm(Llm),
    Similar(Similar),
    Command(CommandCheck),
}

/// An answer to be scored.
pub struct Subject<'a> {
    pub scope: &'a Scope,
    pub answer: &'a str,
    pub execution: &'a Execution,
}

impl Evaluator {
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub fn check(&self) -> &Check {
        &self.check
    }

    pub fn name(&self) -> &str {
        self.spec.name.as_deref().unwrap_or(self.spec.kind.name())
    }

    pub fn model(&self) -> Option<&ModelRef> {
        self.spec.model.as_ref()
    }

    /// Whether it grades with the run's judge, having no model of its own.
    pub fn needs_judge(&self) -> bool {
        matches!(self.spec.kind, Type::Judge | Type::Llm) && self.spec.model.is_none()
    }

    /// Whether it can give nothing but an Error for a case with no expected output.
    pub fn needs_expected(&self) -> bool {
        use Type::{Contains, Effect, Exact, JsonPath, Number, Numeric, Regex, Route, Similar, Source, Text};
        let Spec { kind, value, operator, .. } = &*self.spec;
        let compares =
            matches!(kind, Exact | Contains | Regex | Number | Numeric | Text | Similar | Route | Source | Effect)
                || (*kind == JsonPath && !operator.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("exists")));
        (compares && value.is_none())
            || matches!(self.check(), Check::Llm(llm) if llm.needs_expected)
            || self.templates().iter().any(|(template, _)| template.needs("expected"))
    }

    /// Whether it looks at how the flow ran, and not only at the answer.
    pub fn reads_execution(&self) -> bool {
        matches!(self.spec.kind, Type::Route | Type::Source | Type::Effect)
            || self.spec.measure.is_some_and(|measure| !matches!(measure, measure::Measure::ResponseLength))
    }

    pub fn looks_for_absence(&self) -> bool {
        let operator = self.spec.operator.as_deref().unwrap_or_default().to_lowercase();
        self.spec.not != (operator.starts_with("doesnot") || operator == "notstartswith")
    }

    /// Whether it would look for the absence of something that was redacted from the case, and so could only pass.
    pub fn is_blinded_by_redaction(&self, case: &Case) -> bool {
        let reads_vars = || self.templates().iter().any(|(template, _)| template.constant().is_none());
        let is_redacted = |text: &str| text.contains("[redacted]");
        self.looks_for_absence()
            && ((case.expected.as_deref().is_some_and(is_redacted) && self.needs_expected())
                || (case.vars.values().any(|value| is_redacted(&value.to_string())) && reads_vars()))
    }

    pub fn calls_a_model(&self) -> bool {
        self.model().is_some() || self.needs_judge()
    }

    /// What its model must be able to do.
    pub fn task(&self) -> Task {
        if self.spec.kind == Type::Similar { Task::Embed } else { Task::Chat }
    }

    pub fn reads_passages(&self) -> bool {
        match self.check() {
            Check::Judge(judge) => judge.needs_passages,
            Check::Llm(llm) => llm.reads_passages(),
            _ => false,
        }
    }

    pub fn measures_cost(&self) -> bool {
        matches!(self.spec.measure, Some(measure::Measure::CostUsd))
    }

    pub fn runs_a_command(&self) -> bool {
        self.spec.kind == Type::Command
    }

    /// The templates that the author wrote, each with the names that it can see.
    pub fn templates(&self) -> Vec<(&Template, &'static [&'static str])> {
        let values = self.spec.value.iter().flat_map(|value| value.templates());
        let arguments = self.spec.run.iter().flat_map(|run| run.templates());
        let rubric = self.spec.rubric.iter().map(|rubric| (rubric, judge::RUBRIC_NAMES));
        values.chain(arguments).map(|template| (template, Scope::CASE_NAMES)).chain(rubric).collect()
    }

    /// What its score adds to a stage's figures. A check that is reversed expects no route or source.
    pub fn basis(&self, subject: &Subject<'_>) -> Option<Basis> {
        match &*self.check {
            Check::Rule(rule) if !self.spec.not => rule.basis(subject),
            Check::Judge(_) | Check::Llm(_) => Some(Basis::Judge),
            _ => None,
        }
    }

    /// Names a check's result, and applies `not` and `required`.
    pub fn finish(&self, mut score: Score) -> Score {
        if self.spec.not && score.result.is_decided() {
            score.result = Outcome::of(score.result == Outcome::Fail);
            score.message = score.message.map(|finding| format!("{finding} (reversed by `not`)"));
        }
        // A rule that passed has nothing to explain.
        if score.result == Outcome::Pass && matches!(*self.check, Check::Rule(_)) {
            score.message = None;
        }
        Score { name: self.name().to_owned(), required: self.spec.required, ..score }
    }
}

impl TryFrom<Spec> for Evaluator {
    type Error = String;

    fn try_from(spec: Spec) -> Result<Self, String> {
        spec.refuse_foreign_fields()?;
        let check = match spec.kind {
            Type::Judge => Check::Judge(Judge::new(&spec)?),
            Type::Llm => Check::Llm(Llm::new(&spec)?),
            Type::Similar => Check::Similar(Similar::new(&spec)?),
            Type::Command => Check::Command(CommandCheck::new(&spec)?),
            _ => Check::Rule(Rule::new(&spec)?),
        };
        Ok(Self { spec: Arc::new(spec), check: Arc::new(check) })
    }
}

impl Serialize for Evaluator {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.spec.serialize(serializer)
    }
}
