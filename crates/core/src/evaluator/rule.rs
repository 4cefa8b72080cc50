//! The evaluators that need no call: each is a pure function of the answer and the case.

use super::effect::EffectRule;
use super::finding::{Aim, Finding, Presence};
use super::json::JsonRule;
use super::measure::MeasureRule;
use super::number::NumberRule;
use super::pattern::PatternRule;
use super::reach::Reach;
use super::tool_calls::ToolCallsRule;
use super::tool_order::ToolOrderRule;
use super::trace::{RouteRule, SourceRule};
use super::words::{ContainsRule, ExactRule, TextRule};
use super::{BLANK_ANSWER, REDACTED_ANSWER, Spec, Subject, Type};
use crate::challenge::Sought;
use crate::score::Score;
use crate::stage::Basis;
use crate::template::Scope;
use crate::{folding, redact};

/// One type of rule. What all types do with a blank or a redacted answer is decided in `Rule`.
pub(super) trait Look: std::fmt::Debug + Send + Sync {
    /// An `Err` says why the rule could not look.
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String>;

    fn reads(&self) -> Reads;

    /// Whether the rule's own operator wants the thing to be absent, as `DoesNotContainAny` does.
    fn is_negative(&self) -> bool {
        false
    }

    /// Says why the rule cannot check what its author meant.
    fn flaw(&self) -> Option<String> {
        None
    }

    /// Warns of a documented behaviour that the author may not expect, as far as that is known before any case.
    fn note(&self) -> Option<String> {
        None
    }

    /// The tools that it names, as far as that is known before any case.
    fn tool_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// The names that must occur for the rule to fail, where it is a ban.
    fn banned(&self, _: &Scope) -> Vec<Sought> {
        Vec::new()
    }

    /// What the score adds to a stage's figures.
    fn basis(&self, _: &Subject<'_>) -> Option<Basis> {
        None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reads {
    /// What the rule finds in a part of the answer is there, whatever the rest holds.
    PartOfAnswer,
    WholeAnswer,
    /// The rule looks at how the flow ran.
    Execution,
}

#[derive(Debug)]
pub struct Rule {
    pub(super) kind: Box<dyn Look>,
    /// It takes both `not` and the rule's own operator into account.
    pub(super) aim: Aim,
    reach: Reach,
}

impl Rule {
    pub(super) fn new(spec: &Spec) -> Result<Self, String> {
        let aim = if spec.not { Aim::Ban } else { Aim::Require };
        let kind: Box<dyn Look> = match spec.kind {
            Type::Exact => Box::new(ExactRule::new(spec, aim)?),
            Type::Contains => Box::new(ContainsRule::new(spec, aim)?),
            Type::Text => Box::new(TextRule::new(spec)?),
            Type::Regex => Box::new(PatternRule::new(spec, aim)?),
            Type::Route => Box::new(RouteRule::new(spec, aim)?),
            Type::Source => Box::new(SourceRule::new(spec, aim)?),
            Type::Effect => Box::new(EffectRule::new(spec, aim)?),
            Type::Number => Box::new(NumberRule::new(spec, aim)?),
            Type::Numeric => Box::new(MeasureRule::new(spec)?),
            Type::Json | Type::JsonPath | Type::JsonSchema => Box::new(JsonRule::new(spec, aim)?),
            Type::ToolCalls => Box::new(ToolCallsRule::new(spec, aim)?),
            Type::ToolOrder => Box::new(ToolOrderRule::new(spec)?),
            Type::Judge | Type::Llm | Type::Similar | Type::Command | Type::Function => {
                return Err(format!("a `{}` evaluator is no rule", spec.kind.name()));
            }
        };
        let aim = if spec.not == kind.is_negative() { Aim::Require } else { Aim::Ban };
        let reach = if spec.kind.fields().contains(&"scope") { Reach::new(spec.scope, aim)? } else { Reach::Last };
        Ok(Self { aim, kind, reach })
    }

    /// The score before `not` is applied.
    pub fn score(&self, subject: &Subject<'_>) -> Score {
        let passing = if self.kind.is_negative() { Presence::NotThere } else { Presence::There };
        let answers = if self.reach == Reach::Last { Vec::new() } else { subject.execution.answers() };
        let findings = answers.iter().map(|answer| self.find(&Subject { answer, ..*subject })).collect();
        self.reach.decide(findings, self.aim).unwrap_or_else(|| self.find(subject)).score(passing)
    }

    fn find(&self, subject: &Subject<'_>) -> Finding {
        let look = |subject: &Subject<'_>| self.kind.look(subject).unwrap_or_else(Finding::could_not_look);
        match self.kind.reads() {
            Reads::Execution => look(subject),
            _ if folding::is_invisible(subject.answer) => Finding::could_not_look(BLANK_ANSWER),
            _ if !subject.is_redacted() => look(subject),
            reads => {
                let finding = look(&Subject { answer: &redact::with_gaps(subject.answer), ..*subject });
                // What was taken out could overturn a Pass, unless the rule found what it wants in the rest.
                match (self.aim, finding.presence, reads) {
                    (Aim::Ban, Presence::NotThere, _) | (Aim::Require, Presence::There, Reads::WholeAnswer) => {
                        Finding::could_not_look(REDACTED_ANSWER)
                    }
                    _ => finding,
                }
            }
        }
    }
}
