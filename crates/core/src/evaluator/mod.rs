//! Evaluators: what each type checks, and how its result becomes a score.
//!
//! Rules are decided here. For the types that need a model or a program, this module words the question and reads
//! the reply, and the engine makes the call.

mod command;
mod effect;
mod finding;
mod grading;
mod json;
mod judge;
mod list;
mod llm;
mod matching;
mod measure;
mod number;
mod operand;
mod pattern;
mod reach;
mod rule;
pub mod samples;
mod sections;
mod similar;
mod spec;
mod tool_calls;
mod tool_order;
mod trace;
pub(crate) mod verdict;
mod words;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::command::CommandCheck;
pub(crate) use self::command::Run;
use self::finding::Aim;
pub use self::grading::Sampling;
pub use self::judge::Judge;
pub use self::llm::Llm;
pub(crate) use self::operand::Operand;
use self::rule::Reads;
pub use self::rule::Rule;
pub use self::sections::Question;
pub use self::similar::Similar;
pub use self::spec::{Spec, Type};
use crate::case::Case;
use crate::challenge::Sought;
use crate::connection::{ModelRef, Task};
use crate::document::{Vetted, read_vetted};
use crate::execution::Execution;
use crate::flow::{FunctionRef, file_flaw};
use crate::score::{Outcome, Score};
use crate::stage::Basis;
use crate::template::{Scope, Template};
use crate::{folding, redact};

const BLANK_ANSWER: &str = "The answer is blank, so there is nothing to check.";
const REDACTED_ANSWER: &str =
    "The answer repeats a key or a token, which was redacted, so it cannot be checked in full.";
const REDACTED_CASE: &str = "What must not occur was redacted from this case. Put it in the evaluator's own `value`.";

#[derive(Debug, Clone)]
pub struct Evaluator {
    spec: Arc<Spec>,
    check: Arc<Check>,
    flaw: Option<Arc<str>>,
}

#[derive(Debug)]
pub enum Check {
    Rule(Rule),
    Judge(Judge),
    Llm(Llm),
    Similar(Similar),
    Command(CommandCheck),
    Function(FunctionRef),
}

/// An answer to be scored.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub scope: &'a Scope,
    pub answer: &'a str,
    pub execution: &'a Execution,
}

