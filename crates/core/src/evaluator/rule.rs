//! The evaluators that need no call: each is a pure function of the answer and the case.

use regex::{Regex, RegexBuilder};

use super::json::JsonRule;
use super::measure::MeasureRule;
use super::number::NumberRule;
use super::operand::Operand;
use super::trace::{EffectRule, RouteRule, SourceRule};
use super::{Spec, Subject, Type};
use crate::score::Score;
use crate::stage::Basis;
use crate::template::Escape;
use crate::text;

#[derive(Debug)]
pub struct Rule(Kind);

#[derive(Debug)]
enum Kind {
    Exact { value: Operand, ignore_case: bool },
    Contains { value: Operand, ignore_case: bool },
    Regex { value: Operand, ignore_case: bool, compiled: Option<Vec<Regex>>, is_reversed: bool },
    Text { value: Operand, operator: TextOperator },
    Route(RouteRule),
    Source(SourceRule),
    Effect(EffectRule),
    Number(NumberRule),
    Json(JsonRule),
    Measure(MeasureRule),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TextOperator {
    ContainsAny,
    ContainsAll,
    DoesNotContainAny,
    DoesNotContainAll,
    StartsWith,
    NotStartsWith,
}

const TEXT_OPERATORS: &[(&str, TextOperator)] = &[
    ("ContainsAny", TextOperator::ContainsAny),
    ("ContainsAll", TextOperator::ContainsAll),
    ("DoesNotContainAny", TextOperator::DoesNotContainAny),
    ("DoesNotContainAll", TextOperator::DoesNotContainAll),
    ("StartsWith", TextOperator::StartsWith),
    ("NotStartsWith", TextOperator::NotStartsWith),
];

impl Rule {
    pub(super) fn new(spec: &Spec) -> Result<Self, String> {
        let ignore_case = spec.ignore_case.unwrap_or(false);
        let value = spec.value_or_expected()?;
        Ok(Self(match spec.kind {
            Type::Exact => Kind::Exact { value, ignore_case },
            Type::Contains => Kind::Contains { value, ignore_case },
            Type::Regex => {
                let compiled = value.constants().map(|patterns| compile(&patterns, ignore_case)).transpose()?;
                Kind::Regex { value, ignore_case, compiled, is_reversed: spec.not }
            }
            Type::Text => {
                let operator = spec.operator(TEXT_OPERATORS)?;
                value.constants().map(|values| operator.items(&values, value.is_list())).transpose()?;
                Kind::Text { value, operator }
            }
            Type::Route => Kind::Route(RouteRule(value)),
            Type::Source => Kind::Source(SourceRule(value)),
            Type::Effect => Kind::Effect(EffectRule::new(spec, value)?),
            Type::Number => Kind::Number(NumberRule::new(spec)?),
            Type::Numeric => Kind::Measure(MeasureRule::new(spec)?),
            _ => Kind::Json(JsonRule::new(spec)?),
        }))
    }

    pub fn score(&self, subject: &Subject<'_>) -> Score {
        self.decide(subject).unwrap_or_else(Score::error)
    }

    pub(super) fn basis(&self, subject: &Subject<'_>) -> Option<Basis> {
        match &self.0 {
            Kind::Route(rule) => rule.basis(subject),
            Kind::Source(rule) => rule.basis(subject),
            _ => None,
        }
    }