impl Subject<'_> {
    /// Whether Evalgate took a secret out of the answer. An answer may also have the mark of its own accord.
    fn is_redacted(&self) -> bool {
        self.execution.redacted != Some(false) && redact::has_mark(self.answer)
    }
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

    /// The same evaluator, with its name written out.
    pub fn named(&self) -> Self {
        Self { spec: Arc::new(Spec { name: Some(self.name().to_owned()), ..(*self.spec).clone() }), ..self.clone() }
    }

    /// What it checks, as it is hashed. Its name is no part of that.
    pub fn substance(&self) -> serde_json::Value {
        let mut fields = serde_json::json!(self);
        fields["name"] = serde_json::Value::Null;
        fields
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
        self.spec.compares_with_expected()
            || matches!(self.check(), Check::Llm(llm) if llm.needs_expected)
            || self.templates().iter().any(|(template, _)| template.needs("expected"))
    }

    /// Whether it looks at how the flow ran, and not only at the answer.
    pub fn reads_execution(&self) -> bool {
        matches!(self.check(), Check::Rule(rule) if rule.kind.reads() == Reads::Execution)
    }

    pub fn looks_for_absence(&self) -> bool {
        if let Check::Rule(rule) = self.check() { rule.aim == Aim::Ban } else { self.spec.not }
    }

    /// Says why this answer cannot be scored, where that is known before any model or program is asked.
    pub fn obstacle(&self, subject: &Subject<'_>) -> Option<String> {
        let has_no_answer_step = subject.execution.stage.is_some_and(|stage| stage.only_evaluator().is_some());
        let has_called = || subject.execution.tool_calls().is_some_and(|calls| !calls.is_empty());
        let obstacle = if let Some(flaw) = &self.flaw {
            return Some(format!("This evaluator cannot be used: {flaw}."));
        } else if self.is_blinded_by_redaction(subject.scope.case()) {
            REDACTED_CASE
        } else if folding::is_invisible(subject.answer)
            && !has_no_answer_step
            && !(self.can_judge_calls() && has_called())
        {
            BLANK_ANSWER
        } else if subject.is_redacted() && !matches!(self.check(), Check::Rule(_)) {
            REDACTED_ANSWER
        } else {
            return None;
        };
        Some(obstacle.to_owned())
    }

    /// Whether tool calls with no answer can give it something to check. A rule on text finds the blank itself.
    fn can_judge_calls(&self) -> bool {
        !matches!(self.check(), Check::Similar(_))
            && self.spec.sees.as_ref().is_none_or(|sees| sees.contains(&grading::Material::ToolCalls))
    }

    /// The tools that it names, as far as that is known before any case.
    pub fn tool_names(&self) -> Vec<String> {
        if let Check::Rule(rule) = self.check() { rule.kind.tool_names() } else { Vec::new() }
    }

    pub(crate) fn banned(&self, scope: &Scope) -> Vec<Sought> {
        if let Check::Rule(rule) = self.check() { rule.kind.banned(scope) } else { Vec::new() }
    }

    /// Whether it only bounds a figure or the order of calls, which doing nothing never breaks.
    pub(crate) fn is_limit(&self) -> bool {
        matches!(self.spec.kind, Type::Numeric | Type::ToolOrder)
    }

    /// Says why its scores can have no least mean.
    pub fn mean_refusal(&self) -> Option<&'static str> {
        match self.check() {
            Check::Rule(_) => {
                Some("it gives only Pass or Fail, and no score; to demand it of every case, set `required: true`")
            }
            _ if self.spec.not => Some("`not` does not reverse its score, so a higher mean would be worse"),
            _ => None,
        }
    }

    pub fn measures_first_token(&self) -> bool {
        matches!(self.spec.measure, Some(measure::Measure::FirstTokenMs))
    }

    /// Warns of a documented behaviour that the author may not expect.
    pub(crate) fn note(&self) -> Option<String> {
        match self.check() {
            Check::Rule(rule) => rule.kind.note(),
            Check::Judge(_) if self.spec.threshold == Some(0.0) => {
                Some("With `threshold: 0`, every score reaches it.".into())
            }
            _ => None,
        }
    }

    /// How its grading model is asked.
    pub fn sampling(&self) -> Sampling {
        Sampling::of(&self.spec)
    }

    /// Takes the settings that it leaves out from those of the run's judge, if it grades with that judge.
    pub fn with_defaults(self, defaults: &Sampling) -> Result<Self, String> {
        defaults.fill(&self.spec).filter(|_| self.needs_judge()).map_or(Ok(self), Self::try_from)
    }

    fn find_flaw(&self) -> Option<String> {
        let of_check = match self.check() {
            Check::Rule(rule) => rule.kind.flaw(),
            Check::Judge(_) => self.spec.rubric.as_ref().and_then(|rubric| file_flaw("rubric", rubric.source())),
            Check::Llm(llm) => llm.flaw().or_else(|| file_flaw("prompt", self.spec.prompt.as_deref()?)),
            Check::Similar(_) | Check::Command(_) | Check::Function(_) => None,
        };
        of_check.or_else(|| self.templates().iter().find_map(|(template, _)| template.flaw()))
    }

    /// Whether it would look for the absence of something that was redacted from the case, and so could only pass.
    pub fn is_blinded_by_redaction(&self, case: &Case) -> bool {
        let reads_vars = || self.templates().iter().any(|(template, _)| template.constant().is_none());
        let is_redacted = |text: &str| text.contains(redact::MARK);
        self.looks_for_absence()
            && ((case.expected.as_deref().is_some_and(is_redacted) && self.needs_expected())
                || (case.vars.values().any(|value| is_redacted(&value.to_string())) && reads_vars()))
    }

    pub fn calls_a_model(&self) -> bool {
        self.model().is_some() || self.needs_judge()
    }

    /// `samples` is the number that the run's judge has.
    pub fn calls_per_answer(&self, samples: u32) -> u32 {
        if let Check::Judge(judge) = self.check() {
            judge.samples.unwrap_or(samples)
        } else {
            self.calls_a_model().into()
        }
    }

    /// What its model must be able to do.
    pub fn task(&self) -> Task {
        if self.spec.kind == Type::Similar { Task::Embed } else { Task::Chat }
    }

    pub fn reads_passages(&self) -> bool {
        match self.check() {
            Check::Judge(judge) => judge.needs_passages,
            Check::Llm(llm) => llm.needs_passages,
            _ => false,
        }
    }

    pub fn measures_cost(&self) -> bool {
        matches!(self.spec.measure, Some(measure::Measure::CostUsd))
    }

    pub fn runs_a_command(&self) -> bool {
        matches!(self.spec.kind, Type::Command | Type::Function)
    }

    /// The same program, tied to the content of its files. A server keeps only such a program, and never runs it.
    pub fn pinned_to(&self, program_hash: String) -> Self {
        Self { spec: Arc::new(Spec { program_hash: Some(program_hash), ..(*self.spec).clone() }), ..self.clone() }
    }

    pub fn program_hash(&self) -> Option<&str> {
        self.spec.program_hash.as_deref()
    }

    pub fn function(&self) -> Option<&FunctionRef> {
        if let Check::Function(function) = self.check() { Some(function) } else { None }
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
            Check::Rule(rule) if !self.spec.not => rule.kind.basis(subject),
            Check::Judge(_) | Check::Llm(_) => Some(Basis::Judge),
            _ => None,
        }
    }

    /// Names a check's result, and applies `not` and `required`.
    pub fn finish(&self, mut score: Score) -> Score {
        // A tie is no finding either way, so it stays a Fail.
        if self.spec.not && score.result.is_decided() && !score.is_tie() {
            score.result = Outcome::of(score.result == Outcome::Fail);
            score.message = score.message.map(|finding| format!("{finding} (reversed by `not`)"));
        }
        // A rule that passed has nothing to explain.
        if score.result == Outcome::Pass && matches!(*self.check, Check::Rule(_)) {
            score.message = None;
            score.mismatches.clear();
        }
        Score { name: self.name().to_owned(), required: self.spec.required, ..score }
    }
}