    fn decide(&self, subject: &Subject<'_>) -> Result<Score, String> {
        let Subject { scope, answer, .. } = subject;
        match &self.0 {
            Kind::Exact { value, ignore_case } => {
                let values = value.render(scope, Escape::None)?;
                let answer = fold(answer.trim(), *ignore_case);
                let equal = values.iter().any(|value| fold(value.trim(), *ignore_case) == answer);
                Ok(Score::decided(
                    equal,
                    format!("The answer {} {}", if equal { "is" } else { "is not" }, quoted(&values)),
                ))
            }
            Kind::Contains { value, ignore_case } => {
                let answer = fold(answer, *ignore_case);
                let found = Found::among(value.render_items(scope)?.0, |v| answer.contains(&fold(v, *ignore_case)));
                let spaced = |text: &str| text::one_line(text, usize::MAX);
                // A space at the end of a cell, or one that does not break, cannot be seen in a report.
                let is_near = |value: &String| spaced(&answer).contains(&spaced(&fold(value, *ignore_case)));
                let lacks = if found.missing.iter().all(is_near) {
                    "The answer has other spacing than"
                } else {
                    "The answer does not contain"
                };
                Ok(found.all("The answer contains", lacks))
            }
            Kind::Regex { value, ignore_case, compiled, is_reversed } => {
                let patterns = value.render_patterns(scope)?;
                if *is_reversed && patterns.len() > value.templates().len() {
                    return Err(
                        "Under `not`, a list passes unless all of it matches. Join its patterns with `|`.".into()
                    );
                }
                let regexes = if compiled.is_none() { &compile(&patterns, *ignore_case)? } else { &Vec::new() };
                let mut regexes = compiled.iter().flatten().chain(regexes);
                let found = Found::among(patterns, |_| regexes.next().is_some_and(|regex| regex.is_match(answer)));
                Ok(found.all("The answer matches", "The answer does not match"))
            }
            Kind::Text { value, operator } => {
                let (values, is_list) = value.render_items(scope)?;
                let items = operator.items(&values, is_list)?;
                Ok(operator.score(&fold(answer.trim(), true), items))
            }
            Kind::Route(rule) => rule.decide(subject),
            Kind::Source(rule) => rule.decide(subject),
            Kind::Effect(rule) => rule.decide(subject),
            Kind::Number(rule) => rule.decide(subject),
            Kind::Json(rule) => rule.decide(subject),
            Kind::Measure(rule) => rule.decide(subject),
        }
    }
}

impl TextOperator {
    fn looks_at_start(self) -> bool {
        matches!(self, Self::StartsWith | Self::NotStartsWith)
    }

    /// The contain operators split a single value at its commas.
    fn items(self, values: &[String], is_list: bool) -> Result<Vec<String>, String> {
        let splits = !is_list && !self.looks_at_start();
        let parts = values.iter().flat_map(|value| value.split(move |c| splits && c == ','));
        let items: Vec<String> = parts.map(|item| fold(item.trim(), true)).filter(|item| !item.is_empty()).collect();
        if items.is_empty() { Err("`value` has no text to look for; fill it in".to_owned()) } else { Ok(items) }
    }

    fn score(self, answer: &str, items: Vec<String>) -> Score {
        let at_start = self.looks_at_start();
        let found = Found::among(items, |item| if at_start { answer.starts_with(item) } else { answer.contains(item) });
        let (has, lacks) = if at_start {
            ("The answer starts with", "The answer does not start with")
        } else {
            ("The answer contains", "The answer does not contain")
        };
        let needs_all = matches!(self, Self::ContainsAll | Self::DoesNotContainAll);
        let holds = if needs_all { found.missing.is_empty() } else { !found.present.is_empty() };
        let wanted = matches!(self, Self::ContainsAny | Self::ContainsAll | Self::StartsWith);
        Score::decided(holds == wanted, found.describe(holds, has, lacks))
    }
}

pub(super) struct Found {
    present: Vec<String>,
    missing: Vec<String>,
}

impl Found {
    pub fn among(values: Vec<String>, mut is_present: impl FnMut(&str) -> bool) -> Self {
        let (present, missing) = values.into_iter().partition(|value| is_present(value));
        Self { present, missing }
    }

    pub fn all(&self, has: &str, lacks: &str) -> Score {
        Score::decided(self.missing.is_empty(), self.describe(self.missing.is_empty(), has, lacks))
    }

    fn describe(&self, holds: bool, has: &str, lacks: &str) -> String {
        if holds { format!("{has} {}", quoted(&self.present)) } else { format!("{lacks} {}", quoted(&self.missing)) }
    }
}

/// Line endings depend on where a file was saved, so they never decide a comparison.
pub(super) fn fold(text: &str, ignore_case: bool) -> String {
    let text = text.replace("\r\n", "\n");
    if ignore_case { text.to_lowercase() } else { text }
}

pub(super) fn quoted(values: &[String]) -> String {
    values.iter().map(|value| format!("\"{}\"", text::clip(value, 120))).collect::<Vec<_>>().join(", ")
}

fn compile(patterns: &[String], ignore_case: bool) -> Result<Vec<Regex>, String> {
    let build = |pattern: &String| {
        RegexBuilder::new(pattern).case_insensitive(ignore_case).build().map_err(|error| {
            let rendered = error.to_string();
            let cause = rendered.rsplit("error: ").next().unwrap_or_default();
            format!("`{}` is not a usable regular expression: {cause}", text::one_line(pattern, 80))
        })
    };
    patterns.iter().map(build).collect()
}