impl TryFrom<Spec> for Evaluator {
    type Error = String;

    fn try_from(mut spec: Spec) -> Result<Self, String> {
        if spec.kind == Type::ToolCalls {
            spec.value = spec.value.map(Operand::keeping_objects);
        }
        spec.refuse_foreign_fields()?;
        Sampling::of(&spec).check()?;
        let check = match spec.kind {
            Type::Judge => Check::Judge(Judge::new(&spec)?),
            Type::Llm => Check::Llm(Llm::new(&spec)?),
            Type::Similar => Check::Similar(Similar::new(&spec)?),
            Type::Command => Check::Command(CommandCheck::new(&spec)?),
            Type::Function => Check::Function(spec.need("run", &spec.run)?.function()?),
            _ => Check::Rule(Rule::new(&spec)?),
        };
        let evaluator = Self { spec: Arc::new(spec), check: Arc::new(check), flaw: None };
        Ok(Self { flaw: evaluator.find_flaw().map(Into::into), ..evaluator })
    }
}

impl Vetted for Evaluator {
    fn read<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spec::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
    }

    fn flaw(&self) -> Option<String> {
        self.flaw.as_deref().map(str::to_owned)
    }
}

impl<'de> Deserialize<'de> for Evaluator {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_vetted(deserializer)
    }
}

impl Serialize for Evaluator {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.spec.serialize(serializer)
    }
}
